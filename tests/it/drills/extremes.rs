//! Files that could exhaust the stack, the memory or the user's patience. Each is read under a
//! memory cap, beside a sound file that must still count.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{assert_refused, feed_line, open_world, run_capped};
use crate::cases::Case;
use crate::cline_store::{SESSIONS, T0, messages_path, reply};
use crate::support::{World, assert_has, json_lines};

const CLAUDE_LOG: &str = ".claude/projects/shop/s.jsonl";

fn claude_reply(id: u32, input: u64) -> String {
    let message = json!({"id": format!("msg_{id}"), "model": "m", "stop_reason": "end_turn",
                         "usage": {"input_tokens": input, "output_tokens": 1}});
    json_lines(&[
        json!({"parentUuid": null, "isSidechain": false, "type": "assistant", "uuid": format!("u{id}"),
                        "timestamp": "2026-10-06T09:00:00Z", "sessionId": "s", "message": message}),
    ])
}

/// Asserts the total input, and each diagnostic's file, code and a part of its message.
#[track_caller]
fn assert_scan(world: &World, input: u64, faults: &[(&str, &str, &str)]) {
    world.write("sound.tokledger.jsonl", json_lines(&[feed_line("sound", 1, 7)]));
    let scan = run_capped(world, &["scan", "--json"]).json();
    let found = scan["diagnostics"].as_array().unwrap();
    let matches = |(found, (file, code, words)): (&Value, &(&str, &str, &str))| {
        let text = |key: &str| found[key].as_str().unwrap();
        text("path").ends_with(file) && text("code") == *code && text("message").contains(words)
    };
    assert!(found.len() == faults.len() && found.iter().zip(faults).all(matches), "{scan:#}");
    let totals = run_capped(world, &["monthly", "--json", "--no-scan"]).json()["totals"].take();
    assert_has(&totals, json!({"tokens": {"input": input + 7}}));
}

