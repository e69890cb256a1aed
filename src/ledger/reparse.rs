//! Withdraws the claims of an older parser that a newer one, reading the same file, no longer makes.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Result, params};
use rustc_hash::FxHashSet;
use tokledger_adapters::Format;

use super::add::Intake;
use super::insert::ids_of;
use super::table::Table;
use super::{LedgerFile, Stored, TABLES, Writer};
use crate::resolve::unmade::{Places, void_of};
use crate::resolve::{Record, take_lenders};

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
        let left = self.still_counting(reparse)?;
        let is_intact = reparse.lines.is_some_and(|lines| {
            left.iter().flatten().filter(|old| old.source == reparse.source).all(|old| {
                places.has(&old.claim)
                    || reparse.sessions.contains(&old.claim.context.session)
                        && places.have_room_for(&old.claim, lines)
            })
        });
        for mut claims in left {
            claims.retain(|old| places.has(&old.claim) || is_intact && old.source == reparse.source);
            let voids = claims.into_iter().map(|old| void_of(old, reparse.format.parser));
            self.absorb(voids.collect(), &mut Intake::default())?;
        }
        Ok(())
    }

    /// The older parsers' claims that no newer one has replaced, by key and origin.
    fn still_counting(&self, reparse: &Reparse) -> Result<Vec<Vec<Record<T>>>> {
        let sql = format!("SELECT * FROM {} WHERE id >= ? AND id < ? AND is_claim", T::TABLE);
        let is_live = |old: &Record<T>| {
            old.provenance.parser < reparse.format.parser && !old.claim.void && old.mark.stands()
        };
        let (mut left, mut seen) = (Vec::new(), FxHashSet::default());
        for ids in reparse.contexts.iter().copied().map(ids_of) {
            for row in self.select(&sql, [ids.start, ids.end])? {
                if is_live(&row.record) && !seen.contains(&row.id) {
                    let beside = self.claims_beside(&row.record)?;
                    seen.extend(beside.iter().map(|row| row.id));
                    let mut claims = beside.into_iter().map(|row| row.record).collect();
                    take_lenders(&mut claims);
                    claims.retain(is_live);
                    left.push(claims);
                }
            }
        }
        Ok(left)
    }
}
