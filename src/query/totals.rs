//! Sums that keep count of what they do not know.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use tokledger_adapters::{Precision, Tokens, Usage};

use super::{Local, dollars, ratio};
use crate::ledger::{Damaged, Packer, Unpacker};
use crate::pricing::{Basis, Price};
use crate::resolve::Record;

/// The subtotal of the values that are known. [`Totals::lacking`] says how many are not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sum {
    value: u64,
    pub(crate) known: u64,
    /// How many are unknown, but are part of another observation's.
    elsewhere: u64,
}

impl Sum {
    fn of(value: Option<u64>) -> Self {
        Self { value: value.unwrap_or(0), known: value.is_some().into(), elsewhere: 0 }
    }

    fn unpack(values: &mut Unpacker) -> Result<Self, Damaged> {
        Ok(Self { value: next(values)?, known: next(values)?, elsewhere: next(values)? })
    }

    /// `None` if no value is known, which is not the same as zero.
    pub fn get(self) -> Option<u64> {
        (self.known > 0).then_some(self.value)
    }

    pub(crate) fn dollars(self) -> Option<f64> {
        self.get().map(dollars)
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.value = self.value.saturating_add(other.value);
        self.known = self.known.saturating_add(other.known);
        self.elsewhere = self.elsewhere.saturating_add(other.elsewhere);
    }
}

/// Totals as a closing keeps them: by name, so that a release with more sums still reads them.
#[derive(Clone, Serialize, Deserialize)]
pub struct NamedTotals {
    /// Observations, and those of them in conflict, of approximate time, and that are lower bounds.
    counts: [u64; 4],
    /// Each value, how many observations know it, and how many have it in another's.
    sums: BTreeMap<String, [u64; 3]>,
    local: Local,
}

#[inline(always)]
fn next(values: &mut Unpacker) -> Result<u64, Damaged> {
    values.number().map(i64::cast_unsigned)
}

