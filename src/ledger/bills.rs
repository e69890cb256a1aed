//! Providers' bills. They are kept beside the usage, and no report of usage reads them.

use std::ops::RangeInclusive;

use rusqlite::{Connection, Result, Row, Transaction, TransactionBehavior, params};
use tokledger_adapters::bills::{DAY_MILLIS, Figures, Line};

use super::{LedgerFile, Snapshot};

const FILE_COLUMNS: &str = "id, bill, digest, account, format, name, first_day, last_day, has_more, has_dollars, has_tokens, has_models";
const LINE_COLUMNS: &str = "time, model, item, request, upstream, nano_usd, list_nano_usd, own_key_nano_usd, \
                            rounding_nano_usd, input, cache_read, cache_write, cache_write_1h, output, uncounted, premium";

/// One export, or one saved page of a reply.
#[derive(Debug, Clone, Default)]
pub struct BillFile {
    pub id: i64,
    /// What the pages of one reply share.
    pub bill: String,
    /// Of what it says, and not of how that is spelt.
    pub digest: String,
    /// Empty for the one that has no name.
    pub account: String,
    pub format: String,
    pub name: String,
    /// Counted from 1970, in UTC.
    pub days: (i64, i64),
    pub has_more: bool,
    pub has_dollars: bool,
    pub has_tokens: bool,
    /// False if it sums all models together.
    pub has_models: bool,
}

/// One transaction. Dropping it without [`Self::commit`] stores nothing.
pub struct BillWriter<'a>(Transaction<'a>);

impl LedgerFile {
    pub fn write_bills(&self) -> Result<BillWriter<'_>> {
        Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate).map(BillWriter)
    }
}

impl BillWriter<'_> {
    pub fn files(&self) -> Result<Vec<BillFile>> {
        files(&self.0)
    }

    /// An id that is above every file's.
    pub fn next_id(&self) -> Result<i64> {
        next_id(&self.0)
    }

    pub fn add_line(&self, file: i64, line: &Line) -> Result<()> {
        add_line(&self.0, file, line)
    }

    pub fn put_file(&self, file: &BillFile) -> Result<()> {
        put_file(&self.0, file)
    }

    pub fn remove_file(&self, file: i64) -> Result<()> {
        self.0.execute("DELETE FROM bill_lines WHERE file = ?", [file])?;
        self.0.execute("DELETE FROM bill_files WHERE id = ?", [file]).map(drop)
    }

    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

impl Snapshot<'_> {
    /// In the order in which they were added.
    pub fn bill_files(&self) -> Result<Vec<BillFile>> {
        files(&self.transaction)
    }

    /// The lines of these files and days that sum several requests.
    pub fn bill_sums(
        &self,
        files: &[&BillFile],
        days: &RangeInclusive<i64>,
        each: impl FnMut(Line),
    ) -> Result<()> {
        self.bill_lines("FROM bill_lines WHERE request IS NULL AND {}", files, days, each)
    }

    /// Each single request of these files and days, once.
    pub fn bill_requests(
        &self,
        files: &[&BillFile],
        days: &RangeInclusive<i64>,
        each: impl FnMut(Line),
    ) -> Result<()> {
        // The other columns are then those of the row that has the maximum.
        let rest = ", max(nano_usd) FROM bill_lines WHERE request IS NOT NULL AND {} GROUP BY request";
        self.bill_lines(rest, files, days, each)
    }

    fn bill_lines(
        &self,
        rest: &str,
        files: &[&BillFile],
        days: &RangeInclusive<i64>,
        mut each: impl FnMut(Line),
    ) -> Result<()> {
        let ids: Vec<_> = files.iter().map(|file| file.id.to_string()).collect();
        let condition = format!("file IN ({}) AND time >= ? AND time < ?", ids.join(", "));
        let mut select =
            self.transaction.prepare(&format!("SELECT {LINE_COLUMNS} {}", rest.replace("{}", &condition)))?;
        let millis = [*days.start(), days.end().saturating_add(1)].map(|day| day.saturating_mul(DAY_MILLIS));
        select.query_map(millis, read_line)?.try_for_each(|line| line.map(&mut each))
    }
}

