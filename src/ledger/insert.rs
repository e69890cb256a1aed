//! Stores rows. A context's rows have ids in one range, so they lie together and need no index.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rusqlite::{CachedStatement, Connection, Result};
use rustc_hash::FxHashMap;

use super::Stored;
use super::rows::{Binder, Role, SHARED_COLUMNS};
use super::unindexed::Unindexed;
use crate::resolve::Record;

pub(super) fn ids_of(context: i64) -> Range<i64> {
    context << 32..(context + 1) << 32
}

/// Serves one table, for the length of one transaction.
pub(super) struct Inserter<'a> {
    database: &'a Connection,
    table: &'static str,
    change: i64,
    /// For one row: with several, SQLite would first copy every page that they touch to a journal.
    statement: CachedStatement<'a>,
    binder: Binder,
    pub unindexed: Option<Unindexed>,
    /// By context, the ids that have been handed out.
    new_ids: FxHashMap<i64, Range<i64>>,
}

impl<'a> Inserter<'a> {
    pub fn new<T: Stored>(database: &'a Connection, change: i64) -> Result<Self> {
        let columns = SHARED_COLUMNS + T::OWN_COLUMNS;
        let values = vec!["?"; columns].join(", ");
        let statement =
            database.prepare_cached(&format!("INSERT OR IGNORE INTO {} VALUES ({values})", T::TABLE))?;
        let (binder, new_ids) = (Binder::new(columns), FxHashMap::default());
        Ok(Self { database, table: T::TABLE, change, statement, binder, unindexed: None, new_ids })
    }

    /// Does without the key index while the table has fewer than `max_rows`. Returns whether it now does.
    pub fn postpone_index(&mut self, max_rows: usize) -> Result<bool> {
        if self.unindexed.is_none() {
            self.unindexed = Unindexed::begin(self.database, self.table, max_rows)?;
        }
        Ok(self.unindexed.is_some())
    }

    pub fn make_index(&mut self) -> Result<()> {
        self.unindexed.take().map_or(Ok(()), |unindexed| unindexed.make_index(self.database))
    }

    pub fn is_empty(&mut self, context: i64) -> Result<bool> {
        Ok(self.ids(context)?.end == ids_of(context).start)
    }

    pub fn is_new(&self, context: i64, row: i64) -> bool {
        self.new_ids.get(&context).is_some_and(|ids| ids.contains(&row))
    }

    /// Returns false, having done nothing, for a first row of a key that has one.
    pub fn insert<T: Stored>(
        &mut self,
        context: i64,
        record: &Record<T>,
        role: Role,
        is_first_of_key: bool,
    ) -> Result<bool> {
        let id = self.ids(context)?.end;
        if self.unindexed.as_ref().is_some_and(Unindexed::is_full) {
            self.make_index()?;
        }
        if self.unindexed.as_mut().is_some_and(|keys| !keys.add(record.claim.key, id, is_first_of_key)) {
            return Ok(false);
        }
        self.binder.bind(&mut self.statement, id, record, role, is_first_of_key, self.change)?;
        let is_stored = self.statement.raw_execute()? > 0;
        self.ids(context)?.end += i64::from(is_stored);
        Ok(is_stored)
    }

    fn ids(&mut self, context: i64) -> Result<&mut Range<i64>> {
        Ok(match self.new_ids.entry(context) {
            Entry::Occupied(ids) => ids.into_mut(),
            Entry::Vacant(slot) => {
                let sql = format!(
                    "SELECT coalesce(max(id) + 1, ?1) FROM {} WHERE id >= ?1 AND id < ?2",
                    self.table
                );
                let Range { start, end } = ids_of(context);
                let next = self.database.prepare_cached(&sql)?.query_row([start, end], |row| row.get(0))?;
                slot.insert(next..next)
            }
        })
    }
}