macro_rules! totals {
    ($($(#[$doc:meta])* $visibility:vis $sum:ident),+) => {
        /// The sums over some observations. An observation is one statement by an agent that tokens were
        /// used: most often one request, and sometimes several.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Totals {
            /// How many there are.
            pub observations: u64,
            /// How many of them sources disagree about.
            pub conflicts: u64,
            /// How many have a time that is only approximate.
            pub approximate_time: u64,
            /// How many have counts that may be too low.
            pub lower_bound: u64,
            pub(crate) local: Local,
            $($(#[$doc])* $visibility $sum: Sum),+
        }

        impl AddAssign for Totals {
            fn add_assign(&mut self, other: Self) {
                self.observations = self.observations.saturating_add(other.observations);
                self.conflicts = self.conflicts.saturating_add(other.conflicts);
                self.approximate_time = self.approximate_time.saturating_add(other.approximate_time);
                self.lower_bound = self.lower_bound.saturating_add(other.lower_bound);
                self.local += other.local;
                $(self.$sum += other.$sum;)+
            }
        }

        impl Totals {
            fn counts(&self) -> [u64; 4] {
                [self.observations, self.conflicts, self.approximate_time, self.lower_bound]
            }

            /// As the ledger caches them.
            pub(super) fn pack(&self, packer: &mut Packer) {
                let number = |number: u64| Some(number.cast_signed());
                packer.numbers(&self.counts().map(number));
                packer.numbers(&[$(number(self.$sum.value), number(self.$sum.known), number(self.$sum.elsewhere)),+]);
            }

            pub(super) fn unpack(values: &mut Unpacker) -> Result<Self, Damaged> {
                Ok(Self {
                    observations: next(values)?,
                    conflicts: next(values)?,
                    approximate_time: next(values)?,
                    lower_bound: next(values)?,
                    local: Local::default(),
                    $($sum: Sum::unpack(values)?),+
                })
            }

            pub(crate) fn named(self) -> NamedTotals {
                let sums = [$((stringify!($sum), self.$sum)),+].into_iter().filter(|(_, sum)| *sum != Sum::default());
                let sums = sums.map(|(name, sum)| (name.to_owned(), [sum.value, sum.known, sum.elsewhere]));
                NamedTotals { counts: self.counts(), sums: sums.collect(), local: self.local }
            }

            pub(crate) fn of_named(named: &NamedTotals) -> Self {
                let [observations, conflicts, approximate_time, lower_bound] = named.counts;
                let sum = |name| {
                    let [value, known, elsewhere] = named.sums.get(name).copied().unwrap_or_default();
                    Sum { value, known, elsewhere }
                };
                Self { observations, conflicts, approximate_time, lower_bound, local: named.local, $($sum: sum(stringify!($sum))),+ }
            }
        }
    };
}

totals! {
    /// Requests to a model.
    pub requests,
    /// All input tokens, the cache's included.
    pub input,
    /// The input that was neither read from the cache nor written to it.
    pub input_uncached,
    /// The input that was read from the cache.
    pub cache_read,
    /// The input that was written to the cache.
    pub cache_write,
    /// All output tokens, reasoning included.
    pub output,
    /// The output that was reasoning.
    pub reasoning,
    /// Input plus output, of the observations that know both.
    pub total,
    /// In nano-dollars, like the three parts that add up to it. It is list price less the config's
    /// discounts, and no invoice.
    pub cost,
    /// The cost before those discounts.
    pub list,
    /// The cost that agents stored themselves.
    pub recorded,
    /// The cost that is tokens times rates.
    pub computed,
    /// The cost for which a count or a rate that matters is missing.
    pub estimated,
    /// This and `hit_input` come only from observations that know both.
    pub(crate) hit_reads,
    pub(crate) hit_input
}

impl Totals {
    /// The ledger caches these as bytes, so a change to the fields must raise this.
    pub(super) const LAYOUT_VERSION: u32 = 4;

    pub(crate) fn of(record: &Record<Usage>, price: Option<Price>) -> Self {
        let Usage { tokens, requests, lower_bound, cost_in_total, .. } = record.claim.fact;
        let on_basis =
            |basis| Sum::of(price.filter(|price| price.basis == basis).map(|price| price.nano_usd));
        let hit = tokens.cache_read.zip(tokens.input);
        Self {
            observations: 1,
            conflicts: record.conflict.into(),
            approximate_time: (record.claim.time.precision != Precision::Exact).into(),
            lower_bound: lower_bound.into(),
            requests: Sum::of(requests),
            input: Sum::of(tokens.input),
            input_uncached: Sum::of(tokens.input_uncached),
            cache_read: Sum::of(tokens.cache_read),
            cache_write: Sum::of(tokens.cache_write),
            output: Sum::of(tokens.output),
            reasoning: Sum::of(tokens.reasoning),
            total: Sum::of(tokens.total()),
            cost: Sum {
                elsewhere: (cost_in_total && price.is_none()).into(),
                ..Sum::of(price.map(|price| price.nano_usd))
            },
            list: Sum::of(price.map(|price| price.list_nano_usd)),
            local: Local::default(),
            recorded: on_basis(Basis::Recorded),
            computed: on_basis(Basis::Computed),
            estimated: on_basis(Basis::Estimated),
            hit_reads: Sum::of(hit.map(|(reads, _)| reads)),
            hit_input: Sum::of(hit.map(|(_, input)| input)),
        }
    }

    /// How many observations lack a value in `sum`, which is one of these totals.
    pub fn lacking(&self, sum: Sum) -> u64 {
        self.observations.saturating_sub(sum.known).saturating_sub(sum.elsewhere)
    }

    /// What discounts took off, in nano-dollars, if anything.
    pub(crate) fn discount(&self) -> Option<u64> {
        self.list.value.checked_sub(self.cost.value).filter(|discount| *discount > 0)
    }

    /// The known cost in US dollars.
    pub fn usd(&self) -> Option<f64> {
        self.cost.dollars()
    }

    /// Every input and output count that is known, even where an observation knows only one of the two.
    pub fn tokens_at_least(&self) -> Option<u64> {
        self.input.get().into_iter().chain(self.output.get()).reduce(u64::saturating_add)
    }

    /// The share of input that was read from the cache, from 0 to 1.
    pub fn cache_hit(&self) -> Option<f64> {
        ratio(self.hit_reads.value, self.hit_input.value)
    }
}

/// One observation's input and output, as far as they are known.
pub fn tokens_at_least(tokens: &Tokens) -> Option<u64> {
    tokens.input.into_iter().chain(tokens.output).reduce(u64::saturating_add)
}
