//! In `fixtures/grok/turns`, a turn of 7,000 on grok-4 includes its subagent's 3,000. All input is 20,100.

use serde_json::json;

use super::claims::redacted;
use crate::support::{World, assert_has, assert_same_when_grown};

#[test]
fn a_subagent_is_taken_out_of_its_parents_turn_only_if_its_own_log_is_there() {
    let subagents = |world: &World| {
        let rows = world.json(&["monthly", "--by", "purpose"])["rows"].take();
        rows.as_array().unwrap().iter().find(|row| row["purpose"] == "subagent").unwrap()["tokens"]["input"]
            .clone()
    };
    let [whole, without] = [(); 2].map(|()| World::of_fixture("grok/turns"));
    without.remove(".grok/sessions/%2Fhome%2Fuser%2Fshop/00000000-0000-4000-8000-00000000e002");
    for (world, input) in [(whole, 3000 + 2500), (without, 2500)] {
        assert_has(
            &world.totals(),
            json!({"requests": 13, "tokens": {"input": 20_100}, "cost": {"recorded": 0.0101}}),
        );
        assert_eq!(subagents(&world), input);
    }
}

#[test]
fn a_log_that_grows_gives_the_same_records() {
    assert_same_when_grown("grok/turns");
}

#[test]
fn it_can_be_redacted() {
    assert_eq!(redacted(&World::of_fixture("grok/turns")).totals()["tokens"]["input"], 20_100);
}

#[test]
fn an_early_line_in_a_worktree_is_read_and_belongs_to_its_repository() {
    let world = World::new();
    let update = json!({"sessionUpdate": "tool_call", "toolCallId": "c1", "title": "write", "rawInput": {"path": "a.py"}});
    world.write(
        ".grok/sessions/w/s1/updates.jsonl",
        format!("{}\n", json!({"sessionId": "s1", "update": update})),
    );
    let summary = json!({"info": {"id": "s1", "cwd": "/tmp/otter"}, "source_workspace_dir": "/shop"});
    world.write(".grok/sessions/w/s1/summary.json", summary.to_string());
    assert_eq!(world.diagnostics(), [""; 0]);
    assert_has(&world.json(&["edits", "--project", "/shop"])["totals"], json!({"unknown": 1}));
}

#[test]
fn a_turn_with_a_reply_and_no_usage_is_unknown_and_not_nothing() {
    let world = World::new();
    let kinds = [
        "user_message_chunk",
        "turn_completed",
        "user_message_chunk",
        "agent_message_chunk",
        "turn_completed",
    ];
    let line = |(kind, millis): (&str, i64)| json!({"_meta": {"agentTimestampMs": millis}, "update": {"sessionUpdate": kind}});
    let lines: Vec<_> = kinds.into_iter().zip(1_790_000_000_000..).map(line).collect();
    world.write(".grok/sessions/w/s1/updates.jsonl", crate::support::json_lines(&lines));
    assert_has(&world.totals(), json!({"observations": 1, "tokens": {"input": null, "output": null}}));
}

#[test]
fn a_turn_that_names_no_model_includes_its_subagent_on_any() {
    let world = World::new();
    let turn = |input: u64| json!({"sessionUpdate": "turn_completed", "usage": {"inputTokens": input, "outputTokens": input / 10, "modelCalls": 1}});
    let child = |kind| json!({"sessionUpdate": kind, "child_session_id": "k"});
    let sessions = [
        (
            "p",
            "main",
            "grok-4",
            vec![(0, child("subagent_spawned")), (2, child("subagent_finished")), (3, turn(15_000))],
        ),
        ("k", "subagent", "grok-code-fast-1", vec![(1, turn(5000))]),
    ];
    for (id, kind, model, updates) in sessions {
        let line = |(millis, update): (i64, serde_json::Value)| json!({"_meta": {"agentTimestampMs": 1_790_000_000_000 + millis}, "update": update});
        let lines: Vec<_> = updates.into_iter().map(line).collect();
        world.write(&format!(".grok/sessions/w/{id}/updates.jsonl"), crate::support::json_lines(&lines));
        let summary = json!({"info": {"id": id}, "session_kind": kind, "current_model_id": model});
        world.write(&format!(".grok/sessions/w/{id}/summary.json"), summary.to_string());
    }
    assert_has(&world.totals(), json!({"tokens": {"input": 15_000, "output": 1500}}));
    assert_has(
        &world.json(&["monthly", "--model", "grok-4"])["totals"],
        json!({"tokens": {"input": 10_000}}),
    );
}
