use serde_json::{Value, json};

use super::{column, report};
use crate::feed_lines::{run, usage, world};
use crate::support::assert_has;

/// One request a minute in one session, each in the turn that it names.
fn session(requests: &[Value]) -> Vec<Value> {
    requests
        .iter()
        .enumerate()
        .map(|(minute, more)| usage("s", &format!("10-14T09:{minute:02}"), more.clone()))
        .collect()
}

fn flags(config: &str, requests: &[Value]) -> Value {
    column(&report(&world(config, &session(requests)), "turns"), "flags")
}

#[test]
fn heavy_is_over_the_threshold_not_counting_cache_reads() {
    let request =
        |turn, output| json!({"turn": turn, "input": 1_000_000, "cache_read": 860_000, "output": output});
    let requests = [request(1, 10_000), request(2, 10_001)];
    assert_eq!(flags("", &requests), json!([[], ["heavy"]]));
    assert_eq!(flags("[turns]\nheavy_tokens = 149_999", &requests), json!([["heavy"], ["heavy"]]));
}

#[test]
fn cold_cache_spares_the_first_request_and_an_unknown_cache() {
    let reads = [json!(0), json!(300), json!(299), json!(null)];
    let requests: Vec<_> =
        (1..).zip(reads).map(|(turn, read)| json!({"turn": turn, "cache_read": read})).collect();
    assert_eq!(flags("", &requests), json!([[], [], ["cold_cache"], []]));
    assert_eq!(
        flags("[turns]\ncold_cache_share = 0.31", &requests),
        json!([[], ["cold_cache"], ["cold_cache"], []])
    );
}

#[test]
fn a_loop_is_the_same_calls_running_within_one_turn() {
    let calls = [(1, "aab"), (2, "bba"), (3, "abaa"), (4, "baaa")];
    let requests = calls.iter().flat_map(|(turn, digests)| {
        digests
            .chars()
            .map(move |digest| json!({"turn": turn, "tool_calls": 1, "tool_digest": digest.to_string()}))
    });
    let requests: Vec<_> = requests.collect();
    assert_eq!(flags("", &requests), json!([[], [], [], ["loop"]]));
    assert_eq!(
        flags("[turns]\nloop_repeats = 2", &requests),
        json!([["loop"], ["loop"], ["loop"], ["loop"]])
    );
    assert_eq!(flags("", &vec![json!({"turn": 1}); 3]), json!([[]]), "replies without tools are no loop");
}

#[test]
fn a_compaction_without_usage_flags_the_turn_that_was_running() {
    let compaction = json!({"purpose": "compaction", "input": null, "cache_read": null, "output": null});
    let world =
        world("", &session(&[json!({"turn": 1}), json!({"turn": 2}), compaction, json!({"turn": 3})]));
    assert_eq!(column(&report(&world, "turns"), "flags"), json!([[], ["compacted"], []]));
    assert_eq!(column(&report(&world, "turns --flag compacted,loop"), "turn"), json!([2]));
    assert!(run(&world, "turns --flag loop").stderr.contains("None of these turns has such a flag"));
}

#[test]
fn a_receipt_holds_the_subagents_that_ran_during_its_turn() {
    let edits = json!([{"t": "edit", "p": "a.rs", "ok": true}, {"t": "edit", "p": "a.rs", "ok": true},
                       {"t": "edit", "p": "b.rs", "ok": false}]);
    let lines = [
        usage("s", "10-14T09:00", json!({"turn": 1, "cost_usd": 1, "tool_calls": 4, "activity": edits})),
        usage(
            "child",
            "10-14T09:05",
            json!({"turn": 2, "cost_usd": 2, "tool_calls": 1, "cache_read": 0, "parent_session": "s"}),
        ),
        usage("s", "10-14T09:10", json!({"turn": 2, "cost_usd": 4})),
    ];
    let first = json!({"session": "s", "turn": 1, "started": "2026-10-14T09:00:00.000Z", "tokens": {"total": 2200},
        "cache_hit": 0.3, "cost": {"usd": 3.0}, "tool_calls": 5, "edits": 3, "edits_failed": 1, "files": ["a.rs"], "flags": []});
    let second = json!({"turn": 2, "cost": {"usd": 4.0}, "tool_calls": 0, "files": []});
    assert_has(&report(&world("", &lines), "turns"), json!({"rows": [first, second]}));
}

#[test]
fn a_filter_changes_neither_the_number_of_a_turn_nor_its_flags() {
    let lines = [
        usage("s", "10-13T09:00", json!({"turn": 1})),
        usage("s", "10-14T09:00", json!({"turn": 2, "cache_read": 0})),
    ];
    let rows = json!({"rows": [{"turn": 2, "flags": ["cold_cache"]}]});
    assert_has(&report(&world("", &lines), "turns --since today"), rows);
}

#[test]
fn usage_with_no_turn_and_no_project_has_a_row() {
    let world = world(
        "",
        &session(&[json!({"turn": 1, "project": "/shop"}), json!({"requests": 9, "session": "bare"})]),
    );
    let bare = json!({"session": "bare", "turn": null, "project": null, "tokens": {"total": 1100}, "tool_calls": null});
    assert_has(&report(&world, "turns"), json!({"rows": [{"turn": 1}, bare]}));
    assert_eq!(column(&report(&world, "monthly --by project"), "project"), json!([null, "/shop"]));
    assert_eq!(column(&report(&world, "session --project unknown"), "session"), json!(["bare"]));
}
