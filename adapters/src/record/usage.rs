//! A statement that tokens were used.

use serde::{Deserialize, Serialize};

use super::Tokens;
use crate::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
// The gate's state holds these from one release to the next.
#[serde(default)]
pub struct Usage {
    pub tokens: Tokens,
    pub requests: Option<u64>,
    /// Web searches that the provider ran, and charges for besides the tokens.
    pub searches: u32,
    /// GitHub Copilot's premium requests, in thousandths. They are what it charges for, and no dollars.
    pub premium_thousandths: u32,
    pub cost: Option<Cost>,
    /// It has no cost of its own because a total holds it, so no sum lacks it.
    pub cost_in_total: bool,
    /// Known to add up several requests, so that its size selects no long-context price.
    pub summed: bool,
    /// The true counts may be higher.
    pub lower_bound: bool,
    pub tools: ToolCalls,
    pub twin: Option<Twin>,
    pub trust: Trust,
    /// The scope that this belongs to, for a total to cover. A total that has one puts all that it
    /// covers inside that wider scope.
    pub scope: Option<i64>,
    /// Makes this a total.
    pub covers: Option<Cover>,
}

impl Usage {
    pub fn request(tokens: Tokens) -> Self {
        Self { tokens, requests: Some(1), ..Self::default() }
    }

    /// One reading of a total. Each reading needs a key of its own, so put its counts in the key.
    pub fn total(tokens: Tokens, covers: Cover) -> Self {
        Self { tokens, summed: true, covers: Some(covers), ..Self::default() }
    }

    /// Says that the totals of the scope `outer` include all of the scope `inner`. It adds nothing itself.
    pub(crate) fn nesting(inner: i64, outer: i64) -> Self {
        Self { scope: Some(outer), ..Self::total(Tokens::default(), Cover::all_of(inner)) }
    }
}

/// A cost that the agent stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cost {
    pub nano_usd: u64,
    /// Used only where nothing better exists, and then as an estimate.
    pub rough: bool,
}

impl Cost {
    const MAX_USD: f64 = 1e7;

    /// `None` for a negative or absurd amount.
    pub(crate) fn from_usd(usd: f64) -> Option<Self> {
        (0.0..=Self::MAX_USD)
            .contains(&usd)
            .then(|| Self { nano_usd: (usd * 1e9).round() as u64, rough: false })
    }

    pub(crate) fn is_positive(&self) -> bool {
        self.nano_usd > 0
    }
}

/// The tools that one reply called.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ToolCalls {
    pub count: u32,
    /// Of their names and arguments: equal in two replies of a session that asked for the same.
    pub digest: i64,
}

impl ToolCalls {
    pub(crate) fn add(&mut self, name: &str, arguments: &str) {
        let call = xxh3_64_with_seed(arguments.as_bytes(), xxh3_64(name.as_bytes()));
        self.count = self.count.saturating_add(1);
        self.digest = self.digest.wrapping_add(call.cast_signed());
    }
}

/// How to find the same request in another format that shares no key with this one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Twin {
    /// Made of what both formats store alike.
    pub fingerprint: i64,
    /// How far apart in time the two may be.
    pub within_millis: u64,
    /// An id that only some requests have. Where both sides have one, it decides instead of time.
    pub witness: Option<i64>,
}

/// For twins of which one has the figures, and only the other knows whether they are real.
/// The ledger stores a variant by its place in this list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Trust {
    /// It needs no voucher, and gives none.
    #[default]
    Sound,
    /// Its tokens are unknown and its cost is rough, unless its twin vouches for them.
    Doubtful,
    /// Its twin's tokens and cost are real.
    Vouches,
    /// Its twin's output and cost are real, but not its input.
    VouchesForOutput,
}

/// What a total includes. Totals with one scope and one start are readings of one running total.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cover {
    pub scope: i64,
    /// Only claims later than this, in epoch milliseconds.
    pub after: Option<i64>,
    /// Only claims up to this. Leave it open where the claims' times cannot be trusted.
    pub until: Option<i64>,
    /// Its input may count the cache otherwise than the claims do, so it has an excess only if its
    /// output has one.
    pub judged_by_output: bool,
}

impl Cover {
    pub fn all_of(scope: i64) -> Self {
        Self { scope, after: None, until: None, judged_by_output: false }
    }
}
