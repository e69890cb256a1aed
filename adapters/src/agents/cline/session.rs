//! The messages of one SDK session.

use std::sync::Arc;

use serde::Deserialize;

use super::metrics::{self, Cache, Metrics};
use super::{providers, tools};
use crate::drift::Watched;
use crate::json::{Object, Objects, Raw};
use crate::record::key;
use crate::{Claim, Context, Key, Purpose, Sink, Time, ToolCalls, Twin, Usage};

/// The last CLI known to keep reasoning inside `outputTokens`.
const LAST_CLI_WITH_WHOLE_OUTPUT: [u32; 3] = [3, 0, 65];

pub(super) const USER_INPUT: &str = "<user_input";
pub(super) const PLAN_INPUT: &str = "<user_input mode=\"plan\"";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Message<'a> {
    pub id: Raw<'a>,
    pub role: Raw<'a>,
    pub ts: Raw<'a>,
    content: Objects<'a, Block<'a>>,
    pub model_info: Object<ModelInfo<'a>>,
    pub metrics: Raw<'a>,
    metadata: Object<Metadata<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct ModelInfo<'a> {
    pub id: Raw<'a>,
    pub provider: Raw<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Metadata<'a> {
    display_only: Raw<'a>,
    user_run_span: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    kind: Raw<'a>,
    text: Raw<'a>,
    id: Raw<'a>,
    name: Raw<'a>,
    input: Raw<'a>,
    tool_use_id: Raw<'a>,
    content: Raw<'a>,
    is_error: Raw<'a>,
}

impl<'a> Message<'a> {
    /// Its texts and tool results, whether `content` is a string or a list of blocks.
    pub fn texts(&self) -> impl Iterator<Item = Raw<'a>> {
        let of_block = |block: &Block<'a>| if block.text.is_absent() { block.content } else { block.text };
        [self.content.other].into_iter().chain(self.content.items.iter().map(of_block))
    }
}

pub(super) struct Session {
    pub context: Arc<Context>,
    pub revision: i64,
    pub fallback_time: Time,
    /// Older messages were imported from another agent, which was billed for them.
    pub own_since: Option<i64>,
}

#[derive(Default)]
pub(super) struct Summary {
    pub replies: usize,
    /// The position and the id of each turn.
    pub turn_starts: Vec<(u64, i64)>,
}

struct Walk {
    session: Session,
    summary: Summary,
    edits: tools::Edits,
    read_calls: Vec<String>,
    /// Whether the user's words are tagged. Where they are, untagged text is Cline's own.
    tags_user_input: bool,
}

/// Reads `messages`, passing over the first `skip`.
pub(super) fn read(session: Session, messages: &[Object<Message>], skip: usize, sink: &mut Sink) -> Summary {
    let mut walk = Walk {
        session,
        summary: Summary::default(),
        edits: tools::Edits::default(),
        read_calls: Vec::new(),
        tags_user_input: false,
    };
    for (position, message) in (1..).zip(messages).skip(skip) {
        let Some(message) = &message.0 else {
            sink.diagnose(position, "bad_record", "the message is not an object, so it was passed over");
            continue;
        };
        let is_imported = walk.session.own_since.is_some_and(|since| message.ts.millis() < Some(since));
        if is_imported || message.metadata.or_default().display_only.is_true() {
            continue;
        }
        if message.role.is("assistant") {
            walk.reply(message, position, sink);
        } else if message.role.is("user") {
            walk.user_message(message, position, sink);
        } else if !message.metrics.is_absent() {
            sink.missing_field(position, "role");
        }
    }
    walk.edits.report_unanswered(sink);
    walk.summary
}

