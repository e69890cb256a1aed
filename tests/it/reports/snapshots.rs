//! Each command's whole output on the sample. `INSTA_UPDATE=always` accepts a change.

use std::fs;
use std::path::Path;

use crate::support::{Run, World};

/// A copy of the sample as the home, so that paths read as `~/…`.
fn sample() -> World {
    let world = World::new();
    world.copy_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("sample"));
    let config = fs::read_to_string(world.path("config.toml")).unwrap();
    world.config(&format!("roots = ['~/runs']\n{config}"));
    world
}

fn run_at(world: &World, columns: usize, args: &str) -> Run {
    let mut command = world.command(&args.split_whitespace().collect::<Vec<_>>());
    Run::of(command.env("TOKLEDGER_NOW", "2026-10-20T18:00:00Z").env("COLUMNS", columns.to_string()))
}

const TABLES: [(&str, &str); 17] = [
    ("scan", "scan"),
    ("overview", ""),
    ("monthly", "monthly --by agent"),
    ("weekly", "weekly --last 4w"),
    ("daily", "daily --last 7d --by project"),
    ("session", "session --top 5"),
    ("turns", "turns --since 2026-10-06 --until 2026-10-06"),
    ("turns_of_a_session", "turns --session 11298"),
    ("edits", "edits"),
    ("edits_by_month", "edits --by month"),
    ("explain_a_day", "explain 2026-10-06"),
    ("explain_a_session", "explain 11298"),
    ("explain_observations", "explain 2026-10-06 --observations --top 12"),
    ("sources", "sources --agent codex --agent other"),
    ("prices", "prices"),
    ("budget", "budget --allow-unknown"),
    ("forget", "forget --project blog --since 2026-10"),
];

const OTHERS: [(&str, &str); 7] = [
    ("statusline", "statusline"),
    ("statement", "monthly --since 2026-10 --format html"),
    ("csv", "monthly --by project --format csv"),
    ("markdown", "--format markdown"),
    ("json", "monthly --since 2026-10 --json"),
    ("export", "export --session 17925"),
    ("export_edits", "export --what edits --session 17925 --format csv"),
];

#[test]
fn each_command_prints_what_it_did_before() {
    let world = sample();
    for (name, args) in TABLES.into_iter().chain(OTHERS) {
        let run = run_at(&world, 80, args);
        assert_eq!(run.stderr, "", "{args}");
        // The style sheet is a file of its own, and needs no second copy.
        let output = run.success().replace(include_str!("../../../src/render/page.css"), "…");
        insta::with_settings!({description => format!("tokledger {args}"), omit_expression => true, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, output);
        });
    }
}

#[test]
fn tables_fit_their_terminal_and_use_a_wider_one() {
    let world = sample();
    // A path is never broken, so that it can be copied.
    let widest = |columns, args| {
        let output = run_at(&world, columns, args).success();
        output.lines().filter(|line| !line.contains("~/")).map(|line| line.chars().count()).max()
    };
    for (_, args) in TABLES {
        assert!(widest(80, args) <= Some(80), "{args}");
    }
    assert!((100..=120).contains(&widest(120, "session").unwrap()));
}

#[test]
fn the_built_in_sample_is_this_one() {
    assert_eq!(World::new().stdout(&["--sample"]), run_at(&sample(), 80, "").success());
}
