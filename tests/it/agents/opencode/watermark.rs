use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn a_reply_is_counted_when_it_ends_even_behind_later_rows() {
    let world = World::new();
    let store = store_with_session(&world);
    store.message("a", "1", &running(1), &[json!({"type": "step-start"})]);
    store.message("a", "2", &reply(2, tokens(20, 2), 1.0), &[]);
    assert_input(&world, 1, 20);
    store.message("a", "1", &reply(1, tokens(100, 10), 1.0), &[step(tokens(100, 10), 1.0)]);
    assert_input(&world, 2, 120);
}

#[test]
fn a_part_that_changes_without_its_message_is_seen() {
    let world = World::new();
    let store = store_with_session(&world);
    store.message("a", "1", &running(1), &[call("edit", "c", json!({"status": "running"}))]);
    assert_has(&world.edit_totals(), json!({"unknown": 1, "applied": 0}));
    store.run("UPDATE part SET data = replace(data, 'running', 'completed')");
    assert_has(&world.edit_totals(), json!({"unknown": 0, "applied": 1}));
}

#[test]
fn a_deleted_row_stays_and_its_rowid_can_be_used_again() {
    let world = World::new();
    let store = store_with_session(&world);
    store.message("a", "1", &reply(1, tokens(100, 10), 1.0), &[]);
    assert_input(&world, 1, 100);
    store.run("DELETE FROM message");
    store.message("a", "2", &reply(2, tokens(200, 20), 1.0), &[]);
    assert_eq!(store.0.last_insert_rowid(), 1);
    assert_input(&world, 2, 300);
}

#[test]
fn another_database_at_the_same_path_is_read_whole() {
    let world = World::new();
    let store = store_with_session(&world);
    store.message("a", "1", &reply(50, tokens(100, 10), 1.0), &[]);
    store.message("a", "2", &reply(51, tokens(200, 10), 1.0), &[]);
    assert_input(&world, 2, 300);
    drop(store);
    world.remove(OPENCODE);
    let older = store_with_session(&world);
    older.message("a", "0", &reply(1, tokens(400, 10), 1.0), &[]);
    older.message("a", "2", &reply(51, tokens(200, 10), 1.0), &[]);
    assert_input(&world, 3, 700);
}

#[test]
fn a_session_that_has_not_changed_is_not_read_until_a_rehash() {
    let world = World::new();
    let store = store_with_session(&world);
    store.message("a", "1", &prompt(1), &[]);
    store.message("a", "2", &reply(2, tokens(100, 10), 1.0), &[]);
    assert_input(&world, 1, 100);
    // No agent rewrites a finished row, so this one shows whether its session is read.
    store.message("a", "1", &reply(1, tokens(3, 1), 1.0), &[]);
    store.session("b", 5);
    store.message("b", "3", &reply(6, tokens(20, 2), 1.0), &[]);
    assert_input(&world, 2, 120);
    world.stdout(&["scan", "--rehash"]);
    assert_input(&world, 3, 123);
}
