//! The work that writing takes, counted in SQLite's own steps, and the change number.

use std::borrow::Cow;
use std::sync::Arc;

use tokledger_adapters::{Claim, Context, Format, Key, Time, Tokens, Twin, Usage};

use super::{Intake, LedgerFile, Reparse, Summariser};
use crate::resolve::unmade::Places;
use crate::resolve::{Provenance, Record, work};

pub struct NoSummaries;

impl Summariser for NoSummaries {
    fn inputs(&self) -> Option<String> {
        None
    }

    fn summarise(&self, _: &mut dyn Iterator<Item = Cow<Record<Usage>>>) -> Vec<u8> {
        Vec::new()
    }
}

fn key(number: usize) -> Key {
    Key::of(&[&number])
}

fn request(format: &str, session: &str, number: usize) -> Record<Usage> {
    let usage = Usage::request(Tokens { input: Some(100), ..Tokens::default() });
    let context = Arc::new(Context::new("agent", session));
    let claim = Claim::new(key(number), &context, Time::exact(1000 * number as i64), 1, usage);
    Record::new(claim, Arc::new(Provenance { format: format.into(), parser: 1, machine: "here".into() }), 1)
}

fn counting_ledger() -> LedgerFile {
    let mut ledger = LedgerFile::in_memory().unwrap();
    let count = || {
        work::count(10);
        false
    };
    ledger.database.progress_handler(10, Some(count)).unwrap();
    ledger
        .database
        .execute_batch("INSERT INTO sources (id, path, format, parser) VALUES (1, '', '', 1)")
        .unwrap();
    ledger
}

/// Returns how many more records count.
fn add(ledger: &LedgerFile, sources: impl IntoIterator<Item = Vec<Record<Usage>>>) -> i64 {
    let mut writer = ledger.write().unwrap();
    for claims in sources {
        writer.usage.add(&claims, &mut Intake::default()).unwrap();
    }
    writer.commit().unwrap().usage.added
}

fn forget(ledger: &LedgerFile, session: &str) {
    let mut contexts = ledger.snapshot().unwrap().contexts().unwrap();
    contexts.retain(|stored| stored.context.session == session);
    ledger.forget(&contexts, &(i64::MIN..i64::MAX)).unwrap();
}

fn rows(ledger: &LedgerFile) -> usize {
    ledger.database.query_row("SELECT count(*) FROM usage", [], |row| row.get(0)).unwrap()
}

#[test]
fn forks_cost_work_in_step_with_their_number() {
    work::assert_linear(50, |forks| {
        let fork = |fork: usize| (0..5).map(|number| request("store", &fork.to_string(), number)).collect();
        let ledger = counting_ledger();
        assert_eq!([add(&ledger, (0..forks).map(fork)), add(&ledger, (0..forks).map(fork))], [5, 0]);
    });
}

fn twin(format: &str, session: &str, number: usize) -> Record<Usage> {
    let mut record = request(format, session, number);
    record.claim.key = Key::of(&[&format, &number]);
    record.claim.fact.twin = Some(Twin { fingerprint: 7, within_millis: 50, witness: None });
    record
}

#[test]
fn forgetting_equal_requests_costs_work_in_step_with_their_number_and_leaves_the_twins_of_others() {
    work::assert_linear(50, |size| {
        let ledger = counting_ledger();
        let session = |number| if number < size { "a forgotten" } else { "a kept" };
        let pair = |number| vec![twin("store", session(number), number), twin("stream", "stream", number)];
        assert_eq!(add(&ledger, (0..2 * size).map(pair)), 2 * size as i64);
        let before = rows(&ledger);
        forget(&ledger, "a forgotten");
        assert_eq!(rows(&ledger), before / 2);
    });
}

/// One key's revisions in the project `p`, each with a count of its own.
fn revisions(count: usize) -> Vec<Record<Usage>> {
    let revision = |number: usize| {
        let mut record = request("store", "a", 1);
        (record.claim.revision, record.claim.fact.tokens.input) = (number as i64, Some(number as u64));
        Arc::make_mut(&mut record.claim.context).project = Some("p".into());
        record
    };
    (0..count).map(revision).collect()
}

#[test]
fn forgetting_a_keys_revisions_costs_work_in_step_with_their_number_and_leaves_one_lender() {
    work::assert_linear(50, |size| {
        let (ledger, mut last) = (counting_ledger(), request("store", "a", 1));
        last.claim.revision = i64::MAX;
        Arc::make_mut(&mut last.claim.context).model = Some("kept".into());
        add(&ledger, [revisions(size), vec![last]]);
        let mut contexts = ledger.snapshot().unwrap().contexts().unwrap();
        contexts.retain(|stored| stored.context.model.is_none());
        ledger.forget(&contexts, &(i64::MIN..i64::MAX)).unwrap();
        assert_eq!(rows(&ledger), 3, "the last claim, the lender and what they resolve to");
    });
}

