//! Other processes at work on the ledger, or on the agents' files.

use std::fs;
use std::io::Write;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::json;

use super::{add_history, open_world, rounds, run_within};
use crate::cases::{Case, sum_of};
use crate::cline_store::{T0, document, messages_path, reply};
use crate::support::{Run, World, assert_has};

/// No stack can be this large, which stands in for a limit on processes.
#[test]
fn without_threads_a_report_is_exact_and_an_export_is_refused() {
    let world = open_world();
    let expected = add_history(&world);
    let run = |args| Run::of(world.command(args).env("RUST_MIN_STACK", "900000000000000"));
    assert_has(&run(&["monthly", "--json"]).json()["totals"], expected);
    let export = run(&["export"]);
    assert!(export.code == 2 && export.stderr.contains("no thread could be started"), "{export:?}");
}

#[test]
fn eight_scans_and_reports_at_once_on_a_new_ledger_are_all_exact() {
    for mut random in rounds() {
        let world = &open_world();
        let expected = &add_history(world);
        thread::scope(|scope| {
            for command in ["scan", "monthly", "scan", "daily", "scan", "session", "scan", "weekly"] {
                let delay = Duration::from_micros(random.u64(..20_000));
                scope.spawn(move || {
                    thread::sleep(delay);
                    let result =
                        run_within(world, "", &[command, "--json", "--ledger", "../new/ledger.db"]).json();
                    if command != "scan" {
                        assert_has(&result["totals"], expected.clone());
                    }
                });
            }
        });
        let stored = world.json(&["monthly", "--no-scan", "--ledger", "../new/ledger.db"]);
        assert_has(&stored["totals"], expected.clone());
    }
}

const STEPS: i64 = 40;

/// Appends in pieces that end anywhere, also inside a line.
fn append(file: &mut fs::File, bytes: &[u8], pieces: usize, random: &mut Rng) {
    let mut ends: Vec<_> =
        (1..pieces).map(|_| random.usize(..=bytes.len())).chain([0, bytes.len()]).collect();
    ends.sort();
    for piece in ends.windows(2) {
        file.write_all(&bytes[piece[0]..piece[1]]).unwrap();
        thread::sleep(Duration::from_millis(random.u64(1..20)));
    }
}

/// Claude Code appends to its logs, and here also writes them again from the start.
fn write_logs(world: &World, case: &Case, mut random: Rng) {
    for (index, log) in crate::cases::files_below(&case.home()).iter().enumerate() {
        let path = world.path(&format!(".claude/projects/shop/{index}.jsonl"));
        let bytes = fs::read(log).unwrap();
        for length in [bytes.len() / 2, bytes.len()] {
            append(&mut fs::File::create(&path).unwrap(), &bytes[..length], STEPS as usize, &mut random);
        }
    }
}

/// Cline empties its document and writes it again at each reply.
fn write_document(world: &World, mut random: Rng) {
    let replies: Vec<_> = (0..STEPS).map(|step| reply(&format!("m{step}"), T0 + step, 1000, 10)).collect();
    for count in 1..=replies.len() {
        let mut file = fs::File::create(world.path(&messages_path("s"))).unwrap();
        append(&mut file, document("s", &replies[..count]).to_string().as_bytes(), 3, &mut random);
    }
}

/// OpenCode adds a reply's row with no counts, and fills them in later. Closing moves its log into
/// the main file.
fn write_database(world: &World, mut random: Rng) {
    let open = || Connection::open(world.path(".local/share/opencode/opencode.db")).unwrap();
    let mut database = open();
    let schema = format!(
        "PRAGMA journal_mode = WAL;
         CREATE TABLE session (id PRIMARY KEY, parent_id, slug, directory, version, time_created, time_updated);
         CREATE TABLE message (id PRIMARY KEY, session_id, time_updated, data);
         CREATE TABLE part (id PRIMARY KEY, message_id, time_updated, data);
         INSERT INTO session VALUES ('a', NULL, '', '/shop', '1.19.5', {T0}, {T0})"
    );
    database.execute_batch(&schema).unwrap();
    for step in 0..STEPS {
        let now = T0 + step * 1000;
        for (input, output, completed) in [(0, 0, None), (100, 1, Some(now + 500))] {
            let data = json!({"role": "assistant", "time": {"created": now, "completed": completed}, "modelID": "m", "providerID": "p", "cost": 0,
                              "tokens": {"input": input, "output": output, "reasoning": 0, "cache": {"read": 0, "write": 0}}});
            let sql = "INSERT INTO message VALUES (?1, 'a', ?2, ?3) ON CONFLICT DO UPDATE SET time_updated = ?2, data = ?3";
            database
                .execute(sql, (format!("msg_{step:03}"), completed.unwrap_or(now), data.to_string()))
                .unwrap();
            thread::sleep(Duration::from_millis(random.u64(1..30)));
        }
        if random.u8(..4) == 0 {
            drop(database);
            database = open();
        }
    }
}

#[test]
fn agents_that_write_while_they_are_read_end_up_exact() {
    let logs = [Case::named("claude-code/resume_fork")];
    for mut random in rounds() {
        let world = World::new();
        let [first, second, third] = [(); 3].map(|()| random.fork());
        thread::scope(|scope| {
            let agents = [
                scope.spawn(|| write_logs(&world, &logs[0], first)),
                scope.spawn(|| write_document(&world, second)),
                scope.spawn(|| write_database(&world, third)),
            ];
            while !agents.iter().all(|agent| agent.is_finished()) {
                run_within(&world, "", &["scan"]).success();
            }
        });
        let replies = |agent, input: i64, output: i64| json!({"agent": agent, "observations": STEPS, "tokens": {"input": STEPS * input, "output": STEPS * output}});
        let report = world.json(&["monthly", "--by", "agent", "--sort", "tokens"]);
        assert_has(
            &report["rows"],
            json!([sum_of(&logs), replies("cline", 1000, 10), replies("opencode", 100, 1)]),
        );
        assert_eq!(world.diagnostics(), [""; 0]);
    }
}
