//! The columns that the three tables of records share, in the order of the schema.

use rusqlite::types::{FromSqlError, Null};
use rusqlite::{Result, Row, Statement, ToSql, params};
use tokledger_adapters::{Claim, Key, Precision, Time};

use super::{Setting, Stored};
use crate::resolve::Record;

pub(super) const SHARED_COLUMNS: usize = 15;
pub(super) const CONTEXT_COLUMN: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Role {
    /// Made from claims, rather than being one.
    pub derived: bool,
    pub counted: bool,
}

pub(super) struct StoredRow<T> {
    pub id: i64,
    pub context: i64,
    pub role: Role,
    pub record: Record<T>,
}

pub(super) fn insert_sql<T: Stored>() -> String {
    format!(
        "INSERT OR IGNORE INTO {} VALUES (?{})",
        T::TABLE,
        ", ?".repeat(SHARED_COLUMNS + T::OWN_COLUMNS - 1)
    )
}

/// Returns false, having done nothing, for an anchor whose key has one already.
pub(super) fn insert<T: Stored>(
    insert: &mut Statement,
    record: &Record<T>,
    context: i64,
    role: Role,
    is_anchor: bool,
) -> Result<bool> {
    let claim = &record.claim;
    let precision = match claim.time.precision {
        Precision::Exact => 0,
        Precision::Approximate => 1,
        Precision::FileDate => 2,
    };
    let values = params![
        Null,
        claim.key.0,
        context,
        record.source,
        claim.position.cast_signed(),
        claim.time.millis,
        precision,
        claim.turn,
        claim.revision,
        claim.rank,
        claim.void,
        role.derived,
        role.counted,
        record.conflict,
        is_anchor.then_some(1),
    ];
    bind(insert, 0, values)?;
    claim.fact.bind(insert)?;
    insert.raw_execute().map(|inserted| inserted > 0)
}

/// Reads a row of `SELECT *`.
pub(super) fn read<T: Stored>(row: &Row, setting: Setting) -> Result<StoredRow<T>> {
    let precision = match row.get::<_, i64>(6)? {
        0 => Precision::Exact,
        1 => Precision::Approximate,
        _ => Precision::FileDate,
    };
    let claim = Claim {
        key: Key(row.get(1)?),
        context: setting.context,
        position: row.get::<_, i64>(4)?.cast_unsigned(),
        time: Time { precision, millis: row.get(5)? },
        turn: row.get(7)?,
        revision: row.get(8)?,
        rank: row.get(9)?,
        void: row.get(10)?,
        fact: T::read(row)?,
    };
    Ok(StoredRow {
        id: row.get(0)?,
        context: setting.id,
        role: Role { derived: row.get(11)?, counted: row.get(12)? },
        record: Record { claim, provenance: setting.provenance, source: row.get(3)?, conflict: row.get(13)? },
    })
}

pub(super) fn bind(statement: &mut Statement, skip: usize, values: &[&dyn ToSql]) -> Result<()> {
    (skip + 1..).zip(values).try_for_each(|(number, value)| statement.raw_bind_parameter(number, value))
}

/// A text column, parsed without a copy.
pub(super) fn named<T>(row: &Row, index: usize, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let text = row.get_ref(index)?.as_str_or_null()?;
    Ok(text.map(|text| parse(text).ok_or(FromSqlError::InvalidType)).transpose()?)
}
