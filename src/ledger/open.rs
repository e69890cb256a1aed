//! Creates, checks and migrates the ledger's file.

use std::fs::{self, DirBuilder, File};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokledger_adapters::{ReadError, application_id, read_database};

use super::LedgerFile;
use crate::{Error, Result, StorageFault, Unusable};

/// The format's version is the number of these that have run. A released one never changes.
const MIGRATIONS: &[&str] =
    &[include_str!("migrations/001_initial.sql"), include_str!("migrations/002_corrections.sql")];

/// "tokl", in the header field that SQLite reserves for saying whose file this is.
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"tokl");

/// Long enough to outwait another process's first scan.
pub(super) const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);

/// Of a new ledger. A year's tables are then two pages deep, which saves a sixth of the time to fill them.
const PAGE_BYTES: i64 = 16 << 10;

/// For reading. What writes much sets its own.
const PAGE_CACHE_KIB: i64 = 4 << 10;

impl LedgerFile {
    /// Opens the ledger at `path`, creating it if need be. `:memory:` keeps nothing.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_within(path, DEFAULT_PATIENCE)
    }

    /// Waits no longer than `patience` for another process's lock, now or later.
    pub fn open_within(path: &Path, patience: Duration) -> Result<Self> {
        if path == Path::new(":memory:") {
            return Self::in_memory();
        }
        let opened = claim_file(path).and_then(|is_writable| match is_writable {
            true => match open_writable(path, patience, MIGRATIONS) {
                // It may be another user's, or lie in a folder where SQLite cannot keep its log.
                Err(error) if error.storage_fault() == Some(StorageFault::NotWritable) => {
                    Self::copy_of(path).map_err(|_| error)
                }
                opened => opened.map(|database| Self { database, is_copy: false, patience }),
            },
            false => Self::copy_of(path),
        });
        opened.map_err(|source| Error::Open { path: path.to_owned(), source: source.into() })
    }

    /// Lets others read while this one writes. A new ledger has nothing to read, so it puts this off
    /// until its first transaction is over, which is then written once rather than twice.
    pub fn start_log(&self) -> rusqlite::Result<()> {
        start_log(&self.database, self.patience)
    }

    pub fn in_memory() -> Result<Self> {
        let mut database = Connection::open_in_memory()?;
        configure(&database)?;
        migrate(&mut database, MIGRATIONS, |_| Ok(()))?;
        Ok(Self { database, is_copy: false, patience: DEFAULT_PATIENCE })
    }

    /// A private, migrated copy of a ledger, whose own file is only read.
    pub fn copy_of(path: &Path) -> Result<Self> {
        check_owner(path)?;
        // SQLite keeps an unnamed database in a temporary file, which it removes.
        let mut database = Connection::open("")?;
        read_database(path, |original| -> Result<(), ReadError> {
            Ok(Backup::new(original, &mut database)?.run_to_completion(
                i32::MAX,
                Duration::from_millis(10),
                None,
            )?)
        })
        .and_then(|()| check_pages(&database))
        .map_err(copy_failure)?;
        configure(&database)?;
        migrate(&mut database, MIGRATIONS, |_| Ok(()))?;
        Ok(Self { database, is_copy: true, patience: DEFAULT_PATIENCE })
    }
}

fn check_pages(database: &Connection) -> Result<(), ReadError> {
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(ReadError::Torn(verdict)) }
}

/// In words of its own: those for an agent's store, or for this ledger's storage, would blame the wrong file.
fn copy_failure(error: ReadError) -> Unusable {
    match error {
        ReadError::Locked => Unusable::Busy,
        ReadError::Empty => Unusable::Empty,
        ReadError::Unreadable(cause) => Unusable::NoWorkingCopy(cause),
        _ => Unusable::Damaged,
    }
}

/// Creates the file for its owner alone, or checks that it is ours. Returns whether it may be written.
fn claim_file(path: &Path) -> Result<bool> {
    if let Ok(metadata) = fs::metadata(path) {
        check_owner(path)?;
        return Ok(!metadata.permissions().readonly());
    }
    let (mut folders, mut options) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    folders.recursive(true).create(path.parent().unwrap_or(path)).map_err(Unusable::NotCreated)?;
    options.append(true).create(true).open(path).map_err(Unusable::NotCreated)?;
    Ok(true)
}

/// Looks only at the header, because opening another program's database in full can change it.
fn check_owner(path: &Path) -> Result<()> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Unusable::NotAFile.into());
    }
    if metadata.len() == 0 {
        return Ok(());
    }
    match application_id(path) {
        Ok(APPLICATION_ID) => Ok(()),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => Err(error.into()),
        _ => Err(Unusable::NotALedger.into()),
    }
}

fn open_writable(path: &Path, patience: Duration, migrations: &[&str]) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut database = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    // SQLite falls back to reading without a word.
    if database.is_readonly(rusqlite::MAIN_DB)? {
        return Err(Error::Storage {
            fault: StorageFault::NotWritable,
            cause: "it cannot be written".into(),
        });
    }
    database.busy_timeout(patience)?;
    configure(&database)?;
    let is_new = version(&database, migrations)? == 0;
    if is_new {
        database.pragma_update(None, "page_size", PAGE_BYTES)?;
    }
    migrate(&mut database, migrations, |version| {
        // A connection cannot copy its database from within a transaction.
        let reader = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
        let backup = path.with_added_extension(format!("v{version}.bak"));
        write_copy(&reader, &backup).map_err(|error| Unusable::NoBackup(error.into()).into())
    })?;
    if !is_new {
        start_log(&database, patience)?;
    }
    Ok(database)
}

fn start_log(database: &Connection, patience: Duration) -> rusqlite::Result<()> {
    // SQLite does not wait for this lock.
    let deadline = Instant::now() + patience;
    while let Err(error) = database.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    // A power cut can then lose the last scan, which is read again, but cannot damage the file.
    database.pragma_update(None, "synchronous", "NORMAL")
}

fn configure(database: &Connection) -> rusqlite::Result<()> {
    database.set_prepared_statement_cache_capacity(96);
    database.pragma_update(None, "cache_size", -PAGE_CACHE_KIB)
}

fn version(database: &Connection, migrations: &[&str]) -> Result<usize> {
    let version: usize = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > migrations.len() {
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log(database))?;
        return Err(Unusable::NewerFormat { format: version, readable: migrations.len() }.into());
    }
    Ok(version)
}

/// Whether a write-ahead log holds changes that closing would fold into the main file.
fn has_log(database: &Connection) -> bool {
    database.path().and_then(|path| fs::metadata(format!("{path}-wal")).ok()).is_some_and(|log| log.len() > 0)
}

/// `back_up` is given the older version that the file has, while no other process can change it.
fn migrate(
    database: &mut Connection,
    migrations: &[&str],
    back_up: impl FnOnce(usize) -> Result<()>,
) -> Result<()> {
    if version(database, migrations)? == migrations.len() {
        return Ok(());
    }
    super::packed::add_functions(database)?;
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have done it while this one waited for the lock.
    let version = version(&transaction, migrations)?;
    if (1..migrations.len()).contains(&version) {
        back_up(version)?;
    }
    for migration in &migrations[version..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len())?;
    Ok(transaction.commit()?)
}

/// Writes a consistent, one-file copy.
pub(super) fn write_copy(database: &Connection, path: &Path) -> Result<()> {
    crate::atomic::replace(path, |draft| {
        Ok(database
            .execute("VACUUM INTO CAST(? AS TEXT)", [draft.as_os_str().as_encoded_bytes()])
            .map(drop)?)
    })
}

#[cfg(test)]
mod tests;
