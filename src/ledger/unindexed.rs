//! Stands in for the key index while a table is filled. Keys come in no order, so keeping the index
//! row by row takes several times as long as making it afterwards.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rusqlite::{Connection, Result};
use rustc_hash::FxHashMap;
use tokledger_adapters::Key;

use super::rows::{self, KEY, key_at};

/// It takes about 35 bytes a row, and must end in [`Unindexed::make_index`], within the transaction in which it began.
pub(super) struct Unindexed {
    definition: String,
    max_rows: usize,
    firsts: FxHashMap<Key, i64>,
    others: BTreeSet<(Key, i64)>,
}

impl Unindexed {
    /// Drops the index. `None`, having done nothing, if the table has `max_rows` already.
    pub fn begin(database: &Connection, table: &str, max_rows: usize) -> Result<Option<Self>> {
        if rows::count(database, table)? >= max_rows {
            return Ok(None);
        }
        let index = format!("{table}_key");
        let definition =
            database.query_row("SELECT sql FROM sqlite_schema WHERE name = ?", [&index], |row| row.get(0))?;
        let mut keys = Self { definition, max_rows, firsts: FxHashMap::default(), others: BTreeSet::new() };
        let mut select =
            database.prepare(&format!("SELECT {KEY}, id, first_of_key IS NOT NULL FROM {table}"))?;
        for row in select.query_map([], |row| Ok((key_at(row, 0)?, row.get(2)?, row.get(3)?)))? {
            let (key, id, is_first_of_key) = row?;
            keys.add(key, id, is_first_of_key);
        }
        database.execute_batch(&format!("DROP INDEX {index}"))?;
        Ok(Some(keys))
    }

    /// Returns false, having done nothing, for a first row of a key that has one.
    pub fn add(&mut self, key: Key, row: i64, is_first_of_key: bool) -> bool {
        if !is_first_of_key {
            return self.others.insert((key, row));
        }
        let Entry::Vacant(slot) = self.firsts.entry(key) else { return false };
        slot.insert(row);
        true
    }

    /// The rows of `key` among `ids`, its first one first.
    pub fn rows(&self, key: Key, ids: Range<i64>) -> impl Iterator<Item = i64> {
        let others = self.others.range((key, ids.start)..(key, ids.end.max(ids.start))).map(|(_, row)| *row);
        self.firsts.get(&key).copied().filter(|row| ids.contains(row)).into_iter().chain(others)
    }

    pub fn is_full(&self) -> bool {
        self.firsts.len() + self.others.len() >= self.max_rows
    }

    pub fn make_index(self, database: &Connection) -> Result<()> {
        drop((self.firsts, self.others));
        database.execute_batch(&self.definition)
    }
}
