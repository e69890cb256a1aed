//! Every released format of the ledger opens with the figures that it had.
//!
//! `tests/ledgers/vN.db.zst` was made from the fixtures of its day, and `vN.json` has the sums of
//! what those expected. Neither is ever written again.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{World, assert_has};

fn versions() -> std::ops::RangeInclusive<u32> {
    let world = World::new();
    world.stdout(&["scan"]);
    let ledger = Connection::open(world.ledger()).unwrap();
    1..=ledger.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn kept(name: &str) -> Vec<u8> {
    let path: PathBuf = [env!("CARGO_MANIFEST_DIR"), "tests", "ledgers", name].iter().collect();
    fs::read(path).unwrap_or_else(|_| panic!("each version of the format needs its {name}"))
}

fn unpack(name: &str, path: &Path) {
    fs::write(path, zstd::decode_all(&*kept(&format!("{name}.db.zst"))).unwrap()).unwrap();
}

fn assert_figures(world: &World, version: u32) {
    let expected: Value = serde_json::from_slice(&kept(&format!("v{version}.json"))).unwrap();
    for (agent, figures) in expected.as_object().unwrap() {
        for report in ["monthly", "edits"] {
            let actual = world.json(&[report, "--no-scan", "--cost", "recorded", "--agent", agent]);
            assert_has(&actual["totals"], figures[report].clone());
        }
    }
    let observations = |figures: &Value| figures["monthly"]["observations"].as_u64().unwrap();
    let in_all: u64 = expected.as_object().unwrap().values().map(observations).sum();
    assert_eq!(world.totals()["observations"], in_all);
}

#[test]
fn a_kept_ledger_opens_whole() {
    for version in versions() {
        let world = World::new();
        unpack(&format!("v{version}"), &world.ledger());
        assert_figures(&world, version);
    }
}

#[test]
fn a_kept_ledger_merges_whole_and_is_not_changed() {
    for version in versions() {
        let (world, name) = (World::new(), "other.db");
        unpack(&format!("v{version}"), &world.path(name));
        let before = fs::read(world.path(name)).unwrap();
        world.stdout(&["merge", name]);
        assert_figures(&world, version);
        assert!(fs::read(world.path(name)).unwrap() == before);
    }
}

/// It was made from one feed line, one Codex limit and one bill with these values, and then a `forget`,
/// a rename of `laptop` and a closing.
#[test]
fn what_format_2_added_keeps_its_meaning() {
    let world = World::new();
    unpack("v2-tables", &world.ledger());
    let json = |args: &[&str]| {
        crate::support::Run::of(world.command(args).env("TOKLEDGER_NOW", "2026-11-01T10:00:00Z")).json()
    };
    let tokens = json!({"input": 60, "cache_read": 20, "cache_write": 30, "output": 40});
    let usage = json!({
        "machine": "desk", "parent_session": "up", "client": "cli", "writer_version": "3.0", "project": "/shop",
        "branch": "tax", "billing": "metered", "region": "us", "provider": "anthropic", "service_tier": "flex",
        "model": "claude-sonnet-4-6", "tokens": tokens, "requests": 3, "searches": 2, "tool_calls": 4,
        "cost": {"recorded_nano_usd": "450000000"}, "lower_bound": true,
    });
    assert_has(&json(&["export"]), usage);
    let edit = json!({"tool": "edit", "paths": ["a.py"], "reason": "not_read", "partial": false, "after_truncated_read": true});
    assert_has(&json(&["export", "--what", "edits"]), edit);
    let limit = json!({
        "name": "codex_spark", "plan": "plus", "window_minutes": 300, "used_percent": 12.5,
        "resets_at": "2026-11-01T12:00:00.000Z", "reached": false,
    });
    assert_has(&json(&["limits", "--json"])["rows"], json!([limit]));
    let bill = json!([{"cause": "match", "bill": {"tokens": tokens}}]);
    assert_has(&json(&["reconcile", "2026-10", "--json"])["rows"], bill);
    let closing = json!({"ok": true, "rows": [], "totals": {"cost": {"usd": 0.45}}});
    assert_has(&json(&["close", "2026-10", "--check", "--json"]), closing);
}
