//! `budget` and `statusline`. Today is Wednesday 2026-10-14.

use serde_json::{Value, json};

use crate::feed_lines::{costing, run, usage, world};
use crate::support::{World, assert_has};

/// $10 in September, and $6.20 in October: $3.20 this week, of which $1.20 today.
fn autumn(config: &str) -> World {
    let lines = [
        costing("old", "09-30T10:00", 10.0),
        costing("long", "10-01T10:00", 3.0),
        costing("long", "10-12T10:00", 2.0),
        usage("today", "10-14T09:00", json!({"cost_usd": 1.2, "agent": "zed", "project": "/work/shop"})),
    ];
    world(config, &lines)
}

#[track_caller]
fn assert_rows(world: &World, args: &str, code: i32, rows: Value) {
    let run = run(world, format!("budget --json {args}").trim());
    assert_eq!(run.code, code, "{run:?}");
    let report = json!({"schema": 1, "report": "budget", "ok": code == 0, "rows": rows});
    assert_has(&serde_json::from_str(&run.stdout).unwrap(), report);
}

#[test]
fn the_state_follows_the_share_that_is_spent() {
    let world = autumn("");
    let over = json!([{"period": "2026-10", "unit": "usd", "limit": 5, "spent": 6.2, "state": "over"}]);
    assert_rows(&world, "--usd 5", 1, over);
    for (limit, code, state) in
        [("0", 1, "over"), ("6.19", 1, "over"), ("6.2", 0, "warn"), ("7.75", 0, "warn"), ("7.76", 0, "ok")]
    {
        assert_rows(&world, &format!("--usd {limit}"), code, json!([{"state": state}]));
    }
}

#[test]
fn each_kind_of_period_has_a_current_one() {
    let world = autumn("");
    for (period, name, spent) in [
        ("day", "2026-10-14", 1.2),
        ("week", "2026-W42", 3.2),
        ("session", "today", 1.2),
        ("total", "total", 16.2),
    ] {
        assert_rows(
            &world,
            &format!("--usd 99 --period {period}"),
            0,
            json!([{"period": name, "spent": spent}]),
        );
    }
    let in_honolulu = json!([{"period": "2026-10-14", "spent": 0}]);
    assert_rows(&world, "--usd 1 --period day --timezone Pacific/Honolulu", 0, in_honolulu);
    assert_rows(&world, "--usd 9 --until 2026-09-02", 1, json!([{"period": "2026-09", "spent": 10}]));
}

#[test]
fn a_range_checks_every_period_that_it_touches_and_cuts_none() {
    let world = autumn("");
    let months = json!([{"period": "2026-09", "state": "over"}, {"period": "2026-10", "state": "ok"}]);
    assert_rows(&world, "--usd 9 --since 2026-09", 1, months);
    assert_rows(&world, "--usd 5 --last 3d", 1, json!([{"period": "2026-10", "spent": 6.2}]));
    let sessions =
        json!([{"period": "long", "spent": 5, "state": "over"}, {"period": "today", "state": "ok"}]);
    assert_rows(&world, "--usd 4 --period session --last 3d", 1, sessions);
    assert_rows(&world, "--usd 4 --period total --last 3d", 0, json!([{"spent": 3.2}]));
}

#[test]
fn a_row_that_top_hides_still_fails_the_check() {
    let args = "--usd 9 --since 2026-09 --sort time --top 1";
    assert_rows(&autumn(""), args, 1, json!([{"period": "2026-10", "state": "ok"}]));
}

#[test]
fn the_current_session_is_the_last_one_used_and_includes_its_subagents() {
    let lines = [
        costing("a", "10-14T09:01", 1.0),
        costing("b", "10-14T09:02", 8.0),
        usage("child", "10-14T09:03", json!({"cost_usd": 2, "parent_session": "a"})),
    ];
    assert_rows(&world("", &lines), "--usd 5 --period session", 0, json!([{"period": "a", "spent": 3}]));
}

#[test]
fn a_turn_is_checked_whole_with_its_subagents() {
    let line =
        |session, time, turn: Value, usd: u32| usage(session, time, json!({"turn": turn, "cost_usd": usd}));
    let lines = [
        line("a", "10-12T23:50", json!(1), 1),
        line("a", "10-13T00:10", json!(1), 2),
        line("b", "10-13T12:00", json!(null), 16),
        line("a", "10-14T09:00", json!(2), 4),
        usage("child", "10-14T09:05", json!({"turn": 1, "cost_usd": 8, "parent_session": "a"})),
    ];
    let world = world("", &lines);
    let [first, untied, last] = [("#1 of a", 3), ("b", 16), ("#2 of a", 12)]
        .map(|(period, spent)| json!({"period": period, "spent": spent}));
    assert_rows(&world, "--usd 12 --period turn", 0, json!([last]));
    assert_rows(&world, "--usd 12 --period turn --last 2d", 1, json!([first, untied, last]));
    assert_rows(&world, "--usd 11 --period turn --session a", 1, json!([first, last]));
    assert_rows(&world, "--usd 2 --period turn --until 2026-10-12", 1, json!([first]));
    assert_rows(&world, "--usd 2 --period turn --until 2026-10-01", 0, json!([{"period": "none"}]));
}

#[test]
fn a_token_limit_leaves_out_cache_reads() {
    let row = json!([{"unit": "tokens", "limit": 1499, "spent": 3 * (1000 - 600 + 100), "state": "over"}]);
    assert_rows(&autumn(""), "--tokens 1499", 1, row);
}

