//! What one origin, a session seen through one format, says about one key.
//!
//! Its claims are grouped by value: the figures and the exact time. A value counts unless its latest
//! [`Mark`] says that it was corrected. Among those that do, a newer parser, then a later revision, wins.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use tokledger_adapters::Precision;

use super::{Fact, Figures, Record, work};

/// The latest correction that touched a value: when, in epoch microseconds, and negative if it
/// took the value away. Copies of a claim keep the later mark, so that no order of reading or
/// merging brings an old value back, and a later correction still can.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark(pub i64);

impl Mark {
    pub(super) fn restated(at: i64) -> Self {
        Self(at)
    }

    pub(super) fn superseded(at: i64) -> Self {
        Self(-at)
    }

    pub fn stands(self) -> bool {
        self.0 >= 0
    }
}

impl Ord for Mark {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.unsigned_abs(), self.0).cmp(&(other.0.unsigned_abs(), other.0))
    }
}

impl PartialOrd for Mark {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub fn origin<T>(record: &Record<T>) -> (&str, &str) {
    (&record.provenance.format, &record.claim.context.session)
}

pub(super) fn edition<T>(record: &Record<T>) -> (u32, i64) {
    (record.provenance.parser, record.claim.revision)
}

pub(super) fn value<T: Fact>(record: &Record<T>) -> (bool, Option<i64>, Figures) {
    let time = record.claim.time;
    (
        record.claim.void,
        (time.precision == Precision::Exact).then_some(time.millis),
        record.claim.fact.figures(),
    )
}

/// The claims that are worth keeping. Each machine keeps its own, so that merging stays a union.
/// Of two equal claims the earlier in `claims` stays.
pub fn worth_keeping<T: Fact>(mut claims: Vec<Record<T>>) -> Vec<Record<T>> {
    claims.sort_by(|left, right| left.provenance.machine.cmp(&right.provenance.machine));
    let machines = claims.chunk_by(|left, right| left.provenance.machine == right.provenance.machine);
    machines.flat_map(|claims| reduce(claims.to_vec())).collect()
}

/// The claims that speak for the origin. More than one is a conflict.
pub(super) fn current<T: Fact>(claims: &[Record<T>]) -> Vec<Record<T>> {
    // A session that goes on elsewhere does not take its past along.
    let standing = claims.iter().filter(|record| record.mark.stands());
    let first = standing
        .min_by_key(|record| (record.first_revision, Reverse(record.rewording), &record.provenance.machine));
    let mut current = reduce(claims.to_vec());
    current.retain(|record| record.mark.stands());
    let newest = current.iter().map(edition).max();
    let earliest = current.iter().map(|record| record.claim.time).min();
    current.retain(|record| Some(edition(record)) == newest && !record.claim.void);
    for record in &mut current {
        record.claim.time = earliest.unwrap_or(record.claim.time);
        if let Some(first) = first {
            record.relabel(&first.provenance.machine);
        }
    }
    current
}

/// Keeps the newest wording of each value, with that value's latest mark and first revision.
fn reduce<T: Fact>(mut claims: Vec<Record<T>>) -> Vec<Record<T>> {
    if claims.len() < 2 {
        return claims;
    }
    share_details(&mut claims);
    let recency = |record: &Record<T>| Reverse((edition(record), record.rewording));
    claims.sort_by(|left, right| {
        work::count(1);
        (value(left), recency(left), left.statement()).cmp(&(value(right), recency(right), right.statement()))
    });
    claims.dedup_by(|later, earlier| {
        let is_same_value = value(later) == value(earlier);
        if is_same_value {
            earlier.mark = earlier.mark.max(later.mark);
            earlier.first_revision = earlier.first_revision.min(later.first_revision);
        }
        is_same_value && (recency(later) != recency(earlier) || later.statement() == earlier.statement())
    });
    for wordings in claims.chunk_by_mut(|left, right| value(left) == value(right)) {
        let mark = wordings.iter().map(|record| record.mark).max().unwrap_or_default();
        let first = wordings.iter().map(|record| record.first_revision).min().unwrap_or_default();
        wordings.iter_mut().for_each(|record| (record.mark, record.first_revision) = (mark, first));
    }
    let standing = claims.iter().filter(|record| record.mark.stands());
    let parser = standing.map(|record| record.provenance.parser).max();
    claims.retain(|record| !record.mark.stands() || Some(record.provenance.parser) == parser);
    claims
}

/// The file that named the project may have been deleted since, and a guessed time only gets worse
/// with each reading.
fn share_details<T>(claims: &mut [Record<T>]) {
    let parser = claims.iter().map(|record| record.provenance.parser).max();
    let projects = claims.iter().filter_map(|record| {
        Some((
            Reverse((record.mark, edition(record), record.rewording)),
            record.claim.context.project.as_ref()?,
        ))
    });
    let project = projects.min().map(|(_, project)| project.clone());
    let guesses = || claims.iter().filter(|record| record.claim.time.precision != Precision::Exact);
    let first_guess = guesses().map(|record| record.claim.time).min();
    // A newer parser may guess otherwise on purpose.
    let own_guess = guesses()
        .filter(|record| Some(record.provenance.parser) == parser)
        .map(|record| record.claim.time)
        .min();
    for Record { claim, provenance, .. } in claims {
        let guess = match claim.time.precision {
            Precision::Exact => None,
            Precision::Approximate => own_guess.filter(|_| Some(provenance.parser) == parser),
            Precision::FileDate => first_guess,
        };
        claim.time = guess.unwrap_or(claim.time);
        if claim.context.project.is_none() && project.is_some() {
            Arc::make_mut(&mut claim.context).project.clone_from(&project);
        }
    }
}
