//! Within one origin, a newer parser, then a later revision, supersedes.

use std::sync::Arc;

use tokledger_adapters::Precision;

use super::{Fact, Record};

pub(super) fn origin<T>(record: &Record<T>) -> (&str, &str) {
    (&record.provenance.view, &record.claim.context.session)
}

pub(super) fn edition<T>(record: &Record<T>) -> (u32, i64) {
    (record.provenance.parser, record.claim.revision)
}

/// The claims about one key that are worth keeping, once `incoming` has joined `stored`.
///
/// `reread` names a source that `incoming` is a whole new reading of. What that file now says
/// replaces what it said before, even at the same revision: that is a correction, not a conflict.
pub fn absorb<T: Fact>(
    stored: Vec<Record<T>>,
    incoming: Vec<Record<T>>,
    reread: Option<i64>,
) -> Vec<Record<T>> {
    if stored.is_empty() && incoming.len() == 1 {
        return incoming;
    }
    let incoming = incoming.into_iter().map(|record| (record, true));
    let mut all: Vec<(Record<T>, bool)> =
        incoming.chain(stored.into_iter().map(|record| (record, false))).collect();
    // Each machine keeps its own claims, so that merging ledgers stays a plain union.
    fn speaker<T>(record: &Record<T>) -> ((&str, &str), &str) {
        (origin(record), &record.provenance.machine)
    }
    // Of two equal claims the first is kept: the one just read from its file, or else the stored one.
    let is_second_choice = |is_incoming: bool| is_incoming != reread.is_some();
    all.sort_by(|left, right| {
        (speaker(&left.0), is_second_choice(left.1)).cmp(&(speaker(&right.0), is_second_choice(right.1)))
    });
    let groups = all.chunk_by(|left, right| speaker(&left.0) == speaker(&right.0));
    groups.flat_map(|group| latest(group, reread)).collect()
}

/// `group` marks each record that is incoming.
fn latest<T: Fact>(group: &[(Record<T>, bool)], reread: Option<i64>) -> Vec<Record<T>> {
    let newest = group.iter().map(|(record, _)| edition(record)).max().unwrap_or_default();
    let restated = group.iter().any(|(record, is_incoming)| *is_incoming && edition(record) == newest);
    let is_replaced =
        |(record, is_incoming): &(Record<T>, bool)| restated && !is_incoming && Some(record.source) == reread;

    // A guessed time only gets worse with each reading, so the first guess stays.
    let same_parser = || group.iter().filter(|(record, _)| record.provenance.parser == newest.0);
    let dating =
        same_parser().filter(|entry| !is_replaced(entry) || entry.0.claim.time.precision != Precision::Exact);
    let earliest = dating.map(|(record, _)| record.claim.time).min();
    // The file that named the project may have been deleted since.
    let project = same_parser().filter_map(|(record, _)| record.claim.context.project.as_ref()).min();

    let survivors = group.iter().filter(|entry| edition(&entry.0) == newest && !is_replaced(entry));
    let mut kept: Vec<Record<T>> = survivors.map(|(record, _)| record.clone()).collect();
    for Record { claim, .. } in &mut kept {
        claim.time = earliest.unwrap_or(claim.time);
        if claim.context.project.is_none() && project.is_some() {
            Arc::make_mut(&mut claim.context).project = project.cloned();
        }
    }
    kept.sort_by(|left, right| left.statement().cmp(&right.statement()));
    kept.dedup_by(|later, earlier| later.statement() == earlier.statement());
    kept
}