/// Copies the bills that `into` lacks.
pub(super) fn merge(from: &Connection, into: &Connection) -> Result<()> {
    let own = files(into)?;
    for file in files(from)?.into_iter().filter(|file| own.iter().all(|own| own.bill != file.bill)) {
        let id = next_id(into)?;
        let mut select =
            from.prepare_cached(&format!("SELECT {LINE_COLUMNS} FROM bill_lines WHERE file = ?"))?;
        select.query_map([file.id], read_line)?.try_for_each(|line| add_line(into, id, &line?))?;
        put_file(into, &BillFile { id, ..file })?;
    }
    Ok(())
}

fn next_id(database: &Connection) -> Result<i64> {
    database.query_row("SELECT coalesce(max(id), 0) + 1 FROM bill_files", [], |row| row.get(0))
}

fn files(database: &Connection) -> Result<Vec<BillFile>> {
    let read = |row: &Row| {
        Ok(BillFile {
            id: row.get(0)?,
            bill: row.get(1)?,
            digest: row.get(2)?,
            account: row.get(3)?,
            format: row.get(4)?,
            name: row.get(5)?,
            days: (row.get(6)?, row.get(7)?),
            has_more: row.get(8)?,
            has_dollars: row.get(9)?,
            has_tokens: row.get(10)?,
            has_models: row.get(11)?,
        })
    };
    database
        .prepare(&format!("SELECT {FILE_COLUMNS} FROM bill_files ORDER BY id"))?
        .query_map([], read)?
        .collect()
}

fn put_file(database: &Connection, file: &BillFile) -> Result<()> {
    let BillFile {
        id,
        bill,
        digest,
        account,
        format,
        name,
        days,
        has_more,
        has_dollars,
        has_tokens,
        has_models,
    } = file;
    let sql = format!("INSERT OR REPLACE INTO bill_files ({FILE_COLUMNS}) VALUES ({}?)", "?, ".repeat(11));
    let values = params![
        id,
        bill,
        digest,
        account,
        format,
        name,
        days.0,
        days.1,
        has_more,
        has_dollars,
        has_tokens,
        has_models
    ];
    database.execute(&sql, values).map(drop)
}

fn add_line(database: &Connection, file: i64, line: &Line) -> Result<()> {
    let Line { millis, model, item, request, upstream, figures } = line;
    let sql = "INSERT INTO bill_lines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let count = |count: Option<u64>| count.map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    let values = params![
        file,
        millis,
        model,
        item,
        request,
        upstream,
        figures.nano_usd,
        figures.list_nano_usd,
        figures.own_key_nano_usd,
        figures.rounding_nano_usd,
        count(figures.input),
        count(figures.cache_read),
        count(figures.cache_write),
        count(figures.cache_write_1h),
        count(figures.output),
        figures.uncounted,
        count(figures.premium_thousandths),
    ];
    database.prepare_cached(sql)?.execute(values).map(drop)
}

fn read_line(row: &Row) -> Result<Line> {
    Ok(Line {
        millis: row.get(0)?,
        model: row.get(1)?,
        item: row.get(2)?,
        request: row.get(3)?,
        upstream: row.get(4)?,
        figures: Figures {
            nano_usd: row.get(5)?,
            list_nano_usd: row.get(6)?,
            own_key_nano_usd: row.get(7)?,
            rounding_nano_usd: row.get(8)?,
            input: row.get(9)?,
            cache_read: row.get(10)?,
            cache_write: row.get(11)?,
            cache_write_1h: row.get(12)?,
            output: row.get(13)?,
            uncounted: row.get(14)?,
            premium_thousandths: row.get(15)?,
        },
    })
}
