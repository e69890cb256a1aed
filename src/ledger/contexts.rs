//! Each distinct context is stored once, and records refer to it.

use std::ops::Range;
use std::sync::Arc;

use rusqlite::{Connection, Result, Row, params};
use rustc_hash::{FxHashMap, FxHashSet};
use tokledger_adapters::{Billing, Context, Format, Purpose};

use super::TABLES;
use super::insert::ids_of;
use super::packed::{Damaged, Packer, Unpacker};
use crate::resolve::Provenance;

const COLUMNS: &str = "format, parser, machine, session, packed";

/// Beyond this many, the contexts in memory are dropped between two batches of claims.
const MAX_REMEMBERED: usize = 4000;

/// A context, with who read it.
#[derive(Debug, Clone)]
pub struct StoredContext {
    pub id: i64,
    pub context: Arc<Context>,
    pub provenance: Arc<Provenance>,
}

impl StoredContext {
    /// For usage that no source has given the ledger. It selects no record.
    pub fn unstored(context: &Arc<Context>) -> Self {
        let provenance = Provenance { format: String::new(), parser: 0, machine: String::new() };
        Self { id: 0, context: Arc::clone(context), provenance: Arc::new(provenance) }
    }
}

pub(super) fn all(database: &Connection) -> Result<Vec<StoredContext>> {
    database.prepare(&format!("SELECT {COLUMNS}, id FROM contexts"))?.query_map([], read)?.collect()
}

fn read(row: &Row) -> Result<StoredContext> {
    let provenance = Provenance { format: row.get(0)?, parser: row.get(1)?, machine: row.get(2)? };
    let values = &mut Unpacker(row.get_ref(4)?.as_blob()?);
    let mut text = || values.text().map(|text| text.map(str::to_owned));
    let context = Context {
        session: row.get(3)?,
        machine: None,
        agent: text()?.ok_or(Damaged)?,
        parent_session: text()?,
        client: text()?,
        writer_version: text()?,
        project: text()?,
        provider: text()?,
        model: text()?,
        service_tier: text()?,
        branch: text()?,
        region: text()?,
        purpose: values.parsed(Purpose::from_name)?.unwrap_or_default(),
        billing: values.parsed(Billing::from_name)?,
        session_started: values.optional()?,
    };
    Ok(StoredContext { id: row.get(5)?, context: Arc::new(context), provenance: Arc::new(provenance) })
}

fn packed(context: &Context) -> Vec<u8> {
    let mut packer = Packer::default();
    packer.text(Some(&context.agent));
    for text in [
        &context.parent_session,
        &context.client,
        &context.writer_version,
        &context.project,
        &context.provider,
        &context.model,
        &context.service_tier,
        &context.branch,
        &context.region,
    ] {
        packer.text(text.as_deref());
    }
    packer.text(Some(context.purpose.name()));
    packer.text(context.billing.map(Billing::name));
    packer.numbers(&[context.session_started]);
    packer.0
}

/// Translates between contexts and their ids, for the length of one transaction.
pub(super) struct Contexts<'a> {
    database: &'a Connection,
    change: i64,
    by_id: FxHashMap<i64, StoredContext>,
    by_value: FxHashMap<(Arc<Context>, Arc<Provenance>), i64>,
    /// The ids of each session that has been met, rising.
    by_session: FxHashMap<String, Vec<i64>>,
    latest: Option<StoredContext>,
    created: FxHashSet<i64>,
    /// Those with a row that this transaction has written.
    pub written: FxHashSet<i64>,
    /// Those that have lost a row.
    pub thinned: FxHashSet<i64>,
}

impl<'a> Contexts<'a> {
    pub fn new(database: &'a Connection, change: i64) -> Self {
        Self {
            database,
            change,
            by_id: FxHashMap::default(),
            by_value: FxHashMap::default(),
            by_session: FxHashMap::default(),
            latest: None,
            created: FxHashSet::default(),
            written: FxHashSet::default(),
            thinned: FxHashSet::default(),
        }
    }

