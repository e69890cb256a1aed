//! Rates, and the arithmetic that turns tokens into dollars.

use serde::{Deserialize, Serialize};
use tokledger_adapters::{Tokens, Usage};

use super::{Basis, Price};
use crate::config::UserPrice;

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    pub output: f64,
    pub reasoning: f64,
    /// US dollars for each request, whatever its size.
    pub request: f64,
}

/// A model's rates at one moment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub base: Rates,
    /// Ascending. A request with more input than the threshold takes these rates for all its tokens.
    pub long_context: Vec<(u64, Rates)>,
    /// These are the standard rates, standing in for a service tier that the catalogue lacks.
    pub lacks_tier: bool,
}

impl Schedule {
    pub(super) fn of_user(price: &UserPrice) -> Self {
        let cache_write = price.cache_write.unwrap_or(price.input);
        let base = Rates {
            input: price.input.0,
            cache_read: price.cache_read.unwrap_or(price.input).0,
            cache_write: cache_write.0,
            cache_write_1h: price.cache_write_1h.unwrap_or(cache_write).0,
            output: price.output.0,
            reasoning: price.output.0,
            request: 0.0,
        };
        Self { base, long_context: Vec::new(), lacks_tier: false }
    }

    /// The size of a sum says nothing of the size of its requests.
    pub fn rates_for(&self, usage: &Usage) -> Rates {
        let input = usage.tokens.input.filter(|_| !usage.summed);
        self.long_context
            .iter()
            .rfind(|(threshold, _)| input > Some(*threshold))
            .map_or(self.base, |(_, rates)| *rates)
    }

    pub(super) fn price(&self, usage: &Usage) -> Option<Price> {
        let tokens = &usage.tokens;
        tokens.input.or(tokens.output)?;
        let rates = self.rates_for(usage);
        let is_settled = |count: Option<u64>, rate: f64, fallback: f64| count.is_some() || rate == fallback;
        let is_exact = !self.lacks_tier
            && is_settled(tokens.input, rates.input, 0.0)
            && is_settled(tokens.output, rates.output, 0.0)
            && is_settled(tokens.cache_read, rates.cache_read, rates.input)
            && is_settled(tokens.cache_write, rates.cache_write, rates.input)
            && is_settled(tokens.reasoning, rates.reasoning, rates.output)
            && is_settled(usage.requests, rates.request, 0.0);
        let fees = (usage.requests.unwrap_or(1) as f64 * rates.request * 1e9).round() as u64;
        let nano_usd = rates.by_bucket(tokens).into_iter().fold(fees, u64::saturating_add);
        Some(Price { nano_usd, basis: if is_exact { Basis::Computed } else { Basis::Estimated } })
    }
}

impl Rates {
    pub const NAMES: [&str; 7] =
        ["input", "cache_read", "cache_write", "cache_write_1h", "output", "reasoning", "request"];

    /// Nano-dollars for uncached input, cache reads, cache writes and output. An unknown part is
    /// priced as the rest of its whole.
    pub fn by_bucket(&self, tokens: &Tokens) -> [u64; 4] {
        let [input, read, write, write_1h, output, reasoning] = [
            tokens.input,
            tokens.cache_read,
            tokens.cache_write,
            tokens.cache_write_1h,
            tokens.output,
            tokens.reasoning,
        ]
        .map(|count| count.unwrap_or(0));
        let at = |count: u64, per_million: f64| count as f64 * per_million * 1e3;
        [
            at(input.saturating_sub(read).saturating_sub(write), self.input),
            at(read, self.cache_read),
            at(write.saturating_sub(write_1h), self.cache_write) + at(write_1h, self.cache_write_1h),
            at(output.saturating_sub(reasoning), self.output) + at(reasoning, self.reasoning),
        ]
        .map(|nano_usd| nano_usd.round() as u64)
    }
}
