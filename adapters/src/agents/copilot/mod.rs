//! GitHub Copilot. Its CLI keeps a log for each session and, in newer versions, a table of all requests.
//! VS Code keeps a file for each chat.
//!
//! GitHub charges credits or premium requests, not tokens. Credits are a recorded cost. Premium requests
//! are no money, and are kept as a count.

mod allowlist;
mod chat;
mod events;
mod metering;
mod run;
mod table;

use std::path::PathBuf;

use crate::input::Input;
use crate::json::has_key;
use crate::{
    Adapter, Agent, Allowlist, Candidate, Context, Format, Home, ReadError, Root, Sink, Source, Storage,
};

pub(super) static ADAPTERS: &[&dyn Adapter] =
    &[&Log, &table::Table, &chat::Chat::Journal, &chat::Chat::Document];

static COPILOT: Agent = Agent {
    id: "copilot",
    name: "GitHub Copilot",
    never_stored: "a cost, but for credits; in older versions of the CLI, the input of a killed run; in VS Code, \
                   the outcomes of edits, and the input of most turns",
};

const LOG: &str = "events.jsonl";
const SESSIONS: &str = "session-state";

fn cli_folders(home: &Home) -> impl Iterator<Item = PathBuf> {
    let earlier = home.variable("XDG_STATE_HOME").map(|state| state.join(".copilot"));
    [home.variable_or("COPILOT_HOME", ".copilot")].into_iter().chain(earlier)
}

fn cli_context(session: &str) -> Context {
    Context { client: Some("cli".to_owned()), ..Context::new(COPILOT.id, session) }
}

struct Log;

impl Adapter for Log {
    fn format(&self) -> &'static Format {
        const { &Format { agent: &COPILOT, id: "copilot-events", parser: 1, storage: Storage::Log, unit: "line" } }
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        cli_folders(home).map(|folder| Root { path: folder.join(SESSIONS), depth: 2 }).collect()
    }

    fn passes_over(&self, name: &str, depth: usize) -> bool {
        depth == 2 && name != LOG
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        let has_header = |head: &str| has_key(head.lines().next().unwrap_or_default(), "copilotVersion");
        let in_place = file.name() == LOG && file.ancestor(2) == SESSIONS;
        (in_place || ((file.name() == LOG || file.is_named()) && file.opens_like(has_header)))
            .then(|| Source { label: file.ancestor(1).into(), ..Source::of(file) })
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        let context = cli_context(&input.source().label);
        input.read_log(sink, || events::Events::new(context))
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::CLI
    }
}
