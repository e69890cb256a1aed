//! The SQLite file that holds every claim. No SQL exists outside this module.
//!
//! A [`Writer`] adds claims and, before it commits, resolves again whatever they bear on. So a
//! [`Snapshot`] only ever reads rows that are marked as counted.

mod add;
mod bills;
mod changes;
mod closings;
mod contexts;
mod facts;
mod flush;
mod forget;
mod insert;
mod machines;
mod open;
mod packed;
mod pulled;
mod readings;
mod renames;
mod reparse;
mod rows;
mod said;
mod settle;
mod snapshot;
mod sources;
mod summaries;
mod table;
#[cfg(test)]
pub mod tests;
mod transfer;
mod unindexed;
mod writer;

pub use add::Intake;
pub use bills::{BillFile, BillWriter};
pub use changes::Own;
pub use closings::ClosingEntry;
pub use contexts::StoredContext;
pub use facts::Stored;
pub use packed::{Damaged, Packer, Unpacker};
pub use pulled::{Pull, Pulled, Taking, hidden_session};
pub use reparse::Reparse;
use rusqlite::Connection;
pub use snapshot::{Claimed, Snapshot};
pub use sources::{Signatures, SourceEntry, SourceUpdate};
pub use summaries::Summariser;
pub use writer::{Changes, Writer};

/// Those of the four kinds of record.
const TABLES: [&str; 4] = ["usage", "edits", "compactions", "limits"];

pub struct LedgerFile {
    database: Connection,
    /// The file is read-only, so this is a private copy of it, and changes are not kept.
    is_copy: bool,
    /// How long it waits for another process's lock.
    patience: std::time::Duration,
}

impl LedgerFile {
    /// `None` for one that is not kept.
    pub fn path(&self) -> Option<&std::path::Path> {
        self.database.path().filter(|path| !path.is_empty()).map(std::path::Path::new)
    }

    /// Keys arrive in no order, so writing is quick only while their index fits in the cache.
    pub fn set_cache(&self, kib: u64) -> rusqlite::Result<()> {
        self.database.pragma_update(None, "cache_size", -kib.cast_signed())
    }

    pub fn is_read_only(&self) -> bool {
        self.is_copy
    }

    /// False for a ledger that only collects others, such as a team's.
    pub fn scans_allowed(&self) -> rusqlite::Result<bool> {
        Ok(!self.database.prepare("SELECT 1 FROM settings WHERE name = 'never_scan'")?.exists([])?)
    }

    pub fn allow_scans(&self, allowed: bool) -> rusqlite::Result<()> {
        let sql = match allowed {
            true => "DELETE FROM settings WHERE name = 'never_scan'",
            false => "INSERT OR REPLACE INTO settings VALUES ('never_scan', 'yes')",
        };
        self.database.execute(sql, []).map(drop)
    }
}
