//! Withdraws the claims of an older parser that a newer one, reading the same file, no longer makes.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Result, params};
use tokledger_adapters::Format;

use super::add::Intake;
use super::insert::ids_of;
use super::rows::StoredRow;
use super::table::Table;
use super::{LedgerFile, Stored, TABLES, Writer};
use crate::resolve::unmade::{Places, void_of};

/// A whole reading of a source, whose claims have been added.
pub struct Reparse<'a> {
    pub source: i64,
    pub format: &'a Format,
    /// The contexts of older parsers that its claims may be in.
    pub contexts: BTreeSet<i64>,
    pub sessions: BTreeSet<String>,
    /// Only of a log. A record can be cut out of any other source and leave no trace.
    pub lines: Option<u64>,
}

impl LedgerFile {
    /// By source, the contexts in which older parsers of `format` have left claims.
    pub fn older_contexts(&self, format: &Format) -> Result<HashMap<i64, BTreeSet<i64>>> {
        let mut contexts: HashMap<i64, BTreeSet<i64>> = HashMap::new();
        for table in TABLES {
            let sql = format!(
                "SELECT DISTINCT source, contexts.id FROM contexts CROSS JOIN {table} \
                 ON {table}.id >= contexts.id << 32 AND {table}.id < (contexts.id + 1) << 32 \
                 WHERE format = ? AND parser < ? AND is_claim"
            );
            let mut select = self.database.prepare(&sql)?;
            for pair in select.query_map(params![format.id, format.parser], |row| row.try_into())? {
                let (source, context) = pair?;
                contexts.entry(source).or_default().insert(context);
            }
        }
        Ok(contexts)
    }
}

impl Writer<'_> {
    /// The contexts that older parsers of `format` made for a session, from whichever file.
    pub fn older_contexts_of(&self, format: &Format, session: &str) -> Result<Vec<i64>> {
        let mut contexts = self.contexts.borrow_mut();
        let mut older = Vec::new();
        for id in contexts.of_session(session)?.to_vec() {
            if contexts.is_older(id, format)? {
                older.push(id);
            }
        }
        Ok(older)
    }
}

impl<T: Stored> Table<'_, T> {
    pub fn withdraw_unmade(&mut self, reparse: &Reparse, places: &Places) -> Result<()> {
        // The claims that were made again have replaced their older selves by now, which stay only as lenders.
        let sql = format!("SELECT * FROM {} WHERE id >= ? AND id < ? AND is_claim", T::TABLE);
        let mut left = Vec::new();
        for ids in reparse.contexts.iter().copied().map(ids_of) {
            for StoredRow { record: old, .. } in self.select(&sql, [ids.start, ids.end])? {
                let is_live =
                    old.provenance.parser < reparse.format.parser && !old.claim.void && old.mark.stands();
                if is_live && !self.is_lender(&old)? {
                    left.push(old);
                }
            }
        }
        let is_intact = reparse.lines.is_some_and(|lines| {
            left.iter().filter(|old| old.source == reparse.source).all(|old| {
                places.has(&old.claim)
                    || reparse.sessions.contains(&old.claim.context.session)
                        && places.have_room_for(&old.claim, lines)
            })
        });
        for old in left {
            if places.has(&old.claim) || is_intact && old.source == reparse.source {
                self.absorb(vec![void_of(old, reparse.format.parser)], &mut Intake::default())?;
            }
        }
        Ok(())
    }
}
