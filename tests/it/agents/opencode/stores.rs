use std::fs;

use serde_json::json;

use super::*;
use crate::support::{Run, assert_has};

fn one_request(world: &World, path: &str, input: u32) -> Store {
    let store = Store::new(world, path, &[V1]);
    store.session("a", 0);
    store.message("a", "1", &reply(1, tokens(input, 1), 1.0), &[]);
    store
}

#[test]
fn channels_and_overrides_are_found_and_go_to_their_own_agent() {
    let world = World::new();
    one_request(&world, "xdg/opencode/opencode-beta.db", 1);
    one_request(&world, "xdg/opencode/sub/mine", 2);
    one_request(&world, "xdg/kilo/opencode-dev.db", 10);
    one_request(&world, "elsewhere/work.sqlite", 20).run("CREATE TABLE kilo_board (id)");
    let mut command = world.command(&["monthly", "--json", "--by", "agent", "--sort", "tokens"]);
    command.env("XDG_DATA_HOME", world.path("xdg")).env("OPENCODE_DB", "sub/mine");
    command.env("KILO_DB", world.path("elsewhere/work.sqlite"));
    let rows =
        json!([{"agent": "kilo", "tokens": {"input": 30}}, {"agent": "opencode", "tokens": {"input": 3}}]);
    assert_has(&Run::of(&mut command).json()["rows"], rows);
}

#[test]
fn a_renamed_database_is_known_by_its_tables() {
    let world = World::new();
    let _open = one_request(&world, "backup/old.db", 100);
    Store::new(&world, "backup/other.db", &["CREATE TABLE session (id); CREATE TABLE message (id)"]);
    assert_has(&world.json(&["scan", "backup"]), json!({"files": {"seen": 1}, "observations": {"added": 1}}));
}

#[test]
fn a_preview_of_2_keeps_its_sessions_in_the_old_table() {
    let world = World::new();
    let store = Store::new(&world, OPENCODE, &[V2]);
    store.session_v2("a", 0, None, [105, 11, 0], 0.0);
    store.message_v2("a", "1", "assistant", &reply(1, tokens(100, 10), 1.0));
    store.run("ALTER TABLE session_v2 RENAME TO session");
    assert_input(&world, 2, 105);
}

#[test]
fn files_and_an_incomplete_database_add_up() {
    let world = World::new();
    let (both, only_file) = (reply(1, tokens(100, 1), 1.0), reply(2, tokens(20, 1), 1.0));
    message_file(&world, "ses_a", "msg_1", &both, &[call("edit", "c", json!({}))]);
    message_file(&world, "ses_a", "msg_2", &only_file, &[]);
    assert_input(&world, 2, 120);
    let store = Store::new(&world, OPENCODE, &[V1]);
    store.session("ses_a", 0);
    store.message("ses_a", "msg_1", &both, &[call("edit", "c", json!({}))]);
    store.message("ses_a", "msg_3", &reply(3, tokens(3, 1), 1.0), &[]);
    assert_input(&world, 3, 123);
    assert_has(&world.edit_totals(), json!({"applied": 1}));
}

#[test]
fn a_torn_file_costs_only_itself_and_a_new_one_is_noticed() {
    let world = World::new();
    world.write(".local/share/opencode/storage/message/ses_a/msg_1.json", "{");
    message_file(&world, "ses_a", "msg_2", &reply(2, tokens(20, 1), 1.0), &[]);
    assert_eq!(world.diagnostics(), ["bad_record"]);
    assert_input(&world, 1, 20);
    message_file(&world, "ses_a", "msg_3", &reply(3, tokens(3, 1), 1.0), &[]);
    assert_input(&world, 2, 23);
}

#[test]
fn a_missing_table_or_column_is_named_and_loses_nothing() {
    let changes = [("DROP TABLE part", "part"), ("ALTER TABLE message RENAME data TO body", "data")];
    for (change, name) in changes {
        let world = World::new();
        let store = one_request(&world, OPENCODE, 100);
        assert_input(&world, 1, 100);
        store.run(change);
        let _kilo = one_request(&world, KILO, 20);
        let scan = world.json(&["scan"]);
        assert_has(&scan, json!({"files": {"set_aside": 1}, "diagnostics": [{"code": "unknown_schema"}]}));
        assert!(scan["diagnostics"][0]["message"].as_str().unwrap().contains(&format!(": {name}")), "{scan}");
        assert_input(&world, 2, 120);
    }
}

#[test]
fn a_locked_database_is_read_next_time() {
    let world = World::new();
    let store = one_request(&world, OPENCODE, 100);
    store.run("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
    assert_eq!(world.diagnostics(), ["locked"]);
    store.run("COMMIT; PRAGMA locking_mode = NORMAL; SELECT * FROM session");
    assert_input(&world, 1, 100);
}

#[test]
fn a_live_store_is_read_without_a_change() {
    let world = World::new();
    let store = one_request(&world, OPENCODE, 100);
    store.run("BEGIN; DELETE FROM message");
    // Reading a file here would release this process's locks on it, so only dates are compared.
    let dates = || {
        let entries = fs::read_dir(world.path(OPENCODE).parent().unwrap()).unwrap().map(Result::unwrap);
        entries
            .map(|entry| (entry.file_name(), entry.metadata().unwrap().modified().unwrap()))
            .collect::<Vec<_>>()
    };
    let before = dates();
    assert_input(&world, 1, 100);
    assert_eq!(dates(), before);
}

#[test]
fn kilos_override_may_have_opencodes_name() {
    let world = World::new();
    one_request(&world, "elsewhere/opencode.db", 100).run("UPDATE session SET version = '7.0.1'");
    let mut command = world.command(&["monthly", "--json", "--by", "agent"]);
    command.env("KILO_DB", world.path("elsewhere/opencode.db"));
    assert_has(&Run::of(&mut command).json()["rows"], json!([{"agent": "kilo", "tokens": {"input": 100}}]));
}

#[test]
fn any_message_file_stands_for_its_session() {
    let world = World::new();
    message_file(&world, "ses_a", "msg_1", &reply(1, tokens(100, 1), 1.0), &[]);
    message_file(&world, "ses_a", "msg_2", &reply(2, tokens(20, 1), 1.0), &[]);
    let scan = world.json(&["scan", ".local/share/opencode/storage/message/ses_a/msg_2.json"]);
    assert_has(&scan, json!({"files": {"seen": 1}, "observations": {"added": 2}}));
}
