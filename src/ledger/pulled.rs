//! Takes in claims from a team's server, as `merge` takes them from a file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Result, params};
use rustc_hash::FxHashSet;
use tokledger_adapters::{Compaction, Edit, Key, Limit, Usage};

use super::add::Intake;
use super::renames::Renames;
use super::rows::{KEY, key_at};
use super::table::Table;
use super::{Changes, LedgerFile, Stored, Writer, changes, machines};
use crate::resolve::{Record, origin};

/// All that one pusher sent has one source. No file's path starts like this, and `merge` keeps paths.
pub(super) const PULLED_SOURCES: &str = "SELECT id FROM sources WHERE path >= 'pulled:' AND path < 'pulled;'";

/// How to take a pusher's rows, each of which holds all its claims about one key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Taking {
    /// They replace what it said before.
    Replace,
    /// They only add claims.
    Add,
    /// They are this ledger's own, from before it was restored or rebuilt.
    Recover,
    /// The same, but only for the keys that the ledger has.
    RecoverHeld,
}

/// One transaction of a pull.
pub struct Pull<'a> {
    writer: Writer<'a>,
    state: State,
}

struct State {
    own_machines: BTreeSet<String>,
    renames: Renames,
    pulled_sources: FxHashSet<i64>,
    /// Built when it is first needed, by kind.
    forgotten: BTreeMap<&'static str, FxHashSet<Key>>,
    /// The labels of the claims that were withdrawn.
    thinned: BTreeSet<String>,
}

/// A kind of record that a writer has a table for.
pub trait Pulled: Stored {
    fn table<'w, 'a>(writer: &'w mut Writer<'a>) -> &'w mut Table<'a, Self>;
}

macro_rules! pulled {
    ($($kind:ty => $table:ident),+) => {
        $(impl Pulled for $kind {
            fn table<'w, 'a>(writer: &'w mut Writer<'a>) -> &'w mut Table<'a, Self> {
                &mut writer.$table
            }
        })+
    };
}
pulled!(Usage => usage, Edit => edits, Compaction => compactions, Limit => limits);

impl LedgerFile {
    pub fn pull(&self) -> Result<Pull<'_>> {
        let writer = self.write_unnumbered()?;
        let mut select = self.database.prepare(PULLED_SOURCES)?;
        let state = State {
            own_machines: changes::own_machines(&self.database)?,
            renames: self.renames()?,
            pulled_sources: select.query_map([], |row| row.get(0))?.collect::<Result<_>>()?,
            forgotten: BTreeMap::new(),
            thinned: BTreeSet::new(),
        };
        Ok(Pull { writer, state })
    }

    /// What `push` or `pull` has noted under this name.
    pub fn team_note(&self, name: &str) -> Result<Option<String>> {
        let mut select =
            self.database.prepare_cached("SELECT value FROM settings WHERE name = 'team ' || ?")?;
        select.query_row([name], |row| row.get(0)).optional()
    }

    pub fn set_team_note(&self, name: &str, value: &str) -> Result<()> {
        set_note(&self.database, name, value)
    }
}

fn set_note(database: &Connection, name: &str, value: &str) -> Result<()> {
    database.execute("INSERT OR REPLACE INTO settings VALUES ('team ' || ?, ?)", [name, value]).map(drop)
}

