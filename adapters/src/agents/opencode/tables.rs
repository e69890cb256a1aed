//! The SQL of both generations of tables. It names only the session, message and part tables: others
//! hold credentials.
//!
//! No index orders rows by their last change, and the messages can fill gigabytes. So changes are
//! found from the session rows, the ids in the messages' index, and a few probes.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, OptionalExtension, Row, Statement};
use serde::{Deserialize, Serialize};

use super::message::{Generation, Message, StoredTokens};
use super::session::Total;
use super::{v1, v2};
use crate::input::{has_column, has_table, text_at};
use crate::xxh3::xxh3_64_with_seed;
use crate::{Agent, Context, Cost, ReadError, Sink};

/// A session, as far as it is known without reading a message.
pub(super) struct Outline {
    pub context: Context,
    pub total: Option<Total>,
    /// The rowids of its messages, for each of `Tables::messages`.
    rows: [Vec<i64>; 2],
    digest: u64,
}

/// A message that may yet change in place, because it is running or is its session's last: the
/// index of its table, and its rowid.
#[derive(Serialize, Deserialize)]
pub(super) struct Probe(usize, i64);

pub(super) struct Tables<'a> {
    database: &'a Connection,
    /// The older generation first.
    messages: Vec<MessageTable<'a>>,
}

struct MessageTable<'a> {
    generation: Generation,
    ids: Statement<'a>,
    row: Statement<'a>,
    parts: Option<Statement<'a>>,
    probe: Statement<'a>,
}

impl<'a> Tables<'a> {
    pub fn open(database: &'a Connection) -> Result<Self, ReadError> {
        let mut messages = Vec::new();
        let has_v2 = has_table(database, "session_message")?;
        // Preparing a query on a missing table gives the error that names it.
        if !has_v2 || has_table(database, "message")? || has_table(database, "part")? {
            messages.push(MessageTable::open(
                database,
                Generation::V1,
                "message",
                "NULL",
                Some(("part", "id")),
            )?);
        }
        if has_v2 || has_table(database, "session_v2")? {
            let parts = has_table(database, "session_part")?.then_some(("session_part", "ordinal"));
            messages.push(MessageTable::open(database, Generation::V2, "session_message", "type", parts)?);
        }
        Ok(Self { database, messages })
    }

    pub fn outlines(
        &mut self,
        agent: &Agent,
        sink: &mut Sink,
    ) -> Result<BTreeMap<String, Outline>, ReadError> {
        let mut outlines = BTreeMap::new();
        let has_v2 = has_table(self.database, "session_v2")?;
        if !has_v2 || has_table(self.database, "session")? {
            self.add_sessions("session", agent, &mut outlines, sink)?;
        }
        if has_v2 {
            self.add_sessions("session_v2", agent, &mut outlines, sink)?;
        }
        for (index, table) in self.messages.iter_mut().enumerate() {
            let mut rows = table.ids.query([])?;
            while let Some(row) = rows.next()? {
                let session = text_at(row, 0).unwrap_or_default();
                let outline = match outlines.get_mut(&*session) {
                    Some(outline) => outline,
                    None => outlines
                        .entry(session.to_string())
                        .or_insert(Outline::of(Context::new(agent.id, session))),
                };
                outline.rows[index].push(row.get(1)?);
                outline.digest = digest(row, 1..3, outline.digest);
            }
        }
        Ok(outlines)
    }

    fn add_sessions(
        &self,
        table: &str,
        agent: &Agent,
        outlines: &mut BTreeMap<String, Outline>,
        sink: &mut Sink,
    ) -> Result<(), ReadError> {
        // 1.x has totals too, but they include a fork's copies and no title.
        let has_totals = table == "session_v2" || has_column(self.database, table, "fork_session_id")?;
        let totals = ", fork_session_id, cost, tokens_input, tokens_output, tokens_reasoning, \
                      tokens_cache_read, tokens_cache_write";
        let mut query = self.database.prepare(&format!(
            "SELECT rowid, id, parent_id, directory, version, time_created, time_updated {} FROM {table}",
            if has_totals { totals } else { "" }
        ))?;
        let columns = 1..query.column_count();
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let text = |column| text_at(row, column).map(String::from);
            let id = text(1).unwrap_or_default();
            let context = Context {
                parent_session: text(2),
                project: text(3),
                writer_version: text(4),
                session_started: row.get(5).ok(),
                ..Context::new(agent.id, &id)
            };
            let total = has_totals.then(|| total(row, sink)).transpose()?;
            let digest = digest(row, columns.clone(), outlines.get(&id).map_or(0, |older| older.digest));
            outlines.insert(id, Outline { total, digest, ..Outline::of(context) });
        }
        Ok(())
    }

    /// A number that changes when the session does.
    pub fn state(&mut self, outline: &Outline, probes: &[Probe]) -> Result<u64, ReadError> {
        let mut state = outline.digest;
        for &Probe(index, rowid) in probes {
            if let Some(table) = self.messages.get_mut(index) {
                state = table
                    .probe
                    .query_row([rowid], |row| Ok(digest(row, 0..3, state)))
                    .optional()?
                    .unwrap_or(0);
            }
        }
        Ok(state)
    }

    /// The union by id of the session's messages in both generations, in the order of their times.
    pub fn messages(
        &mut self,
        outline: &Outline,
        sink: &mut Sink,
    ) -> Result<(Vec<Message>, Vec<Probe>), ReadError> {
        let (mut messages, mut probes) = (Vec::<Message>::new(), Vec::new());
        let mut places = HashMap::new();
        for (index, (table, rowids)) in self.messages.iter_mut().zip(&outline.rows).enumerate() {
            let last = rowids.iter().max();
            for rowid in rowids {
                let message = table.message(*rowid, sink)?;
                if Some(rowid) == last || message.as_ref().is_some_and(|message| message.is_running) {
                    probes.push(Probe(index, *rowid));
                }
                let Some(message) = message else { continue };
                let place = *places.entry(message.id.clone()).or_insert(messages.len());
                match messages.get_mut(place) {
                    None => messages.push(message),
                    Some(older) if !older.is_original_of(&message) => *older = message,
                    Some(_) => {}
                }
            }
        }
        messages.sort_by_key(|message| (message.created, message.position));
        Ok((messages, probes))
    }
}

