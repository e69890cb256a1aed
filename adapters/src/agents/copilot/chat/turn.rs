//! What VS Code calls a request: a whole turn, with many calls of a model.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;

use crate::agents::copilot::{COPILOT, metering};
use crate::drift::{Stranger, Watched};
use crate::json::{Object, Raw, records};
use crate::record::{Count, Counts, InputCount, is_unique, key};
use crate::{Claim, Context, Cost, Edit, Key, Sink, Time, Tokens, ToolCalls, Usage};

pub(super) const EDIT_TOOLS: &str = "copilot_replaceString copilot_multiReplaceString copilot_applyPatch copilot_insertEdit copilot_createFile";

const USD_PER_CREDIT: f64 = 0.01;

records! {
    #[serde(rename_all = "camelCase")]
    pub(super) struct Stored<'a> {
        request_id, timestamp, model_id, response, result, copilot_credits, model_totals,
        prompt_tokens: Count, completion_tokens: Count, output_buffer: IgnoredAny,
    }

    struct Outcome<'a> { metadata: Object<Watched<Metadata<'a>>> }

    #[serde(rename_all = "camelCase")]
    struct Metadata<'a> { response_id, resolved_model, tool_call_rounds, prompt_tokens: Count, output_tokens: Count }

    #[serde(rename_all = "camelCase")]
    struct ModelTotal<'a> { model, input_tokens: Count, cached_tokens: Count, output_tokens: Count }

    #[serde(rename_all = "camelCase")]
    struct Part<'a> { kind, tool_id, tool_call_id, invocation_message: Object<Message<'a>> }

    struct Message<'a> { uris }

    struct Uri<'a> { path }
}

#[derive(Default)]
pub(super) struct Turn {
    id: String,
    position: u64,
    millis: Option<i64>,
    /// A fork keeps this id, and no other.
    response_id: Option<String>,
    /// `VENDOR/MODEL`, where the model can be `auto`.
    chosen_model: Option<String>,
    resolved_model: Option<String>,
    rounds: Option<u64>,
    last_input: Count,
    last_output: Count,
    output: Count,
    stranger: Stranger,
    credits: Option<f64>,
    by_model: Vec<(Option<String>, Counts, Stranger)>,
    /// Each call's tool and the files that it names, by its id.
    calls: BTreeMap<String, (String, Vec<String>)>,
}

impl Turn {
    pub fn new(id: String, position: u64) -> Self {
        Self { id, position, ..Self::default() }
    }

    /// Takes the fields that `stored` has.
    pub fn update(&mut self, stored: &Watched<Stored>) {
        let metadata = stored.result.object::<Outcome>().unwrap_or_default().metadata.or_default();
        let latest = |counts: &[Count]| {
            counts
                .iter()
                .map(|count| count.nonzero())
                .find(|count| *count != Count::Unknown)
                .unwrap_or_default()
        };
        self.millis = self.millis.or(stored.timestamp.millis());
        self.response_id = metadata.response_id.string().or(self.response_id.take());
        self.chosen_model = stored.model_id.string().or(self.chosen_model.take());
        self.resolved_model = metadata.resolved_model.string().or(self.resolved_model.take());
        self.rounds = self
            .rounds
            .max(Some(metadata.tool_call_rounds.items::<IgnoredAny>().len() as u64).filter(|n| *n > 0));
        self.last_input = latest(&[stored.prompt_tokens, metadata.prompt_tokens, self.last_input]);
        self.last_output = latest(&[metadata.output_tokens, self.last_output]);
        self.output = latest(&[stored.completion_tokens, self.output]);
        self.stranger = self.stranger | stored.stranger | metadata.stranger;
        self.credits = stored.copilot_credits.number().or(self.credits);
        if !stored.model_totals.is_absent() {
            self.by_model = stored
                .model_totals
                .objects()
                .map(|total: Watched<ModelTotal>| (total.model.string(), total.counts(), total.stranger))
                .collect();
        }
        for part in stored.response.objects::<Part>().filter(|part| part.kind.is("toolInvocationSerialized"))
        {
            let uris = part.invocation_message.or_default().uris.members();
            let paths = uris.filter_map(|(_, uri): (_, Uri)| uri.path.string()).collect();
            self.calls.insert(text(part.tool_call_id), (text(part.tool_id), paths));
        }
    }

