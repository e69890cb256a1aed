//! What has been read of each file, and what was wrong with it.

use std::collections::HashMap;

use rusqlite::{OptionalExtension, Result, params};
use tokledger_adapters::{Checkpoint, Diagnostic, Format, Known, LogCursor};

use super::{Ledger, Writer};

/// Digests of sizes and dates. While they hold, a source is not opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamps {
    pub main: i64,
    pub others: i64,
}

pub struct SourceEntry {
    pub id: i64,
    pub view: String,
    pub parser: u32,
    /// `None` has the source read again from its start.
    pub stamps: Option<Stamps>,
}

pub struct SourceUpdate<'a> {
    pub path: &'a str,
    pub format: &'a Format,
    pub stamps: Stamps,
    pub checkpoint: &'a Checkpoint,
    pub diagnostics: &'a [Diagnostic],
    /// Earlier diagnostics up to this position are about a part that was not read again.
    pub keep_diagnostics_until: u64,
}

impl Ledger {
    /// The files that this ledger has read itself, by path.
    pub fn sources(&self) -> Result<HashMap<String, SourceEntry>> {
        let sql = "SELECT path, id, view, parser, stamp, others_stamp FROM sources WHERE merged_from = ''";
        let read = |row: &rusqlite::Row| {
            let stamps =
                row.get::<_, Option<i64>>(4)?.zip(row.get(5)?).map(|(main, others)| Stamps { main, others });
            Ok((row.get(0)?, SourceEntry { id: row.get(1)?, view: row.get(2)?, parser: row.get(3)?, stamps }))
        };
        self.database.prepare(sql)?.query_map([], read)?.collect()
    }

    pub fn checkpoint(&self, source: i64) -> Result<Option<Checkpoint>> {
        let sql = "SELECT length, sha256, surroundings, cursor_offset, cursor_lines, state FROM sources \
                   WHERE id = ? AND stamp IS NOT NULL";
        let read = |row: &rusqlite::Row| {
            let cursor = row
                .get::<_, Option<u64>>(3)?
                .zip(row.get(4)?)
                .map(|(offset, lines)| LogCursor { offset, lines });
            Ok(Checkpoint {
                length: row.get(0)?,
                digest: row.get(1)?,
                surroundings: row.get(2)?,
                cursor,
                state: row.get(5)?,
            })
        };
        self.database.prepare_cached(sql)?.query_row([source], read).optional()
    }

    /// What this version of `format`'s parser has read, by the length of the file.
    pub fn known_contents(&self, format: &Format) -> Result<HashMap<u64, Vec<Known>>> {
        let sql = "SELECT length, sha256, surroundings FROM sources WHERE view = ? AND parser = ? AND stamp IS NOT NULL";
        let mut select = self.database.prepare_cached(sql)?;
        let mut rows = select.query(params![format.view, format.parser])?;
        let mut contents: HashMap<u64, Vec<Known>> = HashMap::new();
        while let Some(row) = rows.next()? {
            contents
                .entry(row.get(0)?)
                .or_default()
                .push(Known { digest: row.get(1)?, surroundings: row.get(2)? });
        }
        Ok(contents)
    }

    /// By source, in the order of their positions.
    pub fn diagnostics(&self) -> Result<HashMap<i64, Vec<Diagnostic>>> {
        diagnostics(&self.database)
    }
}

pub(super) fn diagnostics(database: &rusqlite::Connection) -> Result<HashMap<i64, Vec<Diagnostic>>> {
    let mut select =
        database.prepare("SELECT source, nullif(position, 0), code, message FROM diagnostics")?;
    let mut rows = select.query([])?;
    let mut diagnostics: HashMap<i64, Vec<Diagnostic>> = HashMap::new();
    while let Some(row) = rows.next()? {
        let position = row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned);
        diagnostics.entry(row.get(0)?).or_default().push(Diagnostic {
            position,
            code: row.get(2)?,
            message: row.get(3)?,
        });
    }
    Ok(diagnostics)
}

impl Writer<'_> {
    /// Returns the source's id, for its claims.
    pub fn save_source(&self, update: &SourceUpdate) -> Result<i64> {
        let SourceUpdate { path, format, stamps, checkpoint, .. } = update;
        let sql = "INSERT INTO sources (path, view, parser, stamp, others_stamp, length, sha256, surroundings, \
                       cursor_offset, cursor_lines, state) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) \
                   ON CONFLICT DO UPDATE SET (view, parser, stamp, others_stamp, length, sha256, surroundings, \
                       cursor_offset, cursor_lines, state) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) \
                   RETURNING id";
        let values = params![
            path,
            format.view,
            format.parser,
            stamps.main,
            stamps.others,
            checkpoint.length,
            checkpoint.digest,
            checkpoint.surroundings,
            checkpoint.cursor.map(|cursor| cursor.offset),
            checkpoint.cursor.map(|cursor| cursor.lines),
            checkpoint.state,
        ];
        let id = self.transaction.prepare_cached(sql)?.query_row(values, |row| row.get(0))?;

        let kept = i64::try_from(update.keep_diagnostics_until).unwrap_or(i64::MAX);
        let outdated = "DELETE FROM diagnostics WHERE source = ? AND position NOT BETWEEN 1 AND ?";
        self.transaction.prepare_cached(outdated)?.execute([id, kept])?;
        for Diagnostic { position, code, message } in update.diagnostics {
            let mut insert =
                self.transaction.prepare_cached("INSERT OR IGNORE INTO diagnostics VALUES (?, ?, ?, ?)")?;
            insert.execute(params![id, position.unwrap_or(0).cast_signed(), code, message])?;
        }
        Ok(id)
    }

    /// Notes a source's new dates, when its content has not changed.
    pub fn restamp_source(&self, path: &str, stamps: Stamps) -> Result<()> {
        let sql = "UPDATE sources SET stamp = ?, others_stamp = ? WHERE path = ? AND merged_from = '' AND stamp IS NOT NULL";
        self.transaction.prepare_cached(sql)?.execute(params![stamps.main, stamps.others, path]).map(drop)
    }
}
