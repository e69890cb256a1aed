//! Writes sessions as Cline's SDK does.

use serde_json::{Value, json};

use crate::support::World;

/// 2026-10-06T09:00:00Z.
pub const T0: i64 = 1_791_277_200_000;

pub const SESSIONS: &str = ".cline/data/sessions";

/// A root id that began `seconds` after `T0`.
pub fn session_id(seconds: i64) -> String {
    format!("{}_abcde", T0 + seconds * 1000)
}

pub fn messages_path(id: &str) -> String {
    format!("{SESSIONS}/{id}/{id}.messages.json")
}

pub fn prompt(ts: i64) -> Value {
    json!({"id": format!("user_{ts}"), "role": "user", "ts": ts,
           "content": [{"type": "text", "text": "<user_input mode=\"act\">Go</user_input>"}]})
}

/// A reply with no cache use and no cost, from a model that the catalogue lacks.
pub fn reply(id: &str, ts: i64, input: i64, output: i64) -> Value {
    json!({"id": id, "role": "assistant", "ts": ts, "content": [{"type": "text", "text": "Done"}],
           "modelInfo": {"id": "house-model", "provider": "anthropic"},
           "metrics": {"inputTokens": input, "outputTokens": output, "cacheReadTokens": 0, "cacheWriteTokens": 0}})
}

/// `value` with the fields of `changes` put in, at any depth.
pub fn with(mut value: Value, changes: Value) -> Value {
    for (key, change) in changes.as_object().unwrap() {
        value[key] = if change.is_object() && value[key].is_object() {
            with(value[key].take(), change.clone())
        } else {
            change.clone()
        };
    }
    value
}

pub fn document(id: &str, messages: &[Value]) -> Value {
    json!({"version": 1, "updated_at": "2026-10-06T10:00:00Z", "agent": "lead", "sessionId": id,
           "origin": {"source": "cli", "mode": "user", "version": "3.0.76"}, "messages": messages})
}

impl World {
    pub fn session(&self, id: &str, messages: &[Value]) {
        self.write(&messages_path(id), document(id, messages).to_string());
    }

    pub fn manifest(&self, id: &str, manifest: Value) {
        self.write(&format!("{SESSIONS}/{id}/{id}.json"), manifest.to_string());
    }

    /// Scans, and gives a key of the export for each of Cline's providers, in their order.
    pub fn stored(&self, key: &str) -> Value {
        let export = self.stdout(&["export", "--agent", "cline"]);
        let records = export.lines().map(|line| line.parse::<Value>().unwrap());
        let by_provider =
            records.map(|record| (record["provider"].as_str().map(str::to_owned), record[key].clone()));
        by_provider.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()
    }

    /// Scans, and gives the total input.
    pub fn input(&self) -> Value {
        self.totals()["tokens"]["input"].take()
    }

    /// Scans, and gives the label under `key` and the input of each row of a report.
    pub fn inputs_by(&self, key: &str, args: &[&str]) -> Value {
        let report = self.json(args);
        report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row[key], row["tokens"]["input"]]))
            .collect()
    }
}

/// A session with one call, made in `mode`, and its result.
pub fn one_call(mode: &str, tool: &str, result: Value, is_error: bool) -> World {
    let world = World::new();
    let text = format!("<user_input mode=\"{mode}\">Go</user_input>");
    let call = json!({"type": "tool_use", "id": "toolu_0123456789", "name": tool, "input": {"path": "a.py", "new_text": "x"}});
    let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": result.to_string(), "is_error": is_error});
    let messages = [
        with(prompt(T0), json!({"content": text})),
        with(reply("msg_1", T0 + 1, 100, 1), json!({"content": [call]})),
        json!({"role": "user", "ts": T0 + 2, "content": [result]}),
    ];
    world.session(&session_id(0), &messages);
    world
}
