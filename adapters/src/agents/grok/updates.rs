//! Reads `updates.jsonl`.
//!
//! A subagent has a log of its own. One that ends within the turn that started it is added to that turn as
//! well, which makes the turn a total.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::GROK;
use super::edits::Edits;
use crate::conversation::{At, Conversation};
use crate::drift::Watched;
use crate::input::{Line, LineError, LogParser};
use crate::json::{Object, Raw, records};
use crate::record::{Count, Counts, InputCount, key, tag};
use crate::{Compaction, Context, Cost, Cover, Purpose, Sink, ToolCalls, Usage};

const TICKS_PER_USD: f64 = 1e10;

records! {
    struct Envelope<'a> { timestamp, params: Object<Params<'a>> }

    struct Params<'a> { #[serde(rename = "_meta")] meta: Object<Meta<'a>>, update: Object<Update<'a>> }

    #[serde(rename_all = "camelCase")]
    pub(super) struct Meta<'a> { agent_timestamp_ms, model_id }

    pub(super) struct Update<'a> {
        #[serde(rename = "sessionUpdate")] r#type,
        #[serde(rename = "_meta")] meta: Object<Meta<'a>>,
        #[serde(rename = "toolCallId")] call_id,
        #[serde(rename = "rawInput")] input,
        #[serde(rename = "rawOutput")] output,
        prompt_id, parent_prompt_id, usage, child_session_id, title, status, content,
    }

    /// Of a turn, or of one model in it.
    #[serde(rename_all = "camelCase")]
    struct Spend<'a> {
        input_tokens: Count, cached_read_tokens: Count, cache_creation_tokens: Count,
        output_tokens: Count, reasoning_tokens: Count, model_calls: Count,
        cost_usd_ticks, cost_is_partial, usage_is_incomplete, model_usage,
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Updates {
    conversation: Conversation,
    edits: Edits,
    /// `None` between turns.
    turn: Option<Turn>,
}

#[derive(Default, Serialize, Deserialize)]
struct Turn {
    started: i64,
    has_replies: bool,
    tools: ToolCalls,
    /// By their sessions.
    subagents: BTreeMap<String, Subagent>,
}

#[derive(Serialize, Deserialize)]
struct Subagent {
    /// The turn that started it.
    prompt_id: Option<String>,
    has_ended: bool,
}

impl LogParser for Updates {
    fn line(&mut self, line: Line, sink: &mut Sink) -> Result<(), LineError> {
        let envelope: Envelope = line.json()?;
        // Early versions wrote no envelope.
        let Params { meta, update } = envelope.params.0.map_or_else(|| line.json(), Ok)?;
        let (update, stamp) = (update.or_default(), meta.or_default().agent_timestamp_ms);
        // A fork gives its copies a new `timestamp`.
        let written = envelope.timestamp.number().map(|seconds| (seconds * 1e3) as i64);
        let at = sink.at_or_near(line.number, stamp.millis(), written);
        let Some(kind) = update.r#type.text() else {
            sink.missing_field(line.number, "sessionUpdate");
            return Ok(());
        };
        if kind == "user_message_chunk" {
            self.begin_turn(update.meta.or_default().model_id, at);
        }
        if matches!(&*kind, "agent_message_chunk" | "tool_call") {
            self.turn(at).has_replies = true;
        }
        let child = || update.child_session_id.string().unwrap_or_default();
        match &*kind {
            "tool_call" | "tool_call_update" => {
                if kind == "tool_call" {
                    self.turn(at).tools.add(update.title.json(), update.input.json());
                }
                self.edits.update(&update, &self.conversation, at, sink);
            }
            "subagent_spawned" => {
                let subagent = Subagent { prompt_id: update.parent_prompt_id.string(), has_ended: false };
                self.turn(at).subagents.insert(child(), subagent);
            }
            "subagent_finished" => {
                let started_here = self.turn.as_mut().and_then(|turn| turn.subagents.get_mut(&child()));
                started_here.into_iter().for_each(|subagent| subagent.has_ended = true);
            }
            "auto_compact_completed" => {
                let key = key!(GROK.id, "compaction", at.time.millis);
                sink.add_compaction(self.conversation.claim(key, at, Compaction));
            }
            "turn_completed" => self.end_turn(&update, stamp, at, sink),
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self, sink: &mut Sink) {
        self.edits.flush(sink);
    }
}

