//! One transaction that changes the ledger's claims.

use std::cell::RefCell;
use std::ops::AddAssign;
use std::rc::Rc;

use rusqlite::{Result, Transaction, TransactionBehavior};
use tokledger_adapters::{Compaction, Edit, Limit, Usage};

use super::contexts::Contexts;
use super::table::Table;
use super::{LedgerFile, changes};

const MAX_UNINDEXED_IN_SCAN: usize = 200_000;

/// What a transaction did to the records that count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Changes {
    pub usage: Tally,
    pub edits: Tally,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    /// Negative where two records turned out to be one.
    pub added: i64,
    pub revised: i64,
    pub conflicts: i64,
}

impl AddAssign for Changes {
    fn add_assign(&mut self, other: Self) {
        for (own, other) in [(&mut self.usage, other.usage), (&mut self.edits, other.edits)] {
            own.added += other.added;
            own.revised += other.revised;
            own.conflicts += other.conflicts;
        }
    }
}

/// Dropping it without [`Writer::commit`] leaves the ledger as it was.
pub struct Writer<'a> {
    pub(super) transaction: Transaction<'a>,
    pub(super) contexts: Rc<RefCell<Contexts<'a>>>,
    change: i64,
    pub usage: Table<'a, Usage>,
    pub edits: Table<'a, Edit>,
    pub compactions: Table<'a, Compaction>,
    pub limits: Table<'a, Limit>,
}

impl LedgerFile {
    pub fn write(&self) -> Result<Writer<'_>> {
        self.writer(true)
    }

    /// For a scan. In a ledger without usage, the key indexes are made at the end.
    pub fn fill(&self) -> Result<Writer<'_>> {
        let mut writer = self.write()?;
        if !self.database.prepare_cached("SELECT 1 FROM usage")?.exists([])? {
            writer.postpone_indexes(MAX_UNINDEXED_IN_SCAN)?;
        }
        Ok(writer)
    }

    /// Its rows keep the change numbers that they have, so that a push sends none of them.
    pub(super) fn write_unnumbered(&self) -> Result<Writer<'_>> {
        self.writer(false)
    }

    fn writer(&self, is_numbered: bool) -> Result<Writer<'_>> {
        let database = &self.database;
        let transaction = Transaction::new_unchecked(database, TransactionBehavior::Immediate)?;
        let number = changes::number(database)? + 1;
        let change = if is_numbered { number } else { changes::UNNUMBERED };
        let contexts = Rc::new(RefCell::new(Contexts::new(database, change)));
        Ok(Writer {
            transaction,
            change: number,
            usage: Table::new(database, &contexts, change)?,
            edits: Table::new(database, &contexts, change)?,
            compactions: Table::new(database, &contexts, change)?,
            limits: Table::new(database, &contexts, change)?,
            contexts,
        })
    }
}

impl Writer<'_> {
    pub fn commit(mut self) -> Result<Changes> {
        let changes = self.settle()?;
        self.transaction.commit()?;
        Ok(changes)
    }

    /// Those of usage and edits, up to `max_rows` each. Returns whether both are postponed. Until the commit,
    /// claims can then only be added.
    pub(super) fn postpone_indexes(&mut self, max_rows: usize) -> Result<bool> {
        Ok(self.usage.inserter.postpone_index(max_rows)? && self.edits.inserter.postpone_index(max_rows)?)
    }

    /// Indexes and resolves the usage and edits so far, which leaves the commit less to do.
    pub fn catch_up(&mut self) -> Result<()> {
        self.usage.settle()?;
        self.edits.settle().map(drop)
    }

    /// The last step before a commit.
    pub(super) fn settle(&mut self) -> Result<Changes> {
        let changes = Changes { usage: self.usage.settle()?, edits: self.edits.settle()? };
        self.compactions.settle()?;
        self.limits.settle()?;
        self.drop_outdated_summaries()?;
        let mut contexts = self.contexts.borrow_mut();
        if !contexts.written.is_empty() || !contexts.thinned.is_empty() {
            changes::set_number(&self.transaction, self.change)?;
        }
        contexts.finish()?;
        Ok(changes)
    }
}
