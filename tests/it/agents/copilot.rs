//! What the recordings lack: GitHub's own billing, killed runs, and VS Code.

use serde_json::{Value, json};

use super::claims::redacted;
use crate::support::{World, assert_has, assert_same_when_grown, json_lines};

const LOG: &str = ".copilot/session-state/s1/events.jsonl";
const CHAT: &str = "Library/Application Support/Code/User/workspaceStorage/w1/chatSessions/c1.jsonl";

fn event(second: u32, kind: &str, data: Value) -> Value {
    let (id, timestamp) = (format!("event-{second:012}"), format!("2026-10-06T09:00:{second:02}Z"));
    json!({"type": kind, "id": id, "timestamp": timestamp, "data": data})
}

fn start(version: &str) -> Value {
    event(
        0,
        "session.start",
        json!({"sessionId": "s1", "copilotVersion": version, "context": {"cwd": "/shop", "branch": "tax"}}),
    )
}

fn reply(second: u32, output: u64) -> Value {
    event(
        second,
        "assistant.message",
        json!({"model": "gpt-5", "outputTokens": output, "apiCallId": "chatcmpl-1"}),
    )
}

fn shutdown(second: u32, [requests, input, output, nano_aiu]: [u64; 4]) -> Value {
    let usage = json!({"inputTokens": input, "outputTokens": output});
    let total = json!({"requests": {"count": requests, "cost": 1}, "usage": usage, "totalNanoAiu": nano_aiu});
    event(second, "session.shutdown", json!({"modelMetrics": {"gpt-5": total}}))
}

fn resume(second: u32) -> Value {
    event(second, "session.resume", json!({}))
}

/// A line of a chat's journal, about its first turn.
fn set(field: &str, value: Value) -> Value {
    json!({"kind": 1, "k": ["requests", 0, field], "v": value})
}

/// With a scan after each line.
fn world_of(lines: &[Value]) -> World {
    let world = World::new();
    for line in lines {
        world.append(LOG, format!("{line}\n"));
        assert_eq!(world.diagnostics(), [""; 0]);
    }
    world
}

fn write_rows(world: &World, rows: &str) {
    let database = rusqlite::Connection::open(world.path(".copilot/session-store.db")).unwrap();
    let schema = "CREATE TABLE IF NOT EXISTS sessions (id, cwd, branch); \
         CREATE TABLE IF NOT EXISTS assistant_usage_events (session_id DEFAULT 's1', model DEFAULT 'gpt-5', initiator, \
         input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, total_nano_aiu, created_at)";
    let columns = "input_tokens, output_tokens, total_nano_aiu, created_at";
    database
        .execute_batch(&format!("{schema}; INSERT INTO assistant_usage_events ({columns}) VALUES {rows}"))
        .unwrap();
}

#[test]
fn credits_are_the_whole_cost_and_premium_requests_are_no_dollars() {
    let with = |nano_aiu| {
        world_of(&[start("1.0.60"), reply(1, 10), reply(2, 20), shutdown(3, [2, 5000, 30, nano_aiu])])
    };
    let tokens = json!({"input": 5000, "output": 30});
    // 2.5 credits.
    let cost = json!({"usd": 0.025, "recorded": 0.025});
    assert_has(&with(2_500_000_000).totals(), json!({"requests": 2, "tokens": tokens, "cost": cost}));
    let rows =
        json!([{"billing": "subscription", "branch": "tax", "tokens": tokens, "cost": {"recorded": null}}]);
    assert_has(&with(0).json(&["monthly", "--by", "billing,branch"])["rows"], rows);
}

#[test]
fn what_github_served_is_marked_though_it_shows_no_charge() {
    let served = |second| {
        let mut reply = reply(second, 10);
        reply["data"]["requestId"] = json!("00000-4f1c");
        reply
    };
    let used = json!({"inputTokens": 800, "outputTokens": 40, "model": "gpt-5"});
    let compaction = event(2, "session.compaction_complete", json!({"compactionTokensUsed": used}));
    // A killed run, and then one with the user's own key.
    let world = world_of(&[start("1.0.60"), served(1), compaction, resume(3), reply(4, 20)]);
    assert_eq!(json!(world.exported("billing")), json!(["subscription", "subscription", null]));
    assert_eq!(json!(world.exported("biller")), json!(["github-copilot", "github-copilot", "openai"]));
}

