//! What can go wrong. An error states its cause; the command line adds the way out, in
//! `cli/messages.rs`, since only it knows the flags.

use std::path::PathBuf;

use rusqlite::ErrorCode;

#[cfg(feature = "cli")]
pub const NO_THREAD: &str = "no thread could be started; raise the limit on processes, or end some";

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of another library, whose type is not part of this one's face.
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why something could not be done. Its [`source`](std::error::Error::source) may say more.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A ledger's file could not be opened.
    #[error("cannot use the ledger {}", path.display())]
    #[non_exhaustive]
    Open {
        /// The file.
        path: PathBuf,
        /// What was wrong with it.
        source: Box<Error>,
    },
    /// A file cannot serve as a ledger.
    #[error(transparent)]
    Unusable(#[from] Unusable),
    /// The ledger's database failed.
    #[error("{cause}")]
    #[non_exhaustive]
    Storage {
        /// The kind of failure.
        fault: StorageFault,
        /// In the database's own words.
        cause: Cause,
    },
    /// There is no home folder, and so no usual place for the ledger.
    #[error("there is no home folder to keep the ledger in")]
    NoHome,
    /// The ledger only collects others, and refuses a scan.
    #[error("the ledger {} is marked as one that is never scanned into", path.display())]
    #[non_exhaustive]
    NeverScanned {
        /// Its file.
        path: PathBuf,
    },
    /// The config's file could not be read.
    #[error("cannot read the config {}", path.display())]
    #[non_exhaustive]
    ConfigUnreadable {
        /// The file.
        path: PathBuf,
        /// Why not.
        source: std::io::Error,
    },
    /// The config has a mistake in it.
    #[error("the config {} is wrong", path.display())]
    #[non_exhaustive]
    Config {
        /// The file.
        path: PathBuf,
        /// The mistake, with its line.
        source: Cause,
    },
    /// An environment variable has a value that cannot be used.
    #[error("{name} is `{value}`; {expected}")]
    #[non_exhaustive]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What would be right.
        expected: &'static str,
    },
    /// A query names a day or a month that does not exist.
    #[error("there is no date {date}")]
    #[non_exhaustive]
    NoSuchDate {
        /// As the query had it: `2026-02-30`.
        date: String,
    },
    /// A query's first day is after its last.
    #[error("the first day, {since}, is after the last, {until}")]
    #[non_exhaustive]
    BackwardRange {
        /// The first day.
        since: String,
        /// The last day.
        until: String,
    },
    /// A query names a session by a start that several ids have.
    #[error("{} sessions begin with `{start}`", ids.len())]
    #[non_exhaustive]
    AmbiguousSession {
        /// As the query had it.
        start: String,
        /// The ids that begin so.
        ids: Vec<String>,
    },
    /// A provider's export could not be read.
    #[error("cannot read the bill {name}")]
    #[non_exhaustive]
    Bill {
        /// Its file's name.
        name: String,
        /// What is wrong with it.
        source: Cause,
    },
    /// What the ledger holds of a closed month is not what was sealed.
    #[error("the closing of {period} does not match its seal")]
    #[non_exhaustive]
    BrokenSeal {
        /// The month: `2026-10`.
        period: String,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Why a file cannot serve as a ledger. It was left as it is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    /// The path is a folder or a device.
    #[error("it is not a file")]
    NotAFile,
    /// It belongs to another program.
    #[error("it is not a tokledger ledger, and was left as it is")]
    NotALedger,
    /// A later release wrote it.
    #[error(
        "it was written by a newer tokledger (format {format}; this one reads up to {readable}), and was left as it is"
    )]
    #[non_exhaustive]
    NewerFormat {
        /// Its format.
        format: usize,
        /// The latest that this release reads.
        readable: usize,
    },
    /// It does not exist, and cannot be made.
    #[error("it cannot be created")]
    NotCreated(#[source] std::io::Error),
    /// It has an older format, and no backup could be made before the upgrade.
    #[error("no backup could be made before upgrading it")]
    NoBackup(#[source] Box<Error>),
    /// It is only to be read, and changed while it was copied.
    #[error("another process is writing to it")]
    Busy,
    /// It is only to be read, and holds nothing.
    #[error("it is empty and read-only")]
    Empty,
    /// It is only to be read, and the copy to work on could not be written.
    #[error("no working copy of it could be made")]
    NoWorkingCopy(#[source] std::io::Error),
    /// It is only to be read, and is damaged.
    #[error("it is damaged, and was left as it is")]
    Damaged,
}

/// The ways in which the ledger's database fails. Only `Damaged` has lost anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StorageFault {
    /// The disk is full or failing.
    Disk,
    /// Another process holds the ledger for longer than this one waits.
    Locked,
    /// The file or its folder cannot be written.
    NotWritable,
    /// Memory ran out.
    OutOfMemory,
    /// The file does not hold what a ledger should.
    Damaged,
}

impl StorageFault {
    pub(crate) fn of(error: &rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::Disk,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                Self::NotWritable
            }
            Some(ErrorCode::OutOfMemory) => Self::OutOfMemory,
            _ => Self::Damaged,
        }
    }
}

#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Storage { fault: StorageFault::of(&error), cause: error.into() }
    }
}

impl Error {
    /// How the database failed, if that is behind this error.
    pub fn storage_fault(&self) -> Option<StorageFault> {
        match self {
            Self::Storage { fault, .. } => Some(*fault),
            Self::Open { source, .. } | Self::Unusable(Unusable::NoBackup(source)) => source.storage_fault(),
            _ => None,
        }
    }
}
