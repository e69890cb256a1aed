//! Claude Code's transcripts: one log for each session and subagent, and one for the model calls
//! that are no part of the conversation.

mod allowlist;
mod entry;
mod model_calls;
mod reply;
mod tools;
mod transcript;

use crate::input::Input;
use crate::{Adapter, Agent, Allowlist, Candidate, Format, Home, ReadError, Root, Sink, Source, Storage};

pub(super) static ADAPTERS: &[&dyn Adapter] = &[&ClaudeCode];

static CLAUDE_CODE: Agent = Agent {
    id: "claude-code",
    name: "Claude Code",
    never_stored: "the cost of a request; reasoning, unless the API reports it; in older versions, the usage \
                   of compactions and titles, and the output of a reply saved while it streamed",
};

const MODEL_CALLS: &str = "calls.jsonl.record";

/// `<project>/<session>/subagents/workflows/<id>/agent-<id>.jsonl`
const PROJECTS_DEPTH: usize = 6;

/// The desktop app has an account, an organisation, a session and `.claude/projects` above that.
const DESKTOP_DEPTH: usize = PROJECTS_DEPTH + 6;

/// What a transcript can open with. Inside a string the quotes would be escaped.
const OPENING_MARKS: [&str; 5] = [
    "\"isSidechain\"",
    "\"leafUuid\"",
    "\"queue-operation\"",
    "\"file-history-snapshot\"",
    "\"api-request-route\"",
];

struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn format(&self) -> &'static Format {
        static FORMAT: Format = Format {
            agent: &CLAUDE_CODE,
            view: "claude-code",
            parser: 1,
            storage: Storage::Log,
            unit: "line",
        };
        &FORMAT
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        let stores = [
            home.variable_or("CLAUDE_CONFIG_DIR", ".claude"),
            home.variable_or("XDG_CONFIG_HOME", ".config").join("claude"),
        ];
        let desktop = home.config_dirs().map(|dir| Root {
            path: dir.join("Claude").join("local-agent-mode-sessions"),
            depth: DESKTOP_DEPTH,
        });
        let stores = stores.map(|store| Root { path: store.join("projects"), depth: PROJECTS_DEPTH });
        stores.into_iter().chain(desktop).collect()
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        let name = file.name();
        let is_log =
            name.ends_with(".jsonl") && name != "journal.jsonl" && !name.ends_with(".tokledger.jsonl");
        let is_ours =
            name == MODEL_CALLS || is_log && (is_in_default_store(file) || file.opens_like(opens_transcript));
        is_ours.then(|| Source::of(file))
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        let name = input.source().path.file_stem().unwrap_or_default().to_string_lossy();
        input.read_log(sink, || transcript::Transcript::new(&name))
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::ALLOWLIST
    }
}

fn is_in_default_store(file: &Candidate) -> bool {
    let is_below = |levels| file.ancestor(levels) == "projects" && file.ancestor(levels + 1) == ".claude";
    is_below(2) || file.name().starts_with("agent-") && (4..=PROJECTS_DEPTH).any(is_below)
}

/// Qwen Code's lines have many of the same keys, but its messages have `parts`.
fn opens_transcript(head: &str) -> bool {
    let has = |mark: &str| head.contains(mark);
    has("\"userType\"") && has("\"parentUuid\"")
        || has("\"sessionId\"") && has("\"requestId\"") && has("\"input_tokens\"") && has("\"assistant\"")
        || OPENING_MARKS.into_iter().any(has) && !has("\"parts\"")
}
