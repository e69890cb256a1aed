//! One request, put together from the lines that repeat its usage.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{ApiUsage, Block, Entry, Message, StopReason};
use crate::record::{Count, Counts, InputCount, key};
use crate::{Claim, Context, Cost, Key, Purpose, Sink, Usage};

/// A rank holds an output count in this many bits, below the kind of line.
const OUTPUT_BITS: u32 = 27;
/// A revision holds the rank, then the input, then the number of tool calls.
const INPUT_BITS: u32 = 24;
const CALL_BITS: u32 = 8;

/// The counts on one line.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stated {
    counts: Counts,
    is_finished: bool,
}

impl Stated {
    pub fn of(usage: &ApiUsage, stop_reason: StopReason) -> Self {
        let mut counts = Counts {
            input: InputCount::WithoutCache(usage.input_tokens),
            cache_read: usage.cache_read_input_tokens,
            cache_write: usage.cache_creation_input_tokens,
            cache_write_1h: usage.cache_creation.or_default().ephemeral_1h_input_tokens,
            output: usage.output_tokens,
            reasoning: usage.output_tokens_details.or_default().thinking_tokens.nonzero(),
        };
        if stop_reason.is_null {
            (counts.output, counts.reasoning) = (Count::Unknown, Count::Unknown);
        }
        // Only a record of nothing but zeros is the client's own; the API reports its zeros.
        if counts.zeros_are_defaults() == Counts::default() {
            counts = Counts::default();
        }
        Self { counts, is_finished: !stop_reason.is_null }
    }

    pub fn is_empty(&self) -> bool {
        self.counts == Counts::default()
    }

    fn inputs(&self) -> [Count; 3] {
        let (InputCount::WithCache(input) | InputCount::WithoutCache(input)) = self.counts.input;
        [input, self.counts.cache_read, self.counts.cache_write]
    }

    /// Fills in a claim's counts, and its standing among the copies of the request: any counts beat
    /// none, the main conversation beats a side one, and a finished line beats an earlier one.
    pub fn apply(&self, claim: &mut Claim<Usage>, position: u64, sink: &mut Sink) {
        let tokens = sink.tokens(position, self.counts);
        let is_main = claim.context.purpose != Purpose::Subagent;
        let kind = if self.is_empty() { 0 } else { 1 + 2 * u64::from(is_main) + u64::from(self.is_finished) };
        let rank = appended(kind, tokens.output, OUTPUT_BITS);
        claim.fact.tokens = tokens;
        claim.rank = rank as i32;
        claim.revision = (appended(rank, tokens.input, INPUT_BITS) << CALL_BITS).cast_signed();
    }
}

fn appended(high: u64, low: Option<u64>, bits: u32) -> u64 {
    high << bits | low.unwrap_or(0).min((1 << bits) - 1)
}

/// What tells one request from another.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    message_id: String,
    /// A gateway that sends no request id may give all its replies one message id.
    inputs: Option<[Count; 3]>,
}

impl Identity {
    pub fn of(entry: &Entry, message: &Message, stated: &Stated) -> Option<Self> {
        let request_id = entry.request_id.text();
        let inputs = request_id.is_none().then(|| stated.inputs());
        let id = message.id.text().or(request_id).or_else(|| entry.uuid.text())?;
        Some(Self { message_id: id.into_owned(), inputs })
    }

