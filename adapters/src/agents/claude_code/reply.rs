//! One request, put together from the lines that repeat its usage.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::{Block, Entry, Message, StopReason};
use super::iterations::{Iterations, is_free_refusal};
use super::stated::{ADDITION_BITS, Stated, appended};
use crate::record::{Count, key};
use crate::xxh3::xxh3_64;
use crate::{Claim, Context, Cost, Key, Sink, Usage};

/// What tells one request from another.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn shares_id_with(&self, other: &Self) -> bool {
        self.message_id == other.message_id
    }
}

/// The output on the first line of each of the latest replies that were saved while they streamed.
/// Old versions write the lines of parallel subagents into one file, in turns.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Openings(VecDeque<(u64, u64)>);

impl Openings {
    const REMEMBERED: usize = 16;

    /// `None` if this is the reply's first line.
    pub fn of(&mut self, message: &Message, output: u64) -> Option<u64> {
        let id = xxh3_64(message.id.json().as_bytes());
        let opening = self.0.iter().find(|(known, _)| *known == id).map(|&(_, opening)| opening);
        if opening.is_none() {
            self.0.truncate(Self::REMEMBERED - 1);
            self.0.push_front((id, output));
        }
        opening
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub identity: Identity,
    pub claim: Claim<Usage>,
    /// The counts on its latest line, and a digest of that line's iterations.
    latest: Option<(Stated, u64)>,
    /// Digests of the ids of its tool calls, since a line can be written twice.
    calls: Vec<u64>,
    iterations: Iterations,
    /// Those that its `WebSearch` calls ran, in requests of their own that are not stored.
    tool_searches: u32,
}

impl Reply {
    pub fn new(identity: Identity, claim: Claim<Usage>) -> Self {
        let iterations = Iterations::default();
        Self { identity, claim, latest: None, calls: Vec::new(), iterations, tool_searches: 0 }
    }

    pub fn is_finished(&self) -> bool {
        self.latest.is_some_and(|(stated, _)| stated.is_finished)
    }

    pub fn has_output(&self) -> bool {
        self.claim.fact.tokens.output.is_some()
    }

    /// A gateway's opening counts were an estimate, so the key that was made of them is withdrawn.
    pub fn correct(&mut self, identity: Identity, sink: &mut Sink) {
        let revision = self.claim.revision + (1 << ADDITION_BITS);
        sink.add_usage(Claim { void: true, revision, ..self.claim.clone() });
        (self.claim.key, self.identity) = (identity.key(), identity);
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
        let iterations = message.usage.0.as_ref().map(|usage| usage.iterations).unwrap_or_default();
        let line = (stated, xxh3_64(iterations.json().as_bytes()));
        let is_first = self.latest.is_none();
        if self.latest.replace(line) != Some(line) {
            report_missing(entry, message, position, sink);
            let mut claim = Claim { context: Arc::clone(context), ..self.claim.clone() };
            stated.apply(&mut claim, position, sink);
            claim.fact.cost = sink.cost(position, entry.cost_usd).filter(Cost::is_positive);
            let is_silent_refusal = message.stop_reason == StopReason::Refusal && stated.output() == Some(0);
            if is_silent_refusal && is_free_refusal(message.stop_details) {
                claim.fact.cost = Cost::from_usd(0.0);
            }
            if !matches!(iterations.json(), "" | "[]") {
                self.iterations.read(iterations, &mut claim, position, sink);
            }
            if is_first || claim.revision > self.claim.revision {
                self.claim = claim;
            }
        }
        message.content.blocks("tool_use").for_each(|call| self.add_call(call));
        message.content.blocks("fallback").for_each(|block| self.iterations.note_handover(block));
    }

    pub fn add_searches(&mut self, searches: u32) {
        self.tool_searches = self.tool_searches.saturating_add(searches);
    }

    pub fn report(&self, sink: &mut Sink) {
        let mut claim = self.claim.clone();
        claim.fact.lower_bound |= self.iterations.report(sink);
        claim.fact.searches = claim.fact.searches.max(self.tool_searches);
        let additions = u64::from(claim.fact.tools.count) + u64::from(self.tool_searches);
        claim.revision += appended(0, Some(additions), ADDITION_BITS).cast_signed();
        sink.add_usage(claim);
    }

    fn add_call(&mut self, call: &Block) {
        // Repeats are looked for only among the latest calls, to keep the work linear.
        const REMEMBERED: usize = 64;
        let id = xxh3_64(call.id.json().as_bytes());
        if call.id.is_absent() || !self.calls.iter().rev().take(REMEMBERED).any(|seen| *seen == id) {
            self.calls.push(id);
            self.claim.fact.tools.add(&call.name.text().unwrap_or_default(), call.input.json());
        }
    }
}

fn report_missing(entry: &Entry, message: &Message, position: u64, sink: &mut Sink) {
    let fields =
        [("message.id", message.id), ("message.model", message.model), ("timestamp", entry.timestamp)];
    for (field, _) in fields.iter().filter(|(_, value)| value.is_absent()) {
        sink.missing_field(position, field);
    }
    match &message.usage.0 {
        Some(usage) => usage.report_missing(entry.request_id.text().is_some(), position, sink),
        None => sink.missing_field(position, "message.usage"),
    }
}
