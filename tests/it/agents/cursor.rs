//! Cursor's exports.

use serde_json::json;

use crate::support::{World, assert_has};

const HEADER: &str = "Date,User,Kind,Model,Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,Output Tokens,Total Tokens,Cost";

fn scanned(files: &[String]) -> World {
    let world = World::new();
    for (index, text) in files.iter().enumerate() {
        world.write(&format!("exports/{index}.csv"), text);
    }
    world.config(&format!("roots = [{}]", json!(world.home().join("exports"))));
    world
}

#[test]
fn the_kind_says_who_pays_and_the_user_whose_it_is() {
    let kinds = [
        "On-Demand,gpt-5,1,2,4,8,15,0.50",
        "Included,gpt-5,1,2,4,8,15,0.25",
        "User API Key,gpt-5,1,2,4,8,15,-",
        "\"Aborted, Not Charged\",auto,1,2,4,8,15,-",
    ];
    let rows = kinds
        .iter()
        .enumerate()
        .map(|(hour, rest)| format!("\n2026-10-06T0{hour}:00:00Z,dev{hour}@example.com,{rest}"));
    let world = scanned(&[HEADER.to_owned() + &rows.collect::<String>()]);
    assert_eq!(json!(world.exported("billing")), json!(["metered", "subscription", "metered", "metered"]));
    assert_eq!(json!(world.exported("biller")), json!(["cursor", "cursor", "openai", "cursor"]));
    let recorded: Vec<_> =
        world.exported("cost").iter().map(|cost| cost["recorded_nano_usd"].clone()).collect();
    assert_eq!(json!(recorded), json!(["500000000", "250000000", null, "0"]));
    assert_eq!(world.exported("machine")[1], "dev1@example.com");
    assert_has(
        &world.exported("tokens")[0],
        json!({"input": 7, "input_uncached": 2, "cache_write": 1, "cache_read": 4, "output": 8}),
    );
}

#[test]
fn an_event_counts_once_in_every_kind_of_export() {
    let usage = json!({"cache-write-text-tokens": "1", "prompt-text-tokens": "2", "cached-prompt-text-tokens": "4000", "completion-text-tokens": "8"});
    let world = scanned(&[
        format!("{HEADER}\n2026-10-06T09:00:01.120Z,,On-Demand,gpt-5,1,2,4000,8,4011,0.50\n"),
        format!("Saved by hand\n{}\n06.10.2026 09:00:01;;On-Demand;gpt-5;1;2;4.000;8;4.011;0,50\n", HEADER.replace(',', ";")),
        "Date,Model,Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,Output Tokens,Total Tokens,Cost,Cost to you\n\
         2026-10-06T09:00:01.120Z,gpt-5,1,2,4000,8,4011,$0.50,$0.50\n".to_owned(),
        format!("Billing Item ID,Event Time,Usage Type,Usage,Pricing Contracted,Model\nb,2026-10-06T09:00:01.120Z,on_demand,\"{}\",0.5,gpt-5\n", usage.to_string().replace('"', "\"\"")),
    ]);
    assert_has(&world.json(&["scan"]), json!({"files": {"read": 4}, "diagnostics": []}));
    assert_has(
        &world.totals(),
        json!({"observations": 1, "conflicts": 0, "tokens": {"total": 4011}, "cost": {"usd": 0.5}}),
    );
}

#[test]
fn a_bad_row_costs_only_itself_and_is_not_quoted() {
    let rows = [
        "secret,,Included,auto,1,2,4,8,15,-",
        "2026-10-06,,Included,auto,1,2,4,8,99,-",
        "2026-10-07,,Included,auto,1,2,4,8,15,-",
    ];
    let world = scanned(&[format!("{HEADER}\n{}\n", rows.join("\n"))]);
    assert!(!world.stdout(&["scan", "--json"]).contains("secret"));
    assert_eq!(world.diagnostics(), ["bad_line", "bad_count"]);
    assert_has(&world.totals(), json!({"observations": 2, "tokens": {"total": 15}}));
}

#[test]
fn where_it_is_installed_sources_says_how_to_get_the_export() {
    let world = World::new();
    assert!(!world.stdout(&["sources"]).contains("Export CSV"));
    world.write("Library/Application Support/Cursor/User/globalStorage/state.vscdb", "");
    assert!(world.stdout(&["sources"]).contains("Export"));
    let report = world.run(&["monthly"]);
    assert!((report.stdout + &report.stderr).contains("Export"));
}

#[test]
fn a_redacted_export_keeps_its_figures_and_no_user() {
    let world = scanned(&[format!(
        "{HEADER},Note\n2026-10-06T09:00:00Z,margarethe@example.com,On-Demand,gpt-5,1,2,4,8,15,$0.50,private\n"
    )]);
    let case = world.outside("case");
    world.stdout(&["fixture", "redact", "exports/0.csv", case.to_str().unwrap()]);
    let file = crate::cases::files_below(&case)
        .into_iter()
        .find(|file| file.extension().is_some_and(|end| end == "csv"));
    let text = std::fs::read_to_string(file.unwrap()).unwrap();
    assert!(text.ends_with(",On-Demand,gpt-5,1,2,4,8,15,$0.50\n") && !text.contains("margarethe"), "{text}");
}

#[test]
fn an_unknown_kind_with_an_amount_is_not_taken_as_free() {
    let world = scanned(&[format!("{HEADER}\n2026-10-06T09:00:00Z,,Pro Overage,gpt-5,1,2,4,8,15,0.50\n")]);
    assert_eq!(json!(world.exported("billing")), json!([null]));
    assert_has(&world.totals(), json!({"cost": {"recorded": 0.5}}));
    let refusal = world.run(&["bills", "add", "exports/0.csv"]);
    assert!(refusal.code == 2 && refusal.stderr.contains("write On-Demand"), "{refusal:?}");
}
