//! A request of 900 tokens that its writer corrects to 300, whatever happens around it.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::cline_store::{T0, document, messages_path, reply, with};
use crate::support::{World, assert_has, json_lines};

const A: &str = "a.tokledger.jsonl";
const B: &str = "b.tokledger.jsonl";

fn line(input: i64) -> Value {
    json!({"agent": "yee", "session": "s", "id": 1, "time": T0, "input": input})
}

fn say(world: &World, file: &str, input: i64) {
    world.write(file, json_lines(&[line(input)]));
}

fn label(world: &World, machine: &str) {
    world.config(&format!("roots = ['~']\nmachine = '{machine}'"));
}

/// Whose ledger has read 900 in `A`.
fn world() -> World {
    let world = World::new();
    label(&world, "m");
    say(&world, A, 900);
    assert_counts(&world, 900);
    world
}

#[track_caller]
fn assert_counts(world: &World, input: i64) {
    assert_has(&world.totals(), json!({"observations": 1, "conflicts": 0, "tokens": {"input": input}}));
}

#[test]
fn either_of_two_copies_can_be_corrected() {
    for (corrected, stale) in [(A, B), (B, A)] {
        let world = world();
        say(&world, B, 900);
        assert_counts(&world, 900);
        say(&world, corrected, 300);
        assert_counts(&world, 300);
        world.write(stale, format!("\n{}", line(900)));
        say(&world, "late.tokledger.jsonl", 900);
        assert_counts(&world, 300);
    }
}

#[test]
fn an_older_backup_undoes_neither_a_correction_nor_its_taking_back() {
    let world = world();
    for (input, backup) in [(300, "900.db"), (900, "300.db")] {
        world.stdout(&["backup", backup]);
        say(&world, A, input);
        assert_counts(&world, input);
        world.stdout(&["merge", backup]);
        assert_counts(&world, input);
    }
}

#[test]
fn a_renamed_file_can_be_corrected() {
    let world = world();
    fs::rename(world.path(A), world.path(B)).unwrap();
    assert_eq!(world.json(&["scan"])["files"]["duplicate"], 1);
    say(&world, B, 300);
    assert_counts(&world, 300);
}

#[test]
fn a_correction_holds_under_another_label() {
    let world = world();
    label(&world, "a");
    say(&world, A, 300);
    assert_eq!(world.inputs_by("machine", &["monthly", "--by", "machine"]), json!([["m", 300]]));
}

#[test]
fn a_line_that_is_corrected_in_anything_else_moves() {
    let world = world();
    for (model, machine) in [("x", "z"), ("y", "zz"), ("x", "z")] {
        world.write(A, json_lines(&[with(line(900), json!({"model": model, "machine": machine}))]));
        assert_eq!([world.exported("model"), world.exported("machine")], [[model], [machine]]);
    }
}

#[test]
fn a_session_that_goes_on_under_another_label_leaves_its_past_where_it_was() {
    let (first, second) = (reply("a", T0, 1000, 1), reply("b", T0 + 9, 20, 1));
    let grown = with(document("s", &[first.clone(), second]), json!({"updated_at": "2026-10-06T11:00:00Z"}));
    let [relabelled, other] = [World::new(), World::new()];
    label(&relabelled, "m");
    relabelled.session("s", &[first]);
    relabelled.stdout(&["backup", "past.db"]);
    other.stdout(&["merge", relabelled.path("past.db").to_str().unwrap()]);
    for world in [relabelled, other] {
        label(&world, "a");
        world.write(&messages_path("s"), grown.to_string());
        assert_eq!(
            world.inputs_by("machine", &["monthly", "--by", "machine"]),
            json!([["a", 20], ["m", 1000]])
        );
    }
}

#[test]
fn a_session_that_goes_to_and_fro_between_ledgers_leaves_each_request_where_it_was_made() {
    let mut replies = [reply("a", T0, 1000, 1), reply("b", T0 + 9, 200, 1), reply("c", T0 + 19, 30, 1)];
    let [laptop, desk, team] = [World::new(), World::new(), World::new()];
    for (count, (world, machine)) in (1..).zip([(&laptop, "laptop"), (&desk, "desk"), (&laptop, "laptop")]) {
        let date = json!({"updated_at": format!("2026-10-06T1{count}:00:00Z")});
        label(world, machine);
        if count == 3 {
            replies[0] = reply("a", T0, 700, 1);
        }
        world.write(&messages_path("s"), with(document("s", &replies[..count]), date).to_string());
        world.stdout(&["backup", &format!("{count}.db")]);
    }
    let backups = [laptop.path("3.db"), desk.path("2.db")];
    for world in [team, laptop, desk].iter() {
        world.stdout(&["merge", backups[0].to_str().unwrap(), backups[1].to_str().unwrap()]);
        assert_eq!(
            world.inputs_by("machine", &["monthly", "--by", "machine"]),
            json!([["desk", 200], ["laptop", 730]])
        );
    }
}

