//! What must hold for any history.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::cline_store::*;
use crate::support::{World, json_lines};

/// A path in the home, and the content of the file there.
type File = (String, String);

/// A request's time since `T0`, input and output.
type Request = (i64, i64, i64);

pub fn config() -> Config {
    Config {
        cases: 12,
        max_shrink_iters: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A session, a fork of its start, its stream, and a legacy task before and after a restore.
fn files_of(number: i64, requests: &[Request], cut: usize) -> Vec<File> {
    let mut millis = T0 + number;
    let timed = requests.iter().map(|&(gap, input, output)| {
        millis += gap;
        (millis, input, output)
    });
    let requests: Vec<Request> = timed.collect();
    let replies: Vec<Value> =
        requests.iter().map(|&(ts, input, output)| reply(&format!("m{number}"), ts, input, output)).collect();
    let session = |id: String, replies: &[Value]| (messages_path(&id), document(&id, replies).to_string());
    let event = |&(ts, input, output): &Request| {
        json!({"ts": chrono::DateTime::from_timestamp_millis(ts + 2).unwrap().to_rfc3339(), "type": "agent_event",
               "event": {"type": "usage", "conversationId": format!("conv{number}"), "inputTokens": input, "outputTokens": output}})
    };
    let record = |kind, (ts, input, output): Request| json!({"ts": ts, "say": kind, "text": json!({"tokensIn": input, "tokensOut": output}).to_string()});
    let task = |root, records: Vec<Value>| {
        (format!("{root}/tasks/{}/ui_messages.json", T0 + number), json!(records).to_string())
    };
    let started = |requests: &[Request]| {
        requests.iter().map(|request| record("api_req_started", *request)).collect::<Vec<_>>()
    };
    let (kept, undone) = requests.split_at(cut.min(requests.len()));
    let summary = (
        millis + 1,
        undone.iter().map(|request| request.1).sum(),
        undone.iter().map(|request| request.2).sum(),
    );
    vec![
        session(session_id(number), &replies),
        session(session_id(100 + number), &replies[..kept.len()]),
        (format!("runs/{number}.jsonl"), json_lines(&requests.iter().map(event).collect::<Vec<_>>())),
        task("before", started(&requests[..(cut + 1).min(requests.len())])),
        task("after", [started(kept), vec![record("deleted_api_reqs", summary)]].concat()),
    ]
}

/// The files of a few sessions in any order, and their true input: each request was made once by
/// the SDK and once by the legacy engine.
fn history() -> impl Strategy<Value = (Vec<File>, i64)> {
    let request = (10..40 * 86_400_000_i64, 1..5000_i64, 1..500_i64);
    prop::collection::vec((prop::collection::vec(request, 1..6), 0..5_usize), 1..4).prop_flat_map(
        |sessions| {
            let input: i64 =
                sessions.iter().flat_map(|(requests, _)| requests).map(|request| request.1).sum();
            let files: Vec<File> = (0..)
                .zip(&sessions)
                .flat_map(|(number, (requests, cut))| files_of(number, requests, *cut))
                .collect();
            (Just(files).prop_shuffle(), Just(2 * input))
        },
    )
}

fn world_with(files: &[File]) -> World {
    let world = World::new();
    world
        .config("roots = ['~']\nmachine = 'm'\nprices = [{ model = 'house-model', input = 3, output = 15 }]");
    files.iter().for_each(|(path, text)| drop(world.write(path, text)));
    world
}

fn figures(world: &World) -> Value {
    world.json(&["daily", "--by", "session,model,purpose"])
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn order_repeated_scans_and_copies_change_no_figure((files, input) in history()) {
        let at_once = figures(&world_with(&files));
        prop_assert_eq!(&at_once["totals"]["tokens"]["input"], input);

        let world = world_with(&[]);
        for (path, text) in &files {
            world.write(path, text);
            world.json(&["scan"]);
        }
        prop_assert_eq!(&figures(&world), &at_once);
        for (path, text) in &files {
            world.write(&format!("copy/{path}"), text);
            world.write(&format!("padded/{path}"), format!("{text}\n"));
        }
        prop_assert_eq!(&world.json(&["scan", "--rehash"])["observations"], &json!({"added": 0, "revised": 0, "conflicts": 0}));
        prop_assert_eq!(&figures(&world), &at_once);
    }

    #[test]
    fn merging_in_any_order_equals_scanning_together((files, _) in history(), split in 0..5_usize) {
        let (left, right) = files.split_at(split);
        let parts = [left, right].map(world_with);
        parts.iter().for_each(|part| drop(part.json(&["scan"])));
        let [left, right] = parts.each_ref().map(|part| part.ledger().display().to_string());
        let together = figures(&world_with(&files));
        for order in [[&left, &right, &left], [&right, &left, &right]] {
            let world = world_with(&[]);
            world.json(&["merge", order[0], order[1], order[2]]);
            prop_assert_eq!(&figures(&world), &together);
        }
    }

    #[test]
    fn rows_add_up_to_their_totals_in_any_zone((files, input) in history(), zone in prop::sample::select(&chrono_tz::TZ_VARIANTS[..])) {
        let world = world_with(&files);
        for report in ["monthly", "weekly", "daily", "session"] {
            let report = world.json(&[report, "--timezone", zone.name(), "--by", "model"]);
            prop_assert_eq!(&report["totals"]["tokens"]["input"], input);
            for figure in ["/observations", "/tokens/input", "/tokens/total", "/unknown/cost", "/approximate_time", "/cost/usd"] {
                let nanos = |row: &Value| (row.pointer(figure).unwrap().as_f64().unwrap_or(0.0) * 1e9).round() as i64;
                prop_assert_eq!(report["rows"].as_array().unwrap().iter().map(nanos).sum::<i64>(), nanos(&report["totals"]));
            }
        }
    }
}
