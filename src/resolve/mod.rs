//! Decides what counts. Everything here is a pure function of a set of claims, so the order in
//! which they were read, and how often, changes no figure.

mod correction;
mod covers;
mod origin;
mod same_key;
mod twins;
pub mod unmade;
pub mod work;

use std::hash::Hash;
use std::sync::Arc;

pub use correction::{Restatement, Said, digest};
pub use origin::{Mark, lending_order, origin, take_lenders, worth_keeping};
use tokledger_adapters::{Claim, Compaction, Context, Edit, Key, Limit, Outcome, Time, Tokens, Usage};

/// Who read a claim, and how.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Provenance {
    /// The id of the file format.
    pub format: String,
    pub parser: u32,
    pub machine: String,
}

/// A claim as the ledger holds it, or what several claims resolve to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record<T> {
    pub claim: Claim<T>,
    pub provenance: Arc<Provenance>,
    /// The ledger's id for the file that it was read from.
    pub source: i64,
    /// Claims of equal rank disagree about it.
    pub conflict: bool,
    pub mark: Mark,
    /// Rises when a file changes a claim in anything but its value, such as its project or model.
    pub rewording: u32,
    /// The revision in which its machine first read it. A rewritten document raises the claim's own.
    pub first_revision: i64,
    /// Its file names its machine. Known only while that file is read.
    pub is_self_labelled: bool,
}

/// What a record says, apart from where it was found and in which revision.
pub type Statement<'a, T> = (&'a Provenance, &'a Context, Time, Option<i64>, i32, bool, &'a T);

impl<T> Record<T> {
    pub fn new(claim: Claim<T>, provenance: Arc<Provenance>, source: i64) -> Self {
        Self {
            first_revision: claim.revision,
            claim,
            provenance,
            source,
            conflict: false,
            mark: Mark::default(),
            rewording: 0,
            is_self_labelled: false,
        }
    }

    pub fn relabel(&mut self, machine: &str) {
        if self.provenance.machine != machine {
            machine.clone_into(&mut Arc::make_mut(&mut self.provenance).machine);
        }
    }

    pub fn statement(&self) -> Statement<'_, T> {
        let Claim { context, time, turn, rank, void, fact, .. } = &self.claim;
        (&self.provenance, context, *time, *turn, *rank, *void, fact)
    }
}

const FIGURES: usize = 11;

/// What a correction can change. `None` is unknown. The ledger stores digests of these, so their
/// order and meaning are for good.
pub type Figures = [Option<u64>; FIGURES];

fn padded<const N: usize>(figures: [Option<u64>; N]) -> Figures {
    std::array::from_fn(|index| figures.get(index).copied().flatten())
}

/// A kind of thing that claims are about.
pub trait Fact: Clone + Ord + Hash {
    fn figures(&self) -> Figures;

    /// Whether this corrects `earlier` in spite of a lower revision, which many formats make from the counts.
    fn can_lower(&self, _earlier: &Self) -> bool {
        false
    }

    /// Among claims about one key, the greatest gives the facts.
    fn strength(claim: &Claim<Self>) -> impl Ord;

    fn contradicts(&self, _other: &Self) -> bool {
        false
    }

    /// Takes from another claim about the same thing the details that this one lacks.
    fn complete_from(&mut self, _other: &Self) {}

    /// The records that count, given all the claims that bear on one another.
    fn resolve(claims: Vec<Record<Self>>) -> Vec<Record<Self>> {
        same_key::by_key(claims).filter_map(|live| same_key::combine(&live)).collect()
    }

    /// Each key that has been paired with another, and that other, under which the pair counts.
    fn twins(_claims: Vec<Record<Self>>) -> Vec<(Key, Key)> {
        Vec::new()
    }
}

impl Fact for Usage {
    fn figures(&self) -> Figures {
        let Tokens { input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning } =
            self.tokens;
        let (cost, is_whole) = (self.cost.map(|cost| cost.nano_usd), (!self.lower_bound).then_some(0));
        let searches = Some(self.searches.into());
        [
            input,
            input_uncached,
            cache_read,
            cache_write,
            cache_write_1h,
            output,
            reasoning,
            self.requests,
            cost,
            searches,
            is_whole,
        ]
    }

    fn can_lower(&self, earlier: &Self) -> bool {
        self.figures().iter().zip(earlier.figures()).all(|(own, earlier)| own.is_some() || earlier.is_none())
    }

    /// Of two claims in conflict the larger counts: a count grows as its reply streams in.
    fn strength(claim: &Claim<Self>) -> impl Ord {
        let Usage { tokens, cost, requests, searches, .. } = claim.fact;
        (claim.rank, tokens.total(), tokens, cost, requests, searches)
    }

    fn contradicts(&self, other: &Self) -> bool {
        let mut differs = self.cost.zip(other.cost).is_some_and(|(own, other)| own != other);
        self.tokens.zip(other.tokens, |own, other| {
            differs |= own.zip(other).is_some_and(|(own, other)| own != other);
            None
        });
        differs
    }

    fn complete_from(&mut self, other: &Self) {
        if other.tools.count > self.tools.count {
            self.tools = other.tools;
        }
        self.twin = self.twin.or(other.twin);
        self.premium_thousandths = self.premium_thousandths.max(other.premium_thousandths);
    }

    fn resolve(claims: Vec<Record<Self>>) -> Vec<Record<Self>> {
        covers::subtract(paired(claims))
    }

    fn twins(claims: Vec<Record<Self>>) -> Vec<(Key, Key)> {
        let others = |Observation { record, keys, .. }| {
            let own: Key = record.claim.key;
            keys.into_iter().filter(move |key| *key != own).map(move |key| (key, own))
        };
        paired(claims).into_iter().flat_map(others).collect()
    }
}

impl Fact for Edit {
    fn figures(&self) -> Figures {
        padded([Some(self.outcome as u64), self.reason.map(|reason| reason as u64)])
    }

    fn strength(claim: &Claim<Self>) -> impl Ord {
        (claim.fact.outcome != Outcome::Unknown, claim.rank, claim.fact.outcome, claim.fact.reason)
    }

    fn complete_from(&mut self, other: &Self) {
        if self.paths.is_empty() {
            self.paths.clone_from(&other.paths);
        }
        self.after_truncated_read = self.after_truncated_read.or(other.after_truncated_read);
    }
}

impl Fact for Compaction {
    fn figures(&self) -> Figures {
        padded([])
    }

    fn strength(claim: &Claim<Self>) -> impl Ord {
        claim.rank
    }
}

impl Fact for Limit {
    fn figures(&self) -> Figures {
        padded([self.used_basis_points.map(u64::from), self.resets_at.map(i64::cast_unsigned)])
    }

    fn strength(claim: &Claim<Self>) -> impl Ord {
        claim.rank
    }
}

/// Usage on its way through the rules, with what its claims had between them.
struct Observation {
    record: Record<Usage>,
    scopes: Vec<i64>,
    formats: Vec<Arc<Provenance>>,
    keys: Vec<Key>,
}

fn paired(claims: Vec<Record<Usage>>) -> Vec<Observation> {
    let keyed = same_key::by_key(claims).filter_map(|live| {
        let scopes = live.iter().filter_map(|record| record.claim.fact.scope).collect();
        let mut formats: Vec<_> = live.iter().map(|record| Arc::clone(&record.provenance)).collect();
        formats.dedup_by(|left, right| left.format == right.format);
        let record = same_key::combine(&live)?;
        Some(Observation { keys: vec![record.claim.key], record, scopes, formats })
    });
    twins::pair(keyed.collect())
}

#[cfg(test)]
mod tests;
