use serde_json::json;

use super::{HOUSE_PRICE, report};
use crate::feed_lines::{costing, run, usage, world};
use crate::support::{Run, World, assert_has};

fn autumn(config: &str) -> World {
    let lines = [
        costing("a", "08-31T10:00", 64.0),
        costing("b", "09-14T10:00", 1.0),
        costing("b", "09-15T10:00", 2.0),
        costing("c", "10-01T10:00", 20.0),
        costing("d", "10-14T10:00", 8.0),
    ];
    world(config, &lines)
}

#[test]
fn the_projection_is_the_pace_so_far_for_the_whole_month() {
    let world = autumn("");
    assert_has(
        &report(&world, ""),
        json!({"period": "2026-10", "totals": {"cost": {"usd": 28.0}}, "sessions": 2,
               "projection": {"usd": 28.0 / 14.0 * 31.0, "days_elapsed": 14, "days_in_month": 31},
               "previous": {"since": "2026-09-01", "until": "2026-09-30", "totals": {"cost": {"usd": 3.0}}}}),
    );
    let page = run(&world, "--format table").success();
    assert!(page.contains("~$62.00") && page.contains("$1.00 by day 14"), "{page}");
}

#[test]
fn another_range_has_no_projection_and_is_compared_with_the_one_before() {
    let world = autumn("[[budgets]]\nperiod = 'month'\nusd = 100");
    let september =
        json!({"projection": null, "budgets": [], "previous": {"totals": {"cost": {"usd": 64.0}}}});
    assert_has(&report(&world, "--since 2026-09 --until 2026-09"), september);
    let week_before =
        json!({"since": "2026-10-01", "until": "2026-10-07", "totals": {"cost": {"usd": 20.0}}});
    assert_has(&report(&world, "--last 7d"), json!({"projection": null, "previous": week_before}));
}

#[test]
fn budgets_come_nearest_first_whatever_the_filter() {
    let world = autumn("[[budgets]]\nperiod = 'month'\nusd = 100\n[[budgets]]\nperiod = 'turn'\nusd = 4");
    let budgets =
        json!([{"budget": "turn", "share": 2.0, "state": "over"}, {"budget": "month", "share": 0.28}]);
    assert_has(&report(&world, "--session c"), json!({"budgets": budgets}));
    assert!(run(&world, "--format table").success().contains("200.0%  of $4.00/turn: OVER"));
}

#[test]
fn what_is_unknown_comes_with_the_command_that_helps() {
    let world = world("", &[usage("s", "10-14T09:00", json!({}))]);
    world.write(".cline/data/sessions/torn/torn.messages.json", "{\"version\": 1, \"messages\": [");
    world.stdout(&["scan"]);
    let page = run(&world, "--format table").success();
    for part in
        ["$ unknown", "`tokledger prices set house-model --input N --output N`", "1 source could not be read"]
    {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert!(!page.contains("Projected") && !page.contains("$0.00"), "{page}");
}

#[test]
fn a_cost_that_the_flag_rules_out_is_not_blamed_on_a_price() {
    let world = world(HOUSE_PRICE, &[usage("s", "10-14T09:00", json!({}))]);
    for args in ["--cost recorded", "prices --cost recorded"] {
        let page = run(&world, args).success();
        assert!(page.contains("`--cost recorded`") && !page.contains("prices set"), "{page}");
    }
}

#[test]
fn a_month_without_usage_still_shows_the_last() {
    let run = run(&world("", &[costing("a", "09-20T10:00", 5.0)]), "--format table");
    assert!(run.stdout.contains("nothing") && run.stdout.contains("$5.00"), "{run:?}");
    assert!(run.stderr.contains("There is usage from 2026-09-20"), "{run:?}");
}

#[test]
fn the_sample_reads_the_same_on_any_day_and_in_any_zone() {
    let world = World::new();
    world.config("timezone = 'Asia/Seoul'");
    let page = world.stdout(&["--sample"]);
    assert!(page.starts_with("October 2026, day 20 of 31 (UTC)"), "{page}");
    assert_eq!(Run::of(world.command(&["--sample"]).env("TZ", "Pacific/Auckland")).success(), page);
}

#[test]
fn a_report_option_before_the_command_is_refused() {
    let run = run(&autumn(""), "--last 7d daily");
    assert!(run.code == 2 && run.stderr.contains("`tokledger daily --last`"), "{run:?}");
}
