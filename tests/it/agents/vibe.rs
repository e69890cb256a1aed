use serde_json::{Value, json};

use crate::support::{World, assert_has, json_lines};

const NOON: i64 = 1_791_288_000_000;

fn state(input: u64, millis: i64) -> Value {
    json!({"session": {"updatedAt": millis, "tokenUsage": {"inputTokens": input, "outputTokens": input / 10}}})
}

/// A snapshot of all up to `sequence`.
fn publish(world: &World, folder: &str, sequence: u64, snapshot: Value) {
    let generation = format!("{folder}/generations/{sequence}");
    world.write(&format!("{generation}/manifest.json"), r#"{"projection_state": {}}"#);
    world.write(&format!("{generation}/projection-state.json"), json!({"snapshot": snapshot}).to_string());
    let format = "mistral.vibe.unified-session-store/v1";
    let pointer = json!({"store_format": format, "session_id": "s1", "generation": sequence.to_string(), "snapshot_sequence": sequence});
    world.write(&format!("{folder}/CURRENT"), pointer.to_string());
}

#[test]
fn requests_that_a_scan_has_seen_stay_when_their_journal_is_gone() {
    let (world, folder) = (World::new(), ".vibe/logs/session/unified/s1");
    publish(&world, folder, 1, state(1000, NOON));
    let usage = json!({"input_tokens": 500, "output_tokens": 50, "reasoning_tokens": 7});
    let result =
        json!({"action_id": "a1", "result": {"type": "completion_succeeded", "result": {"usage": usage}}});
    let effect = |status| json!({"id": "e1", "type": "effect", "detail": {"toolName": "file_system.edit"}, "state": {"status": status}});
    let delta =
        json!([{"entry": effect("running")}, {"entry": effect("skipped")}, {"state": state(1500, NOON + 1)}]);
    let lines = [
        json!({"sequence": 2, "type": "action_result", "payload": result}),
        json!({"sequence": 3, "type": "projection_delta", "payload": {"delta": delta}}),
    ];
    world.write(&format!("{folder}/journal/2.jsonl"), json_lines(&lines));
    assert_has(&world.totals(), json!({"tokens": {"input": 1500, "reasoning": 7}}));
    assert_has(&world.edit_totals(), json!({"n": 0, "denied": 1}));

    world.remove(&format!("{folder}/journal"));
    publish(&world, folder, 9, state(1800, NOON + 2));
    assert_has(
        &world.totals(),
        json!({"observations": 3, "tokens": {"input": 1800, "output": 180, "reasoning": 7}}),
    );
}

#[test]
fn the_folder_in_the_config_is_searched() {
    let world = World::new();
    world.write(".vibe/config.toml", "[session_logging]\nsave_dir = '~/logs'\n");
    publish(&world, "logs/unified/s1", 1, state(1000, NOON));
    assert_eq!(world.totals()["tokens"]["input"], 1000);
}

#[test]
fn a_compaction_is_a_request_of_its_own() {
    assert_eq!(
        World::of_fixture("vibe/compaction").exported("purpose"),
        ["main", "main", "compaction", "main", "main"]
    );
}

#[test]
fn a_request_that_the_total_passed_over_is_not_taken_out_of_it() {
    let (world, folder) = (World::new(), ".vibe/logs/session/unified/s1");
    publish(&world, folder, 9, state(1500, NOON));
    let reading =
        |input| json!({"type": "projection_delta", "payload": {"delta": [{"state": state(input, NOON)}]}});
    let request = |id: &str, input: u64| {
        let usage = json!({"input_tokens": input, "output_tokens": input / 10});
        let result = json!({"type": "completion_succeeded", "result": {"usage": usage}});
        json!({"type": "action_result", "payload": {"action_id": id, "result": result}})
    };
    let lines = [reading(1000), request("script", 200), reading(1000), request("reply", 500), reading(1500)];
    world.write(&format!("{folder}/journal/2.jsonl"), json_lines(&lines));
    assert_has(&world.totals(), json!({"tokens": {"input": 1000 + 200 + 500, "output": 170}}));
}

#[test]
fn only_what_precedes_the_first_change_of_model_has_none() {
    let (world, folder) = (World::new(), ".vibe/logs/session/unified/s1");
    let edit = |n: i64| json!({"id": n.to_string(), "createdAt": NOON + n, "detail": {"toolName": "file_system.edit"}, "state": {"status": "completed"}});
    let change = |n: i64, model| json!({"id": n.to_string(), "createdAt": NOON + n, "kind": "model_change", "details": {"model": model}});
    let mut snapshot = state(1000, NOON + 9);
    snapshot["history"] =
        json!({"entries": [edit(1), change(2, "gpt-5"), edit(3), change(4, "glm-4.6"), edit(5)]});
    publish(&world, folder, 1, snapshot);
    world.write(&format!("{folder}/meta.json"), r#"{"config": {"model_name": "glm-4.6"}}"#);
    let edits = world.stdout(&["export", "--what", "edits"]);
    let models: Value = edits.lines().map(|line| line.parse::<Value>().unwrap()["model"].take()).collect();
    assert_eq!(models, json!([null, "gpt-5", "glm-4.6"]));
}

#[test]
fn a_subagent_has_its_project_and_no_model() {
    let rows =
        World::of_fixture("vibe/subagent").json(&["monthly", "--by", "purpose,project,model"])["rows"].take();
    let of = |purpose| rows.as_array().unwrap().iter().find(|row| row["purpose"] == purpose).unwrap();
    assert!(of("main")["project"].is_string());
    assert_has(of("subagent"), json!({"project": of("main")["project"], "model": null}));
}

#[test]
fn what_a_scan_saw_before_the_first_change_keeps_its_model() {
    let (world, folder) = (World::new(), ".vibe/logs/session/unified/s1");
    let edit = json!({"id": "e", "type": "effect", "generationStatus": "completed", "createdAt": NOON, "detail": {"toolName": "file_system.edit"}, "state": {"status": "completed"}});
    let change =
        json!({"id": "c", "createdAt": NOON + 1, "kind": "model_change", "details": {"model": "gpt-5"}});
    for (sequence, model, entries) in [(1, "glm-4.6", json!([edit])), (2, "gpt-5", json!([edit, change]))] {
        let mut snapshot = state(1000, NOON + 9);
        snapshot["history"] = json!({"entries": entries});
        publish(&world, folder, sequence, snapshot);
        world.write(&format!("{folder}/meta.json"), json!({"config": {"model_name": model}}).to_string());
        assert_eq!(world.exported("model"), ["glm-4.6"]);
        assert_has(&world.json(&["edits", "--model", "glm-4.6"])["totals"], json!({"applied": 1}));
    }
}