#[test]
fn a_million_nested_brackets_cost_only_their_line_or_document() {
    let world = open_world();
    let nested = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    let in_reply = claude_reply(2, 1).replace("\"end_turn\"", &nested);
    world.write(CLAUDE_LOG, [claude_reply(1, 100), in_reply, claude_reply(3, 20)].concat());
    world.write(&messages_path("s"), format!(r#"{{"version": 1, "messages": {nested}}}"#));
    world.write("a.tokledger.jsonl", format!("{nested}\n"));
    let faults = [
        ("s.jsonl", "bad_line", "passed over"),
        ("s.messages.json", "unknown_schema", "nested too deeply"),
        ("a.tokledger.jsonl", "bad_line", "passed over"),
    ];
    assert_scan(&world, 120, &faults);

    world.write("case/home/notes.txt", "");
    world.write("case/expected.json", format!(r#"{{"totals": {nested}}}"#));
    let accept = run_capped(&world, &["fixture", "accept", "case"]);
    assert!(accept.code == 2 && accept.stdout.contains("recursion limit"), "{accept:?}");
    world.config(&format!("roots = {nested}"));
    let refusal = run_capped(&world, &["scan"]);
    assert_refused(&refusal, &["config.toml", "line 1"]);
}

#[test]
fn a_small_file_or_row_that_decompresses_to_gigabytes_is_refused() {
    let world = open_world();
    let bomb = zstd::encode_all(&vec![b'x'; 1 << 20][..], 1).unwrap().repeat(4 << 10);
    assert!(bomb.len() < 1 << 20);
    world.write(
        ".codex/sessions/rollout-2026-10-06T09-00-00-01a2addc-b1c8-7000-8000-000000000000.jsonl.zst",
        &bomb,
    );
    let case = Case::named("openclaw/basic");
    let store = Connection::open(&case.copy_to(&world, "row")[0]).unwrap();
    let add = "INSERT INTO transcript_events (session_id, seq, created_at, event_zstd) \
               SELECT session_id, max(seq) + 1, created_at, ? FROM transcript_events";
    store.execute(add, [bomb]).unwrap();
    let faults = [".zst", ".sqlite"].map(|file| (file, "oversized", "raise max_document_mib"));
    assert_scan(&world, case.expected["totals"]["tokens"]["input"].as_u64().unwrap(), &faults);
}

#[test]
fn a_line_or_a_document_larger_than_the_memory_is_passed_over() {
    let world = open_world();
    // The holes take no space on the disk.
    let mut log = fs::File::create(world.path(CLAUDE_LOG)).unwrap();
    write!(log, "{}{{\"type\": \"assistant\", \"message\": \"", claude_reply(1, 100)).unwrap();
    log.seek(SeekFrom::Current(300_000_000)).unwrap();
    write!(log, "\"}}\n{}", claude_reply(2, 20)).unwrap();
    fs::File::create(world.path(&messages_path("s"))).unwrap().set_len(1 << 30).unwrap();
    let faults =
        [("s.jsonl", "long_line", "raise max_line_mib"), (".json", "oversized", "raise max_document_mib")];
    assert_scan(&world, 120, &faults);
}

fn fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn a_fifo_or_a_device_is_never_opened() {
    let world = open_world();
    fifo(&world.path(&messages_path("fifo")));
    world.session("companion", &[reply("a", T0, 100, 1)]);
    fifo(&world.path(&format!("{SESSIONS}/companion/companion.json")));
    fifo(&world.path(".local/share/crush/projects.json"));
    fifo(&world.path("fifo.tokledger.jsonl"));
    fifo(&world.path("anything.jsonl"));
    fifo(&world.path("one/opencode.db"));
    for suffix in ["-wal", "-shm", "-journal"] {
        let store = &Case::named("hermes/basic").copy_to(&world, &format!("side{suffix}"))[0];
        fifo(&store.with_extension(format!("db{suffix}")));
    }
    world.write("side-shm/hermes/basic/.hermes/state.db-wal", [1; 5000]);
    symlink("/dev/zero", world.path("zero.tokledger.jsonl")).unwrap();
    let files = [
        "companion.messages.json",
        "fifo.messages.json",
        "fifo.tokledger.jsonl",
        "opencode.db",
        "state.db",
        "state.db",
        "state.db",
        "zero.tokledger.jsonl",
    ];
    assert_scan(&world, 0, &files.map(|file| (file, "unreadable", "not a regular file")));

    for args in [&["scan", "--ledger", "anything.jsonl"][..], &["merge", "anything.jsonl"]] {
        assert_refused(&run_capped(&world, args), &["anything.jsonl", "not a file"]);
    }
}

#[test]
fn links_that_loop_are_followed_once() {
    let world = open_world();
    world.write("ring/0/a.tokledger.jsonl", json_lines(&[feed_line("a", 1, 100)]));
    symlink("..", world.path("ring/up")).unwrap();
    symlink("nowhere", world.path("ring/dangling.tokledger.jsonl")).unwrap();
    symlink("self", world.path("ring/self")).unwrap();
    // There are billions of ways through these.
    for (from, to) in (0..14).flat_map(|from| (0..14).map(move |to| (from, to))) {
        symlink(format!("../{to}"), world.path(&format!("ring/{from}/to-{to}"))).unwrap();
    }
    assert_scan(&world, 100, &[("ring/self", "unreadable", "symbolic links")]);
}

#[test]
fn names_that_are_not_utf8_are_read_and_told_apart() {
    let world = open_world();
    let case = Case::named("hermes/basic");
    let store = &case.copy_to(&world, "store")[0];
    for (id, name) in [(1, b"caf\xe9"), (2, b"caf\xe8")] {
        let folder = world.home().join(OsStr::from_bytes(name));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("a.tokledger.jsonl"), json_lines(&[feed_line("a", id, 100)]) + "?\n").unwrap();
        fs::copy(store, folder.join("state.db")).unwrap();
    }
    world.remove("store");
    let faults =
        [r"caf\xe8/a.tokledger.jsonl", r"caf\xe9/a.tokledger.jsonl"].map(|file| (file, "bad_line", ""));
    assert_scan(&world, 200 + case.expected["totals"]["tokens"]["input"].as_u64().unwrap(), &faults);
    assert_has(&world.json(&["scan"])["files"], json!({"seen": 5, "unchanged": 5}));
}

#[test]
fn a_count_near_2_to_the_63_is_unknown_and_the_largest_allowed_ones_add_up() {
    let world = open_world();
    let huge = [i64::MAX as u64, 1 << 63];
    world.write(
        CLAUDE_LOG,
        [claude_reply(1, huge[0]), claude_reply(2, huge[1]), claude_reply(3, 100)].concat(),
    );
    world.session("s", &[reply("a", T0, i64::MAX, 1)]);
    let faults = ["s.jsonl", "s.jsonl", "s.messages.json"].map(|file| (file, "bad_count", ""));
    assert_scan(&world, 100, &faults);

    // Together they cost more nano-dollars than 64 bits hold.
    let largest = |id| {
        crate::cline_store::with(feed_line("a", id, 10_u64.pow(12)), json!({"cost_usd": 1e7, "turn": 1}))
    };
    world.write("a.tokledger.jsonl", json_lines(&(0..2000).map(largest).collect::<Vec<_>>()));
    assert_scan(&world, 2 * 10_u64.pow(15) + 100, &faults);
    for report in
        [&["--since", "2026-10"][..], &["turns"], &["explain", "2026-10"], &["daily", "--format", "html"]]
    {
        run_capped(&world, report).success();
    }
    assert_eq!(run_capped(&world, &["budget", "--usd", "1000000", "--period", "total"]).code, 1);
}
