//! What one origin, a session seen through one format, says about one key.
//!
//! Its claims are grouped by value: the figures and the exact time. A value counts unless its latest
//! [`Mark`] says that it was corrected. Among those that do, a newer parser, then a later revision, wins.
//!
//! A claim that another has replaced stays as a *lender* if it alone names a project, since the file that
//! named it may have been deleted. No stored claim is given that project: it would pass for its own.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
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
pub fn worth_keeping<T: Fact>(claims: Vec<Record<T>>) -> Vec<Record<T>> {
    by_machine(claims).into_iter().flat_map(reduce).collect()
}

/// Takes the lenders out of claims that were worth keeping.
pub fn take_lenders<T: Fact>(claims: &mut Vec<Record<T>>) -> Vec<Record<T>> {
    let (others, lenders): (Vec<_>, Vec<_>) =
        by_machine(std::mem::take(claims)).into_iter().map(part_lenders).unzip();
    claims.extend(others.into_iter().flatten());
    lenders.into_iter().flatten().collect()
}

fn by_machine<T: Fact>(mut claims: Vec<Record<T>>) -> Vec<Vec<Record<T>>> {
    claims.sort_by(|left, right| left.provenance.machine.cmp(&right.provenance.machine));
    claims
        .chunk_by(|left, right| left.provenance.machine == right.provenance.machine)
        .map(<[_]>::to_vec)
        .collect()
}

/// The claims that speak for the origin. More than one is a conflict.
pub(super) fn current<T: Fact>(claims: &[Record<T>]) -> Vec<Record<T>> {
    // A session that goes on elsewhere does not take its past along.
    let standing = claims.iter().filter(|record| record.mark.stands());
    let first = standing
        .min_by_key(|record| (record.first_revision, Reverse(record.rewording), &record.provenance.machine));
    let kept = reduce(claims.to_vec());
    let project = named_project(&kept);
    let (mut current, _) = part_lenders(kept);
    current.retain(|record| record.mark.stands());
    let newest = current.iter().map(edition).max();
    let earliest = current.iter().map(|record| record.claim.time).min();
    current.retain(|record| Some(edition(record)) == newest && !record.claim.void);
    for record in &mut current {
        record.claim.time = earliest.unwrap_or(record.claim.time);
        if record.claim.context.project.is_none() && project.is_some() {
            Arc::make_mut(&mut record.claim.context).project.clone_from(&project);
        }
        if let Some(first) = first {
            record.relabel(&first.provenance.machine);
        }
    }
    current
}

/// The least is the newest. A file that has lost track of a model does not take it from what was read before.
fn recency<T>(record: &Record<T>) -> Reverse<((u32, i64), bool, u32)> {
    Reverse((edition(record), record.claim.context.model.is_some(), record.rewording))
}

fn has_project<T>(record: &&Record<T>) -> bool {
    record.claim.context.project.is_some()
}

/// Keeps the newest wording of each value, with that value's latest mark and first revision, and the lenders.
fn reduce<T: Fact>(mut claims: Vec<Record<T>>) -> Vec<Record<T>> {
    if claims.len() < 2 {
        return claims;
    }
    share_guessed_time(&mut claims);
    claims.sort_by(|left, right| {
        work::count(1);
        (value(left), recency(left), left.statement()).cmp(&(value(right), recency(right), right.statement()))
    });
    let mut kept: Vec<Record<T>> = Vec::new();
    for wordings in claims.chunk_by(|left, right| value(left) == value(right)) {
        let mark = wordings.iter().map(|record| record.mark).max().unwrap_or_default();
        let first_revision = wordings.iter().map(|record| record.first_revision).min().unwrap_or_default();
        let (newest, with_project) = (recency(&wordings[0]), wordings.iter().find(has_project).map(recency));
        let is_kept = |record: &&Record<T>| {
            recency(record) == newest || has_project(record) && Some(recency(record)) == with_project
        };
        let mut chosen: Vec<_> = wordings.iter().filter(is_kept).collect();
        chosen.dedup_by(|later, earlier| later.statement() == earlier.statement());
        kept.extend(chosen.into_iter().map(|record| Record { mark, first_revision, ..record.clone() }));
    }
    let parser = newest_parser(&kept);
    let naming_parser = kept.iter().filter(has_project).map(|record| record.provenance.parser).max();
    kept.retain(|record| {
        let own = Some(record.provenance.parser);
        record.mark != Mark::default() || own == parser || has_project(&record) && own == naming_parser
    });
    kept
}

fn newest_parser<T>(claims: &[Record<T>]) -> Option<u32> {
    claims.iter().filter(|record| record.mark.stands()).map(|record| record.provenance.parser).max()
}

/// The other claims, and the lenders.
fn part_lenders<T: Fact>(claims: Vec<Record<T>>) -> (Vec<Record<T>>, Vec<Record<T>>) {
    if claims.len() < 2 {
        return (claims, Vec::new());
    }
    let (parser, mut newest) = (newest_parser(&claims), BTreeMap::new());
    for record in &claims {
        let own = newest.entry(value(record)).or_insert(recency(record));
        *own = recency(record).min(*own);
    }
    claims.into_iter().partition(|record| {
        recency(record) == newest[&value(record)]
            && (!record.mark.stands() || Some(record.provenance.parser) == parser)
    })
}

/// The least lends its project: the last to name one, for the value that was stated last.
pub fn lending_order<T>(record: &Record<T>) -> impl Ord {
    (Reverse((record.provenance.parser, record.mark)), recency(record), &record.claim.context.project)
}

fn named_project<T>(claims: &[Record<T>]) -> Option<String> {
    let lender = claims.iter().filter(has_project).min_by_key(|record| lending_order(record))?;
    lender.claim.context.project.clone()
}

/// A guessed time only gets worse with each reading.
fn share_guessed_time<T>(claims: &mut [Record<T>]) {
    let parser = claims.iter().map(|record| record.provenance.parser).max();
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
    }
}
