//! The spending gate, driven with payloads of the shapes that Cline 3.0.76 gives its hooks.

mod cline_files;
mod commands;
mod decisions;
mod faults;
mod install;
#[cfg(unix)]
mod plugin;
mod upgrade;

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::{Run, World};

const NOW: &str = "2026-10-14T12:00:00Z";
/// An hour before that.
const START: i64 = 1_791_975_600_000;
const SESSION: &str = "1791975600000_abcde";

fn budgeted(budgets: &[&str]) -> World {
    let world = World::new();
    world.config(&budgets.iter().map(|budget| format!("[[budgets]]\n{budget}\n")).collect::<String>());
    world
}

fn prompt(second: i64) -> Value {
    json!({"id": "u", "role": "user", "createdAt": START + second * 1000, "calls": [], "opening": "<user_input"})
}

/// Counts 1,000 tokens towards a limit, and costs $0.25. No two call the same tool.
fn reply(second: i64) -> Value {
    json!({"id": format!("msg_{second}"), "role": "assistant", "createdAt": START + second * 1000,
        "modelInfo": {"id": "house-model", "provider": "anthropic"},
        "metrics": {"inputTokens": 5900, "outputTokens": 100, "cacheReadTokens": 5000, "cacheWriteTokens": 0, "cost": 0.25},
        "calls": [{"toolName": "read_files", "input": {"files": [{"path": format!("secret-{second}.py")}]}}]})
}

/// The question before the next request of a run that has had these messages.
fn request(session: &str, messages: &[Value]) -> Value {
    let replies = messages.iter().filter(|message| message["role"] == "assistant").count();
    json!({"moment": "request", "sessionId": session, "rootPath": "/work/shop", "iteration": replies + 1, "messages": messages})
}

/// A turn that began at second 0, after this many replies.
fn after(replies: i64) -> Value {
    request(SESSION, &[vec![prompt(0)], (1..=replies).map(reply).collect()].concat())
}

fn run_at(world: &World, now: &str, args: &[&str], payload: &str) -> Run {
    fs::write(world.outside("payload"), payload).unwrap();
    Run::of(
        world.command(args).env("TOKLEDGER_NOW", now).stdin(File::open(world.outside("payload")).unwrap()),
    )
}

fn run(world: &World, args: &[&str]) -> Run {
    run_at(world, NOW, args, "")
}

fn ask_at(world: &World, now: &str, payload: &Value) -> Value {
    run_at(world, now, &["hook", "ask", "--no-scan"], &payload.to_string()).json()
}

fn ask(world: &World, payload: &Value) -> Value {
    ask_at(world, NOW, payload)
}

fn stops(world: &World, payload: &Value) -> bool {
    ask(world, payload)["stop"] == true
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{words:?} is not in {text}");
}

/// Saves messages as Cline's session store does.
fn store(world: &World, session: &str, messages: &[Value]) {
    let stored = |message: &Value| {
        let calls = message["calls"].as_array().unwrap().iter().map(|call| {
            json!({"type": "tool_use", "id": message["id"], "name": call["toolName"], "input": call["input"]})
        });
        let text = message
            .get("opening")
            .map(|_| json!({"type": "text", "text": "<user_input mode=\"act\">go</user_input>"}));
        json!({"id": message["id"], "role": message["role"], "ts": message["createdAt"], "content": calls.chain(text).collect::<Vec<_>>(),
            "modelInfo": message["modelInfo"], "metrics": message["metrics"]})
    };
    let document = json!({"version": 1, "sessionId": session, "messages": messages.iter().map(stored).collect::<Vec<_>>()});
    world.write(&format!(".cline/data/sessions/{session}/{session}.messages.json"), document.to_string());
}
