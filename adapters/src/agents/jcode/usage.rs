//! A message's `token_usage`.

use serde::Deserialize;

use crate::record::{Count, Counts, InputCount};
use crate::{Sink, Tokens};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct TokenUsage {
    prompt_tokens: Count,
    /// Whatever the provider called input.
    input_tokens: Count,
    output_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
}

impl TokenUsage {
    pub fn tokens(&self, is_anthropic: bool, position: u64, sink: &mut Sink) -> Tokens {
        sink.require_counts(
            position,
            &[("input_tokens", self.input_tokens), ("output_tokens", self.output_tokens)],
        );
        let (cache_read, cache_write) = (self.cache_read_input_tokens, self.cache_creation_input_tokens);
        let is_cache_apart =
            is_anthropic || cache_write.get() > Some(0) || cache_read.get() > self.input_tokens.get();
        let input = match self.prompt_tokens.nonzero() {
            Count::Unknown if is_cache_apart => InputCount::WithoutCache(self.input_tokens),
            Count::Unknown => InputCount::WithCache(self.input_tokens),
            total => InputCount::WithCache(total),
        };
        let counts =
            Counts { input, cache_read, cache_write, output: self.output_tokens, ..Counts::default() };
        // A zero cache count was reported. Only zeros throughout are defaults.
        let is_empty = counts.zeros_are_defaults() == Counts::default();
        if is_empty { Tokens::default() } else { sink.tokens(position, counts) }
    }
}
