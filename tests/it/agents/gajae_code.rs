use serde_json::{Value, json};

use super::pi::{
    call, error, header, input_by, input_with, message, prompt, reply, turn_inputs, usage, with,
};
use crate::support::{World, assert_has, json_lines};

const SESSIONS: &str = ".gjc/agent/sessions";
const STEM: &str = "2026-10-06T09-00-00-000Z_lead";

fn session(id: &str, entries: &[Value]) -> String {
    json_lines(&[&[header(id, 5, 0)], entries].concat())
}

fn world_with(entries: &[Value]) -> World {
    let world = World::new();
    world.write(&format!("{SESSIONS}/v2-abc/{STEM}.jsonl"), session("lead", entries));
    world
}

#[test]
fn its_own_names_for_reasoning_and_one_hour_writes_are_read() {
    let own = json!({"cacheWrite": 100_000, "cttl": {"ephemeral5m": 40_000, "ephemeral1h": 60_000},
        "reasoningTokens": 300});
    let world = world_with(&[reply(1, json!({"usage": with(usage(0, 1000), own)}))]);
    // 60,000 at $6, 40,000 at $3.75 and 1,000 at $15 a million.
    let totals = json!({"tokens": {"output": 1000, "reasoning": 300}, "cost": {"computed": 0.525}});
    assert_has(&world.totals(), totals);
}

#[test]
fn a_positive_cost_is_recorded_and_a_zero_is_unknown() {
    let priced = with(usage(100, 10), json!({"cost": {"total": 0.25}}));
    let world = world_with(&[reply(1, json!({"usage": priced})), reply(2, json!({"model": "unlisted"}))]);
    assert_has(&world.totals(), json!({"cost": {"recorded": 0.25}, "unknown": {"cost": 1}}));
}

#[test]
fn patches_are_no_requests_and_can_move_the_project() {
    let restated = reply(1, json!({"responseId": null}))["message"].take();
    let world = world_with(&[
        reply(1, json!({})),
        json!({"type": "entry_patch", "entryId": "00000001", "patch": {"message": restated}}),
        json!({"type": "header_patch", "patch": {"cwd": "/work/moved"}}),
        reply(2, json!({})),
    ]);
    assert_eq!(input_by(&world, "project"), json!({"/work/shop": 100, "/work/moved": 100}));
    assert_eq!(world.diagnostics(), [""; 0]);
}

#[test]
fn a_subagent_counts_once_from_its_own_file() {
    let sums = json!({"details": {"usage": usage(100, 10), "results": [{"usage": usage(100, 10)}]}});
    let world = world_with(&call(1, "task", json!({}), sums));
    let child = session("child", &[prompt(1), reply(2, json!({}))]);
    world.write(&format!("{SESSIONS}/v2-abc/{STEM}/0-Task.jsonl"), &child);
    world.write(&format!("{SESSIONS}/v2-abc/2026-10-07T09-00-00-000Z_of-a-fork/0-Task.jsonl"), &child);
    assert_eq!(input_by(&world, "purpose"), json!({"main": 100, "subagent": 100}));
}

#[test]
fn a_session_copied_to_the_new_layout_counts_once() {
    let world = world_with(&[reply(1, json!({})), reply(2, json!({}))]);
    let old = json_lines(&[header("lead", 3, 0), reply(1, json!({}))]);
    world.write(&format!("{SESSIONS}/-work-shop/{STEM}.jsonl"), old);
    assert_eq!(input_by(&world, "agent"), json!({"gajae-code": 200}));
}

#[test]
fn imported_history_and_synthetic_prompts_do_not_count() {
    let world = world_with(&[
        reply(1, json!({"model": "codex-imported-history", "usage": usage(0, 0)})),
        prompt(2),
        reply(3, json!({})),
        message(4, json!({"role": "user", "synthetic": true})),
        reply(5, json!({})),
    ]);
    assert_has(&world.totals(), json!({"observations": 2}));
    assert_eq!(turn_inputs(&world), [200]);
}

#[test]
fn an_edit_of_several_parts_is_judged_by_its_parts() {
    let patch = || json!({"input": "*** Begin Patch\n*** Update File: a\n*** Update File: b\n*** End Patch"});
    let missing = json!({"isError": true, "errorText": "File not found: a"});
    let files = |results: Value| json!({"details": {"perFileResults": results}});
    let calls = [
        call(1, "apply_patch", patch(), files(json!([missing, missing]))),
        call(3, "edit", patch(), files(json!([missing, {}]))),
        call(
            5,
            "edit",
            json!({"path": "a"}),
            with(error("Could not find"), json!({"details": {"diff": "+x"}})),
        ),
        call(7, "read", json!({"path": "c"}), json!({"details": {"summary": {"elidedSpans": 2}}})),
        call(
            9,
            "edit",
            json!({"input": "§c\n≔4fb"}),
            error("Edit rejected: 1 anchor does not match the current file"),
        ),
    ];
    let totals = json!({"applied": 2, "failed": 2, "reasons": {"missing_file": 1, "no_match": 1},
        "after_truncated_read": 1});
    assert_has(&world_with(calls.as_flattened()).edit_totals(), totals);
}

#[test]
fn in_a_folder_shared_with_pi_each_file_has_one_owner() {
    let world = World::new();
    world.write("both/sessions/--a--/pi.jsonl", json_lines(&[header("pi", 3, 0), reply(1, json!({}))]));
    world.write("both/sessions/v2-abc/gjc.jsonl", session("gjc", &[reply(2, json!({"usage": usage(7, 1)}))]));
    assert_eq!(input_with(&world, "PI_CODING_AGENT_DIR", "both"), 107);
    assert_has(&world.json(&["scan", "both"]), json!({"files": {"seen": 2}}));
    assert_eq!(input_by(&world, "agent"), json!({"pi": 100, "gajae-code": 7}));
}

#[test]
fn variables_move_the_sessions() {
    for (variable, value, folder) in [
        ("GJC_CODING_AGENT_DIR", "moved", "moved"),
        ("GJC_CONFIG_DIR", "moved", "moved/agent"),
        ("PI_CONFIG_DIR", "moved", "moved/agent"),
        ("XDG_DATA_HOME", "moved", "moved/gjc"),
        ("UNRELATED", "moved", ".local/share/gjc"),
    ] {
        let world = World::new();
        world.write(&format!("{folder}/sessions/v2-abc/a.jsonl"), session("lead", &[reply(1, json!({}))]));
        assert_eq!(input_with(&world, variable, value), 100, "{variable}");
    }
}