#[test]
fn a_request_without_output_is_one_with_its_row() {
    let usage = json!({"model": "gpt-5", "inputTokens": 700, "outputTokens": 0});
    let record = event(1, "session.usage_record", json!({"usage": usage}));
    let world = world_of(&[start("1.0.102"), record]);
    write_rows(&world, "(700, 0, NULL, '2026-10-06T09:00:01Z')");
    assert_has(&world.totals(), json!({"requests": 1, "tokens": {"input": 700}}));
}

#[test]
fn totals_count_once_whether_they_restart_or_carry_on() {
    for second_total in [[1, 7000, 20, 0], [2, 8000, 30, 0]] {
        let lines = [
            start("1.0.80"),
            reply(1, 10),
            shutdown(2, [1, 1000, 10, 0]),
            resume(3),
            reply(4, 20),
            shutdown(5, second_total),
        ];
        assert_has(
            &world_of(&lines).totals(),
            json!({"requests": 2, "tokens": {"input": 8000, "output": 30}}),
        );
    }
}

#[test]
fn a_killed_run_keeps_its_output_beside_the_next_runs_total() {
    let world =
        world_of(&[start("1.0.60"), reply(1, 10), resume(2), reply(3, 20), shutdown(4, [1, 900, 20, 0])]);
    assert_has(&world.totals(), json!({"requests": 2, "tokens": {"input": 900, "output": 30}}));
}

#[test]
fn a_reply_that_names_no_model_is_not_added_to_its_total() {
    let bare = event(1, "assistant.message", json!({"outputTokens": 10}));
    let world = world_of(&[start("1.0.10"), bare, shutdown(2, [1, 900, 10, 0])]);
    assert_has(&world.totals(), json!({"requests": 1, "tokens": {"input": 900, "output": 10}}));
}

#[test]
fn rows_give_the_counts_that_a_log_lacks_and_count_without_it() {
    // The total's credits fall short of the rows'.
    let lines = [start("1.0.70"), reply(1, 10), reply(2, 20), shutdown(3, [2, 5000, 30, 1_000_000_000])];
    for world in [world_of(&lines), World::new()] {
        write_rows(&world, "(2000, 10, 1000000000, '2026-10-06T09:00:01Z')");
        world.totals();
        write_rows(&world, "(3000, 20, 2000000000, '2026-10-06 09:00:02')");
        let expected =
            json!({"observations": 2, "tokens": {"input": 5000, "output": 30}, "cost": {"usd": 0.03}});
        assert_has(&world.totals(), expected);
    }
}

#[test]
fn a_fork_a_subagent_a_side_question_and_a_compaction_are_told_apart() {
    let world = World::of_fixture("copilot/fork_subagent");
    // The fork's id sorts first.
    let of_fork = ["compaction", "main", "main"];
    let of_original = ["main", "subagent", "subagent", "subagent", "main", "background"];
    assert_eq!(world.exported("purpose"), [&of_fork[..], &of_original].concat());
    let sessions = world.exported("session");
    assert_eq!(sessions.chunk_by(|one, next| one == next).map(<[_]>::len).collect::<Vec<_>>(), [3, 6]);
}

#[test]
fn a_chat_that_is_scanned_under_way_counts_once() {
    let world = World::new();
    world.write(
        &CHAT.replace("chatSessions/c1.jsonl", "workspace.json"),
        r#"{"folder": "file:///c%3A/my%20shop"}"#,
    );
    let turn = json!({"requestId": "r1", "timestamp": 1_791_277_200_000_i64, "modelId": "copilot/auto"});
    for line in [
        json!({"kind": 0, "v": {"sessionId": "c1", "requests": [turn]}}),
        set("completionTokens", json!(40)),
        set("completionTokens", json!(90)),
        set(
            "result",
            json!({"metadata": {"responseId": "p1", "resolvedModel": "gpt-5", "toolCallRounds": [{}, {}]}}),
        ),
    ] {
        world.append(CHAT, json_lines(&[line]));
        assert_eq!(world.totals()["observations"], 1);
    }
    assert_has(
        &world.totals(),
        json!({"requests": 2, "conflicts": 0, "tokens": {"input": null, "output": 90}}),
    );
    let context = ["project", "client", "provider", "model"].map(|field| world.exported(field).remove(0));
    assert_eq!(context, [r"c:\my shop", "vscode", "github-copilot", "gpt-5"]);
}

