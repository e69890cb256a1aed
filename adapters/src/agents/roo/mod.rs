//! Roo Code, and the tasks of Kilo Code's extension and first CLI, which were a fork of it.

mod allowlist;
mod conversation;
mod edits;
mod owner;
mod task;

use super::opencode::KILO;
use super::ui_messages;
use crate::discovery::is_uuid;
use crate::input::Input;
use crate::{Adapter, Agent, Allowlist, Candidate, Format, Home, ReadError, Root, Sink, Source, Storage};
use owner::Owner;

pub(super) static ADAPTERS: &[&dyn Adapter] = &[&ROO_TASKS, &KILO_TASKS];

static ROO: Agent = Agent {
    id: "roo",
    name: "Roo Code",
    never_stored: "the provider, reasoning apart from output, or the tokens of compaction summaries",
};

struct Tasks {
    format: &'static Format,
    owner: Owner,
    /// The release from which `tokensIn` includes the cache for every provider.
    cache_included_since: i64,
}

static ROO_TASKS: Tasks = Tasks {
    format: &Format { agent: &ROO, view: "roo", parser: 1, storage: Storage::Document, unit: "record" },
    owner: Owner::Roo,
    // 3.29.5, on 2025-11-01.
    cache_included_since: 1_761_955_200_000,
};

static KILO_TASKS: Tasks = Tasks {
    format: &Format {
        agent: &KILO,
        view: "kilo-legacy",
        parser: 1,
        storage: Storage::Document,
        unit: "record",
    },
    owner: Owner::Kilo,
    // 4.119.0, at 18:00 UTC on 2025-11-12.
    cache_included_since: 1_762_970_400_000,
};

const CONVERSATION: usize = 0;
const HISTORY_ITEM: usize = 1;
const TASK_INDEX: usize = 0;

/// Whether a task's file belongs to Roo Code or Kilo Code rather than to Cline.
pub(super) fn owns(file: &Candidate) -> bool {
    !Owner::Cline.wrote(file)
}

impl Adapter for Tasks {
    fn format(&self) -> &'static Format {
        self.format
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        self.owner
            .stores(home)
            .into_iter()
            .map(|store| Root { path: store.join("tasks"), depth: 2 })
            .collect()
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        (ui_messages::is_named(file) && self.owner.wrote(file)).then(|| Source {
            companions: ["api_conversation_history.json", "history_item.json"]
                .map(|name| file.path().with_file_name(name))
                .into(),
            indexes: file
                .path()
                .ancestors()
                .nth(2)
                .map(|tasks| tasks.join("_index.json"))
                .into_iter()
                .collect(),
            label: uuid_in(&file.ancestor(1)).unwrap_or(&file.ancestor(1)).to_owned(),
            ..Source::of(file)
        })
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        task::read(self, input, sink)
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::ALLOWLIST
    }
}

/// A copy of a task's folder, such as "UUID (2)", is still that task.
fn uuid_in(folder: &str) -> Option<&str> {
    folder.get(..36).filter(|start| is_uuid(start))
}
