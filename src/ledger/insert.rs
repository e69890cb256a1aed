//! Stores rows. A context's rows have ids in one range, so they lie together and need no index.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rusqlite::{Connection, Result};
use rustc_hash::FxHashMap;

use super::Stored;
use super::rows::{self, Parameters, Role, SHARED_COLUMNS};
use crate::resolve::Record;

/// Rows to a statement. Starting one costs about as much as storing a row.
const BATCH_SIZES: [usize; 3] = [16, 4, 1];

pub(super) fn ids_of(context: i64) -> Range<i64> {
    context << 32..(context + 1) << 32
}

/// Serves one table, for the length of one transaction.
pub(super) struct Inserter<'a> {
    database: &'a Connection,
    table: &'static str,
    statements: [String; BATCH_SIZES.len()],
    /// By context, the ids that have been handed out.
    new_ids: FxHashMap<i64, Range<i64>>,
}

impl<'a> Inserter<'a> {
    pub fn new<T: Stored>(database: &'a Connection) -> Self {
        let row = format!("({})", vec!["?"; SHARED_COLUMNS + T::OWN_COLUMNS].join(","));
        let sql = |rows| format!("INSERT OR IGNORE INTO {} VALUES {}", T::TABLE, vec![&*row; rows].join(","));
        Self { database, table: T::TABLE, statements: BATCH_SIZES.map(sql), new_ids: FxHashMap::default() }
    }

    pub fn is_empty(&mut self, context: i64) -> Result<bool> {
        Ok(self.ids(context)?.end == ids_of(context).start)
    }

    pub fn is_new(&self, context: i64, row: i64) -> bool {
        self.new_ids.get(&context).is_some_and(|ids| ids.contains(&row))
    }

    /// Returns how many were stored. An anchor is left out if its key has one already.
    pub fn insert<T: Stored>(
        &mut self,
        context: i64,
        mut records: &[&Record<T>],
        role: Role,
        is_anchor: bool,
    ) -> Result<usize> {
        let ids = self.ids(context)?;
        let mut id = ids.end;
        ids.end += records.len() as i64;
        let mut stored = 0;
        for (size, sql) in BATCH_SIZES.into_iter().zip(&self.statements) {
            if records.len() < size {
                continue;
            }
            let mut statement = self.database.prepare_cached(sql)?;
            while let Some(batch) = records.split_off(..size) {
                let mut parameters = Parameters::of(&mut statement);
                for record in batch {
                    rows::bind(&mut parameters, id, record, context, role, is_anchor)?;
                    id += 1;
                }
                stored += statement.raw_execute()?;
            }
        }
        Ok(stored)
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