#[test]
fn a_log_that_grows_gives_the_same_records() {
    assert_same_when_grown("copilot/old_totals");
}

#[test]
fn a_chat_can_be_redacted() {
    assert_has(&redacted(&World::of_fixture("copilot/vscode")).totals(), json!({"tokens": {"output": 735}}));
}

fn record(second: u32, initiator: &str, input: u64) -> Value {
    let usage = json!({"model": "gpt-5", "inputTokens": input, "outputTokens": second, "initiator": initiator, "cost": 0.33});
    event(second, "session.usage_record", json!({"usage": usage}))
}

fn with_snapshot(mut shutdown: Value) -> Value {
    shutdown["data"]["accountingSnapshot"] = json!({});
    shutdown
}

#[test]
fn premium_requests_are_kept_once_from_records_or_from_totals() {
    let lines =
        [start("1.0.102"), record(1, "user", 700), record(2, "agent", 800), shutdown(3, [2, 1500, 3, 0])];
    let itemised = world_of(&lines);
    assert_eq!(json!(itemised.exported("premium_requests")), json!([0.33, null]));
    let rows_only = World::new();
    for world in [&itemised, &rows_only] {
        write_rows(world, "(700, 1, NULL, '2026-10-06T09:00:01Z'), (800, 2, NULL, '2026-10-06T09:00:02Z')");
        let sql = "ALTER TABLE assistant_usage_events ADD request_multiplier DEFAULT 0.33; \
                   UPDATE assistant_usage_events SET initiator = iif(rowid = 1, 'user', 'agent')";
        rusqlite::Connection::open(world.path(".copilot/session-store.db"))
            .unwrap()
            .execute_batch(sql)
            .unwrap();
        assert_eq!(json!(world.exported("premium_requests")), json!([0.33, null]));
    }
    assert_eq!(json!(redacted(&itemised).exported("premium_requests")), json!([0.33, null]));

    let summed = world_of(&[start("1.0.60"), reply(1, 10), shutdown(2, [1, 900, 10, 0])]);
    summed.stdout(&["backup", "old.db"]);
    let merged = World::new();
    merged.stdout(&["merge", summed.path("old.db").to_str().unwrap()]);
    assert_eq!(json!(merged.exported("premium_requests")), json!([null, 1.0]));
}

#[test]
fn a_total_adds_the_requests_that_a_rewind_has_removed() {
    let total = with_snapshot(shutdown(4, [2, 1500, 3, 0]));
    let rewound = json_lines(&[start("1.0.102"), record(1, "user", 700), total]);
    let seen_before = world_of(&[start("1.0.102"), record(1, "user", 700), record(2, "agent", 800)]);
    for world in [World::new(), seen_before] {
        world.write(LOG, &rewound);
        assert_has(&world.totals(), json!({"requests": 2, "tokens": {"input": 1500, "output": 3}}));
    }
}

#[test]
fn a_first_cumulative_total_does_not_repeat_the_runs_of_an_older_version() {
    let old =
        [reply(1, 10), shutdown(2, [1, 1000, 10, 0]), resume(3), reply(4, 20), shutdown(5, [1, 900, 20, 0])];
    let new = [resume(6), record(7, "user", 700), with_snapshot(shutdown(8, [3, 2600, 37, 0]))];
    let world = world_of(&[&[start("1.0.60")][..], &old, &new].concat());
    assert_has(&world.totals(), json!({"requests": 3, "tokens": {"input": 2600, "output": 37}}));
}

#[test]
fn a_total_that_carries_on_after_a_run_without_one_covers_that_run() {
    let world =
        world_of(&[start("1.0.80"), reply(1, 10), resume(2), reply(3, 20), shutdown(4, [2, 1900, 30, 0])]);
    assert_has(&world.totals(), json!({"requests": 2, "tokens": {"input": 1900, "output": 30}}));
}

#[test]
fn a_reply_without_an_output_is_no_request_beside_its_row() {
    let world = World::new();
    let bare = event(1, "assistant.message", json!({"model": "gpt-5"}));
    world.write(LOG, json_lines(&[start("1.0.80"), bare, shutdown(2, [1, 900, 10, 0])]));
    assert_has(&world.totals(), json!({"requests": 1, "tokens": {"input": 900, "output": 10}}));
    write_rows(&world, "(900, 10, NULL, '2026-10-06T09:00:01Z')");
    assert_has(&world.totals(), json!({"requests": 1, "tokens": {"input": 900, "output": 10}}));
}