impl Pull<'_> {
    /// Returns how many of the rows were taken.
    pub fn take<T: Pulled>(
        &mut self,
        pusher: &str,
        taking: Taking,
        rows: Vec<(Key, Vec<Record<T>>)>,
    ) -> Result<u64> {
        let is_own = matches!(taking, Taking::Recover | Taking::RecoverHeld);
        let source = self.source(pusher, is_own)?;
        let (table, state) = (T::table(&mut self.writer), &mut self.state);
        let (mut batch, mut taken) = (Vec::new(), 0);
        for (key, mut claims) in rows {
            let mut held = table.rows_of(key)?;
            held.retain(|row| row.role.is_claim);
            let own =
                held.iter().map(|row| &row.record).filter(|old| !state.pulled_sources.contains(&old.source));
            let own: Vec<_> = own.collect();
            claims.iter_mut().for_each(|claim| name_session(claim, &own));
            if is_own {
                if own.is_empty() && (taking == Taking::RecoverHeld || state.has_forgotten(table, key)?) {
                    continue;
                }
                claims.retain(|claim| is_news(claim, &own));
            } else if claims
                .iter()
                .any(|claim| state.own_machines.contains(state.renames.apply(&claim.provenance.machine)))
            {
                claims.retain(|claim| !own.iter().any(|own| is_echo(claim, own, &state.renames)));
            }
            taken += u64::from(!is_own || !claims.is_empty());
            for row in held.iter().filter(|row| taking == Taking::Replace && row.record.source == source) {
                if !claims.iter().any(|claim| claim.statement() == row.record.statement()) {
                    state.thinned.insert(row.record.provenance.machine.clone());
                    table.withdraw(row)?;
                }
            }
            batch.extend(claims.into_iter().map(|claim| Record { source, ..claim }));
        }
        table.add(&batch, &mut Intake::default())?;
        Ok(taken)
    }

    /// Two pushers' equal claims are stored once, so one may have withdrawn what another still says.
    pub fn has_withdrawn_from(&self, machine: &str) -> bool {
        self.state.thinned.contains(machine)
    }

    pub fn note_scan(&self, machine: &str, last_scan: i64) -> Result<()> {
        machines::merge_scan(&self.writer.transaction, machine, last_scan)
    }

    /// `dropped` are labels that their pusher no longer has. They go, unless a record still has them.
    pub fn commit(mut self, note: Option<(&str, &str)>, dropped: &[&String]) -> Result<Changes> {
        let changes = self.writer.settle()?;
        let database = &self.writer.transaction;
        for label in dropped {
            let sql = "DELETE FROM machines WHERE label = ?1 AND ?1 NOT IN (SELECT machine FROM contexts)";
            database.execute(sql, [label])?;
        }
        note.map_or(Ok(()), |(name, value)| set_note(database, name, value))?;
        self.writer.transaction.commit().map(|()| changes)
    }

    fn source(&mut self, pusher: &str, is_own: bool) -> Result<i64> {
        let upsert = "INSERT INTO sources (path, merged_from, format, parser) VALUES (? || ?, 'team', 'team', 0) \
                      ON CONFLICT DO UPDATE SET path = path RETURNING id";
        let values = params![if is_own { "pushed:" } else { "pulled:" }, pusher];
        let id = self.writer.transaction.prepare_cached(upsert)?.query_row(values, |row| row.get(0))?;
        self.state.pulled_sources.extend((!is_own).then_some(id));
        Ok(id)
    }
}

impl State {
    fn has_forgotten<T: Stored>(&mut self, table: &Table<T>, key: Key) -> Result<bool> {
        if !self.forgotten.contains_key(T::TABLE) {
            let mut select = table
                .database
                .prepare(&format!("SELECT {KEY} FROM removed WHERE kind = ? AND changed > 0"))?;
            let keys = select.query_map([T::TABLE], |row| key_at(row, 0))?;
            self.forgotten.insert(T::TABLE, keys.collect::<Result<_>>()?);
        }
        Ok(self.forgotten[T::TABLE].contains(&key))
    }
}

/// What `hide_paths` sends for a session that is named by a path.
pub fn hidden_session(id: &str) -> String {
    Key::of(&[&id]).to_string()
}

/// Under its hidden id, a session of this ledger would pass for a fork of itself.
fn name_session<T>(claim: &mut Record<T>, own: &[&Record<T>]) {
    let mut contexts = own.iter().map(|own| &own.claim.context);
    if let Some(named) = contexts.find(|own| hidden_session(&own.session) == claim.claim.context.session) {
        let context = Arc::make_mut(&mut claim.claim.context);
        context.session.clone_from(&named.session);
        context.parent_session.clone_from(&named.parent_session);
    }
}

fn stage<T>(record: &Record<T>) -> (u64, (u32, i64)) {
    (record.mark.0.unsigned_abs(), (record.provenance.parser, record.claim.revision))
}

/// Whether a claim that this ledger once pushed is later than all that it now has from that origin.
fn is_news<T>(claim: &Record<T>, own: &[&Record<T>]) -> bool {
    let (mark, edition) = stage(claim);
    let stages = || own.iter().filter(|own| origin(own) == origin(claim)).map(|own| stage(own));
    stages().all(|own| own.0 < mark) || stages().all(|own| own.1 < edition)
}

/// Whether another pusher only repeats this ledger's claim, perhaps without its paths.
fn is_echo<T: Stored>(claim: &Record<T>, own: &Record<T>, renames: &Renames) -> bool {
    let said = |record: &Record<T>| (record.claim.void, record.claim.time, record.claim.fact.figures());
    (claim.provenance.parser, origin(claim), said(claim)) == (own.provenance.parser, origin(own), said(own))
        && renames.apply(&claim.provenance.machine) == renames.apply(&own.provenance.machine)
        && claim.mark <= own.mark
        && claim.claim.revision <= own.claim.revision
}
