use serde_json::{Value, json};

use super::store::call;
use crate::cline_store::*;
use crate::support::{World, assert_has, json_lines};

fn line(millis: i64, fields: Value) -> Value {
    with(json!({"ts": chrono::DateTime::from_timestamp_millis(millis).unwrap().to_rfc3339()}), fields)
}

fn event(millis: i64, fields: Value) -> Value {
    line(
        millis,
        json!({"type": "agent_event", "event": with(json!({"agentId": "lead", "conversationId": "conv_1"}), fields)}),
    )
}

fn usage(millis: i64, input: i64, output: i64) -> Value {
    event(millis, json!({"type": "usage", "inputTokens": input, "outputTokens": output}))
}

fn world() -> World {
    let world = World::new();
    world.config("roots = ['~/runs']");
    world.path("runs/events.jsonl");
    world
}

#[test]
fn a_run_counts_once_whichever_view_is_read_first_and_the_stream_adds_its_reasoning() {
    for stream_first in [true, false] {
        let world = world();
        let stream =
            json_lines(&[with(usage(T0 + 3, 1000, 10), json!({"event": {"reasoningTokenCount": 40}}))]);
        for writes_stream in [stream_first, !stream_first] {
            if writes_stream {
                world.write("runs/events.jsonl", &stream);
            } else {
                world.session(
                    &session_id(0),
                    &[with(reply("a", T0, 1000, 10), json!({"modelInfo": {"id": "gpt-5"}}))],
                );
            }
            assert_eq!(world.input(), 1000);
        }
        assert_has(
            &world.json(&["session", "--by", "model"])["rows"],
            json!([{"session": session_id(0), "model": "gpt-5", "lower_bound": 0, "conflicts": 0, "tokens": {"output": 50, "reasoning": 40}}]),
        );
    }
}

#[test]
fn equal_counts_pair_one_to_one_and_only_when_near_in_time() {
    let world = world();
    world.session("s", &[reply("a", T0, 100, 10), reply("b", T0 + 500, 100, 10)]);
    world.write(
        "runs/events.jsonl",
        json_lines(&[usage(T0 + 1, 100, 10), usage(T0 + 501, 100, 10), usage(T0 + 60_000, 100, 10)]),
    );
    assert_eq!(world.input(), 300);
}

#[test]
fn a_tool_call_joins_the_views_however_far_apart_their_times_are() {
    let world = world();
    world.session("s", &call(1, "editor", json!({"path": "a"}), json!("{\"success\":true}"), false));
    let tool = json!({"contentType": "tool", "toolName": "editor", "toolCallId": "toolu_0123456789_1"});
    let late = T0 + 600_000;
    let events = [
        usage(late, 101, 10),
        event(late, with(tool.clone(), json!({"type": "content_start", "input": {"path": "a"}}))),
        event(late, with(tool, json!({"type": "content_end", "output": {"success": true}}))),
    ];
    world.write("runs/events.jsonl", json_lines(&events));
    assert_eq!((world.input(), world.edit_totals()["n"].take()), (json!(101), json!(1)));
}

#[test]
fn the_model_arrives_with_the_result_and_no_total_is_added() {
    let world = world();
    let teammate =
        with(usage(T0 + 5, 20, 2), json!({"event": {"agentId": "mate", "conversationId": "conv_2"}}));
    let repeated = line(
        T0 + 5,
        json!({"type": "team_event", "event": {"type": "agent_event", "event": teammate["event"]}}),
    );
    let text = json_lines(&[usage(T0, 100, 10), teammate, repeated]);
    world.write("runs/events.jsonl", format!("{text}{{\"ts\":"));
    assert_eq!(world.inputs_by("model", &["monthly", "--by", "model"]), json!([[null, 120]]));
    assert_eq!(world.diagnostics(), ["torn_line"]);

    let totals = json!({"inputTokens": 120, "outputTokens": 12});
    let end = [
        event(T0 + 9, json!({"type": "done", "usage": totals})),
        line(
            T0 + 9,
            json!({"type": "run_result", "usage": totals, "model": {"id": "gpt-5", "provider": "openai-native"}}),
        ),
    ];
    world.write("runs/events.jsonl", text + &json_lines(&end));
    assert_eq!(world.inputs_by("model", &["monthly", "--by", "model"]), json!([["gpt-5", 120]]));
    assert_eq!(
        world.inputs_by("purpose", &["session", "--by", "purpose"]),
        json!([["main", 100], ["subagent", 20]])
    );
}

#[test]
fn a_stream_saved_by_powershell_is_read() {
    let world = world();
    let text = format!("\u{feff}{}", json_lines(&[usage(T0, 100, 10)]).replace('\n', "\r\n"));
    world.write("runs/out.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(world.input(), 100);
}
