//! Reads a session's `events.jsonl`, in which the main agent and its subagents take turns.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::COPILOT;
use super::metering::{self, Charge, Metered, Rank, Response};
use super::run::{Reply, Run, revision};
use crate::conversation::{At, Conversation, ToolCall};
use crate::drift::Watched;
use crate::input::{Line, LineError, LogParser};
use crate::json::{Object, Raw, records};
use crate::record::{Count, Counts, Verdict, is_unique_response, key};
use crate::toolset::Toolset;
use crate::{Claim, Compaction, Context, Key, Purpose, Reason, Sink, ToolCalls, Usage};

pub(super) const READ_CUT: &str = "too large to read at once";

const TOOLS: Toolset = Toolset {
    edits: "edit create apply_patch str_replace insert str_replace_editor",
    reads: "view",
    paths: "path",
    patches: "input patch",
    shapes: &[("path", "old_str"), ("path", "file_text")],
};

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("No match found", Verdict::Failed(Reason::NoMatch)),
    ("Failed to find expected lines", Verdict::Failed(Reason::NoMatch)),
    ("Failed to find context", Verdict::Failed(Reason::NoMatch)),
    ("Multiple matches found", Verdict::Failed(Reason::Ambiguous)),
    ("ENOENT", Verdict::Failed(Reason::MissingFile)),
    ("does not exist", Verdict::Failed(Reason::MissingFile)),
    ("\": Required", Verdict::Failed(Reason::Malformed)),
    ("Path already exists", Verdict::Failed(Reason::Other)),
];

records! {
    #[serde(rename_all = "camelCase")]
    struct Event<'a> { r#type, id, timestamp, agent_id, data }

    /// The members of every type's `data`.
    #[serde(rename_all = "camelCase")]
    struct Data<'a> {
        session_id, copilot_version, start_time, context,
        model, api_call_id, parent_tool_call_id, tool_requests, output_tokens: Count,
        usage, response_usage, compaction_tokens_used, request_id,
        model_call: Object<ModelCall<'a>>,
        copilot_usage: Object<Charge<'a>>,
        tool_call_id, tool_name, arguments, success,
        result: Object<Outcome<'a>>,
        error: Object<Outcome<'a>>,
    }

    struct Place<'a> { cwd, branch }

    struct ModelCall<'a> { model, api_id }

    struct ToolRequest<'a> { name, arguments }

    struct Outcome<'a> { content, code, message }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Events {
    main: Conversation,
    /// Those at work, by their ids.
    subagents: BTreeMap<String, Conversation>,
    run: Run,
    /// While a compaction is under way, the ids of the requests beside the conversation.
    compacting: Option<Vec<String>>,
    has_replies: bool,
    has_usage: bool,
}

impl LogParser for Events {
    fn line(&mut self, line: Line, sink: &mut Sink) -> Result<(), LineError> {
        let event: Event = line.json()?;
        let at = sink.at(line.number, event.timestamp.millis());
        let data = || event.data.object::<Data>().unwrap_or_default();
        match event.r#type.text().as_deref() {
            Some("session.start") => self.start(&data()),
            Some("session.resume") => {
                self.run.resume(&self.main.context, at.time.millis, sink);
                self.main.end_request(sink);
                std::mem::take(&mut self.subagents).values().for_each(|subagent| subagent.flush(sink));
                self.move_to(data().context);
            }
            Some("session.context_changed") => self.move_to(event.data),
            Some("session.shutdown") => {
                let (shutdown, id) =
                    (event.data.object().unwrap_or_default(), event.id.text().unwrap_or_default());
                self.has_usage |= self.run.exit(shutdown, &id, &self.main.context, at, sink);
            }
            Some("user.message") if event.agent_id.is_absent() => self.main.begin_turn(at.time.millis),
            Some("session.usage_record") => self.record(&event, &data(), at, sink),
            Some("assistant.message") => self.reply(&event, &data(), at, sink),
            Some("model.model_call_success") => self.side_request(&event, &data(), at, sink),
            Some("session.compaction_start") => self.compacting = Some(Vec::new()),
            Some("session.compaction_complete") => self.compaction(&event, &data(), at, sink),
            Some("tool.execution_start") => self.call(&event, &data(), at, sink),
            Some("tool.execution_complete") => self.result(&event, &data(), sink),
            Some("subagent.completed" | "subagent.failed") => {
                let id = event.agent_id.text().or(data().tool_call_id.text()).unwrap_or_default();
                self.subagents.remove(&*id).iter().for_each(|subagent| subagent.flush(sink));
            }
            Some(_) => {}
            None => sink.missing_field(line.number, "type"),
        }
        Ok(())
    }

    fn flush(&mut self, sink: &mut Sink) {
        self.subagents.values().chain([&self.main]).for_each(|agent| agent.flush(sink));
        self.run.flush(&self.main.context, sink);
        let is_early =
            self.main.context.writer_version.as_ref().is_some_and(|version| version.starts_with("0."));
        if self.has_replies && !self.has_usage && !is_early {
            sink.no_usage();
        }
    }
}