#[test]
fn githubs_bill_is_held_to_credits_or_premium_requests_less_its_allowance() {
    // 50 credits, and one premium request of four cents.
    let lines = [start("1.0.60"), reply(1, 10), shutdown(2, [1, 900, 10, 50_000_000_000])];
    for (bill, cause, usd) in [
        ("ai-credits,50,0.50,0.20", "match", 0.2),
        ("requests,1,0.04,0.04", "match", 0.04),
        ("ai-credits,60,0.60,0.30", "missing_usage", 0.2),
        ("ai-credits,45,0.45,0.15", "not_billed", 0.2),
        ("ai-credits,4,0.04,0.04", "not_billed", 0.5),
        ("requests,12.5,0.50,0.50", "missing_usage", 0.04),
    ] {
        let world = world_of(&lines);
        world.write(
            "github.csv",
            format!("date,model,unit_type,quantity,gross_amount,net_amount\n2026-10-06,GPT-5,{bill}\n"),
        );
        world.stdout(&["bills", "add", "github.csv"]);
        let said = world.run(&["reconcile", "2026-10"]).stdout.replace('\n', " ");
        assert!(said.contains(&format!("less ${usd:.2} beyond its allowance")), "{said}");
        let report: Value = world.run(&["reconcile", "2026-10", "--json"]).stdout.parse().unwrap();
        assert_has(
            &report,
            json!({"ok": cause == "match", "rows": [{"cause": cause, "ledger": {"usd": usd}}]}),
        );
    }
}

#[test]
fn totals_by_model_replace_what_a_scan_saw_of_their_turn() {
    let world = World::new();
    let total = |model, input: u64, output: u64| json!({"model": model, "inputTokens": input, "outputTokens": output});
    let turn = json!({"requestId": "r1", "timestamp": 1_791_277_200_000_i64, "completionTokens": 900});
    for line in [
        json!({"kind": 0, "v": {"sessionId": "c1", "requests": [turn]}}),
        set("result", json!({"metadata": {"responseId": "p1", "toolCallRounds": [{}, {}]}})),
        set("modelTotals", json!([total("gpt-5", 1000, 600), total("gpt-5-mini", 500, 300)])),
        set("modelTotals", json!([total("gpt-5-mini", 700, 350), total("gpt-5", 1000, 600)])),
    ] {
        world.append(CHAT, json_lines(&[line]));
        world.totals();
    }
    assert_has(&world.totals(), json!({"conflicts": 0, "tokens": {"input": 1700, "output": 950}}));
    assert_same_when_grown("copilot/vscode");
}

#[test]
fn a_fork_does_not_repeat_what_a_rewind_removed_from_its_original() {
    let world =
        world_of(&[start("1.0.102"), record(1, "user", 700), with_snapshot(shutdown(9, [2, 1500, 3, 0]))]);
    let start = event(0, "session.start", json!({"sessionId": "s2", "startTime": "2026-10-06T09:00:03Z"}));
    let lines =
        [start, record(1, "user", 700), record(4, "user", 900), with_snapshot(shutdown(5, [3, 2400, 7, 0]))];
    world.write(&LOG.replace("s1", "s2"), json_lines(&lines));
    assert_has(&world.totals(), json!({"requests": 3, "tokens": {"input": 2400, "output": 7}}));
}

#[test]
fn a_session_that_records_no_premium_requests_is_not_called_missing_usage() {
    let world = world_of(&[start("1.0.60"), reply(1, 10), shutdown(2, [1, 900, 10, 0])]);
    let turn = json!({"requestId": "r1", "timestamp": 1_791_277_200_000_i64, "modelId": "copilot/gpt-5", "completionTokens": 9});
    world.write(CHAT, json_lines(&[json!({"kind": 0, "v": {"sessionId": "c1", "requests": [turn]}})]));
    world.write(
        "github.csv",
        "date,model,unit_type,quantity,gross_amount,net_amount\n2026-10-06,GPT-5,requests,2,0.08,0.08\n",
    );
    world.stdout(&["bills", "add", "github.csv"]);
    let said = world.run(&["reconcile", "2026-10"]).stdout;
    assert!(said.contains("allowance") && !said.contains("machines"), "{said}");
}
