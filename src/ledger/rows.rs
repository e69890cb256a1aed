//! The columns that the three tables of records share, in the order of the schema.

use rusqlite::types::FromSqlError;
use rusqlite::{Result, Row, Statement, ToSql};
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

/// Binds a statement's parameters in turn.
pub struct Parameters<'s, 'c> {
    statement: &'s mut Statement<'c>,
    bound: usize,
}

impl<'s, 'c> Parameters<'s, 'c> {
    pub(super) fn of(statement: &'s mut Statement<'c>) -> Self {
        Self { statement, bound: 0 }
    }

    #[inline]
    pub(super) fn push(&mut self, value: impl ToSql) -> Result<()> {
        self.bound += 1;
        self.statement.raw_bind_parameter(self.bound, value)
    }
}

macro_rules! push_all {
    ($parameters:ident; $($value:expr),+ $(,)?) => { $($parameters.push($value)?;)+ };
}
pub(super) use push_all;

pub(super) fn bind<T: Stored>(
    parameters: &mut Parameters,
    id: i64,
    record: &Record<T>,
    context: i64,
    role: Role,
    is_anchor: bool,
) -> Result<()> {
    let claim = &record.claim;
    let precision = match claim.time.precision {
        Precision::Exact => 0,
        Precision::Approximate => 1,
        Precision::FileDate => 2,
    };
    push_all![parameters;
        id,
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
    claim.fact.bind(parameters)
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

/// A text column, parsed without a copy.
pub(super) fn named<T>(row: &Row, index: usize, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let text = row.get_ref(index)?.as_str_or_null()?;
    Ok(text.map(|text| parse(text).ok_or(FromSqlError::InvalidType)).transpose()?)
}