impl Events {
    pub fn new(context: Context) -> Self {
        Self { main: Conversation::new(context), ..Self::default() }
    }

    fn start(&mut self, data: &Data) {
        let context = self.main.context_mut();
        context.session = data.session_id.string().unwrap_or_else(|| context.session.clone());
        context.writer_version = data.copilot_version.string();
        context.session_started = data.start_time.millis();
        self.move_to(data.context);
    }

    fn move_to(&mut self, place: Raw) {
        if let Some(Place { cwd, branch }) = place.object() {
            let context = self.main.context_mut();
            (context.project, context.branch) = (cwd.string(), branch.string());
        }
    }

    /// The agent that an event is of, pointed at `model` if the event names one.
    fn agent(&mut self, event: &Event, data: &Data, model: Raw) -> &mut Conversation {
        let context = Arc::clone(&self.main.context);
        let subagent =
            || Conversation::new(Context { purpose: Purpose::Subagent, ..Context::clone(&context) });
        let agent = match event.agent_id.string().or(data.parent_tool_call_id.string()) {
            Some(id) => self.subagents.entry(id).or_insert_with(subagent),
            None => &mut self.main,
        };
        if let Some(model) = model.text().filter(|model| agent.context.model.as_deref() != Some(model)) {
            agent.context_mut().model = Some(model.into());
        }
        agent
    }

    fn record(&mut self, event: &Event, data: &Data, at: At, sink: &mut Sink) {
        self.has_usage = true;
        self.run.recorded(Some(at.time.millis) < self.main.context.session_started);
        let stored: Watched<Metered> = data.usage.object().unwrap_or_default();
        let agent = self.agent(event, data, stored.model);
        let context = agent.context_mut();
        if stored.is_byok.is_true() {
            (context.provider, context.billing) = (stored.provider_type.string(), None);
        } else {
            metering::sold_by_github(context);
        }
        let usage = Usage { scope: Some(metering::scope(context)), ..stored.request(at.position, sink) };
        let claim = agent.claim(request_key(stored.api_call_id, event), at, usage);
        agent.requested(recorded(claim), sink);
    }

    fn reply(&mut self, event: &Event, data: &Data, at: At, sink: &mut Sink) {
        self.has_replies = true;
        if self.run.is_itemised {
            return;
        }
        // Only GitHub's servers give a reply this id. A killed run, or one on a free model, shows no charge.
        let context = self.main.context_mut();
        if data.request_id.is_absent() {
            (context.provider, context.billing) = (None, None);
        } else {
            metering::sold_by_github(context);
        }
        let output = sink
            .tokens(at.position, Counts { output: data.output_tokens.nonzero(), ..Counts::default() })
            .output;
        self.has_usage |= output.is_some();
        let mut tools = ToolCalls::default();
        for call in data.tool_requests.objects::<ToolRequest>() {
            tools.add(&call.name.text().unwrap_or_default(), call.arguments.json());
        }
        let Claim { key, turn, context, .. } =
            self.agent(event, data, data.model).claim(request_key(data.api_call_id, event), at, ());
        self.run.replied(Reply {
            key,
            at,
            turn,
            purpose: context.purpose,
            model: data.model.string(),
            output,
            tools,
        });
    }

