//! One thread: a running total, and messages without times.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::ZED;
use crate::agents::plan_providers;
use crate::conversation::{At, Conversation, ToolCall};
use crate::drift::{Stranger, Watched};
use crate::json::{Object, Raw, records};
use crate::record::{Count, Counts, InputCount, Verdict, growth, is_unique, key, tag};
use crate::toolset::Toolset;
use crate::{Compaction, Context, Reason, Sink, Tokens};

pub(super) const READ_CUT: &str = "This file was too big to read all at once";

const TOOLS: Toolset = Toolset {
    edits: "edit_file streaming_edit_file write_file",
    reads: "read_file",
    paths: "path input_path",
    patches: "",
    shapes: &[("path", "edits"), ("path", "display_description")],
};

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("Permission to run tool denied", Verdict::Denied),
    ("Tool canceled by user", Verdict::Unknown),
    ("Could not find matching text", Verdict::Failed(Reason::NoMatch)),
    ("matched multiple locations", Verdict::Failed(Reason::Ambiguous)),
    ("path not found", Verdict::Failed(Reason::MissingFile)),
    ("has been modified since you last read it", Verdict::Failed(Reason::NotRead)),
];

records! {
    pub(super) struct Thread<'a> { messages, model, initial_project_snapshot, cumulative_token_usage, request_token_usage }

    struct Model<'a> { provider, model }

    struct Snapshot<'a> { worktree_snapshots }

    struct Worktree<'a> { worktree_path, git_state: Object<Git<'a>> }

    struct Git<'a> { current_branch }

    /// A variant of the present format, or a message of the earlier one.
    struct Message<'a> {
        #[serde(rename = "Agent")] agent: Object<Reply<'a>>,
        #[serde(rename = "Compaction")] compaction,
        tool_uses, tool_results,
    }

    struct Reply<'a> { content, tool_results }

    struct Block<'a> { #[serde(rename = "ToolUse")] tool_use: Object<ToolUse<'a>> }

    struct ToolUse<'a> { id, name, input }

    struct ToolResult<'a> { tool_use_id, tool_name, is_error, content, output }

    struct Output<'a> { error, diff }
}

/// A zero is left out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    input_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    output_tokens: Count,
}

impl Thread<'_> {
    pub fn report(&self, mut context: Context, at: At, sink: &mut Sink) {
        let snapshot: Snapshot = self.initial_project_snapshot.object().unwrap_or_default();
        let worktree: Worktree = snapshot.worktree_snapshots.objects().next().unwrap_or_default();
        context.project = worktree.worktree_path.string().or(context.project);
        context.branch = worktree.git_state.or_default().current_branch.string();
        let mut conversation = Conversation::new(context);
        let Model { provider, model } = self.model.object().unwrap_or_default();
        let provider =
            if provider.is("copilot_chat") { Some("github-copilot".into()) } else { provider.text() };
        plan_providers::set_model(&mut conversation.context, provider.as_deref(), model.text().as_deref());

        for (index, message) in self.messages.objects::<Message>().enumerate() {
            message.report(index, &mut conversation, at, sink);
        }
        conversation.flush(sink);
        let Context { session, provider, model, .. } = &*conversation.context;
        for (tokens, lower_bound) in self.totals(at.position, sink).into_iter().zip([false, true]) {
            if !tokens.is_unknown() {
                let mut claim = conversation.total(tag!(ZED.id, session, lower_bound), at, tokens);
                // Saved again with another model, a total is a later reading, which adds nothing.
                let [provider, model] = [provider, model].map(|name| name.as_deref().unwrap_or_default());
                (claim.key, claim.fact.lower_bound) = (key!(claim.key, provider, model), lower_bound);
                sink.add_usage(claim);
            }
        }
    }

    /// The total, and the least that it leaves out. For most of a year it was not saved, and the last requests
    /// of the turns are all that is known of that time.
    fn totals(&self, position: u64, sink: &mut Sink) -> [Tokens; 2] {
        if !self.cumulative_token_usage.json().starts_with('{') && !self.request_token_usage.is_absent() {
            sink.missing_field(position, "cumulative_token_usage");
        }
        let by_turn = self.request_token_usage.members().map(|(_, last)| last);
        // The older form has an entry for each message, and one that made no request repeats the entry before.
        let mut by_message = self.request_token_usage.items::<Raw>();
        by_message.dedup_by_key(|entry| entry.json());
        // Where the context overflowed, Zed invents an input without an output.
        let lasts = by_turn.chain(by_message.iter().filter_map(|entry| entry.object::<Watched<Stored>>()));
        let at_least = sum(
            lasts.filter(|last| {
                last.output_tokens.nonzero() != Count::Unknown || last.stranger != Stranger::default()
            }),
            position,
            sink,
        );
        let total = sum(self.cumulative_token_usage.object().into_iter(), position, sink);
        let falls_short =
            total.is_unknown() || total.input.zip(at_least.input).is_some_and(|(total, least)| total < least);
        [total, if falls_short { excess(at_least, total) } else { Tokens::default() }]
    }
}

