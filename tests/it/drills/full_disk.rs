//! A limit on the size of files stands in for a full disk: a write past it fails part-way.

use std::fs;

use serde_json::Value;

use super::{assert_refused, feed_line, open_world, rounds, run_within};
use crate::cases::files_below;
use crate::support::{Run, World, json_lines};

/// A block is 512 or 1,024 bytes, by the shell.
fn run_with_space(world: &World, blocks: u32, args: &[&str]) -> Run {
    run_within(world, &format!("trap '' XFSZ; ulimit -f {blocks}"), args)
}

/// Each request has 10 tokens of input. A thousand take more than 100 KiB of a ledger.
fn add_requests(world: &World, ids: std::ops::Range<u64>) {
    world.append("a.tokledger.jsonl", json_lines(&ids.map(|id| feed_line("a", id, 10)).collect::<Vec<_>>()));
}

fn input(world: &World, options: &[&str]) -> Value {
    world.json(&[&["monthly"], options].concat())["totals"]["tokens"]["input"].take()
}

#[test]
fn a_ledger_that_could_not_be_created_is_created_once_there_is_space() {
    for mut random in rounds() {
        let world = open_world();
        add_requests(&world, 0..3);
        for blocks in [0, 1, random.u32(2..16), random.u32(16..60)] {
            assert_refused(&run_with_space(&world, blocks, &["scan"]), &["ledger.db", "free some space"]);
        }
        assert_eq!(input(&world, &[]), 30);
    }
}

#[test]
fn a_scan_a_merge_or_a_backup_that_runs_out_of_space_harms_nothing() {
    let (world, other) = (open_world(), open_world());
    add_requests(&world, 0..3);
    add_requests(&other, 0..1000);
    for world in [&world, &other] {
        world.stdout(&["scan"]);
    }
    add_requests(&world, 3..1000);
    let backup = world.write("backups/old.db", "an older backup");
    let (before, other_ledger) = (fs::read(world.ledger()).unwrap(), other.ledger());
    for mut random in rounds() {
        for args in [&["scan"][..], &["monthly"], &["merge", other_ledger.to_str().unwrap()]] {
            assert_refused(&run_with_space(&world, random.u32(..100), args), &["space"]);
            assert!(fs::read(world.ledger()).unwrap() == before, "{args:?}");
        }
        let args = ["backup", backup.to_str().unwrap(), "--force"];
        assert_refused(&run_with_space(&other, random.u32(64..100), &args), &["old.db", "space"]);
    }
    assert_eq!(files_below(&world.path("backups")), std::slice::from_ref(&backup));
    assert_eq!(fs::read_to_string(backup).unwrap(), "an older backup");
    assert_eq!([input(&world, &["--no-scan"]), input(&world, &[])], [30, 10_000]);
}