#[test]
fn withdrawing_a_keys_revisions_costs_work_in_step_with_their_number() {
    let agent = tokledger_adapters::adapters().next().unwrap().format();
    let format = Format { id: "store", parser: 2, ..*agent };
    work::assert_linear(50, |size| {
        let (ledger, claims, mut places) = (counting_ledger(), revisions(size), Places::default());
        places.add(&claims[0].claim);
        add(&ledger, [claims]);
        let contexts = ledger.older_contexts(&format).unwrap().remove(&1).unwrap();
        let reparse = Reparse { source: 1, format: &format, contexts, sessions: [].into(), lines: None };
        let mut writer = ledger.write().unwrap();
        writer.usage.withdraw_unmade(&reparse, &places).unwrap();
        assert_eq!(writer.commit().unwrap().usage.added, -1);
    });
}

#[test]
fn merging_costs_work_in_step_with_the_number_of_ledgers() {
    work::assert_linear(3, |ledgers| {
        let team = counting_ledger();
        for index in 0..ledgers {
            let own = counting_ledger();
            add(
                &own,
                [(0..100).map(|number| request("store", &index.to_string(), 100 * index + number)).collect()],
            );
            assert_eq!(team.merge("team").unwrap().add(&own).unwrap().commit().unwrap().usage.added, 100);
        }
    });
}

#[test]
fn copies_count_once_wherever_the_key_index_is_made_again() {
    let requests = |session, numbers: std::ops::Range<usize>| -> Vec<_> {
        numbers.map(|number| request("store", session, number)).collect()
    };
    for max_rows in 1..20 {
        let ledger = counting_ledger();
        assert_eq!(add(&ledger, [requests("a", 0..3), requests("fork", 0..2)]), 3);
        let mut writer = ledger.write().unwrap();
        assert_eq!(writer.postpone_indexes(max_rows).unwrap(), max_rows > 5);
        for claims in [requests("a", 0..6), requests("fork", 0..5), requests("other", 4..9)] {
            writer.usage.add(&claims, &mut Intake::default()).unwrap();
        }
        assert_eq!((writer.commit().unwrap().usage.added, rows(&ledger)), (6, 6 + 5 + 5), "{max_rows}");
        assert_eq!(add(&ledger, [requests("late", 0..10)]), 1);
    }
}

#[test]
fn a_writer_that_catches_up_between_any_two_sources_ends_with_the_same_records() {
    let revised = |input: i64| {
        let mut record = request("store", "a", 1);
        (record.claim.revision, record.claim.fact.tokens.input) = (input, Some(input.cast_unsigned()));
        record
    };
    let sources = [
        twin("store", "a", 0),
        revised(200),
        request("store", "fork", 1),
        twin("stream", "b", 0),
        revised(300),
    ];
    for first in 0..sources.len() {
        let ledger = counting_ledger();
        let mut writer = ledger.fill().unwrap();
        for (index, claim) in sources.iter().enumerate() {
            writer.usage.add(std::slice::from_ref(claim), &mut Intake::default()).unwrap();
            if index >= first {
                writer.catch_up().unwrap();
            }
        }
        let tally = writer.commit().unwrap().usage;
        assert_eq!((tally.added, tally.revised, tally.conflicts), (2, 0, 1));
        let snapshot = ledger.snapshot().unwrap();
        let records = |stored| snapshot.records::<Usage>(&stored, &(i64::MIN..i64::MAX)).unwrap();
        let counted = snapshot.contexts().unwrap().into_iter().flat_map(records);
        assert_eq!(counted.filter_map(|record| record.claim.fact.tokens.input).sum::<u64>(), 100 + 300);
    }
}

#[test]
fn the_change_number_leads_to_what_has_changed_and_to_nothing_else() {
    let ledger = counting_ledger();
    let since = |number| {
        let snapshot = ledger.snapshot().unwrap();
        (snapshot.change_number().unwrap(), snapshot.changed_since::<Usage>(Some(number)).unwrap())
    };
    let first = || vec![request("store", "a", 1), request("store", "b", 2)];
    add(&ledger, [first()]);
    add(&ledger, [first()]);
    assert_eq!((since(0).1.len(), since(1)), (2, (1, vec![])));

    add(&ledger, [vec![request("store", "a", 3)]]);
    assert_eq!(since(1), (2, vec![key(3)]));
    forget(&ledger, "b");
    assert_eq!(since(2), (3, vec![key(2)]));
}
