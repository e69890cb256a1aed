//! Resolves again the claims that a change bears on, and marks the rows that count.

use std::collections::BTreeMap;

use rusqlite::{Result, params};
use rustc_hash::FxHashSet;
use tokledger_adapters::Key;

use super::Stored;
use super::facts::Link;
use super::rows::{Role, StoredRow, key_at};
use super::table::Table;
use super::writer::Tally;
use crate::resolve::Record;

impl<T: Stored> Table<'_, T> {
    pub(super) fn settle(&mut self) -> Result<Tally> {
        self.inserter.make_index()?;
        let mut seen = FxHashSet::default();
        for key in std::mem::take(&mut self.unsettled) {
            let rows = self.connected_rows(key, &mut seen)?;
            let claims = rows.iter().filter(|row| row.role.is_claim).map(|row| row.record.clone());
            let resolved = T::resolve(claims.collect());
            self.count_changes(&rows, &resolved);
            self.store(&rows, &resolved)?;
        }
        Ok(self.tally)
    }

    /// The rows of `start`, and of every key that shares a fingerprint or a covered scope with them.
    pub(super) fn connected_rows(&self, start: Key, seen: &mut FxHashSet<Key>) -> Result<Vec<StoredRow<T>>> {
        let (mut rows, mut pending, mut followed) = (Vec::new(), vec![start], FxHashSet::default());
        while let Some(key) = pending.pop() {
            if !seen.insert(key) {
                continue;
            }
            for row in self.rows_of(key)? {
                for link in row.record.claim.fact.links().filter(|link| followed.insert(*link)) {
                    pending.extend(self.linked_keys(link)?);
                }
                rows.push(row);
            }
        }
        Ok(rows)
    }

    fn linked_keys(&self, link: Link) -> Result<Vec<Key>> {
        let (sql, value) = match link {
            Link::Twin(twin) => ("SELECT key_high, key_low FROM usage WHERE twin = ?", twin),
            Link::Scope(scope) => ("SELECT key_high, key_low FROM usage WHERE covers = ?", scope),
            Link::Covers(scope) => (
                "SELECT key_high, key_low FROM usage WHERE scope = ?1 \
                 UNION ALL SELECT key_high, key_low FROM usage WHERE covers = ?1",
                scope,
            ),
        };
        self.database.prepare_cached(sql)?.query_map([value], |row| key_at(row, 0))?.collect()
    }

    fn count_changes(&mut self, rows: &[StoredRow<T>], resolved: &[Record<T>]) {
        let now: BTreeMap<Key, &Record<T>> =
            resolved.iter().map(|record| (record.claim.key, record)).collect();
        for row in rows.iter().filter(|row| row.role.counted) {
            let was = &row.record.claim;
            let is_revised =
                now.get(&was.key).is_some_and(|record| !record.claim.fact.has_figures_of(&was.fact));
            self.tally.added -= 1;
            self.tally.revised += i64::from(is_revised && !self.inserter.is_new(row.context, row.id));
            self.tally.conflicts -= i64::from(row.record.conflict);
        }
        for record in resolved {
            self.tally.added += 1;
            self.tally.conflicts += i64::from(record.conflict);
        }
    }

    /// A result that is one of the rows word for word marks that row; any other gets a new one.
    fn store(&mut self, rows: &[StoredRow<T>], resolved: &[Record<T>]) -> Result<()> {
        let mut unstored: BTreeMap<_, _> =
            resolved.iter().map(|record| ((record.claim.key, record.statement()), record)).collect();
        let mut unwanted = Vec::new();
        for row in rows {
            let result = unstored.remove(&(row.record.claim.key, row.record.statement()));
            let (counted, conflict) = (result.is_some(), result.is_some_and(|record| record.conflict));
            let has_changed = (counted, conflict) != (row.role.counted, row.record.conflict);
            self.recounted.extend(has_changed.then_some(row.context));
            if !row.role.is_claim && !counted {
                unwanted.push(row);
            } else if has_changed {
                self.update(row.id, "counted = ?, conflict = ?", params![counted, conflict, row.id])?;
            }
        }
        for record in unstored.into_values() {
            self.insert(record, Role { is_claim: false, counted: true }, false)?;
        }
        unwanted.into_iter().try_for_each(|row| self.delete(row))
    }
}
