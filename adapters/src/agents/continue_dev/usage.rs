//! The usage of one message, and the session's total, which adds up the messages' raw fields
//! whatever they mean.

use serde::Deserialize;

use crate::json::{Object, Raw};
use crate::record::{Count, Counts, InputCount};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct MessageUsage<'a> {
    pub model: Raw<'a>,
    pub prompt_tokens: Count,
    pub completion_tokens: Count,
    prompt_tokens_details: Object<Details>,
    completion_tokens_details: Object<Details>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Details {
    cache_read_tokens: Count,
    cache_write_tokens: Count,
    cached_tokens: Count,
    reasoning_tokens: Count,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionUsage {
    pub prompt_tokens: Count,
    pub completion_tokens: Count,
    prompt_tokens_details: Object<SessionDetails>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SessionDetails {
    cached_tokens: Count,
    cache_write_tokens: Count,
}

/// Prompt, completion, cache read and cache write, as the total sums them.
pub(super) type Sums = [u64; 4];

impl MessageUsage<'_> {
    pub fn counts(&self) -> Counts {
        let details = self.prompt_tokens_details.or_default();
        // Only Anthropic's shape has this key, and only its prompt count leaves the cache out.
        let (input, cache_read) = match details.cache_read_tokens {
            Count::Unknown => (InputCount::WithCache(self.prompt_tokens), details.cached_tokens),
            cache_read => (InputCount::WithoutCache(self.prompt_tokens), cache_read),
        };
        Counts {
            input,
            cache_read,
            cache_write: details.cache_write_tokens,
            output: self.completion_tokens,
            reasoning: self.completion_tokens_details.or_default().reasoning_tokens,
            ..Counts::default()
        }
    }

    pub fn sums(&self) -> Sums {
        let details = self.prompt_tokens_details.or_default();
        sums([
            self.prompt_tokens,
            self.completion_tokens,
            details.cache_read_tokens,
            details.cache_write_tokens,
        ])
    }
}

impl SessionUsage {
    pub fn sums(&self) -> Sums {
        let details = self.prompt_tokens_details.or_default();
        sums([self.prompt_tokens, self.completion_tokens, details.cached_tokens, details.cache_write_tokens])
    }
}

fn sums(counts: [Count; 4]) -> Sums {
    counts.map(|count| count.get().unwrap_or(0))
}

/// `None` if `part` is not inside `whole`.
pub(super) fn less(whole: Sums, part: Sums) -> Option<Sums> {
    let fits = whole.iter().zip(part).all(|(whole, part)| part <= *whole);
    fits.then(|| std::array::from_fn(|field| whole[field] - part[field]))
}

/// The counts of the requests that have no message. Cache counts, if any, come on top of the prompt.
pub(super) fn rest_counts(rest: Sums) -> Counts {
    let [prompt, output, cache_read, cache_write] = rest.map(|sum| Count::from(Some(sum)));
    let has_cache = rest[2] > 0 || rest[3] > 0;
    let input = if has_cache { InputCount::WithoutCache(prompt) } else { InputCount::WithCache(prompt) };
    Counts { input, cache_read, cache_write, output, ..Counts::default() }.zeros_are_defaults()
}