    /// A side question or a compaction. No total includes it.
    fn side_request(&mut self, event: &Event, data: &Data, at: At, sink: &mut Sink) {
        self.has_usage = true;
        self.compacting.iter_mut().for_each(|ids| ids.push(data.request_id.string().unwrap_or_default()));
        let purpose = if self.compacting.is_some() { Purpose::Compaction } else { Purpose::Background };
        let tokens =
            data.response_usage.object::<Watched<Response>>().unwrap_or_default().tokens(at.position, sink);
        let cost = metering::credits(data.copilot_usage.or_default().total_nano_aiu.number());
        let call = data.model_call.or_default();
        let claim =
            self.main.claim(request_key(call.api_id, event), at, Usage { cost, ..metering::request(tokens) });
        sink.add_usage(beside(claim, call.model, purpose));
    }

    fn compaction(&mut self, event: &Event, data: &Data, at: At, sink: &mut Sink) {
        let key = key!(COPILOT.id, "compaction", event.id.text().unwrap_or_default());
        if data.success.flag() != Some(false) {
            sink.add_compaction(self.agent(event, data, Raw::default()).claim(key, at, Compaction));
        }
        let is_its_own = |id: &String| id.is_empty() || data.request_id.text().is_none_or(|own| own == *id);
        let is_counted = self.compacting.take().is_some_and(|ids| ids.iter().any(is_its_own));
        if let Some(stored) = data.compaction_tokens_used.object::<Watched<Metered>>().filter(|_| !is_counted)
        {
            let claim = self.main.claim(key!(key, "request"), at, stored.request(at.position, sink));
            sink.add_usage(beside(claim, stored.model, Purpose::Compaction));
        }
    }

    /// A fork keeps each event's id.
    fn call(&mut self, event: &Event, data: &Data, at: At, sink: &mut Sink) {
        let key = key!(COPILOT.id, "edit", event.id.text().unwrap_or_default());
        let (id, tool) =
            (&data.tool_call_id.text().unwrap_or_default(), &data.tool_name.text().unwrap_or_default());
        let call = ToolCall { key, id, tool, arguments: data.arguments.json() };
        self.agent(event, data, data.model).called(&TOOLS, call, at, sink);
    }

    fn result(&mut self, event: &Event, data: &Data, sink: &mut Sink) {
        let (result, error) = (data.result.or_default(), data.error.or_default());
        let verdict = || {
            if error.code.is("denied") || error.code.is("rejected") {
                return Verdict::Denied;
            }
            match (data.success.flag(), error.message.text().or(result.content.text())) {
                // Only its error tells a failure from a refusal.
                (Some(false), None) if data.error.0.is_none() => Verdict::Unclear,
                (success, text) => {
                    Verdict::of_marked(success.map(|it| !it), &text.unwrap_or_default(), ERRORS)
                }
            }
        };
        let is_cut = || data.success.is_true().then(|| result.content.json().contains(READ_CUT));
        let id = data.tool_call_id.text().unwrap_or_default();
        self.agent(event, data, Raw::default()).answered(&id, sink, verdict, is_cut);
    }
}

fn request_key(response_id: Raw, event: &Event) -> Key {
    let id = response_id.text().filter(|id| is_unique_response(id)).or(event.id.text());
    key!(COPILOT.id, id.unwrap_or_default())
}

fn recorded(claim: Claim<Usage>) -> Claim<Usage> {
    Claim { rank: Rank::Record as i32, revision: revision(Rank::Record), ..claim }
}

fn beside(claim: Claim<Usage>, model: Raw, purpose: Purpose) -> Claim<Usage> {
    let mut claim = recorded(claim.with_purpose(purpose));
    let context = Arc::make_mut(&mut claim.context);
    context.model = model.string().or(context.model.take());
    if claim.fact.cost.is_some() {
        metering::sold_by_github(context);
    }
    claim
}