    pub fn key(&self) -> Key {
        match self.inputs {
            None => key!("claude-code", self.message_id),
            Some([input, read, write]) => key!("claude-code", self.message_id, input, read, write),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub identity: Identity,
    pub claim: Claim<Usage>,
    latest: Option<Stated>,
    /// Digests of the ids of its tool calls, since a line can be written twice.
    calls: Vec<u64>,
}

impl Reply {
    pub fn new(identity: Identity, claim: Claim<Usage>) -> Self {
        Self { identity, claim, latest: None, calls: Vec::new() }
    }

    /// Keeps the best line whole, at the time of the first.
    pub fn add_line(
        &mut self,
        entry: &Entry,
        message: &Message,
        stated: Stated,
        context: &Arc<Context>,
        position: u64,
        sink: &mut Sink,
    ) {
        let is_first = self.latest.is_none();
        if self.latest.replace(stated) != Some(stated) {
            report_missing(entry, message, position, sink);
            let mut claim = Claim { context: Arc::clone(context), ..self.claim.clone() };
            stated.apply(&mut claim, position, sink);
            claim.fact.cost = sink.cost(position, entry.cost_usd).filter(Cost::is_positive);
            if is_first || claim.revision > self.claim.revision {
                self.claim = claim;
            }
        }
        self.report_advisors(&message.usage.or_default(), position, sink);
    }

    pub fn add_call(&mut self, call: &Block) {
        // Repeats are looked for only among the latest calls, to keep the work linear.
        const REMEMBERED: usize = 64;
        let id = xxh3_64(call.id.json().as_bytes());
        if call.id.is_absent() || !self.calls.iter().rev().take(REMEMBERED).any(|seen| *seen == id) {
            self.calls.push(id);
            self.claim.fact.tools.add(&call.name.text().unwrap_or_default(), call.input.json());
        }
    }

    pub fn report(&self, sink: &mut Sink) {
        let calls = appended(0, Some(self.claim.fact.tools.count.into()), CALL_BITS).cast_signed();
        sink.add_usage(Claim { revision: self.claim.revision + calls, ..self.claim.clone() });
    }

    /// An advisor is a further call to another model. The other iterations are in the reply's counts.
    fn report_advisors(&self, usage: &ApiUsage, position: u64, sink: &mut Sink) {
        let advisors = usage.iterations.objects::<ApiUsage>().filter(|call| call.kind.is("advisor_message"));
        for (index, advisor) in advisors.enumerate() {
            let context = Arc::new(Context {
                model: advisor.model.string(),
                service_tier: service_tier(&advisor).map(Into::into),
                purpose: Purpose::Background,
                ..Context::clone(&self.claim.context)
            });
            let key = key!("claude-code", "advisor", self.claim.key, index);
            let mut claim =
                Claim::new(key, &context, self.claim.time, position, Usage::request(<_>::default()));
            Stated::of(&advisor, StopReason::default()).apply(&mut claim, position, sink);
            sink.add_usage(claim.in_turn(self.claim.turn));
        }
    }
}

pub(super) fn service_tier<'a>(usage: &ApiUsage<'a>) -> Option<std::borrow::Cow<'a, str>> {
    [usage.speed, usage.service_tier]
        .into_iter()
        .filter(|tier| !tier.is("standard"))
        .find_map(|tier| tier.text())
}

fn report_missing(entry: &Entry, message: &Message, position: u64, sink: &mut Sink) {
    let fields =
        [("message.id", message.id), ("message.model", message.model), ("timestamp", entry.timestamp)];
    for (field, _) in fields.iter().filter(|(_, value)| value.is_absent()) {
        sink.missing_field(position, field);
    }
    match &message.usage.0 {
        Some(usage) => report_missing_counts(usage, entry.request_id.text().is_some(), position, sink),
        None => sink.missing_field(position, "message.usage"),
    }
}

/// A gateway, which sends no request id, may know nothing of caches.
pub(super) fn report_missing_counts(usage: &ApiUsage, has_request_id: bool, position: u64, sink: &mut Sink) {
    let counts = [
        ("usage.input_tokens", usage.input_tokens, true),
        ("usage.output_tokens", usage.output_tokens, true),
        ("usage.cache_read_input_tokens", usage.cache_read_input_tokens, has_request_id),
        ("usage.cache_creation_input_tokens", usage.cache_creation_input_tokens, has_request_id),
    ];
    for (field, count, is_expected) in counts {
        if is_expected && count == Count::Unknown {
            sink.missing_field(position, field);
        }
    }
}