impl Updates {
    pub fn new(context: Context) -> Self {
        Self { conversation: Conversation::new(context), ..Self::default() }
    }

    /// The user can write during a turn, and a killed turn has no end.
    fn begin_turn(&mut self, model: Raw, at: At) {
        if let Some(model) = model.text() {
            Context::set_model(&mut self.conversation.context, None, Some(&model));
        }
        self.turn.take_if(|turn| turn.subagents.is_empty());
        self.turn(at);
    }

    fn turn(&mut self, at: At) -> &mut Turn {
        self.turn.get_or_insert_with(|| {
            self.conversation.begin_turn(at.time.millis);
            Turn { started: at.time.millis, ..Turn::default() }
        })
    }

    fn end_turn(&mut self, update: &Update, stamp: Raw, at: At, sink: &mut Sink) {
        let mut turn = std::mem::take(self.turn(at));
        self.turn = None;
        turn.subagents
            .retain(|_, it| it.has_ended && it.prompt_id.as_ref().is_none_or(|id| update.prompt_id.is(id)));
        // A turn that made no request has none, and neither has any turn of an early version.
        let Some(whole) = update.usage.object::<Watched<Spend>>() else {
            if turn.has_replies {
                let key = key!(GROK.id, stamp.json(), update.prompt_id.json(), "");
                let unknown = Usage { tools: turn.tools, summed: true, requests: None, ..Usage::default() };
                sink.add_usage(self.conversation.claim(key, at, unknown));
            }
            return;
        };
        let mut parts: Vec<_> =
            whole.model_usage.members().map(|(model, part)| (Some(model), part)).collect();
        if parts.is_empty() {
            parts.push((None, whole));
        }
        let is_split = parts.len() > 1;
        for (model, part) in parts {
            let key =
                key!(GROK.id, stamp.json(), update.prompt_id.json(), model.as_deref().unwrap_or_default());
            let usage =
                Usage { tools: std::mem::take(&mut turn.tools), ..part.usage(&whole, at.position, sink) };
            let mut claim = self.conversation.claim(key, at, usage);
            let context = Arc::make_mut(&mut claim.context);
            context.model = model.or(context.model.take());
            let of_model =
                |session: &str| tag!(GROK.id, session, context.model.as_deref().unwrap_or_default());
            let of_all = |session: &str| tag!(GROK.id, session);
            let mut nest = |key, inner, outer| {
                sink.add_usage(self.conversation.claim(key, at, Usage::nesting(inner, outer)));
            };
            if context.purpose == Purpose::Subagent {
                claim.fact.scope = Some(of_model(&context.session));
                nest(
                    key!(key, "nesting", context.session),
                    of_model(&context.session),
                    of_all(&context.session),
                );
            }
            for child in turn.subagents.keys() {
                nest(key!(key, child), if is_split { of_model(child) } else { of_all(child) }, key.tag());
                // A subagent that goes on from an earlier one begins with copies of its turns.
                claim.fact.covers =
                    Some(Cover { after: Some(turn.started.saturating_sub(1)), ..Cover::all_of(key.tag()) });
            }
            sink.add_usage(claim);
        }
    }
}

impl Watched<Spend<'_>> {
    fn usage(&self, turn: &Spend, position: u64, sink: &mut Sink) -> Usage {
        let counts = Counts {
            input: InputCount::WithCache(sink.expect(position, "inputTokens", self.input_tokens)),
            cache_read: self.cached_read_tokens,
            cache_write: self.cache_creation_tokens,
            output: sink.expect(position, "outputTokens", self.output_tokens),
            reasoning: self.reasoning_tokens,
            ..Counts::default()
        };
        let (lower_bound, requests) =
            (turn.usage_is_incomplete.is_true(), sink.expect(position, "modelCalls", self.model_calls).get());
        let is_whole = !lower_bound && !turn.cost_is_partial.is_true() && !self.cost_is_partial.is_true();
        let cost = self.cost_usd_ticks.number().and_then(|ticks| Cost::from_usd(ticks / TICKS_PER_USD));
        Usage {
            tokens: sink.tokens_beside(position, counts.zeros_are_defaults(), self.stranger),
            cost: cost.filter(|cost| is_whole && cost.is_positive()),
            summed: requests != Some(1),
            requests,
            lower_bound,
            ..Usage::default()
        }
    }
}
