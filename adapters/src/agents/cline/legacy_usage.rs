//! The counts in a legacy record, whose meaning depends on the provider.

use serde::Deserialize;

use crate::json::Raw;
use crate::record::{Count, Counts, InputCount};
use crate::{Cost, Sink, Usage};

/// Providers whose `tokensIn` includes the cache. `openai` means any OpenAI-compatible server.
const CACHE_INSIDE_INPUT: [&str; 11] = [
    "openai",
    "openai-codex",
    "litellm",
    "lmstudio",
    "xai",
    "zai",
    "qwen",
    "doubao",
    "fireworks",
    "requesty",
    "hicap",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Figures<'a> {
    pub request: Raw<'a>,
    tokens_in: Count,
    tokens_out: Count,
    cache_reads: Count,
    cache_writes: Count,
    cost: Raw<'a>,
    cancel_reason: Raw<'a>,
}

impl Figures<'_> {
    /// As one request.
    pub fn usage(&self, provider: Option<&str>, position: u64, sink: &mut Sink) -> Usage {
        match (self.tokens_in, self.tokens_out) {
            (Count::Unknown, Count::Known(_)) => sink.missing_field(position, "tokensIn"),
            (Count::Known(_), Count::Unknown) => sink.missing_field(position, "tokensOut"),
            _ => {}
        }
        let tokens = sink.tokens(position, self.counts(provider.unwrap_or_default()).zeros_are_defaults());
        // On Gemini, thoughts are left out of the output.
        let is_incomplete = !self.cancel_reason.is_absent() || provider == Some("gemini");
        Usage {
            cost: sink.cost(position, self.cost).filter(Cost::is_positive),
            lower_bound: is_incomplete && !tokens.is_unknown(),
            ..Usage::request(tokens)
        }
    }

    fn counts(&self, provider: &str) -> Counts {
        let cached = self.cache_reads.or_zero() + self.cache_writes.or_zero();
        // Older releases may differ from the list, and a cache above the input proves it.
        let includes_cache = CACHE_INSIDE_INPUT.contains(&provider) && self.tokens_in.get() >= cached.get();
        let (input, cache_write) = match provider {
            // DeepSeek's cache misses, which are plain input, are filed as writes.
            "deepseek" => {
                (InputCount::WithoutCache(self.tokens_in + self.cache_writes.or_zero()), Count::Unknown)
            }
            _ if includes_cache => (InputCount::WithCache(self.tokens_in), self.cache_writes),
            _ => (InputCount::WithoutCache(self.tokens_in), self.cache_writes),
        };
        Counts {
            input,
            cache_read: self.cache_reads,
            cache_write,
            output: self.tokens_out,
            ..Counts::default()
        }
    }
}
