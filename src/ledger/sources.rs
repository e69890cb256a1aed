//! What has been read of each file, and what was wrong with it.

use std::collections::HashMap;

use rusqlite::{OptionalExtension, Result, params};
use rustc_hash::FxHashMap;
use tokledger_adapters::{Checkpoint, Diagnostic, Format, LogCursor, SourceContent};

use super::{LedgerFile, Writer};

/// Digests of sizes and dates. While they hold, a source is not opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signatures {
    pub main: i64,
    pub companions: i64,
}

pub struct SourceEntry {
    pub id: i64,
    pub format: String,
    pub parser: u32,
    /// `None` has the source read again from its start.
    pub signatures: Option<Signatures>,
    /// Only while they lack something about it.
    pub indexes_signature: Option<i64>,
}

pub struct SourceUpdate<'a> {
    pub path: &'a str,
    pub format: &'a Format,
    pub signatures: Signatures,
    pub indexes_signature: i64,
    /// In epoch microseconds.
    pub written_at: i64,
    pub checkpoint: &'a Checkpoint,
    pub diagnostics: &'a [Diagnostic],
    /// Earlier diagnostics up to this position are about a part that was not read again.
    pub keep_diagnostics_until: u64,
}

const CONTENT: &str = "length, digest, companions_digest, awaited";

fn content(row: &rusqlite::Row) -> Result<SourceContent> {
    Ok(SourceContent {
        length: row.get(0)?,
        digest: row.get(1)?,
        companions_digest: row.get(2)?,
        awaited: row.get(3)?,
    })
}

impl LedgerFile {
    /// The files that this ledger has read itself, by path.
    pub fn sources(&self) -> Result<FxHashMap<String, SourceEntry>> {
        let sql = "SELECT path, id, format, parser, signature, companions_signature, indexes_signature \
                   FROM sources WHERE merged_from = ''";
        let read = |row: &rusqlite::Row| {
            let signatures = row.get::<_, Option<i64>>(4)?.zip(row.get(5)?);
            let entry = SourceEntry {
                id: row.get(1)?,
                format: row.get(2)?,
                parser: row.get(3)?,
                signatures: signatures.map(|(main, companions)| Signatures { main, companions }),
                indexes_signature: row.get(6)?,
            };
            Ok((row.get(0)?, entry))
        };
        let sources: Vec<_> = self.database.prepare(sql)?.query_map([], read)?.collect::<Result<_>>()?;
        // Made at its full size, the map hashes each path once.
        Ok(sources.into_iter().collect())
    }

    pub fn checkpoint(&self, source: i64) -> Result<Option<Checkpoint>> {
        let sql = format!(
            "SELECT {CONTENT}, cursor_offset, cursor_lines, state FROM sources \
             LEFT JOIN parser_states ON source = id WHERE id = ? AND signature IS NOT NULL"
        );
        let read = |row: &rusqlite::Row| {
            let cursor = row.get::<_, Option<u64>>(4)?.zip(row.get(5)?);
            let cursor = cursor.map(|(offset, lines)| LogCursor { offset, lines });
            Ok(Checkpoint { content: content(row)?, cursor, state: row.get(6)? })
        };
        self.database.prepare_cached(&sql)?.query_row([source], read).optional()
    }

