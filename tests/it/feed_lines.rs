//! Histories in tokledger's own format, and a clock that stands on Wednesday 2026-10-14.

use serde_json::{Value, json};

use crate::support::{Run, World, json_lines};

const NOW: &str = "2026-10-14T12:00:00Z";

/// 1,000 in, of which 600 from the cache, and 100 out, unless `more` says otherwise.
pub fn usage(session: &str, time: &str, more: Value) -> Value {
    let mut line = json!({"agent": "yee", "session": session, "id": time, "time": format!("2026-{time}:00Z"),
        "model": "house-model", "input": 1000, "cache_read": 600, "output": 100});
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

pub fn costing(session: &str, time: &str, usd: f64) -> Value {
    usage(session, time, json!({"cost_usd": usd}))
}

pub fn world(config: &str, lines: &[Value]) -> World {
    let world = World::new();
    world.write("runs/a.tokledger.jsonl", json_lines(lines));
    world.config(&format!("roots = ['home/runs']\n{config}"));
    world
}

/// `args` are split at spaces.
pub fn run(world: &World, args: &str) -> Run {
    Run::of(world.command(&args.split(' ').collect::<Vec<_>>()).env("TOKLEDGER_NOW", NOW))
}
