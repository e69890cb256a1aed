//! Copies of the ledger, and its union with others.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, Result, params};
use rustc_hash::FxHashMap;

use super::add::Intake;
use super::table::Table;
use super::{Changes, LedgerFile, Stored, Writer, bills, closings, machines, renames, rows};
use crate::resolve::Record;
use crate::{StorageFault, Unusable};

/// Claims are taken at most this many at a time, so that memory does not follow the other ledger's size.
const BATCH: usize = 4096;

/// Their keys then take about 100 MiB.
const MAX_UNINDEXED: usize = 3_500_000;

/// Once a merge brings one row for this many stored ones, indexing afresh is quicker than row by row.
const STORED_PER_NEW_ROW: usize = 4;

/// The second holds the key index of five million records.
const CACHE_KIB_WITHOUT_INDEX: u64 = 16 << 10;
const CACHE_KIB_WITH_INDEX: u64 = 192 << 10;

/// One transaction, for any number of other ledgers: each commit rewrites most of the key index.
pub struct Merge<'a> {
    into: &'a LedgerFile,
    machine: &'a str,
    writer: Writer<'a>,
    /// Of usage.
    rows_before: usize,
    rows_offered: usize,
}

impl LedgerFile {
    pub fn back_up(&self, path: &Path) -> crate::Result<()> {
        super::open::write_copy(&self.database, path)
    }

    /// `machine` is the label of this ledger.
    pub fn merge<'a>(&'a self, machine: &'a str) -> Result<Merge<'a>> {
        let writer = self.write()?;
        Ok(Merge {
            into: self,
            machine,
            writer,
            rows_before: rows::count(&self.database, "usage")?,
            rows_offered: 0,
        })
    }
}

impl Merge<'_> {
    /// Adds all of `other`'s claims. An error ends the merge, and nothing of it is kept.
    pub fn add(mut self, other: &LedgerFile) -> crate::Result<Self> {
        match self.import(other) {
            Ok(()) => Ok(self),
            Err(error) if StorageFault::of(&error) == StorageFault::Damaged && is_damaged(other) => {
                Err(Unusable::Damaged.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    fn import(&mut self, other: &LedgerFile) -> Result<()> {
        let (into, writer) = (&self.into.database, &mut self.writer);
        self.rows_offered += rows::count(&other.database, "usage")?;
        let is_unindexed = self.rows_offered * STORED_PER_NEW_ROW >= self.rows_before
            && writer.postpone_indexes(MAX_UNINDEXED)?;
        self.into.set_cache(if is_unindexed { CACHE_KIB_WITHOUT_INDEX } else { CACHE_KIB_WITH_INDEX })?;
        let mut import =
            Import { from: &other.database, into, machine: self.machine, sources: FxHashMap::default() };
        import.claims(&mut writer.usage)?;
        import.claims(&mut writer.edits)?;
        import.claims(&mut writer.compactions)?;
        import.claims(&mut writer.limits)?;
        for (machine, last_scan) in other.last_scans()? {
            machines::merge_scan(into, &machine, last_scan)?;
        }
        for merge in [bills::merge, closings::merge, renames::merge] {
            merge(&other.database, into)?;
        }
        Ok(())
    }

    pub fn commit(self) -> Result<Changes> {
        self.writer.commit()
    }
}

/// An error does not say which of the two ledgers it is about. One that an empty ledger cannot take is at fault.
fn is_damaged(other: &LedgerFile) -> bool {
    let take = |empty: LedgerFile| empty.merge("").and_then(|mut merge| merge.import(other));
    LedgerFile::in_memory().is_ok_and(|empty| take(empty).is_err())
}

struct Import<'a> {
    from: &'a Connection,
    into: &'a Connection,
    machine: &'a str,
    /// From the other ledger's ids to this one's.
    sources: FxHashMap<i64, i64>,
}

impl Import<'_> {
    fn claims<T: Stored>(&mut self, table: &mut Table<T>) -> Result<()> {
        let mut batch = Vec::new();
        rows::each_claim(self.from, |record: Record<T>| {
            // A batch is stored in the order of its keys, which would scatter the rows of several contexts.
            let is_other = |last: &Record<T>| !Arc::ptr_eq(&last.claim.context, &record.claim.context);
            if batch.len() == BATCH || batch.last().is_some_and(is_other) {
                table.add(&batch, &mut Intake::default())?;
                batch.clear();
            }
            batch.push(Record { source: self.source(&record)?, conflict: false, ..record });
            Ok(())
        })?;
        table.add(&batch, &mut Intake::default()).map(drop)
    }

    /// Brings over a source's path and faults, but not its checkpoint: this ledger has not read it.
    fn source<T>(&mut self, record: &Record<T>) -> Result<i64> {
        if let Some(id) = self.sources.get(&record.source) {
            return Ok(*id);
        }
        let mut select =
            self.from.prepare_cached("SELECT path, parser, written_at FROM sources WHERE id = ?")?;
        let (path, parser, written_at): (String, u32, i64) =
            select.query_row([record.source], |row| row.try_into())?;
        let provenance = &record.provenance;
        let merged_from = if provenance.machine == self.machine { "" } else { &provenance.machine };
        let upsert = "INSERT INTO sources (path, merged_from, format, parser) VALUES (?, ?, ?, ?) \
                      ON CONFLICT DO UPDATE SET path = path RETURNING id, signature IS NULL";
        let values = params![path, merged_from, provenance.format, parser];
        let (id, is_unread): (i64, bool) =
            self.into.prepare_cached(upsert)?.query_row(values, |row| row.try_into())?;
        // Only the file can show what has been corrected since, or what our parser no longer makes.
        let reread = "UPDATE sources SET parser = min(parser, ?1), signature = NULL \
                      WHERE path = ?2 AND merged_from = '' AND (parser > ?1 OR id = ?3 AND written_at <> ?4)";
        self.into.prepare_cached(reread)?.execute(params![parser, path, id, written_at])?;

        let mut faults = self
            .from
            .prepare_cached("SELECT position, code, message FROM diagnostics WHERE source = ? AND ?")?;
        for fault in faults.query_map(params![record.source, is_unread], |row| row.try_into())? {
            let (position, code, message): (i64, String, String) = fault?;
            let mut insert =
                self.into.prepare_cached("INSERT OR IGNORE INTO diagnostics VALUES (?, ?, ?, ?)")?;
            insert.execute(params![id, position, code, message])?;
        }
        self.sources.insert(record.source, id);
        Ok(id)
    }
}