#[test]
fn a_new_ledger_may_scan_before_or_after_it_merges_the_old_ones_backup() {
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    for (scans_first, date) in [(false, now - hour), (true, now - hour), (true, now + hour)] {
        let world = world();
        world.stdout(&["backup", "900.db"]);
        say(&world, A, 300);
        fs::File::options().write(true).open(world.path(A)).unwrap().set_modified(date).unwrap();
        fs::remove_file(world.ledger()).unwrap();
        if scans_first {
            assert_counts(&world, 300);
        }
        world.stdout(&["merge", "900.db"]);
        assert_counts(&world, 300);
    }
}

fn say_with_model(world: &World, file: &str, input: i64, model: &str) {
    world.write(file, json_lines(&[with(line(input), json!({"model": model}))]));
    assert_eq!(world.exported("model"), [model]);
}

#[test]
fn a_count_that_returns_has_the_model_that_it_returns_with() {
    let world = world();
    for (input, model) in [(900, "x"), (300, "x"), (900, "y"), (300, "y"), (900, "x")] {
        say_with_model(&world, A, input, model);
    }
}

#[test]
fn a_stale_copy_stays_stale_under_another_label() {
    let world = world();
    say_with_model(&world, A, 900, "x");
    say_with_model(&world, B, 900, "x");
    say_with_model(&world, A, 900, "y");
    label(&world, "a");
    world.write(B, format!("\n{}", with(line(900), json!({"model": "x"}))));
    assert_eq!(world.exported("model"), ["y"]);
}

#[test]
fn a_copy_that_lags_behind_does_not_undo_a_later_model() {
    let world = world();
    for (file, input, model) in [(A, 900, "x"), (B, 900, "x"), (A, 300, "x"), (A, 300, "y")] {
        say_with_model(&world, file, input, model);
    }
    world.write(B, json_lines(&[with(line(300), json!({"model": "x"}))]));
    assert_eq!(world.exported("model"), ["y"]);
}

#[test]
fn a_project_that_was_corrected_away_can_be_forgotten() {
    let world = world();
    for (input, project) in [(600, "/secret/acme"), (300, "/shop")] {
        world.write(A, json_lines(&[with(line(input), json!({"project": project}))]));
        assert_counts(&world, input);
    }
    fs::remove_file(world.path(A)).unwrap();
    world.stdout(&["forget", "--project", "/secret/acme", "--yes"]);
    assert_counts(&world, 300);
    assert!(!String::from_utf8_lossy(&fs::read(world.ledger()).unwrap()).contains("acme"));
}

const IN_2036: &str = "2036-01-01T00:00:00Z";

#[test]
fn a_line_can_be_corrected_to_an_earlier_time_and_anything_else() {
    let world = World::new();
    label(&world, "m");
    let edit = |ok| json!([{"t": "edit", "p": "a.py", "ok": ok}]);
    world.write(
        A,
        json_lines(&[with(line(900), json!({"time": IN_2036, "cost_usd": 5, "activity": edit(true)}))]),
    );
    assert_counts(&world, 900);
    world.write(A, format!("\n{}", with(line(300), json!({"activity": edit(false)}))));
    assert_counts(&world, 300);
    assert_has(&world.json(&["edits"])["totals"], json!({"applied": 0, "failed": 1}));
}

#[test]
fn forgetting_the_time_that_was_corrected_leaves_the_correction() {
    let world = World::new();
    label(&world, "m");
    world.write(A, json_lines(&[with(line(900), json!({"time": IN_2036}))]));
    world.stdout(&["backup", "900.db"]);
    say(&world, A, 300);
    assert_counts(&world, 300);
    fs::remove_file(world.path(A)).unwrap();
    world.stdout(&["forget", "--since", "2030", "--yes"]);
    world.stdout(&["merge", "900.db"]);
    assert_counts(&world, 300);
}

#[test]
fn a_claim_that_is_kept_for_its_project_does_not_hide_a_return_to_its_wording() {
    let world = world();
    let reword = |wording| {
        world.write(A, json_lines(&[with(line(900), wording)]));
        world.stdout(&["export"]).parse::<Value>().unwrap()
    };
    let first = json!({"model": "gpt-5-mini", "project": "p"});
    reword(first.clone());
    assert_has(&reword(json!({"model": "gpt-5"})), json!({"model": "gpt-5", "project": "p"}));
    world.stdout(&["backup", "old.db"]);
    fs::remove_file(world.ledger()).unwrap();
    world.stdout(&["merge", "old.db"]);
    assert_has(&reword(first.clone()), first);
}

#[test]
fn forgetting_an_earlier_wording_leaves_the_record_its_project() {
    let world = World::new();
    label(&world, "m");
    for wording in [json!({"model": "gpt-5-mini", "project": "secret"}), json!({"model": "gpt-5"})] {
        world.write(A, json_lines(&[with(line(900), wording)]));
        assert_counts(&world, 900);
    }
    world.stdout(&["forget", "--model", "gpt-5-mini", "--yes"]);
    let project = || world.stdout(&["export"]).parse::<Value>().unwrap()["project"].take();
    assert_eq!(project(), "secret");
    world.stdout(&["forget", "--project", "secret", "--yes"]);
    assert_eq!(project(), Value::Null);
}