impl Outline {
    fn of(context: Context) -> Self {
        Self { context, total: None, rows: Default::default(), digest: 0 }
    }
}

impl<'a> MessageTable<'a> {
    /// `parts` is the table of its parts, and the column that orders them.
    fn open(
        database: &'a Connection,
        generation: Generation,
        table: &str,
        kind: &str,
        parts: Option<(&str, &str)>,
    ) -> rusqlite::Result<Self> {
        let prepare = |sql: String| database.prepare(&sql);
        let parts_state = parts.map_or("NULL".into(), |(parts, _)| {
            format!(
                "(SELECT total(p.time_updated + octet_length(p.data)) FROM {parts} p WHERE message_id = m.id)"
            )
        });
        Ok(Self {
            generation,
            ids: prepare(format!("SELECT session_id, rowid, id FROM {table}"))?,
            row: prepare(format!("SELECT id, data, {kind} FROM {table} WHERE rowid = ?"))?,
            parts: parts
                .map(|(parts, order)| {
                    prepare(format!("SELECT data FROM {parts} WHERE message_id = ? ORDER BY {order}"))
                })
                .transpose()?,
            probe: prepare(format!(
                "SELECT time_updated, octet_length(data), {parts_state} FROM {table} m WHERE rowid = ?"
            ))?,
        })
    }

    fn message(&mut self, rowid: i64, sink: &mut Sink) -> rusqlite::Result<Option<Message>> {
        let position = rowid.unsigned_abs();
        self.row.query_row([rowid], |row| {
            let [id, json, kind] = [0, 1, 2].map(|column| text_at(row, column).unwrap_or_default());
            let mut each_part = |each: &mut dyn FnMut(&str)| {
                let Some(query) = &mut self.parts else { return Ok(()) };
                let mut parts = query.query([&id])?;
                while let Some(part) = parts.next()? {
                    each(&text_at(part, 0).unwrap_or_default());
                }
                Ok::<_, rusqlite::Error>(())
            };
            if self.generation == Generation::V2 {
                let mut streamed = Vec::new();
                each_part(&mut |json| streamed.push(json.to_owned()))?;
                return Ok(v2::message((&id, &json), &kind, &streamed, position, sink));
            }
            let mut parts = v1::Parts::default();
            each_part(&mut |json| parts.add(json, position, sink))?;
            Ok(parts.into_message((&id, &json), self.generation, position, sink))
        })
    }
}

fn total(row: &Row, sink: &mut Sink) -> rusqlite::Result<Total> {
    let position = row.get::<_, i64>("rowid")?.unsigned_abs();
    let count = |name: &str| row.get(format!("tokens_{name}").as_str());
    let buckets =
        [count("input")?, count("output")?, count("reasoning")?, count("cache_read")?, count("cache_write")?];
    let tokens = StoredTokens { buckets, ..StoredTokens::default() };
    Ok(Total {
        tokens,
        cost: sink.cost_in_cell(position, row.get_ref("cost")?).filter(Cost::is_positive),
        updated: row.get("time_updated").ok(),
        position,
        omits_copies: row.get::<_, String>("fork_session_id").is_ok(),
    })
}

fn digest(row: &Row, columns: std::ops::Range<usize>, seed: u64) -> u64 {
    columns.fold(seed, |seed, column| match text_at(row, column) {
        Some(text) => xxh3_64_with_seed(text.as_bytes(), seed),
        None => xxh3_64_with_seed(&row.get(column).unwrap_or(0f64).to_le_bytes(), seed),
    })
}
