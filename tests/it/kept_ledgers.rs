//! Every released format of the ledger opens with the figures that it had.
//!
//! `tests/ledgers/vN.db.zst` was made from the fixtures of its day, and `vN.json` has the sums of
//! what those expected. Neither is ever written again.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;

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

fn unpack(version: u32, path: &Path) {
    fs::write(path, zstd::decode_all(&*kept(&format!("v{version}.db.zst"))).unwrap()).unwrap();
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
        unpack(version, &world.ledger());
        assert_figures(&world, version);
    }
}

#[test]
fn a_kept_ledger_merges_whole_and_is_not_changed() {
    for version in versions() {
        let (world, name) = (World::new(), "other.db");
        unpack(version, &world.path(name));
        let before = fs::read(world.path(name)).unwrap();
        world.stdout(&["merge", name]);
        assert_figures(&world, version);
        assert!(fs::read(world.path(name)).unwrap() == before);
    }
}
