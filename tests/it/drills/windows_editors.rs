//! Files that people write, as Notepad and PowerShell save them.

use serde_json::json;

use super::{assert_refused, feed_line};
use crate::cline_store::with;
use crate::support::{World, assert_has, json_lines};

/// With a byte-order mark, CRLF and no final line ending, in UTF-8 and in UTF-16.
fn as_saved(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    [text.clone().into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
}

const CONFIG: &str =
    "machine = 'Büro'\nroots = ['~']\n\n[[prices]] # per million\nmodel = 'modèle'\ninput = 2\noutput = 0\n";

#[test]
fn a_config_a_feed_and_an_expected_json_give_what_clean_ones_give() {
    let feed = json_lines(&[1, 2].map(|id| with(feed_line("a", id, 500_000), json!({"model": "modèle"}))));
    let expected = format!(
        "{:#}\n",
        json!({"paths": ["."], "observations": [{"model": "modèle"}, {"model": "modèle"}]})
    );
    for ((config, feed), expected) in
        as_saved(CONFIG).into_iter().zip(as_saved(&feed)).zip(as_saved(&expected))
    {
        let world = World::new();
        std::fs::write(world.outside("config.toml"), config).unwrap();
        world.write("case/home/a.tokledger.jsonl", feed);
        world.write("case/expected.json", expected);
        let report = world.run(&["monthly", "--by", "machine", "--json"]);
        assert_eq!(report.stderr, "");
        assert_has(
            &report.json()["rows"],
            json!([{"machine": "Büro", "observations": 2, "cost": {"usd": 2.0}}]),
        );
        world.stdout(&["fixture", "accept", "case"]);
    }
}

#[test]
fn a_config_in_a_code_page_or_with_unescaped_backslashes_names_the_cause() {
    let world = World::new();
    std::fs::write(world.outside("config.toml"), encoding_rs::WINDOWS_1252.encode(CONFIG).0).unwrap();
    assert_refused(&world.run(&["scan"]), &["config.toml", "not UTF-8"]);
    world.config("\r\nhomes = [\"C:\\Users\\me\"]\r\n");
    assert_refused(&world.run(&["scan"]), &["line 2", "single quotes"]);
}
