//! Follows one transcript: whose line this is, which turn, and which reply.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::CLAUDE_CODE;
use super::entry::{Entry, Message};
use super::model_calls::{self, ModelCalls};
use super::reply::{Identity, Reply, Stated, service_tier};
use super::tools::Tools;
use crate::input::{Line, LineError, LogParser};
use crate::record::key;
use crate::{Claim, Compaction, Context, Purpose, Sink, Tokens, Usage};

/// The client's own error text, stored in the shape of a reply.
const NO_MODEL: &str = "<synthetic>";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transcript {
    /// The latest `sessionId`, or else the file's name.
    session: String,
    /// The first time under each session id. A fork's file can have its parent's too.
    starts: BTreeMap<String, i64>,
    provider: Option<String>,
    /// That of the latest claim, for the next to share.
    #[serde(skip)]
    context: Arc<Context>,
    turn: Option<i64>,
    reply: Option<Reply>,
    has_replies: bool,
    has_counts: bool,
    tools: Tools,
    model_calls: ModelCalls,
}

impl LogParser for Transcript {
    fn line(&mut self, line: Line, sink: &mut Sink) -> Result<(), LineError> {
        let entry: Entry = line.json()?;
        let kind = entry.kind.text().ok_or(LineError::NotARecord)?;
        self.note_session(&entry);
        self.model_calls.follow(&entry);
        match (&*kind, &entry.message.0, &entry.attachment.0) {
            ("assistant", Some(message), _) => self.assistant(&entry, message, line.number, sink),
            ("assistant", None, _) => sink.missing_field(line.number, "message"),
            ("user", Some(message), _) => self.user(&entry, message, sink),
            ("system", ..) if entry.subtype.is("compact_boundary") => {
                self.compaction(&entry, line.number, sink)
            }
            ("attachment", _, Some(call)) if call.kind.is("model_call") => {
                self.set_context(&entry, None);
                self.model_calls.report(&entry, call, &self.context, line.number, sink);
            }
            ("api-request-route", ..) => self.provider = entry.provider.string(),
            (_, Some(message), _) => self.has_replies |= message.usage.0.is_some(),
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self, sink: &mut Sink) {
        if let Some(reply) = &self.reply {
            reply.report(sink);
        }
        self.tools.report_unanswered(sink);
        if self.has_replies && !self.has_counts {
            sink.no_usage();
        }
    }
}

impl Transcript {
    pub fn new(file_stem: &str) -> Self {
        Self { session: file_stem.to_owned(), ..Self::default() }
    }

    fn note_session(&mut self, entry: &Entry) {
        if !entry.session_id.is(&self.session)
            && let Some(session) = entry.session_id.string()
        {
            self.session = session;
        }
        if !self.starts.contains_key(&self.session)
            && let Some(millis) = entry.timestamp.millis()
        {
            self.starts.insert(self.session.clone(), millis);
        }
    }

    fn user(&mut self, entry: &Entry, message: &Message, sink: &mut Sink) {
        for result in message.content.blocks("tool_result") {
            self.tools.answered(entry, result, sink);
        }
        let is_injected = [entry.is_meta, entry.is_compact_summary, entry.is_sidechain];
        if message.content.is_prompt() && !is_injected.iter().any(|flag| flag.is_true()) {
            self.turn = entry.timestamp.millis();
        }
    }

    fn assistant(&mut self, entry: &Entry, message: &Message, position: u64, sink: &mut Sink) {
        if message.model.is(NO_MODEL) {
            return;
        }
        self.set_context(entry, Some(message));
        let (time, turn) = (sink.time_or_file_date(entry.timestamp.millis()), self.turn_of(entry));
        let stated = Stated::of(&message.usage.or_default(), message.stop_reason);
        let is_copy = !entry.request_session_id.is_absent();
        self.has_replies |= !is_copy;
        self.has_counts |= !stated.is_empty();

        // Without a request id the counts are part of the key, so a line of zeros would not meet the
        // line that has the true ones.
        let is_blank = stated.is_empty() && (is_copy || message.stop_reason.is_null);
        if !(is_blank && entry.request_id.text().is_none()) {
            let Some(identity) = Identity::of(entry, message, &stated) else {
                return sink.missing_field(position, "message.id");
            };
            if let Some(done) = self.reply.take_if(|reply| reply.identity != identity) {
                done.report(sink);
            }
            let reply = self.reply.get_or_insert_with(|| {
                let request = Usage::request(Tokens::default());
                let claim = Claim::new(identity.key(), &self.context, time, position, request);
                Reply::new(identity, claim.in_turn(turn))
            });
            reply.add_line(entry, message, stated, &self.context, position, sink);
            message.content.blocks("tool_use").for_each(|call| reply.add_call(call));
        }
        for call in message.content.blocks("tool_use") {
            let claim = |key, edit| Claim::new(key, &self.context, time, position, edit).in_turn(turn);
            self.tools.called(entry, call, claim);
        }
    }

    fn compaction(&mut self, entry: &Entry, position: u64, sink: &mut Sink) {
        let Some(uuid) = entry.uuid.text() else { return sink.missing_field(position, "uuid") };
        self.set_context(entry, None);
        let time = sink.time_or_file_date(entry.timestamp.millis());
        let claim =
            Claim::new(key!("claude-code", "compaction", uuid), &self.context, time, position, Compaction);
        sink.add_compaction(claim.in_turn(self.turn_of(entry)));
    }

    fn turn_of(&self, entry: &Entry) -> Option<i64> {
        self.turn.filter(|_| !entry.is_sidechain.is_true())
    }

    /// Makes the context that of `entry`. It is copied only on a change.
    fn set_context(&mut self, entry: &Entry, message: Option<&Message>) {
        let is_side = entry.is_sidechain.is_true() && !entry.agent_id.is(model_calls::AGENT_ID);
        let owner = entry.request_session_id.text().unwrap_or(Cow::Borrowed(&self.session));
        let started = self.starts.get(&*owner).copied();
        let (session, parent, started) = match entry.agent_id.text().filter(|_| is_side) {
            // A side question may open with a copy of its parent's first line, yet it is the younger.
            Some(agent) => {
                (format!("agent-{agent}").into(), Some(owner), started.map(|at| at.saturating_add(1)))
            }
            None => (owner, None, started),
        };
        let purpose = if is_side { Purpose::Subagent } else { Purpose::Main };
        let model = message.and_then(|message| message.model.text());
        let tier = message.and_then(|message| service_tier(message.usage.0.as_ref()?));
        let (client, version, project) = (entry.entrypoint.text(), entry.version.text(), entry.cwd.text());

        let old = &self.context;
        let optional = [
            (&old.parent_session, &parent),
            (&old.client, &client),
            (&old.writer_version, &version),
            (&old.project, &project),
            (&old.model, &model),
            (&old.service_tier, &tier),
        ];
        let is_same = optional.iter().all(|(old, new)| old.as_deref() == new.as_deref())
            && old.session == session
            && (old.session_started, old.purpose, &old.provider) == (started, purpose, &self.provider);
        if !is_same {
            self.context = Arc::new(Context {
                parent_session: parent.map(Into::into),
                session_started: started,
                client: client.map(Into::into),
                writer_version: version.map(Into::into),
                project: project.map(Into::into),
                provider: self.provider.clone(),
                model: model.map(Into::into),
                service_tier: tier.map(Into::into),
                purpose,
                ..Context::new(CLAUDE_CODE.id, session)
            });
        }
    }
}
