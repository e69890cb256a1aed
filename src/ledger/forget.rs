//! The one way in which claims leave the ledger.

use std::ops::Range;

use rusqlite::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use tokledger_adapters::Key;

use super::rows::{KEY, StoredRow, key_at};
use super::table::Table;
use super::{LedgerFile, Stored, StoredContext, Writer};
use crate::resolve::{self, Said, origin};

/// Whatever a checkpoint says has been read must be read again, or it could not return.
const TIDY: &str = "
    DELETE FROM sources WHERE id NOT IN (
        SELECT source FROM usage UNION SELECT source FROM edits UNION SELECT source FROM compactions
        UNION SELECT source FROM limits UNION SELECT source FROM said);
    DELETE FROM diagnostics WHERE source NOT IN (SELECT id FROM sources);
    DELETE FROM parser_states;
    UPDATE sources SET signature = NULL;";

impl LedgerFile {
    /// Removes the records of `contexts` that lie within `millis`, with their copies in other sessions.
    pub fn forget(&self, contexts: &[StoredContext], millis: &Range<i64>) -> Result<()> {
        self.database.pragma_update(None, "secure_delete", true)?;
        let mut writer = self.write()?;
        writer.usage.forget(contexts, millis)?;
        writer.edits.forget(contexts, millis)?;
        writer.compactions.forget(contexts, millis)?;
        writer.limits.forget(contexts, millis)?;
        writer.settle()?;
        writer.forget_what_was_said()?;
        writer.transaction.execute_batch(TIDY)?;
        writer.transaction.commit()
    }
}

impl Writer<'_> {
    /// A copy of a source has no rows of its own, so only this shows whether anything of it is left.
    fn forget_what_was_said(&self) -> Result<()> {
        let mut left = Vec::new();
        self.usage.each_claim(|claim| left.push(resolve::digest(claim)))?;
        self.edits.each_claim(|claim| left.push(resolve::digest(claim)))?;
        self.compactions.each_claim(|claim| left.push(resolve::digest(claim)))?;
        self.limits.each_claim(|claim| left.push(resolve::digest(claim)))?;
        let left = Said::new(left);
        let mut select = self.transaction.prepare("SELECT id FROM sources")?;
        for source in select.query_map([], |row| row.get(0))? {
            let source = source?;
            let before = self.said(source)?;
            let after = before.digests().iter().copied().filter(|digest| left.has_value(*digest)).collect();
            self.replace_said(source, &before, &Said::new(after))?;
        }
        Ok(())
    }
}

type Project<'a> = (Key, (&'a str, &'a str), Option<&'a str>);

fn project_of<T>(record: &resolve::Record<T>) -> Project<'_> {
    (record.claim.key, origin(record), record.claim.context.project.as_deref())
}

/// The projects of the records among `staying` that no claim among them names. Their lenders must stay too.
fn lent_projects<'a, T>(staying: &[&'a StoredRow<T>]) -> FxHashSet<Project<'a>> {
    let counting = staying.iter().filter(|row| row.role.counted).map(|row| project_of(&row.record));
    let mut lent: FxHashSet<_> = counting.filter(|(.., project)| project.is_some()).collect();
    for row in staying.iter().filter(|row| row.role.is_claim) {
        lent.remove(&project_of(&row.record));
    }
    lent
}

impl<T: Stored> Table<'_, T> {
    fn forget(&mut self, contexts: &[StoredContext], millis: &Range<i64>) -> Result<()> {
        let sql = format!(
            "SELECT id, counted, {KEY} FROM {} WHERE id >= ? AND id < ? AND time >= ? AND time < ?",
            T::TABLE
        );
        let mut select = self.database.prepare(&sql)?;
        let (mut chosen, mut records) = (FxHashMap::default(), FxHashSet::default());
        for ids in contexts.iter().map(|stored| super::insert::ids_of(stored.id)) {
            let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, key_at(row, 2)?));
            for row in select.query_map([ids.start, ids.end, millis.start, millis.end], read)? {
                let (id, counted, key): (i64, bool, _) = row?;
                chosen.insert(id, key);
                records.extend(counted.then_some(key));
            }
        }
        let matching: FxHashSet<_> = contexts.iter().map(|stored| stored.id).collect();
        let mut seen = FxHashSet::default();
        for &key in chosen.values() {
            let rows = self.connected_rows(key, &mut seen)?;
            let claims = rows.iter().filter(|row| row.role.is_claim).map(|row| row.record.clone());
            let counts_as: FxHashMap<Key, Key> = T::twins(claims.collect()).into_iter().collect();
            let (mut going, staying): (Vec<_>, Vec<_>) = rows.iter().partition(|row| {
                let own = row.record.claim.key;
                match counts_as.get(&own) {
                    // A twin would count in its record's place, and gives a record that stays its figures.
                    Some(record) => records.contains(record),
                    // A copy goes with its session, even if the record is credited to another.
                    None => records.contains(&own) || chosen.contains_key(&row.id),
                }
            });
            // A correction's mark stays if only its time has spared what it corrected to.
            let standing = (staying.iter()).filter(|row| {
                row.role.is_claim && row.record.mark.stands() && matching.contains(&row.context)
            });
            let kept: FxHashSet<_> =
                standing.map(|row| (row.record.claim.key, origin(&row.record))).collect();
            let mut lent = lent_projects(&staying);
            going.sort_by_key(|row| resolve::lending_order(&row.record));
            for row @ StoredRow { record, .. } in going {
                let is_mark = !record.mark.stands() && kept.contains(&(record.claim.key, origin(record)));
                if !(row.role.is_claim && lent.remove(&project_of(record)) || is_mark) {
                    self.withdraw(row)?;
                }
            }
        }
        Ok(())
    }

    fn each_claim(&self, mut each: impl FnMut(&resolve::Record<T>)) -> Result<()> {
        super::rows::each_claim(self.database, |claim| {
            each(&claim);
            Ok(())
        })
    }
}
