//! The columns that the tables of records share, in the order of the schema.

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, Statement, ToSql};
use tokledger_adapters::{Claim, Key, Precision, Time};

use super::contexts::Contexts;
use super::{Stored, StoredContext};
use crate::resolve::{Mark, Record};

pub(super) const SHARED_COLUMNS: usize = 18;

pub(super) fn context_of(row: i64) -> i64 {
    row >> 32
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Role {
    /// False for a result that was made from several.
    pub is_claim: bool,
    pub counted: bool,
}

pub(super) struct StoredRow<T> {
    pub id: i64,
    pub context: i64,
    pub role: Role,
    pub record: Record<T>,
}

/// Binds a statement's parameters in turn. Most numbers are those of the row before, and are left alone.
pub struct Parameters<'s, 'c> {
    statement: &'s mut Statement<'c>,
    numbers: &'s mut [Option<i128>],
    bound: usize,
}

impl<'s, 'c> Parameters<'s, 'c> {
    pub(super) fn of(statement: &'s mut Statement<'c>, numbers: &'s mut [Option<i128>]) -> Self {
        Self { statement, numbers, bound: 0 }
    }

    #[inline]
    pub(super) fn push<N: Into<i128> + ToSql + Copy>(&mut self, number: Option<N>) -> Result<()> {
        let (held, wide) = (&mut self.numbers[self.bound], number.map(N::into));
        self.bound += 1;
        if *held != wide {
            self.statement.raw_bind_parameter(self.bound, number)?;
            *held = wide;
        }
        Ok(())
    }

    pub(super) fn push_bytes(&mut self, value: impl ToSql) -> Result<()> {
        self.bound += 1;
        self.statement.raw_bind_parameter(self.bound, value)
    }
}

macro_rules! push_all {
    ($parameters:ident; $($number:expr),+ $(,)?) => { $($parameters.push($number)?;)+ };
}
pub(super) use push_all;

pub(super) fn bind<T: Stored>(
    parameters: &mut Parameters,
    id: i64,
    record: &Record<T>,
    role: Role,
    is_first_of_key: bool,
    change: i64,
) -> Result<()> {
    let claim = &record.claim;
    let precision = match claim.time.precision {
        Precision::Exact => 0,
        Precision::Approximate => 1,
        Precision::FileDate => 2,
    };
    parameters.push(Some(id))?;
    parameters.push_bytes(claim.key.0)?;
    push_all![parameters;
        Some(record.source),
        Some(claim.position.cast_signed()),
        Some(claim.time.millis),
        Some(precision),
        claim.turn,
        Some(claim.revision),
        Some(claim.rank),
        Some(claim.void),
        Some(record.mark.0),
        Some(record.rewording),
        Some(role.is_claim),
        Some(role.counted),
        Some(record.conflict),
        is_first_of_key.then_some(1),
        Some(change),
        Some(record.first_revision).filter(|first| *first != claim.revision),
    ];
    claim.fact.bind(parameters)
}

/// Reads a row of `SELECT *`.
pub(super) fn read<T: Stored>(row: &Row, stored: StoredContext) -> Result<StoredRow<T>> {
    let precision = match row.get::<_, i64>(5)? {
        0 => Precision::Exact,
        1 => Precision::Approximate,
        _ => Precision::FileDate,
    };
    let claim = Claim {
        key: Key(row.get(1)?),
        context: stored.context,
        position: row.get::<_, i64>(3)?.cast_unsigned(),
        time: Time { precision, millis: row.get(4)? },
        turn: row.get(6)?,
        revision: row.get(7)?,
        rank: row.get(8)?,
        void: row.get(9)?,
        fact: T::read(row)?,
    };
    Ok(StoredRow {
        id: row.get(0)?,
        context: stored.id,
        role: Role { is_claim: row.get(12)?, counted: row.get(13)? },
        record: Record {
            first_revision: row.get::<_, Option<i64>>(17)?.unwrap_or(claim.revision),
            is_self_labelled: false,
            claim,
            provenance: stored.provenance,
            source: row.get(2)?,
            conflict: row.get(14)?,
            mark: Mark(row.get(10)?),
            rewording: row.get(11)?,
        },
    })
}

/// Every claim of one kind, context by context.
pub(super) fn each_claim<T: Stored>(
    database: &Connection,
    mut each: impl FnMut(Record<T>) -> Result<()>,
) -> Result<()> {
    let mut contexts = Contexts::new(database, 0);
    let mut select = database.prepare(&format!("SELECT * FROM {} WHERE is_claim", T::TABLE))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        contexts.trim();
        each(read(row, contexts.get(context_of(row.get(0)?))?)?.record)?;
    }
    Ok(())
}

/// A text column, parsed without a copy.
pub(super) fn named<T>(row: &Row, index: usize, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let text = row.get_ref(index)?.as_str_or_null()?;
    Ok(text.map(|text| parse(text).ok_or(FromSqlError::InvalidType)).transpose()?)
}
