use serde_json::json;
use tokledger_adapters::{Protobuf, Wire};

use super::claims::redacted;
use crate::cases::files_below;
use crate::support::{World, assert_has};

/// One generation, with a text in a field that no adapter reads.
fn world_of(usage: &[(u64, u64)]) -> World {
    let usage =
        Protobuf(usage.iter().map(|&(field, count)| (field, Wire::Number(count))).collect()).to_bytes();
    let call = Protobuf(vec![(1, Wire::Bytes(b"hunter2")), (4, Wire::Bytes(&usage))]).to_bytes();
    let generation = Protobuf(vec![(1, Wire::Bytes(&call)), (2, Wire::Bytes(b"hunter2"))]).to_bytes();
    let world = World::new();
    let database = rusqlite::Connection::open(world.path(".gemini/antigravity/conversations/c1.db")).unwrap();
    database.execute("CREATE TABLE gen_metadata (idx, data)", []).unwrap();
    database.execute("INSERT INTO gen_metadata VALUES (0, ?)", [generation]).unwrap();
    world
}

#[test]
fn a_label_names_the_model_where_the_alias_has_no_version() {
    let world = redacted(&World::of_fixture("antigravity/conversation"));
    assert_eq!(
        world.exported("model"),
        ["claude-sonnet-4-6", "gemini-3.1-pro", "gemini-3.1-pro", "gemini-3.1-pro"]
    );
}

#[test]
fn a_count_that_has_moved_is_reported_and_unknown() {
    for (usage, lost) in
        [([(2, 900), (13, 60), (10, 60)], "output"), ([(13, 900), (3, 60), (10, 60)], "input")]
    {
        let world = world_of(&usage);
        assert_eq!(world.diagnostics(), ["missing_field"]);
        assert!(world.totals()["tokens"][lost].is_null());
    }
}

#[test]
fn no_other_field_of_a_protobuf_reaches_a_fixture() {
    let copy = redacted(&world_of(&[(2, 900), (3, 60)]));
    assert_eq!(copy.totals()["tokens"]["total"], 960);
    for file in files_below(&copy.home()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("hunter2"));
    }
}

#[test]
fn an_encrypted_conversation_is_reported() {
    let world = World::new();
    world.write(".gemini/antigravity/conversations/c1.pb", [0xff; 9]);
    assert_eq!(world.diagnostics(), ["encrypted"]);
}

/// Each list of fields is a generation of 1,200 and 300 tokens, with an id in each field.
fn write_ids(world: &World, conversation: &str, generations: &[&[u64]]) {
    let path = world.path(&format!(".gemini/antigravity/conversations/{conversation}.db"));
    let database = rusqlite::Connection::open(path).unwrap();
    database.execute_batch("CREATE TABLE IF NOT EXISTS gen_metadata (idx PRIMARY KEY, data)").unwrap();
    for (index, fields) in (0_i64..).zip(generations) {
        let ids: Vec<_> = fields.iter().map(|field| (*field, format!("5f3a9c1d{field}"))).collect();
        let ids = ids.iter().map(|(field, id)| (*field, Wire::Bytes(id.as_bytes())));
        let usage =
            Protobuf(ids.chain([(2, Wire::Number(1200)), (3, Wire::Number(300))]).collect()).to_bytes();
        let call = Protobuf(vec![(4, Wire::Bytes(&usage))]).to_bytes();
        let generation = Protobuf(vec![(1, Wire::Bytes(&call))]).to_bytes();
        database.execute("REPLACE INTO gen_metadata VALUES (?, ?)", (index, generation)).unwrap();
    }
}

#[test]
fn records_that_share_any_id_are_one_request() {
    type Save<'a> = (&'a str, &'a [&'a [u64]]);
    let histories: [&[Save]; 5] = [
        &[("a", &[&[11], &[7], &[7, 11]])],
        &[("a", &[&[7]]), ("a", &[&[7, 11]])],
        &[("a", &[&[7]]), ("b", &[&[7, 11]])],
        &[("a", &[&[7, 11]]), ("b", &[&[7]])],
        &[("a", &[&[7, 12]]), ("b", &[&[11, 12]]), ("c", &[&[7]])],
    ];
    for history in histories {
        let world = World::new();
        for (conversation, generations) in history {
            write_ids(&world, conversation, generations);
            assert_has(
                &world.totals(),
                json!({"observations": 1, "conflicts": 0, "tokens": {"total": 1500}}),
            );
        }
        assert_eq!(world.diagnostics(), [""; 0]);
    }
}
