//! Why a source is set aside.

use std::io;

use rusqlite::ErrorCode;
use serde_json::error::Category;

/// Each message names the cause and the way out, and none quotes the source.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty; it will be read once it has been written")]
    Empty,
    #[error("{0}; it will be read once it is whole")]
    Torn(String),
    #[error(
        "it is {mib} MiB, over the limit of {limit_mib} MiB; raise max_document_mib in the config to read it"
    )]
    Oversized { mib: u64, limit_mib: u64 },
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("its schema is unknown ({0}); a newer tokledger may read it")]
    UnknownSchema(String),
    #[error("its agent is writing to it; it will be read next time")]
    Locked,
}

impl ReadError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Torn(_) => "torn",
            Self::Oversized { .. } => "oversized",
            Self::Unreadable(_) => "unreadable",
            Self::UnknownSchema(_) => "unknown_schema",
            Self::Locked => "locked",
        }
    }
}

impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        let line = error.line();
        match error.classify() {
            Category::Eof => Self::Torn(format!("its JSON stops short at line {line}")),
            Category::Syntax | Category::Io => Self::Torn(format!("its JSON is broken at line {line}")),
            Category::Data => Self::UnknownSchema(format!("unexpected shape at line {line}")),
        }
    }
}

impl From<rusqlite::Error> for ReadError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Torn(error.to_string()),
            // Only a writer can roll back the journal that a crash left.
            Some(ErrorCode::ReadOnly) => Self::Torn("its agent left a write unfinished".into()),
            // SQLite's generic error is how it reports a missing table or column.
            Some(ErrorCode::Unknown) | None => Self::UnknownSchema(match error {
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                other => other.to_string(),
            }),
            Some(_) => Self::Unreadable(io::Error::other(error)),
        }
    }
}
