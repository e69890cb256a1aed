//! Reads another program's SQLite database, its write-ahead log included, and changes nothing.
//!
//! An ordinary read-only connection creates or rewrites the `-shm` and `-wal` files, and an
//! immutable one misses the log. So the way in depends on which side files exist.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Input, ReadError};

const LOCK_WAIT: Duration = Duration::from_millis(500);
const LOCKLESS_VFS: &str = if cfg!(windows) { "win32-none" } else { "unix-none" };

impl Input<'_> {
    /// Runs `read` on one snapshot of the source. It gets the watermark that it returned at the
    /// last scan, or the default one when everything is to be read.
    pub(crate) fn read_database<W: Default + Serialize + DeserializeOwned>(
        &mut self,
        read: impl FnOnce(&Connection, W) -> Result<W, ReadError>,
    ) -> Result<(), ReadError> {
        let saved = self.previous.and_then(|previous| serde_json::from_str(previous.state.as_ref()?).ok());
        self.resumed = saved.is_some();
        let watermark =
            read_database(&self.source.path, |database| read(database, saved.unwrap_or_default()))?;
        self.next.state = serde_json::to_string(&watermark).ok();
        Ok(())
    }
}

/// Runs `read` on one consistent snapshot of the database at `path`.
pub fn read_database<T, E: From<ReadError>>(
    path: &Path,
    read: impl FnOnce(&Connection) -> Result<T, E>,
) -> Result<T, E> {
    let before = stamp(path);
    let exists = |suffix| side_file(path, suffix).exists();
    let (options, takes_locks) = if exists("-wal") && exists("-shm") {
        ("mode=ro&readonly_shm=1".to_owned(), true)
    } else if exists("-wal") {
        (format!("mode=ro&vfs={LOCKLESS_VFS}"), false)
    } else if exists("-journal") {
        ("mode=ro".to_owned(), true)
    } else {
        ("immutable=1".to_owned(), false)
    };
    let result = read(&open(path, &options, takes_locks).map_err(ReadError::from)?);
    // Without locks, only unchanged files prove that the snapshot was consistent.
    if !takes_locks && stamp(path) != before {
        return Err(ReadError::Locked.into());
    }
    result
}

fn open(path: &Path, options: &str, takes_locks: bool) -> rusqlite::Result<Connection> {
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(format!("file:{}?{options}", percent_encoded(path)), flags)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.busy_timeout(LOCK_WAIT)?;
    if !takes_locks {
        // This keeps the log's index in memory, where SQLite would otherwise create a `-shm` file.
        database.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    }
    database.execute_batch("BEGIN")?;
    Ok(database)
}

fn percent_encoded(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "%{byte:02X}");
        text
    })
}

fn stamp(path: &Path) -> [Option<(u64, SystemTime)>; 2] {
    [path.to_owned(), side_file(path, "-wal")].map(|file| {
        let metadata = file.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    })
}

pub(crate) fn side_file(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