impl Walk {
    fn user_message(&mut self, message: &Message, position: u64, sink: &mut Sink) {
        let mut has_result = false;
        for result in message.content.items.iter().filter(|block| block.kind.is("tool_result")) {
            has_result = true;
            let id = result.tool_use_id.text().unwrap_or_default();
            self.edits.answered(&id, result.content, result.is_error.is_true(), sink);
            if self.read_calls.iter().any(|call| *call == id) {
                self.edits.note_reads(result.content, &self.session.context);
            }
        }
        let is_injected = message.metadata.or_default().user_run_span.number() == Some(0.0);
        if has_result || is_injected || self.session.context.purpose != Purpose::Main {
            return;
        }
        let tagged = message.texts().filter_map(Raw::text).find(|text| text.starts_with(USER_INPUT));
        if let Some(text) = &tagged {
            (self.tags_user_input, self.edits.is_planning) = (true, text.starts_with(PLAN_INPUT));
        }
        if tagged.is_some() || !self.tags_user_input {
            self.summary.turn_starts.push((position, message.ts.millis().unwrap_or(position.cast_signed())));
        }
    }

    fn reply(&mut self, message: &Message, position: u64, sink: &mut Sink) {
        self.summary.replies += 1;
        let model = message.model_info.or_default();
        providers::set_model(
            &mut self.session.context,
            model.provider.text().as_deref(),
            model.id.text().as_deref(),
        );
        let context = &self.session.context;
        let key = reply_key(message, context, position);
        let time = message.ts.millis().map_or(self.session.fallback_time, Time::exact);
        let turn = self.summary.turn_starts.last().map(|(_, turn)| *turn);

        let (mut calls, mut witness, mut has_reasoning) = (ToolCalls::default(), None, false);
        self.read_calls.clear();
        for block in &message.content.items {
            has_reasoning |= block.kind.is("thinking") || block.kind.is("redacted_thinking");
            if !block.kind.is("tool_use") {
                continue;
            }
            let (id, tool) = (block.id.text().unwrap_or_default(), block.name.text().unwrap_or_default());
            calls.add(&tool, block.input.json());
            witness.get_or_insert_with(|| metrics::witness(&id));
            self.edits.called(&id, &tool, block.input, |edit| {
                let fingerprint = || Some(message.metrics.object::<Metrics>()?.twin().fingerprint);
                Claim::new(tools::edit_key(&id, fingerprint, key), context, time, position, edit)
                    .in_turn(turn)
            });
            if tool == tools::READ_TOOL {
                self.read_calls.push(id.into_owned());
            }
        }

        if message.metrics.is_absent() {
            return;
        }
        let metrics: Watched<Metrics> = message.metrics.object().unwrap_or_default();
        // `requests` stays unknown: an empty reply's usage is added to the message that follows it.
        let usage = Usage {
            tokens: metrics::tokens(&metrics, Cache::Always, position, sink),
            cost: sink.cost(position, metrics.cost).filter(|cost| metrics::is_trusted(cost, context)),
            lower_bound: (has_reasoning || always_reasons(context)) && may_drop_reasoning(context),
            tools: calls,
            twin: Some(Twin { witness, ..metrics.twin() }),
            ..Usage::default()
        };
        let mut claim = Claim::new(key, context, time, position, usage).in_turn(turn);
        providers::link_to_cli(&mut claim);
        sink.add_usage(Claim { revision: self.session.revision, ..claim });
    }
}

/// Ids have only eight random characters, so the time guards against a collision.
fn reply_key(message: &Message, context: &Context, position: u64) -> Key {
    match (message.id.text(), message.ts.millis()) {
        (Some(id), millis) => key!("cline", id, millis.unwrap_or(0)),
        (None, Some(millis)) => key!("cline", "unnamed", millis),
        (None, None) => key!("cline", "unnamed", context.session, position),
    }
}

/// OpenAI's reasoning models leave no block to show that they reasoned.
fn always_reasons(context: &Context) -> bool {
    let name = context.model.as_deref().and_then(|model| model.rsplit('/').next()).unwrap_or_default();
    let generation = |prefix| name.strip_prefix(prefix)?.chars().next()?.to_digit(10);
    generation("gpt-") >= Some(5)
        || generation("o").is_some()
        || name.contains("codex")
        || name.starts_with("gpt-oss")
}

fn may_drop_reasoning(context: &Context) -> bool {
    let version = context.writer_version.as_deref().filter(|_| context.client.as_deref() == Some("cli"));
    let parts = version
        .and_then(|version| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>());
    parts.is_none_or(|parts| parts.as_slice() > LAST_CLI_WITH_WHOLE_OUTPUT.as_slice())
}
