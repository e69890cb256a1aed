//! The rows of one kind of record, while they are being written.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use rusqlite::{Connection, OptionalExtension, Params, Result, params};
use rustc_hash::FxHashSet;
use tokledger_adapters::Key;

use super::Stored;
use super::changes::UNNUMBERED;
use super::contexts::Contexts;
use super::insert::Inserter;
use super::rows::{self, HAS_KEY, KEY, Role, StoredRow};
use super::writer::Tally;
use crate::resolve::{Record, origin};

pub struct Table<'a, T> {
    pub(super) database: &'a Connection,
    pub(super) contexts: Rc<RefCell<Contexts<'a>>>,
    pub(super) inserter: Inserter<'a>,
    change: i64,
    /// Keys whose claims have changed and must be resolved again.
    pub(super) unsettled: Vec<Key>,
    /// Contexts whose counted rows have changed.
    pub(super) recounted: FxHashSet<i64>,
    pub(super) tally: Tally,
    kind: PhantomData<T>,
}

impl<'a, T: Stored> Table<'a, T> {
    pub(super) fn new(
        database: &'a Connection,
        contexts: &Rc<RefCell<Contexts<'a>>>,
        change: i64,
    ) -> Result<Self> {
        Ok(Self {
            database,
            contexts: Rc::clone(contexts),
            inserter: Inserter::new::<T>(database, change)?,
            change,
            unsettled: Vec::new(),
            recounted: FxHashSet::default(),
            tally: Tally::default(),
            kind: PhantomData,
        })
    }

    /// `sql` selects whole rows.
    pub(super) fn select(&self, sql: &str, values: impl Params) -> Result<Vec<StoredRow<T>>> {
        let mut contexts = self.contexts.borrow_mut();
        let read = |row: &rusqlite::Row| rows::read(row, &contexts.get(rows::context_of(row.get(0)?))?);
        self.database.prepare_cached(sql)?.query_map(values, read)?.collect()
    }

    pub(super) fn rows_of(&self, key: Key) -> Result<Vec<StoredRow<T>>> {
        self.select(&format!("SELECT * FROM {} WHERE {HAS_KEY}", T::TABLE), rows::halves(key))
    }

    /// The claims of `record`'s origin about its key. The index finds them without passing its forks'.
    pub(super) fn claims_beside(&self, record: &Record<T>) -> Result<Vec<StoredRow<T>>> {
        let ids = self.contexts.borrow_mut().rows_of_session(&record.claim.context.session)?;
        let (table, key, mut rows) = (T::TABLE, record.claim.key, Vec::new());
        if let Some(unindexed) = &self.inserter.unindexed {
            for id in unindexed.rows(key, ids) {
                rows.extend(self.select(&format!("SELECT * FROM {table} WHERE id = ? AND is_claim"), [id])?);
            }
        } else {
            let part = format!(
                "SELECT * FROM {table} INDEXED BY {table}_key \
                 WHERE {HAS_KEY} AND id >= ?3 AND id < ?4 AND is_claim AND first_of_key"
            );
            let sql = format!("{part} = 1 UNION ALL {part} IS NULL");
            let [high, low] = rows::halves(key);
            rows = self.select(&sql, [high, low, ids.start, ids.end])?;
        }
        rows.retain(|row| origin(&row.record) == origin(record));
        Ok(rows)
    }

    pub(super) fn context_id(&self, record: &Record<T>) -> Result<i64> {
        self.contexts.borrow_mut().id(&record.claim.context, &record.provenance)
    }

    /// Returns false, having done nothing, for a first row of a key that has one.
    pub(super) fn insert(&mut self, record: &Record<T>, role: Role, is_first_of_key: bool) -> Result<bool> {
        let context = self.context_id(record)?;
        let is_stored = self.inserter.insert(context, record, role, is_first_of_key)?;
        if is_stored {
            self.contexts.borrow_mut().written.insert(context);
            self.recounted.extend(role.counted.then_some(context));
        }
        Ok(is_stored)
    }

    /// Sets columns of a row, and gives it this transaction's change number.
    pub(super) fn update(&self, id: i64, assignments: &str, values: impl Params) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET {assignments}, changed = max(changed, {}) WHERE id = ?",
            T::TABLE,
            self.change
        );
        self.contexts.borrow_mut().written.insert(rows::context_of(id));
        self.database.prepare_cached(&sql)?.execute(values).map(drop)
    }

    /// The row stops being a claim, but stays until its key is settled, to lead to what it bore on.
    pub(super) fn withdraw(&mut self, row: &StoredRow<T>) -> Result<()> {
        self.unsettled.push(row.record.claim.key);
        self.update(row.id, "is_claim = FALSE", [row.id])
    }

    /// Another row of the key takes over as its first, and shows the change.
    pub(super) fn delete(&self, row: &StoredRow<T>) -> Result<()> {
        let (table, key) = (T::TABLE, rows::halves(row.record.claim.key));
        if self.change == UNNUMBERED {
            // The row may show a change that has not been pushed yet.
            let sql = format!(
                "INSERT OR IGNORE INTO removed SELECT '{table}', changed, {KEY} FROM {table} WHERE id = ? AND changed > 0"
            );
            self.database.prepare_cached(&sql)?.execute([row.id])?;
        }
        self.database.prepare_cached(&format!("DELETE FROM {table} WHERE id = ?"))?.execute([row.id])?;
        self.contexts.borrow_mut().thinned.insert(rows::context_of(row.id));
        let sql = format!("SELECT id FROM {table} WHERE {HAS_KEY} ORDER BY first_of_key DESC LIMIT 1");
        match self.database.prepare_cached(&sql)?.query_row(key, |row| row.get(0)).optional()? {
            Some(heir) => self.update(heir, "first_of_key = 1", [heir]),
            None => {
                let mut note =
                    self.database.prepare_cached("INSERT OR IGNORE INTO removed VALUES (?, ?, ?, ?)")?;
                note.execute(params![table, self.change, key[0], key[1]]).map(drop)
            }
        }
    }
}
