//! `fixtures/zed/threads` has an output of 880.

use serde_json::{Value, json};

use super::claims::redacted;
use crate::support::{World, assert_has};

fn save(world: &World, updated: &str, data: &str) {
    let database = rusqlite::Connection::open(world.path(".local/share/zed/threads/threads.db")).unwrap();
    database
        .execute_batch("CREATE TABLE IF NOT EXISTS threads (id PRIMARY KEY, updated_at, data_type, data)")
        .unwrap();
    database
        .execute(
            "REPLACE INTO threads (id, updated_at, data_type, data) VALUES ('t1', ?, 'json', ?)",
            [updated, data],
        )
        .unwrap();
}

#[test]
fn growth_is_booked_at_each_save_and_an_edit_stays_at_the_first() {
    let world = World::new();
    for (day, input) in [("05", 1000), ("06", 1500)] {
        let results = json!({"c1": {"tool_name": "edit_file", "is_error": false}});
        let thread = json!({"cumulative_token_usage": {"input_tokens": input, "output_tokens": 9}, "messages": [{"Agent": {"tool_results": results}}]});
        save(&world, &format!("2026-10-{day}T09:00:00Z"), &thread.to_string());
        world.totals();
    }
    let rows = json!([{"period": "2026-10-05", "tokens": {"input": 1000}}, {"period": "2026-10-06", "tokens": {"input": 500}}]);
    assert_has(&world.json(&["daily"])["rows"], rows);
    assert_has(&world.json(&["edits", "--until", "2026-10-05"])["totals"], json!({"applied": 1}));
}

#[test]
fn a_damaged_thread_costs_only_itself() {
    let world = World::of_fixture("zed/threads");
    save(&world, "2026-10-06T09:00:00Z", "{\"messages\": [");
    assert_eq!(world.diagnostics(), ["bad_record"]);
    assert_eq!(world.totals()["tokens"]["output"], 880);
}

#[test]
fn it_can_be_redacted() {
    assert_eq!(redacted(&World::of_fixture("zed/threads")).totals()["tokens"]["output"], 880);
}

fn used(input: u64) -> Value {
    json!({"input_tokens": input, "output_tokens": input / 20})
}

#[test]
fn the_older_forms_copies_of_a_request_count_once() {
    for (total, lower_bound) in [(used(36_000), 0), (json!({}), 1)] {
        let (world, [a, b, c]) = (World::new(), [10_000, 12_000, 14_000].map(used));
        let thread = json!({"cumulative_token_usage": total, "request_token_usage": [{}, a, a, b, b, c]});
        save(&world, "2026-10-05T09:00:00Z", &thread.to_string());
        assert_has(
            &world.totals(),
            json!({"lower_bound": lower_bound, "tokens": {"input": 36_000, "output": 1800}}),
        );
    }
}

#[test]
fn a_change_of_model_leaves_what_was_booked() {
    let world = World::new();
    for (day, model, input) in [("05", "gpt-5-mini", 1000), ("06", "gpt-5", 1000), ("07", "gpt-5", 1600)] {
        let thread =
            json!({"cumulative_token_usage": used(input), "model": {"provider": "openai", "model": model}});
        save(&world, &format!("2026-10-{day}T09:00:00Z"), &thread.to_string());
        world.totals();
    }
    let row =
        |period, model, input: u64| json!({"period": period, "model": model, "tokens": {"input": input}});
    let rows = json!([row("2026-10-05", "gpt-5-mini", 1000), row("2026-10-07", "gpt-5", 600)]);
    assert_has(&world.json(&["daily", "--by", "model"])["rows"], rows);
}

#[test]
fn a_total_that_began_late_is_added_to_what_came_before() {
    let world = World::new();
    // The second turn makes requests of 20,000, 30,000 and 100,000.
    for (total, last, input) in
        [(json!({}), 0, 100_000), (used(20_000), 20_000, 120_000), (used(150_000), 100_000, 250_000)]
    {
        let lasts = json!({"u1": used(100_000), "u2": used(last)});
        let thread = json!({"cumulative_token_usage": total, "request_token_usage": lasts});
        save(&world, &format!("2026-10-05T09:00:{:02}Z", input / 10_000), &thread.to_string());
        assert_has(
            &world.totals(),
            json!({"lower_bound": 1, "tokens": {"input": input, "output": input / 20}}),
        );
    }
}
