//! What the tables of records share, in the order of the schema.

use rusqlite::{Connection, Result, Row, Statement};
use tokledger_adapters::{Claim, Key, Precision, Time};

use super::contexts::Contexts;
use super::packed::{Packer, Unpacker};
use super::{Stored, StoredContext};
use crate::resolve::{Mark, Record};

pub(super) const SHARED_COLUMNS: usize = 11;
const PACKED_COLUMN: usize = 10;

/// The columns of a key, and the condition that they are the first two parameters.
pub(super) const KEY: &str = "key_high, key_low";
pub(super) const HAS_KEY: &str = "key_high = ?1 AND key_low = ?2";

pub(super) fn halves(key: Key) -> [i64; 2] {
    let whole = i128::from_be_bytes(key.0);
    [(whole >> 64) as i64, whole as i64]
}

/// Reads [`KEY`], which begins at column `first`.
pub(super) fn key_at(row: &Row, first: usize) -> Result<Key> {
    let (high, low): (i64, i64) = (row.get(first)?, row.get(first + 1)?);
    Ok(Key((i128::from(high) << 64 | i128::from(low.cast_unsigned())).to_be_bytes()))
}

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

/// Binds the rows of one `INSERT`. Many of a row's numbers are those of the row before, and are left alone.
pub(super) struct Binder {
    numbers: Vec<Option<i64>>,
    packer: Packer,
}

impl Binder {
    /// For a statement whose parameters are all NULL.
    pub fn new(columns: usize) -> Self {
        Self { numbers: vec![None; columns], packer: Packer::default() }
    }

    pub fn bind<T: Stored>(
        &mut self,
        statement: &mut Statement,
        id: i64,
        record: &Record<T>,
        role: Role,
        is_first_of_key: bool,
        change: i64,
    ) -> Result<()> {
        let [key_high, key_low] = halves(record.claim.key);
        let shared = [
            Some(id),
            Some(key_high),
            Some(key_low),
            is_first_of_key.then_some(1),
            Some(record.source),
            Some(record.claim.time.millis),
            Some(change),
            Some(role.is_claim.into()),
            Some(role.counted.into()),
            Some(record.conflict.into()),
        ];
        self.bind_from(0, &shared, statement)?;
        self.bind_from(SHARED_COLUMNS, record.claim.fact.columns().as_ref(), statement)?;
        self.packer.0.clear();
        pack(record, &mut self.packer);
        statement.raw_bind_parameter(PACKED_COLUMN + 1, &self.packer.0)
    }

    fn bind_from(&mut self, first: usize, numbers: &[Option<i64>], statement: &mut Statement) -> Result<()> {
        for (column, number) in (first..).zip(numbers) {
            if self.numbers[column] != *number {
                statement.raw_bind_parameter(column + 1, number)?;
                self.numbers[column] = *number;
            }
        }
        Ok(())
    }
}

pub(super) fn packed<T: Stored>(record: &Record<T>) -> Vec<u8> {
    let mut packer = Packer::default();
    pack(record, &mut packer);
    packer.0
}

fn pack<T: Stored>(record: &Record<T>, packer: &mut Packer) {
    let claim = &record.claim;
    let precision = match claim.time.precision {
        Precision::Exact => 0,
        Precision::Approximate => 1,
        Precision::FileDate => 2,
    };
    packer.numbers(&[
        Some(claim.position.cast_signed()),
        Some(precision),
        claim.turn,
        Some(claim.revision),
        Some(claim.rank.into()),
        Some(claim.void.into()),
        Some(record.mark.0),
        Some(record.rewording.into()),
        Some(record.first_revision).filter(|first| *first != claim.revision),
    ]);
    claim.fact.write(packer);
}

/// Reads a row of `SELECT *`.
pub(super) fn read<T: Stored>(row: &Row, stored: &StoredContext) -> Result<StoredRow<T>> {
    Ok(StoredRow {
        id: row.get(0)?,
        context: stored.id,
        role: Role { is_claim: row.get(7)?, counted: row.get(8)? },
        record: record(row, stored)?,
    })
}

/// Likewise.
pub(super) fn record<T: Stored>(row: &Row, stored: &StoredContext) -> Result<Record<T>> {
    let values = &mut Unpacker(row.get_ref(PACKED_COLUMN)?.as_blob()?);
    let position = values.number::<i64>()?.cast_unsigned();
    let precision = match values.number()? {
        0 => Precision::Exact,
        1 => Precision::Approximate,
        _ => Precision::FileDate,
    };
    let (turn, revision, rank, void) =
        (values.optional()?, values.number()?, values.number()?, values.flag()?);
    Ok(Record {
        mark: Mark(values.number()?),
        rewording: values.number()?,
        first_revision: values.optional()?.unwrap_or(revision),
        claim: Claim {
            key: key_at(row, 1)?,
            context: stored.context.clone(),
            time: Time { precision, millis: row.get(5)? },
            position,
            turn,
            revision,
            rank,
            void,
            fact: T::read(values, row)?,
        },
        provenance: stored.provenance.clone(),
        source: row.get(4)?,
        conflict: row.get(9)?,
        is_self_labelled: false,
    })
}

pub(super) fn count(database: &Connection, table: &str) -> Result<usize> {
    database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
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
        each(record(row, &contexts.get(context_of(row.get(0)?))?)?)?;
    }
    Ok(())
}
