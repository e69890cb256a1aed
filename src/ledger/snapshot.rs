//! Reads the records that count, as they stood at one moment.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use rusqlite::{DropBehavior, OptionalExtension, Result, Transaction, params};
use tokledger_adapters::{Diagnostic, Key, Twin, Usage};

use super::insert::ids_of;
use super::renames::Renames;
use super::{LedgerFile, Stored, StoredContext, contexts, rows};
use crate::resolve::Record;

pub struct Snapshot<'a> {
    pub(super) transaction: Transaction<'a>,
}

/// What the ledger holds under one key of usage.
pub enum Claimed {
    No,
    WithOutput(u64),
    /// With no output, or as the twin of a record that counts in its place.
    Otherwise,
}

impl LedgerFile {
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let mut transaction = self.database.unchecked_transaction()?;
        // Keeps the summaries that were built meanwhile.
        transaction.set_drop_behavior(DropBehavior::Commit);
        Ok(Snapshot { transaction })
    }
}

impl Snapshot<'_> {
    /// Each with its machine's latest label.
    pub fn contexts(&self) -> Result<Vec<StoredContext>> {
        let (mut all, renames) = (contexts::all(&self.transaction)?, Renames::of(&self.transaction)?);
        for stored in &mut all {
            let label = renames.apply(&stored.provenance.machine);
            if label != stored.provenance.machine {
                Arc::make_mut(&mut stored.provenance).machine = label.to_owned();
            }
        }
        Ok(all)
    }

    /// The records of one context whose time is within `millis`, in no particular order.
    pub fn records<T: Stored>(&self, stored: &StoredContext, millis: &Range<i64>) -> Result<Vec<Record<T>>> {
        self.with_records(stored, millis, |records| records.collect())
    }

    /// The same, one at a time.
    pub(super) fn with_records<T: Stored, R>(
        &self,
        stored: &StoredContext,
        millis: &Range<i64>,
        take: impl FnOnce(&mut dyn Iterator<Item = Result<Record<T>>>) -> Result<R>,
    ) -> Result<R> {
        let sql = format!(
            "SELECT * FROM {} WHERE id >= ? AND id < ? AND counted AND time >= ? AND time < ? AND {}",
            T::TABLE,
            T::COUNTS_IF
        );
        let ids = ids_of(stored.id);
        let read = |row: &rusqlite::Row| rows::record(row, stored);
        let mut select = self.transaction.prepare_cached(&sql)?;
        take(&mut select.query_map([ids.start, ids.end, millis.start, millis.end], read)?)
    }

    /// The ids of the contexts that may have such records within `millis`.
    pub fn contexts_with<T: Stored>(&self, millis: &Range<i64>) -> Result<HashSet<i64>> {
        let sql = format!("SELECT id >> 32 FROM {} WHERE counted AND time >= ? AND time < ?", T::TABLE);
        self.transaction.prepare(&sql)?.query_map([millis.start, millis.end], |row| row.get(0))?.collect()
    }

    /// By source, in the order of their positions.
    pub fn diagnostics(&self) -> Result<HashMap<i64, Vec<Diagnostic>>> {
        super::sources::diagnostics(&self.transaction)
    }

    pub fn claimed(&self, key: Key) -> Result<Claimed> {
        let mut select =
            self.transaction.prepare_cached(&format!("SELECT * FROM usage WHERE {}", rows::HAS_KEY))?;
        let (any, mut claimed) = (StoredContext::unstored(&Arc::default()), Claimed::No);
        for row in select.query_map(rows::halves(key), |row| rows::read::<Usage>(row, &any))? {
            let row = row?;
            match row.record.claim.fact.tokens.output.filter(|_| row.role.counted) {
                Some(output) => return Ok(Claimed::WithOutput(output)),
                None => claimed = Claimed::Otherwise,
            }
        }
        Ok(claimed)
    }

    /// The ids of the row and the context of each unpaired record that a claim of `format` could pair with.
    pub fn twins(&self, twin: Twin, millis: i64, format: &str) -> Result<Vec<(i64, i64)>> {
        let sql = "SELECT usage.id, contexts.id FROM usage JOIN contexts ON contexts.id = usage.id >> 32
                   WHERE twin = ? AND counted AND is_claim AND time BETWEEN ? AND ? AND format != ?";
        let (from, to) = (
            millis.saturating_sub_unsigned(twin.within_millis),
            millis.saturating_add_unsigned(twin.within_millis),
        );
        let mut select = self.transaction.prepare_cached(sql)?;
        select.query_map(params![twin.fingerprint, from, to, format], |row| row.try_into())?.collect()
    }

    /// The path of a record's source, which may be on another machine.
    pub fn source_path(&self, source: i64) -> Result<Option<String>> {
        let mut select = self.transaction.prepare_cached("SELECT path FROM sources WHERE id = ?")?;
        select.query_row([source], |row| row.get(0)).optional()
    }
}