    pub fn get(&mut self, id: i64) -> Result<StoredContext> {
        if let Some(stored) = self.by_id.get(&id) {
            return Ok(stored.clone());
        }
        let sql = format!("SELECT {COLUMNS}, id FROM contexts WHERE id = ?");
        let stored = self.database.prepare_cached(&sql)?.query_row([id], read)?;
        self.by_id.insert(id, stored.clone());
        Ok(stored)
    }

    pub fn id(&mut self, context: &Arc<Context>, provenance: &Arc<Provenance>) -> Result<i64> {
        // Neighbouring claims nearly always share one allocation, which compares at once.
        let is_same =
            |latest: &&StoredContext| latest.context == *context && latest.provenance == *provenance;
        if let Some(latest) = self.latest.as_ref().filter(is_same) {
            return Ok(latest.id);
        }
        self.of_session(&context.session)?;
        let value = (Arc::clone(context), Arc::clone(provenance));
        let id = match self.by_value.get(&value) {
            Some(id) => *id,
            None => self.insert(value)?,
        };
        self.latest =
            Some(StoredContext { id, context: Arc::clone(context), provenance: Arc::clone(provenance) });
        Ok(id)
    }

    pub fn of_session(&mut self, session: &str) -> Result<&[i64]> {
        if !self.by_session.contains_key(session) {
            let sql = format!("SELECT {COLUMNS}, id FROM contexts WHERE session = ? ORDER BY id");
            let mut ids = Vec::new();
            for stored in self.database.prepare_cached(&sql)?.query_map([session], read)? {
                let StoredContext { id, context, provenance } = stored?;
                self.by_value.insert((context, provenance), id);
                ids.push(id);
            }
            self.by_session.insert(session.to_owned(), ids);
        }
        Ok(&self.by_session[session])
    }

    /// A range that holds the ids of all a session's rows, and as a rule few others.
    pub fn rows_of_session(&mut self, session: &str) -> Result<Range<i64>> {
        let ids = self.of_session(session)?;
        Ok(ids.first().zip(ids.last()).map_or(0..0, |(first, last)| ids_of(*first).start..ids_of(*last).end))
    }

    pub fn is_older(&mut self, id: i64, format: &Format) -> Result<bool> {
        if self.created.contains(&id) {
            return Ok(false);
        }
        let provenance = self.get(id)?.provenance;
        Ok(provenance.format == format.id && provenance.parser < format.parser)
    }

    pub fn trim(&mut self) {
        if self.by_id.len().max(self.by_value.len()) > MAX_REMEMBERED {
            (self.by_id, self.by_value, self.by_session) = Default::default();
        }
    }

    /// Numbers the contexts that have changed, and deletes those that have no row.
    pub fn finish(&mut self) -> Result<()> {
        let mut number =
            self.database.prepare_cached("UPDATE contexts SET changed = max(changed, ?) WHERE id = ?")?;
        for id in self.written.difference(&self.created) {
            number.execute([self.change, *id])?;
        }
        let is_empty =
            TABLES.map(|table| format!("NOT EXISTS (SELECT 1 FROM {table} WHERE id >= ?2 AND id < ?3)"));
        let sql = format!("DELETE FROM contexts WHERE id = ?1 AND {}", is_empty.join(" AND "));
        for &id in self.created.difference(&self.written).chain(&self.thinned) {
            if self.database.prepare_cached(&sql)?.execute([id, ids_of(id).start, ids_of(id).end])? > 0 {
                self.database.prepare_cached("DELETE FROM summaries WHERE context = ?")?.execute([id])?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, (context, provenance): (Arc<Context>, Arc<Provenance>)) -> Result<i64> {
        let sql = format!("INSERT INTO contexts ({COLUMNS}, changed) VALUES (?, ?, ?, ?, ?, ?)");
        let Provenance { format, parser, machine } = &*provenance;
        let values = params![format, parser, machine, context.session, packed(&context), self.change];
        let id = self.database.prepare_cached(&sql)?.insert(values)?;
        self.created.insert(id);
        self.by_session.entry(context.session.clone()).or_default().push(id);
        self.by_value.insert((context, provenance), id);
        Ok(id)
    }
}
