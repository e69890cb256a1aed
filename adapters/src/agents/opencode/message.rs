//! A message of any generation, less its text.

use serde::Deserialize;

use super::tools::FileCall;
use crate::json::{Object, Raw};
use crate::record::{Count, Counts, InputCount};
use crate::{Cost, Sink, ToolCalls};

/// In rising order of trust. 2.x comes first because its copies of older messages lose
/// `tokens.total` and every step but the last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Generation {
    #[default]
    V2,
    Files,
    V1,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// A person's, which starts a turn.
    Prompt,
    /// The agent's own call for a summary, in 1.x.
    CompactionPrompt,
    Reply,
    Summary,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Message {
    pub id: String,
    pub position: u64,
    pub generation: Generation,
    pub role: Role,
    pub created: Option<i64>,
    /// The id of the message that it answers.
    pub parent: Option<String>,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub directory: Option<String>,
    pub is_running: bool,
    pub has_failed: bool,
    pub requests: Vec<Request>,
    pub file_calls: Vec<FileCall>,
}

impl Message {
    /// Whether `newer`, which has the same id, adds nothing to this.
    pub fn is_original_of(&self, newer: &Self) -> bool {
        let last = |message: &Self| Some(message.requests.last()?.tokens.buckets());
        last(newer).is_none_or(|buckets| last(self) == Some(buckets))
    }
}

#[derive(Default)]
pub(super) struct Request {
    pub tokens: StoredTokens,
    pub cost: Option<Cost>,
    pub tools: ToolCalls,
}

impl Request {
    pub fn new(
        tokens: Object<StoredTokens>,
        cost: Raw,
        tools: ToolCalls,
        position: u64,
        sink: &mut Sink,
    ) -> Self {
        let tokens = tokens.or_default();
        let names =
            ["tokens.input", "tokens.output", "tokens.reasoning", "tokens.cache.read", "tokens.cache.write"];
        if let Some((name, _)) =
            names.iter().zip(tokens.buckets()).find(|(_, count)| *count == Count::Unknown)
        {
            sink.missing_field(position, name);
        }
        if cost.is_absent() {
            sink.missing_field(position, "cost");
        }
        // A zero stands for a model without a price, or for a copy in one of Kilo's forks.
        Self { tokens, cost: sink.cost(position, cost).filter(Cost::is_positive), tools }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredTokens {
    pub total: Count,
    pub input: Count,
    pub output: Count,
    pub reasoning: Count,
    pub cache: Object<Cache>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Cache {
    pub read: Count,
    pub write: Count,
}

impl StoredTokens {
    pub fn buckets(&self) -> [Count; 5] {
        let cache = self.cache.or_default();
        [self.input, self.output, self.reasoning, cache.read, cache.write]
    }

    /// A message is created with zeros, and keeps them if its request fails.
    pub fn is_blank(&self) -> bool {
        self.buckets().iter().all(|count| count.nonzero() == Count::Unknown)
    }

    /// Whether `output` includes reasoning, if `total` tells.
    pub fn output_has_reasoning(&self) -> Option<bool> {
        let [input, output, _, read, write] = self.buckets();
        Some(Some(self.total.nonzero().get()?) == (input + output + read.or_zero() + write.or_zero()).get())
    }

    /// `included` is how much of the reasoning `output` already has.
    pub fn counts(&self, included: u64) -> Counts {
        let [input, output, reasoning, cache_read, cache_write] = self.buckets();
        let apart = Count::from(Some(reasoning.get().unwrap_or(0).saturating_sub(included)));
        let (input, output) = (InputCount::WithoutCache(input), output + apart);
        Counts { input, cache_read, cache_write, output, reasoning, ..Counts::default() }.zeros_are_defaults()
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Times<'a> {
    pub created: Raw<'a>,
    pub completed: Raw<'a>,
}

/// One row's or one file's JSON. A damaged one is reported and costs only itself.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str, position: u64, sink: &mut Sink) -> Option<T> {
    let record = serde_json::from_str::<Object<T>>(json).ok().and_then(|object| object.0);
    if record.is_none() {
        sink.diagnose(
            position,
            "bad_record",
            "the message or one of its parts is no JSON object, and was passed over",
        );
    }
    record
}