#[test]
fn forgetting_a_corrected_value_leaves_the_record_its_project() {
    let world = World::new();
    label(&world, "m");
    for (input, wording) in
        [(900, json!({"model": "gpt-5-mini", "project": "p"})), (300, json!({"model": "gpt-5"}))]
    {
        world.write(A, json_lines(&[with(line(input), wording)]));
        assert_counts(&world, input);
    }
    world.stdout(&["forget", "--model", "gpt-5-mini", "--yes"]);
    assert_eq!(world.exported("project"), ["p"]);
}

#[test]
fn a_project_outlasts_a_newer_parser_that_finds_none() {
    for input in [900, 300] {
        let world = World::new();
        label(&world, "m");
        world.write(A, json_lines(&[with(line(900), json!({"project": "p"}))]));
        assert_counts(&world, 900);
        let sql = "UPDATE contexts SET parser = 0; UPDATE sources SET parser = 0";
        rusqlite::Connection::open(world.ledger()).unwrap().execute_batch(sql).unwrap();
        say(&world, A, input);
        let record = world.stdout(&["export"]).parse::<Value>().unwrap();
        assert_has(&record, json!({"project": "p", "conflict": false, "tokens": {"input": input}}));
    }
}

/// Makes the ledger's claims those of an older parser, which made other keys.
fn age_parser(world: &World) {
    let sql =
        "UPDATE contexts SET parser = 0; UPDATE sources SET parser = 0; UPDATE usage SET key_low = random()";
    rusqlite::Connection::open(world.ledger()).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_newer_parser_withdraws_the_keys_that_it_no_longer_makes() {
    let world = world();
    age_parser(&world);
    world.stdout(&["backup", "old.db", "--no-scan"]);
    assert_counts(&world, 900);
    world.stdout(&["merge", "old.db"]);
    assert_counts(&world, 900);

    fs::remove_file(world.ledger()).unwrap();
    assert_counts(&world, 900);
    world.stdout(&["merge", "old.db"]);
    assert_counts(&world, 900);
}

#[test]
fn a_newer_parser_keeps_what_had_been_pruned_from_the_file() {
    let lines = [1, 20, 300].map(|input| with(line(input), json!({"id": input, "time": T0 + input})));
    for left in [&lines[1..], &lines[..2], &[]] {
        let world = World::new();
        label(&world, "m");
        world.write(A, json_lines(&lines));
        assert_eq!(world.input(), 321);
        world.write(A, json_lines(left));
        assert_eq!(world.input(), 321);
        age_parser(&world);
        assert_eq!(world.input(), 321);
    }
}

#[test]
fn an_index_that_arrives_after_its_session_is_applied() {
    for (case, index) in
        [("gemini/basic", "project"), ("xum/workspace", "config.json"), ("continue/basic", "sessions.json")]
    {
        let (whole, late) = (World::of_fixture(case), World::of_fixture(case));
        let files = walkdir::WalkDir::new(late.home()).into_iter().map(|entry| entry.unwrap().into_path());
        let is_index = |path: &std::path::PathBuf| {
            path.is_file() && path.file_name().unwrap().to_str().unwrap().contains(index)
        };
        let indexes: Vec<_> = files.filter(is_index).map(|path| (fs::read(&path).unwrap(), path)).collect();
        indexes.iter().for_each(|(_, path)| fs::remove_file(path).unwrap());
        let figures = |world: &World| ["project", "time", "tokens"].map(|field| world.exported(field));
        assert_ne!(figures(&late), figures(&whole), "{case}");
        indexes.iter().for_each(|(text, path)| fs::write(path, text).unwrap());
        assert_eq!(figures(&late), figures(&whole), "{case}");
        assert_eq!(late.json(&["scan"])["files"]["read"], 0);
    }
}

#[test]
fn a_log_too_long_to_hold_is_read_and_corrected_whole() {
    let (world, lines) = (World::new(), 9000);
    label(&world, "m");
    let text =
        |first| (0..lines).map(move |id| with(line(if id == 0 { first } else { 1 }), json!({"id": id})));
    for first in [900, 300] {
        world.write(A, json_lines(&text(first).collect::<Vec<_>>()));
        assert_has(&world.totals(), json!({"observations": lines, "tokens": {"input": first + lines - 1}}));
    }
}

#[test]
fn whole_records_count_beside_torn_ones_and_nul_bytes() {
    let [a, b, c, d] = [1, 20, 300, 4000].map(|input| with(line(input), json!({"id": input})).to_string());
    let (world, nuls) = (World::new(), "\0".repeat(300));
    label(&world, "m");
    world.write(A, format!("{nuls}{a}\n{}{b}{c}\n# {}\n{d}{nuls}", &d[..30], line(50_000)));
    assert_eq!((world.input(), world.diagnostics()), (json!(4321), vec!["bad_line".to_owned(); 4]));
}

#[test]
fn a_time_in_the_future_is_reported_and_counts() {
    let world = world();
    world.append(A, json_lines(&[with(line(1), json!({"id": 2, "time": "2136-01-01T00:00:00Z"}))]));
    assert_eq!((world.diagnostics(), world.input()), (vec!["future_time".to_owned()], json!(901)));
}
