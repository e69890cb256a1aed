//! A time in the future decides nothing of what is current.

use serde_json::json;

use super::report;
use crate::feed_lines::{run, usage, world};
use crate::support::{World, assert_has};

/// A $50 turn this morning, and ten cents that a wrong clock dated 2036, in this session.
fn with_stray_in(session: &str) -> World {
    let stray = usage(
        session,
        "10-14T09:00",
        json!({"id": "stray", "time": "2036-01-01T00:00:00Z", "cost_usd": 0.1, "turn": 2}),
    );
    let budgets = "[[budgets]]\nperiod = 'turn'\nusd = 10";
    world(budgets, &[usage("real", "10-14T09:00", json!({"cost_usd": 50.0, "turn": 1})), stray])
}

#[test]
fn the_current_session_is_the_last_one_that_has_happened() {
    let checked = run(&with_stray_in("stray"), "budget --usd 10 --period session --json");
    assert!(checked.code == 1 && checked.stderr.contains("usage dated in the future"), "{checked:?}");
    let answer = serde_json::from_str(&checked.stdout).unwrap();
    assert_has(&answer, json!({"rows": [{"period": "real", "spent": 50, "state": "over"}]}));
}

#[test]
fn and_so_is_the_current_turn_in_every_report() {
    for session in ["stray", "real"] {
        let world = with_stray_in(session);
        assert_eq!(run(&world, "budget").code, 1);
        assert!(run(&world, "statusline").success().ends_with("OVER 500% of $10.00/turn\n"));
        assert_has(&report(&world, "")["budgets"], json!([{"period": "#1 of real", "spent": 50}]));
    }
}

#[test]
fn a_clock_that_is_a_little_ahead_is_not_the_future() {
    let lines = [("earlier", "10-14T09:00", 1.0), ("now", "10-14T12:04", 50.0)];
    let world = world("", &lines.map(|(session, time, usd)| crate::feed_lines::costing(session, time, usd)));
    assert_eq!(run(&world, "budget --usd 10 --period session").code, 1);
}

#[test]
fn an_overview_with_an_open_end_ends_now_and_says_what_it_left_out() {
    let world = with_stray_in("stray");
    for (since, until) in [("2026-10", "2026-10-31"), ("2026-09", "2026-10-14")] {
        let answer = report(&world, &format!("--since {since}"));
        assert_has(
            &answer,
            json!({"range": {"until": until}, "sessions": 1, "totals": {"cost": {"usd": 50.0}}}),
        );
    }
    assert!(run(&world, "--since 2026-10").success().contains("in the future: 1 observation ($0.10)"));
}

#[test]
fn a_projection_is_not_below_what_the_month_holds() {
    let lines = [("real", "10-14T09:00", 14.0), ("stray", "10-30T09:00", 1000.0)];
    let world = world("", &lines.map(|(session, time, usd)| crate::feed_lines::costing(session, time, usd)));
    assert_eq!(report(&world, "")["projection"]["usd"], 1014.0);
}