#[test]
fn unpriced_usage_fails_unless_it_is_allowed() {
    let unpriced = usage("s", "10-14T09:00", json!({}));
    let world = world("", &[unpriced, costing("s", "10-13T09:00", 2.0)]);
    assert_rows(&world, "--usd 5", 1, json!([{"spent": 2, "state": "unknown", "unknown": 1}]));
    assert_rows(&world, "--usd 5 --period day", 1, json!([{"spent": null, "state": "unknown"}]));
    assert_rows(&world, "--usd 5 --allow-unknown", 0, json!([{"state": "unknown"}]));
    assert_rows(&world, "--usd 1 --allow-unknown", 1, json!([{"state": "over"}]));
    assert_rows(&world, "--tokens 5000", 0, json!([{"state": "ok"}]));
}

#[test]
fn usage_without_counts_makes_a_token_limit_unknown() {
    let only_cost =
        usage("s", "10-14T09:00", json!({"input": null, "cache_read": null, "output": null, "cost_usd": 1}));
    let rows = json!([{"unit": "usd", "state": "ok"}, {"unit": "tokens", "spent": null, "state": "unknown"}]);
    assert_rows(&world("", &[only_cost]), "--usd 5 --tokens 5000", 1, rows);
}

#[test]
fn absent_usage_never_passes_silently() {
    let empty = run(&World::new(), "budget --usd 5");
    assert!(empty.code == 2 && empty.stderr.contains("no usage"), "{empty:?}");
    let misspelt = run(&autumn("[[budgets]]\nperiod = 'day'\nusd = 1\nagent = 'zet'"), "budget");
    assert!(misspelt.stderr.contains("agent zet matches nothing; the ledger has zed"), "{misspelt:?}");
    assert!(misspelt.stderr.contains("no usage in what was checked"), "{misspelt:?}");
}

const BUDGETS: &str = "[[budgets]]\nperiod = 'month'\nusd = 10\nwarn_at = 0.5\ntokens = 100_000\n\
                       [[budgets]]\nperiod = 'week'\nusd = 1\nproject = 'shop'\n";

#[test]
fn the_configs_budgets_are_checked_unless_a_limit_is_given() {
    let world = autumn(BUDGETS);
    let shop = json!({"budget": "week", "project": "shop", "spent": 1.2, "state": "over"});
    assert_rows(
        &world,
        "",
        1,
        json!([{"unit": "usd", "state": "warn"}, {"unit": "tokens", "state": "ok"}, shop]),
    );
    assert_rows(&world, "--period week", 1, json!([shop]));
    assert_rows(&world, "--usd 100", 0, json!([{"limit": 100}]));
    let none = run(&world, "budget --period day");
    assert!(none.code == 2 && none.stderr.contains("[[budgets]]\nperiod = \"day\""), "{none:?}");
    insta::assert_snapshot!(run(&world, "budget").stdout);
}

#[test]
fn a_wrong_budget_names_its_line() {
    for (wrong, line, says) in [
        ("period = 'year'\nusd = 1", 6, "month"),
        ("period = 'day'\nusd = -1", 7, "dollars"),
        ("period = 'day'\nusd = nan", 7, "dollars"),
        ("period = 'day'\ntokens = 1.5", 7, "whole number"),
        ("period = 'day'\ntokens = -1", 7, "whole number"),
        ("period = 'day'\nusd = 1\nwarn_at = 80", 8, "such as 0.8"),
        ("period = 'day'\ndollars = 1", 7, "usd"),
        ("period = 'day'", 5, "needs a limit"),
        ("usd = 1", 5, "period"),
    ] {
        let run =
            run(&autumn(&format!("[[budgets]]\nperiod = 'day'\nusd = 1\n[[budgets]]\n{wrong}")), "budget");
        assert!(run.code == 2 && run.stderr.contains(&format!("line {line},")), "{wrong}: {run:?}");
        assert!(run.stderr.contains(says), "{wrong}: {run:?}");
    }
}

#[test]
fn the_statusline_shows_today_the_month_and_the_nearest_budget() {
    let line = |config| run(&autumn(config), "statusline").success();
    assert_eq!(line(""), "today $1.20 | month $6.20\n");
    assert_eq!(
        line("[[budgets]]\nperiod = 'month'\nusd = 20"),
        "today $1.20 | month $6.20 | 31% of $20.00/month\n"
    );
    assert_eq!(line(BUDGETS), "today $1.20 | month $6.20 | OVER 120% of $1.00/week (shop)\n");
    let narrowed = run(&autumn("[[budgets]]\nperiod = 'month'\nusd = 7"), "statusline --agent yee").success();
    assert_eq!(narrowed, "today $0.00 | month $5.00 | ! 88% of $7.00/month\n");
}

#[test]
fn the_statusline_never_shows_the_unknown_as_zero() {
    assert_eq!(run(&World::new(), "statusline").success(), "no usage found\n");
    let lines = [usage("s", "10-14T09:00", json!({})), costing("s", "10-13T09:00", 2.0)];
    let world = world("[[budgets]]\nperiod = 'month'\nusd = 10", &lines);
    assert_eq!(
        run(&world, "statusline").success(),
        "today 1,100 tokens | month $2.00+ | 20%+ of $10.00/month\n"
    );
}
