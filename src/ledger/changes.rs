//! What a ledger has to tell a team's server.
//!
//! The change number rises with each transaction that changes a claim or what counts, and each row
//! keeps that of its last change. A pull numbers no row, since the server knows what it brought.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rusqlite::{Connection, OptionalExtension, Params, Result};
use rustc_hash::FxHashSet;
use tokledger_adapters::{Edit, Key};

use super::contexts::Contexts;
use super::pulled::PULLED_SOURCES;
use super::renames::Renames;
use super::rows::{KEY, StoredRow, key_at};
use super::table::Table;
use super::{Snapshot, Stored, TABLES};
use crate::resolve::Record;

pub(super) const UNNUMBERED: i64 = 0;

/// These edits stop or start counting with a change to usage, which leaves their own rows as they are.
const STAND_INS: &str = "
    SELECT key_high, key_low FROM edits WHERE stands_in_for IS NOT NULL AND (
        EXISTS (SELECT 1 FROM usage WHERE scope = stands_in_for AND changed > ?1)
        OR EXISTS (SELECT 1 FROM removed WHERE kind = 'usage' AND changed > ?1))";

/// What a ledger says about one key, as if it had never pulled, under each machine's latest label.
pub struct Own<T> {
    pub key: Key,
    /// None are left of a key that was withdrawn.
    pub claims: Vec<Record<T>>,
    pub counted: Option<Record<T>>,
}

pub(super) fn number(database: &Connection) -> Result<i64> {
    let mut select =
        database.prepare_cached("SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'change'")?;
    Ok(select.query_row([], |row| row.get(0)).optional()?.unwrap_or(0))
}

pub(super) fn set_number(database: &Connection, number: i64) -> Result<()> {
    database.execute("INSERT OR REPLACE INTO settings VALUES ('change', ?)", [number]).map(drop)
}

/// The latest labels of the claims that were not pulled.
pub(super) fn own_machines(database: &Connection) -> Result<BTreeSet<String>> {
    let has_own = TABLES.map(|table| {
        format!(
            "EXISTS (SELECT 1 FROM {table} WHERE id >= contexts.id << 32 AND id < (contexts.id + 1) << 32 \
             AND is_claim AND source NOT IN ({PULLED_SOURCES}))"
        )
    });
    let sql =
        format!("SELECT DISTINCT machine FROM contexts WHERE changed > 0 AND ({})", has_own.join(" OR "));
    let renames = Renames::of(database)?;
    let latest = |row: &rusqlite::Row| Ok(renames.apply(&row.get::<_, String>(0)?).to_owned());
    database.prepare(&sql)?.query_map([], latest)?.collect()
}

impl Snapshot<'_> {
    pub fn change_number(&self) -> Result<i64> {
        number(&self.transaction)
    }

    pub fn own_machines(&self) -> Result<BTreeSet<String>> {
        own_machines(&self.transaction)
    }

    /// The keys whose claims or result have changed since `number`, those that have gone included,
    /// in order. Without a number, all that are or may have been this ledger's own.
    pub(super) fn changed_since<T: Stored>(&self, number: Option<i64>) -> Result<Vec<Key>> {
        let table = T::TABLE;
        let present = match number {
            Some(_) => format!(
                "SELECT {KEY} FROM contexts CROSS JOIN {table} AS rows \
                 ON rows.id >= contexts.id << 32 AND rows.id < (contexts.id + 1) << 32 \
                 WHERE contexts.changed > ?1 AND rows.changed > ?1"
            ),
            None => {
                format!("SELECT {KEY} FROM {table} WHERE changed > ?1 OR source NOT IN ({PULLED_SOURCES})")
            }
        };
        let gone = format!("SELECT {KEY} FROM removed WHERE kind = '{table}' AND changed > ?1");
        let since = [number.unwrap_or(UNNUMBERED)];
        let mut keys = self.keys(&format!("{present} UNION ALL {gone}"), since)?;
        if table == Edit::TABLE {
            keys.extend(self.keys(STAND_INS, since)?);
        }
        keys.sort_unstable();
        keys.dedup();
        Ok(keys)
    }

    /// Visits each key that has changed since `number` once, and without a number every key.
    pub fn each_own<T: Stored, E: From<rusqlite::Error>>(
        &self,
        number: Option<i64>,
        mut visit: impl FnMut(Own<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let database = &*self.transaction;
        let changed = self.changed_since::<T>(number)?;
        if changed.is_empty() {
            return Ok(());
        }
        let pulled: FxHashSet<i64> =
            database.prepare(PULLED_SOURCES)?.query_map([], |row| row.get(0))?.collect::<Result<_>>()?;
        let sql = format!("SELECT {KEY} FROM {} WHERE counted AND NOT {}", T::TABLE, T::COUNTS_IF);
        let overruled: FxHashSet<Key> = self.keys(&sql, [])?.into_iter().collect();
        let contexts = Rc::new(RefCell::new(Contexts::new(database, UNNUMBERED)));
        let (table, mut seen) = (Table::<T>::new(database, &contexts, UNNUMBERED)?, FxHashSet::default());
        let renames = Renames::of(database)?;
        for &key in &changed {
            let rows = match pulled.is_empty() {
                true => table.rows_of(key)?,
                false if seen.contains(&key) => continue,
                false => table.connected_rows(key, &mut seen)?,
            };
            // Pulled claims bear on what counts here, and can hide a change from any row that they touch.
            let is_mixed = rows.iter().any(|row| pulled.contains(&row.record.source));
            let mut keys = by_key(rows, is_mixed.then_some(&pulled));
            keys.entry(key).or_insert_with(|| Own::empty(key));
            for mut own in keys.into_values() {
                if changed.binary_search(&own.key).is_ok() || is_mixed && !own.claims.is_empty() {
                    own.counted.take_if(|_| overruled.contains(&own.key));
                    own.claims.iter_mut().chain(&mut own.counted).for_each(|record| renames.relabel(record));
                    visit(own)?;
                }
            }
        }
        Ok(())
    }

    fn keys(&self, sql: &str, values: impl Params) -> Result<Vec<Key>> {
        self.transaction.prepare(sql)?.query_map(values, |row| key_at(row, 0))?.collect()
    }
}

impl<T> Own<T> {
    fn empty(key: Key) -> Self {
        Self { key, claims: Vec::new(), counted: None }
    }
}

/// With sources to leave out, the other claims are resolved again.
fn by_key<T: Stored>(rows: Vec<StoredRow<T>>, left_out: Option<&FxHashSet<i64>>) -> BTreeMap<Key, Own<T>> {
    let mut keys = BTreeMap::new();
    for StoredRow { role, record, .. } in rows {
        let own = keys.entry(record.claim.key).or_insert_with(|| Own::empty(record.claim.key));
        if role.counted && left_out.is_none() {
            own.counted = Some(record.clone());
        }
        if role.is_claim && left_out.is_none_or(|sources| !sources.contains(&record.source)) {
            own.claims.push(record);
        }
    }
    if left_out.is_some() {
        for record in T::resolve(keys.values().flat_map(|own| &own.claims).cloned().collect()) {
            keys.entry(record.claim.key).and_modify(|own| own.counted = Some(record));
        }
    }
    keys
}
