//! A new ledger's first commit waits until the disk has all of it. The disk can begin sooner.

use std::fs::File;
use std::thread;

use super::{LedgerFile, changes};

impl LedgerFile {
    /// Sends to the disk, without waiting, what a first transaction has written so far. Its commit meets any
    /// fault again: only Linux is sure to tell each descriptor of a failed write.
    pub fn start_flush(&self) {
        let mode = self.database.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0));
        if cfg!(target_os = "linux")
            && mode.is_ok_and(|mode| mode != "wal")
            && changes::number(&self.database) == Ok(0)
            && let Some(Ok(file)) = self.path().map(File::open)
        {
            // Closing it would drop SQLite's POSIX locks.
            let file: &File = Box::leak(Box::new(file));
            let _ = self.database.cache_flush();
            let _ = thread::Builder::new().spawn(|| file.sync_data());
        }
    }
}