    pub fn report(&self, session: &Arc<Context>, sink: &mut Sink) {
        let time = sink.time_or_file_date(self.millis);
        let mut tools = ToolCalls::default();
        for (id, (tool, paths)) in &self.calls {
            // Its arguments are not at hand, so no two calls pass for the same.
            tools.add(tool, id);
            if EDIT_TOOLS.split(' ').any(|edit| edit == tool) {
                let edit = Edit::new(tool, paths.clone());
                let key = if is_unique(id) {
                    key!(COPILOT.id, "edit", id)
                } else {
                    key!(COPILOT.id, "edit", self.id, id)
                };
                sink.add_edit(self.claim(key, session, None, time, edit));
            }
        }

        let mut cost = self
            .credits
            .and_then(|credits| Cost::from_usd(credits * USD_PER_CREDIT))
            .filter(Cost::is_positive);
        // The parts of a turn supersede its earlier readings together, though each is less than the whole was.
        let (parts, rank) = (self.parts(sink), i32::from(!self.by_model.is_empty()));
        let output = parts.iter().filter_map(|(_, usage)| usage.tokens.output).fold(0, u64::saturating_add);
        let revision = output.min(u32::MAX.into()).cast_signed() + (i64::from(rank) << 32);
        for (index, (model, usage)) in parts.into_iter().enumerate() {
            let usage = Usage { cost, tools: std::mem::take(&mut tools), ..usage };
            // The first model has the whole turn's credits.
            cost = cost.map(|cost| Cost { nano_usd: 0, ..cost });
            let provisional =
                self.claim(key!(COPILOT.id, "turn", self.id, index), session, model, time, usage);
            let Some(id) = &self.response_id else {
                sink.add_usage(Claim { revision, rank, ..provisional });
                continue;
            };
            // An earlier scan may have seen the turn under way, without this id.
            sink.add_usage(Claim {
                key: key!(COPILOT.id, "response", id, index),
                revision,
                rank,
                ..provisional.clone()
            });
            sink.add_usage(Claim { void: true, revision: i64::MAX, fact: Usage::default(), ..provisional });
        }
    }

    /// Its usage, by model where it says so.
    fn parts(&self, sink: &mut Sink) -> Vec<(Option<&str>, Usage)> {
        let is_one_call = self.rounds.map_or(self.calls.is_empty(), |rounds| rounds == 1);
        let usage =
            |tokens: Tokens, requests| Usage { tokens, requests, summed: !is_one_call, ..Usage::default() };
        if !self.by_model.is_empty() {
            let requests = self.rounds.filter(|_| self.by_model.len() == 1);
            let mut tokens = |counts: Counts, stranger| {
                sink.tokens_beside(self.position, counts.zeros_are_defaults(), stranger)
            };
            return self
                .by_model
                .iter()
                .map(|(model, counts, stranger)| {
                    (model.as_deref(), usage(tokens(*counts, *stranger), requests))
                })
                .collect();
        }
        let lacks_sum = self.output == Count::Unknown;
        let counts = Counts {
            input: InputCount::WithCache(if is_one_call { self.last_input } else { Count::Unknown }),
            output: if lacks_sum { self.last_output } else { self.output },
            ..Counts::default()
        };
        let tokens = sink.tokens_beside(self.position, counts, self.stranger);
        let lower_bound = lacks_sum && !is_one_call && tokens.output.is_some();
        vec![(None, Usage { lower_bound, ..usage(tokens, self.rounds) })]
    }

    fn claim<T>(
        &self,
        key: Key,
        session: &Arc<Context>,
        model: Option<&str>,
        time: Time,
        fact: T,
    ) -> Claim<T> {
        let chosen = self.chosen_model.as_deref();
        let (vendor, chosen) = chosen
            .and_then(|it| it.split_once('/'))
            .map_or((None, chosen), |(vendor, model)| (Some(vendor), Some(model)));
        let model = model.or(self.resolved_model.as_deref()).or(chosen).map(str::to_owned);
        let mut context = Context { provider: vendor.map(str::to_owned), model, ..Context::clone(session) };
        if vendor.is_some_and(|vendor| vendor.contains("copilot")) || self.credits > Some(0.0) {
            metering::sold_by_github(&mut context);
        }
        Claim::new(key, &Arc::new(context), time, self.position, fact).in_turn(self.millis)
    }
}

impl ModelTotal<'_> {
    fn counts(&self) -> Counts {
        Counts {
            input: InputCount::WithCache(self.input_tokens),
            cache_read: self.cached_tokens,
            output: self.output_tokens,
            ..Counts::default()
        }
    }
}

fn text(raw: Raw) -> String {
    raw.string().unwrap_or_default()
}
