//! Usage as a chat row, a tool that called a model, and a headless row all store it.

use std::borrow::Cow;

use serde::Deserialize;

use crate::json::{Object, Raw};
use crate::record::{Count, Counts, InputCount};
use crate::{Sink, Tokens};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Spend<'a> {
    pub timestamp: Raw<'a>,
    pub usage: Raw<'a>,
    model: Raw<'a>,
    metadata_model: Raw<'a>,
    provider_metadata: Object<Providers>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Providers {
    anthropic: Object<Figures>,
    openai: Object<Figures>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Figures {
    input_tokens: Count,
    cached_input_tokens: Count,
    cache_creation_input_tokens: Count,
    output_tokens: Count,
    reasoning_tokens: Count,
}

impl<'a> Spend<'a> {
    /// As `provider:model`. The totals file a Coder deployment's models under what they stand for.
    pub fn model(&self) -> Cow<'a, str> {
        let model = self.model.text().unwrap_or_default();
        self.metadata_model.text().filter(|_| model.starts_with("coder:")).unwrap_or(model)
    }

    pub fn tokens(&self, position: u64, sink: &mut Sink) -> Tokens {
        let usage: Figures = self.usage.object().unwrap_or_default();
        // It is `{}` when the provider sent nothing.
        if self.usage.json().contains(|character: char| character.is_ascii_digit()) {
            sink.require_counts(
                position,
                &[("inputTokens", usage.input_tokens), ("outputTokens", usage.output_tokens)],
            );
        }
        let providers = self.provider_metadata.or_default();
        let cache_write = providers.anthropic.or_default().cache_creation_input_tokens;
        let reasoning = match usage.reasoning_tokens {
            Count::Unknown => providers.openai.or_default().reasoning_tokens,
            count => count,
        };
        // Old rows left the cache out of the input, or reasoning out of the output. Only their sizes show it.
        let cached = usage.cached_input_tokens.or_zero() + cache_write.or_zero();
        let counts = Counts {
            input: if usage.input_tokens.get() < cached.get() {
                InputCount::WithoutCache(usage.input_tokens)
            } else {
                InputCount::WithCache(usage.input_tokens)
            },
            cache_read: usage.cached_input_tokens,
            cache_write,
            output: if usage.output_tokens.get() < reasoning.get() {
                usage.output_tokens + reasoning
            } else {
                usage.output_tokens
            },
            reasoning,
            ..Counts::default()
        };
        sink.tokens(position, counts.zeros_are_defaults())
    }
}
