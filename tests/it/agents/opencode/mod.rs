//! OpenCode and Kilo's CLI, in what the recordings in `fixtures/` do not show.

mod edits;
mod stores;
mod usage;
mod watermark;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::World;

const OPENCODE: &str = ".local/share/opencode/opencode.db";
const KILO: &str = ".local/share/kilo/kilo.db";
/// 2026-01-01. The times that tests give are seconds after it.
const START: i64 = 1_767_225_600_000;

const V1: &str = "
    CREATE TABLE session (id PRIMARY KEY, parent_id, slug, directory, version, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, time_updated, data);";
const V2: &str = "
    CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, slug, directory, version, time_created, time_updated,
        fork_session_id, cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, time_updated, data, type);
    CREATE TABLE session_part (message_id, ordinal, time_updated, data);";

/// A database that stays open as its agent would keep it, so that its rows are only in the log.
struct Store(Connection);

impl Store {
    fn new(world: &World, path: &str, schemas: &[&str]) -> Self {
        let store = Self(Connection::open(world.path(path)).unwrap());
        store.run(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {}", schemas.concat()));
        store
    }

    fn run(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }

    fn session(&self, id: &str, second: i64) {
        let sql = "INSERT INTO session VALUES (?1, NULL, '', '/shop', '1.19.5', ?2, ?2)";
        self.0.execute(sql, params![id, at(second)]).unwrap();
    }

    /// `total` is its input, output and reasoning.
    fn session_v2(&self, id: &str, second: i64, fork_of: Option<&str>, total: [u32; 3], cost: f64) {
        let sql = "REPLACE INTO session_v2 VALUES (?1, NULL, '', '/shop', '2.2.5', ?2, ?2, ?3, ?4, ?5, ?6, ?7, 0, 0)";
        self.0.execute(sql, params![id, at(second), fork_of, cost, total[0], total[1], total[2]]).unwrap();
    }

    /// Inserts it, or updates it in place.
    fn message(&self, session: &str, id: &str, data: &Value, parts: &[Value]) {
        let update = "ON CONFLICT DO UPDATE SET data = excluded.data, time_updated = time_updated + 1";
        let sql = format!("INSERT INTO message VALUES (?, ?, 0, ?) {update}");
        self.0.execute(&sql, [id, session, &data.to_string()]).unwrap();
        for (index, part) in parts.iter().enumerate() {
            let sql = format!("INSERT INTO part VALUES (?, ?, 0, ?) {update}");
            self.0.execute(&sql, [&format!("{id}_{index:02}"), id, &part.to_string()]).unwrap();
        }
    }

    fn message_v2(&self, session: &str, id: &str, kind: &str, data: &Value) {
        let sql = "INSERT INTO session_message VALUES (?, ?, 0, ?, ?)";
        self.0.execute(sql, [id, session, &data.to_string(), kind]).unwrap();
    }
}

/// A 1.x database with one session, `a`.
fn store_with_session(world: &World) -> Store {
    let store = Store::new(world, OPENCODE, &[V1]);
    store.session("a", 0);
    store
}

fn at(second: i64) -> i64 {
    START + second * 1000
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn tokens(input: u32, output: u32) -> Value {
    json!({"input": input, "output": output, "reasoning": 0, "cache": {"read": 0, "write": 0}})
}

fn prompt(second: i64) -> Value {
    json!({"role": "user", "time": {"created": at(second)}})
}

/// A finished reply, with the model's name in the spellings of both 1.x and 2.x.
fn reply(second: i64, tokens: Value, cost: f64) -> Value {
    json!({
        "role": "assistant", "time": {"created": at(second), "completed": at(second + 1)},
        "modelID": "m", "providerID": "p", "model": {"id": "m", "providerID": "p"}, "tokens": tokens, "cost": cost,
    })
}

fn running(second: i64) -> Value {
    with(reply(second, tokens(0, 0), 0.0), json!({"time": {"created": at(second)}}))
}

fn step(tokens: Value, cost: f64) -> Value {
    json!({"type": "step-finish", "tokens": tokens, "cost": cost})
}

/// A tool call, in the spellings of both 1.x and 2.x.
fn call(tool: &str, id: &str, state: Value) -> Value {
    let state = with(json!({"status": "completed", "input": {"filePath": "a.py"}}), state);
    json!({"type": "tool", "tool": tool, "name": tool, "callID": id, "id": id, "state": state})
}

/// Writes a message of the JSON store.
fn message_file(world: &World, session: &str, id: &str, data: &Value, parts: &[Value]) {
    let storage = ".local/share/opencode/storage";
    world.write(&format!("{storage}/message/{session}/{id}.json"), format!("{data:#}"));
    for (index, part) in parts.iter().enumerate() {
        world.write(&format!("{storage}/part/{id}/prt_{index}.json"), format!("{part:#}"));
    }
}

#[track_caller]
fn assert_input(world: &World, observations: u32, input: u32) {
    let expected = json!({"observations": observations, "conflicts": 0, "tokens": {"input": input}});
    crate::support::assert_has(&world.totals(), expected);
}