/// Bucket by bucket, so that the parts of the input still add up to it.
fn excess(more: Tokens, less: Tokens) -> Tokens {
    let excess = more.zip(less, growth);
    let cached = excess.cache_read.unwrap_or(0).saturating_add(excess.cache_write.unwrap_or(0));
    let parts = cached.saturating_add(excess.input_uncached.unwrap_or(0));
    Tokens { input: excess.input.map(|input| input.max(parts)), ..excess }
}

fn sum(parts: impl Iterator<Item = Watched<Stored>>, position: u64, sink: &mut Sink) -> Tokens {
    let (mut sums, mut stranger) = ([Count::Known(0); 4], Stranger::default());
    for part in parts {
        let own = [
            part.input_tokens,
            part.cache_read_input_tokens,
            part.cache_creation_input_tokens,
            part.output_tokens,
        ];
        sums = std::array::from_fn(|index| sums[index] + own[index].or_zero());
        stranger = stranger | part.stranger;
    }
    let [input, cache_read, cache_write, output] = sums;
    let counts = Counts {
        input: InputCount::WithoutCache(input),
        cache_read,
        cache_write,
        output,
        ..Counts::default()
    };
    sink.tokens_beside(position, counts.zeros_are_defaults(), stranger)
}

impl Message<'_> {
    fn report(&self, index: usize, conversation: &mut Conversation, at: At, sink: &mut Sink) {
        let session = conversation.context.session.clone();
        if !self.compaction.is_absent() {
            sink.add_compaction(conversation.claim(
                key!(ZED.id, "compaction", session, index),
                at,
                Compaction,
            ));
        }
        let reply = self.agent.or_default();
        let calls = reply
            .content
            .objects()
            .filter_map(|block: Block| block.tool_use.0)
            .chain(self.tool_uses.objects());
        let listed = self
            .tool_results
            .objects()
            .map(|it: ToolResult| (it.tool_use_id.string().unwrap_or_default(), it));
        let mut results: BTreeMap<String, ToolResult> = reply.tool_results.members().chain(listed).collect();
        let mut take = |id: &str, tool: Raw, arguments: Raw, result: Option<ToolResult>| {
            // An imported thread has copies of the calls, with their ids.
            let key = if is_unique(id) { key!(ZED.id, id) } else { key!(ZED.id, session, index, id) };
            let (tool, arguments) = (&tool.text().unwrap_or_default(), arguments.json());
            conversation.called(&TOOLS, ToolCall { key, id, tool, arguments }, at, sink);
            if let Some(result) = result {
                let is_cut =
                    || (!result.is_error.is_true()).then(|| result.content.json().contains(READ_CUT));
                conversation.answered(id, sink, || result.verdict(), is_cut);
            }
        };
        for call in calls {
            let id = call.id.text().unwrap_or_default();
            take(&id, call.name, call.input, results.remove(&*id));
        }
        results.iter().for_each(|(id, result)| take(id, result.tool_name, result.output, Some(*result)));
    }
}

impl ToolResult<'_> {
    fn verdict(&self) -> Verdict {
        let output: Output = self.output.object().unwrap_or_default();
        match (self.is_error.flag(), output.error.text()) {
            (_, Some(_)) if output.diff.text().is_some() => Verdict::PartlyApplied,
            (_, Some(error)) => Verdict::of_error(&error, ERRORS),
            (Some(true), None) => Verdict::of_error(self.content.json(), ERRORS),
            (Some(false), None) => Verdict::Applied,
            (None, None) => Verdict::Unclear,
        }
    }
}
