use serde_json::{Value, json};

use crate::support::{Run, World, assert_has, json_lines};

const LOG: &str = ".aider/analytics.jsonl";
const HISTORY: &str = "shop/.aider.chat.history.md";
/// 2026-10-01T23:00:00Z, when the launch's clock in Seoul showed 08:00 on the next day.
const LAUNCH: i64 = 1_790_895_600;
const REPORT: &str = "> Tokens: 12k sent, 450 received. Cost: $0.25 message, $0.25 session.  \n";

fn log(requests: usize) -> String {
    let event =
        |event, properties| json!({"event": event, "properties": properties, "user_id": "u", "time": LAUNCH});
    let request = json!({"main_model": "acme/REDACTED", "prompt_tokens": 12_345, "completion_tokens": 450, "cost": 0.251, "total_cost": 0.251});
    json_lines(&[vec![event("launched", json!({}))], vec![event("message_send", request); requests]].concat())
}

fn history(flags: &str, rest: &str) -> String {
    format!(
        "\n# aider chat started at 2026-10-02 08:00:00\n\n> aider --api-key acme=hunter2 {flags}  \n> Aider v0.86.2  \n\
         > Model: acme/m with diff edit format  \n\n#### Go  \n\nEditing.\n\n{rest}"
    )
}

fn world_with(history: &str) -> World {
    let world = World::new();
    world.config(&format!("roots = [{}]", json!(world.home().join("shop"))));
    world.write(HISTORY, history);
    world
}

fn figures(input: Value, output: Value, cost: Value) -> Value {
    json!({"observations": 1, "conflicts": 0, "cost": cost, "tokens": {"input": input, "output": output, "cache_read": null}})
}

#[test]
fn the_history_decides_which_counts_are_real_in_either_order() {
    let with_cache = |parts| REPORT.replace("sent, ", parts);
    let (recorded, estimated) = (json!({"recorded": 0.251}), json!({"recorded": null, "estimated": 0.251}));
    let cases = [
        ("--no-stream", REPORT.to_owned(), figures(json!(12_345), json!(450), recorded.clone())),
        ("", with_cache("sent, 9.1k cache hit, "), figures(json!(12_345), json!(450), recorded.clone())),
        ("", with_cache("sent, 702 cache write, "), figures(Value::Null, json!(450), recorded)),
        ("", REPORT.to_owned(), figures(Value::Null, Value::Null, estimated.clone())),
        ("--no-stream --stream", REPORT.to_owned(), figures(Value::Null, Value::Null, estimated)),
    ];
    for (flags, report, expected) in cases {
        let mut files = [(LOG, log(1)), (HISTORY, history(flags, &report))];
        for _ in 0..2 {
            let world = world_with("");
            for (path, content) in &files {
                world.write(path, content);
                world.totals();
            }
            assert_has(&world.totals(), expected.clone());
            assert_has(
                &world.json(&["daily", "--by", "model"])["rows"],
                json!([{"period": "2026-10-01", "model": "acme/m"}]),
            );
            files.reverse();
        }
    }
}

#[test]
fn either_file_alone_gives_only_an_estimated_cost() {
    let world = world_with(&history("--no-stream", REPORT));
    assert_has(&world.totals(), figures(Value::Null, Value::Null, json!({"estimated": 0.25})));
    let world = World::new();
    world.write(LOG, log(1));
    assert_has(&world.totals(), figures(Value::Null, Value::Null, json!({"estimated": 0.251})));
}

#[test]
fn equal_requests_in_one_second_all_count() {
    let world = world_with(&history("--no-stream", &REPORT.repeat(3)));
    for requests in 1..=3 {
        world.write(LOG, log(requests));
        assert_has(&world.totals(), json!({"observations": 3, "tokens": {"output": 450 * requests}}));
    }
}

#[test]
fn a_history_read_in_pieces_gives_what_it_gives_whole() {
    let report = "> Tokens: 12k sent, 702 cache write, 9.1k cache hit, 450 received.\nCost: $0.25 message, $0.25 session.  \n";
    let text = history("", &format!("{report}> Applied edit to a.py  \n> Applied edit to b.py  \n"));
    let (start, end) = text.split_at(text.find("> Tokens").unwrap());
    let world = world_with(start);
    world.write(LOG, log(1));
    for piece in end.split_inclusive([' ', '\n']) {
        world.append(HISTORY, piece);
        world.json(&["scan"]);
    }
    assert_has(&world.totals(), figures(Value::Null, json!(450), json!({"recorded": 0.251})));
    assert_has(&world.edit_totals(), json!({"n": 1, "applied": 1}));
}

#[test]
fn each_outcome_is_read_and_a_quotation_is_none() {
    let failure = |text| format!("> The LLM did not conform to the edit format.  \n>  \n> {text}  \n");
    let outcomes = [
        failure("UnifiedDiffNotUnique: hunk failed to apply!\n\nAdd lines."),
        failure("price\n^^^ Bad/missing filename."),
        failure(
            "# 1 SEARCH/REPLACE block failed to match!\n\ncode  \n# The other 2 SEARCH/REPLACE blocks were applied successfully.\nGo on.",
        ),
        "> Create new file? (Y)es/(N)o [Yes]: n  \n> Skipping edits to new.py  \n".to_owned(),
        "> Did not apply edit to a.py (--dry-run)  \n".to_owned(),
        "\nIt will say:\n\n> Applied edit to a.py  \n> Tokens: 1 sent, 2 received.\n".to_owned(),
    ];
    let replies: String = outcomes.iter().map(|outcome| format!("{REPORT}{outcome}")).collect();
    let world = world_with(&history("", &replies));
    assert_has(
        &world.edit_totals(),
        json!({"applied": 1, "failed": 2, "denied": 2, "reasons": {"ambiguous": 1, "malformed": 1}}),
    );
    assert_eq!(world.totals()["observations"], 6);
}

#[test]
fn the_editor_takes_the_reply_that_follows_the_architects() {
    let banner = "> Main model: planner with architect edit format  \n> Editor model: typist with editor-diff edit format  \n";
    let declined = "> Edit the files? (Y)es/(N)o [Yes]: n  \n";
    let text = format!(
        "{banner}#### Plan  \n{REPORT}{declined}#### Again  \n{REPORT}#### The plan  \n#### in two lines  \n{REPORT}"
    );
    let world = world_with(&history("", &text));
    assert_has(
        &world.json(&["monthly", "--by", "model", "--sort", "cost"])["rows"],
        json!([{"model": "planner", "requests": 2}, {"model": "typist", "requests": 1}]),
    );
}

#[test]
fn the_command_line_never_reaches_the_ledger() {
    let world = world_with(&history("--no-stream", REPORT));
    assert_eq!(world.totals()["observations"], 1);
    let ledger = std::fs::read(world.ledger()).unwrap();
    let holds = |text: &str| ledger.windows(text.len()).any(|window| window == text.as_bytes());
    assert!(holds("acme/m") && !holds("hunter2"));
}

#[test]
fn moved_files_are_found_through_the_variable_and_the_config() {
    let world = World::new();
    let (log, history) =
        (world.write("logs/usage", log(1)), world.write("logs/chat", history("--no-stream", REPORT)));
    world.write(
        ".aider.conf.yml",
        format!("dark-mode: true\nchat-history-file: '{}' # shared\n", history.display()),
    );
    let run = Run::of(world.command(&["monthly", "--json"]).env("AIDER_ANALYTICS_LOG", log));
    assert_eq!(run.json()["totals"]["tokens"]["input"], 12_345);
}