    /// What this version of `format`'s parser has read, and at which path.
    pub fn known_contents(&self, format: &Format) -> Result<Vec<(String, SourceContent)>> {
        let sql = format!(
            "SELECT {CONTENT}, path FROM sources WHERE format = ? AND parser = ? AND signature IS NOT NULL"
        );
        let mut select = self.database.prepare_cached(&sql)?;
        select.query_map(params![format.id, format.parser], |row| Ok((row.get(4)?, content(row)?)))?.collect()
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
    /// Returns the source's id, and a time of writing that is later than its last.
    pub fn save_source(&self, update: &SourceUpdate) -> Result<(i64, i64)> {
        let SourceUpdate { path, format, signatures, checkpoint, .. } = update;
        let mut select = self
            .transaction
            .prepare_cached("SELECT id, written_at FROM sources WHERE path = ? AND merged_from = ''")?;
        let known: Option<(i64, i64)> = select.query_row([path], |row| row.try_into()).optional()?;
        let written_at = update.written_at.max(known.map_or(0, |(_, last)| last) + 1);
        // With OR REPLACE, SQLite would first copy every page that it touches to a journal.
        if let Some((id, _)) = known {
            self.transaction.prepare_cached("DELETE FROM sources WHERE id = ?")?.execute([id])?;
        }
        let sql = format!(
            "INSERT INTO sources ({CONTENT}, id, path, format, parser, signature, companions_signature, \
             indexes_signature, written_at, cursor_offset, cursor_lines) VALUES ({}?)",
            "?, ".repeat(13)
        );
        let SourceContent { length, digest, companions_digest, awaited } = &checkpoint.content;
        let id = self.transaction.prepare_cached(&sql)?.insert(params![
            length,
            digest,
            companions_digest,
            awaited,
            known.map(|(id, _)| id),
            path,
            format.id,
            format.parser,
            signatures.main,
            signatures.companions,
            awaited.as_ref().and(Some(update.indexes_signature)),
            written_at,
            checkpoint.cursor.map(|cursor| cursor.offset),
            checkpoint.cursor.map(|cursor| cursor.lines),
        ])?;

        if known.is_some() {
            let kept = i64::try_from(update.keep_diagnostics_until).unwrap_or(i64::MAX);
            let outdated = "DELETE FROM diagnostics WHERE source = ? AND position NOT BETWEEN 1 AND ?";
            self.transaction.prepare_cached(outdated)?.execute([id, kept])?;
            self.transaction.prepare_cached("DELETE FROM parser_states WHERE source = ?")?.execute([id])?;
        }
        if let Some(state) = &checkpoint.state {
            self.transaction
                .prepare_cached("INSERT INTO parser_states VALUES (?, ?)")?
                .execute(params![id, state])?;
        }
        for Diagnostic { position, code, message } in update.diagnostics {
            let mut insert =
                self.transaction.prepare_cached("INSERT OR IGNORE INTO diagnostics VALUES (?, ?, ?, ?)")?;
            insert.execute(params![id, position.unwrap_or(0).cast_signed(), code, message])?;
        }
        Ok((id, written_at))
    }

    /// A copy has said what its original has. If that has changed meanwhile, the next scan reads the copy.
    pub fn save_copy(&self, update: SourceUpdate, original: &str) -> Result<()> {
        let sql = "SELECT id, written_at FROM sources WHERE path = ? AND merged_from = '' AND digest = ?";
        let values = params![original, update.checkpoint.content.digest];
        let original: Option<(i64, i64)> =
            self.transaction.prepare_cached(sql)?.query_row(values, |row| row.try_into()).optional()?;
        let Some((original, written_at)) = original else { return Ok(()) };
        let (copy, _) =
            self.save_source(&SourceUpdate { written_at: written_at.max(update.written_at), ..update })?;
        let sql = "INSERT INTO said SELECT ?, digests FROM said WHERE source = ?";
        self.transaction.prepare_cached(sql)?.execute([copy, original]).map(drop)
    }

    /// Notes a source's new dates, when its content has not changed.
    pub fn redate_source(&self, path: &str, signatures: Signatures, indexes_signature: i64) -> Result<()> {
        let sql = "UPDATE sources SET signature = ?, companions_signature = ?, \
                   indexes_signature = iif(awaited IS NULL, NULL, ?) \
                   WHERE path = ? AND merged_from = '' AND signature IS NOT NULL";
        let values = params![signatures.main, signatures.companions, indexes_signature, path];
        self.transaction.prepare_cached(sql)?.execute(values).map(drop)
    }
}
