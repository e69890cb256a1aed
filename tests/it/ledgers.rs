//! `export`, `backup`, `merge` and `forget`.

use std::fs;

use serde_json::{Value, json};

use crate::cline_store::*;
use crate::support::{World, assert_has, json_lines};

/// A machine with a session that all of them share, and one of its own.
fn machine(name: &str, own_input: i64) -> World {
    let world = World::new();
    world.config(&format!("machine = '{name}'"));
    world.session("shared", &[reply("shared", T0, 1000, 10)]);
    world.session(name, &[reply(name, T0 + 86_400_000, own_input, 1)]);
    world.manifest(name, json!({"cwd": format!("/work/{name}")}));
    world.json(&["scan"]);
    world
}

fn stored_input(world: &World) -> Value {
    world.json(&["monthly", "--no-scan"])["totals"]["tokens"]["input"].take()
}

#[test]
fn export_gives_exact_amounts_and_the_same_keys_on_every_machine() {
    let exported = |name| {
        let world = machine(name, 7);
        world.config("prices = [{ model = 'house-model', input = 0.001, output = 0 }]");
        world.stdout(&["export", "--session", "shared"]).parse::<Value>().unwrap()
    };
    let (laptop, desktop) = (exported("laptop"), exported("desktop"));
    assert_has(
        &laptop,
        json!({"key": desktop["key"], "time": "2026-10-06T09:00:00.000Z", "cost": {"nano_usd": "1000"}}),
    );
    assert_eq!(machine("laptop", 7).stdout(&["export", "--format", "csv"]).lines().count(), 3);
}

#[test]
fn merge_counts_a_shared_session_once_and_only_reads_the_other_file() {
    let (laptop, desktop) = (machine("laptop", 20), machine("desktop", 300));
    laptop.stdout(&["backup", "out/laptop.db"]);
    let file = laptop.path("out/laptop.db");
    let before = fs::read(&file).unwrap();

    let merge = || desktop.json(&["merge", file.to_str().unwrap()])["observations"].take();
    assert_eq!([merge(), merge()].map(|changes| changes["added"].clone()), [1, 0]);
    assert_eq!(
        desktop.inputs_by("machine", &["monthly", "--by", "machine"]),
        json!([["desktop", 1300], ["laptop", 20]])
    );
    assert_eq!((fs::read(&file).unwrap(), fs::read_dir(laptop.path("out")).unwrap().count()), (before, 1));
}

#[test]
fn merge_refuses_what_is_no_ledger() {
    let world = machine("laptop", 20);
    world.write("notes.txt", "no ledger");
    for file in ["notes.txt", "missing.db", "."] {
        let run = world.run(&["merge", file]);
        assert!(run.code == 2 && run.stderr.contains(file), "{run:?}");
    }
    assert_eq!(world.json(&["merge", "../ledger.db"])["observations"]["added"], 0);
}

#[test]
fn merge_keeps_the_files_before_one_that_it_refuses() {
    let world = machine("desktop", 300);
    for (name, input) in [("laptop", 20), ("tablet", 4000)] {
        machine(name, input).stdout(&["backup", world.path(&format!("{name}.db")).to_str().unwrap()]);
    }
    world.write("notes.txt", "no ledger");
    let run = world.run(&["merge", "laptop.db", "notes.txt", "tablet.db"]);
    assert!(run.code == 2 && run.stderr.contains("notes.txt (the files before it were merged)"), "{run:?}");
    assert_eq!(stored_input(&world), 1000 + 300 + 20);
}

#[test]
fn a_damaged_record_ends_a_merge_with_nothing_taken() {
    let (world, laptop) = (machine("desktop", 300), machine("laptop", 20));
    for file in ["sound.db", "damaged.db"] {
        laptop.stdout(&["backup", world.path(file).to_str().unwrap()]);
    }
    let damaged = rusqlite::Connection::open(world.path("damaged.db")).unwrap();
    damaged.execute_batch("UPDATE usage SET packed = x'80'").unwrap();
    drop(damaged);
    let run = world.run(&["merge", "sound.db", "damaged.db"]);
    assert!(run.code == 2 && run.stderr.contains("damaged.db or the files before it"), "{run:?}");
    assert!(
        run.stderr.contains("it is damaged, and was left") && !run.stderr.contains("the ledger is"),
        "{run:?}"
    );
    assert_eq!(stored_input(&world), 1000 + 300);
    assert_eq!(world.json(&["merge", "sound.db"])["observations"]["added"], 1);
}

#[test]
fn backup_replaces_nothing_unless_forced_and_never_the_ledger() {
    let world = machine("laptop", 20);
    let file = world.write("copy.db", "precious");
    assert_eq!(
        [world.run(&["backup", "copy.db"]).code, world.run(&["backup", "../ledger.db", "--force"]).code],
        [2, 2]
    );
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
    world.stdout(&["backup", "copy.db", "--force"]);
    assert_eq!(world.json(&["monthly", "--no-scan", "--ledger", "copy.db"])["totals"], world.totals());
}

#[test]
fn forget_shows_first_and_what_it_removed_returns_unless_excluded() {
    let world = machine("secret", 20);
    assert_eq!(world.run(&["forget", "--yes"]).code, 2);
    assert_has(
        &world.json(&["forget", "--project", "secret"]),
        json!({"forgotten": false, "observations": 1}),
    );
    assert_eq!(stored_input(&world), 1020);

    world.json(&["forget", "--project", "secret", "--yes"]);
    assert_eq!(stored_input(&world), 1000);
    assert!(!String::from_utf8_lossy(&fs::read(world.ledger()).unwrap()).contains("/work/secret"));
    assert_eq!(world.input(), 1020);

    world.config("exclude = ['secret']");
    world.json(&["forget", "--since", "2026-10-07", "--yes"]);
    assert_eq!(world.input(), 1000);
}

#[test]
fn forget_takes_a_records_copies_with_it_but_leaves_what_a_fork_only_copied() {
    let world = World::new();
    world.config("roots = ['~']");
    let shared = reply("a", T0, 1000, 10);
    world.session(&session_id(0), std::slice::from_ref(&shared));
    world.session(&session_id(1), &[shared.clone(), reply("b", T0, 200, 2)]);
    world.session(&session_id(2), &[shared, reply("c", T0, 30, 3)]);
    let usage = json!({"type": "usage", "inputTokens": 1000, "outputTokens": 10});
    world.write(
        "events.jsonl",
        json_lines(&[json!({"ts": "2026-10-06T09:00:00Z", "type": "agent_event", "event": usage})]),
    );
    assert_eq!(world.input(), 1230);

    world.json(&["forget", "--session", &session_id(1), "--yes"]);
    assert_eq!(stored_input(&world), 1030);
    world.json(&["forget", "--session", &session_id(0), "--yes"]);
    assert_eq!(stored_input(&world), 30);
}
