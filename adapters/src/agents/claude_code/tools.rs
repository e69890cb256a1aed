//! Edit attempts, and the reads that came before them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::entry::{Block, Entry, FileRead};
use crate::edit_tracker::EditTracker;
use crate::json::Raw;
use crate::record::{Count, Verdict, is_unique, key};
use crate::{Claim, Context, Edit, Key, Reason, Sink};

const EDIT_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

/// An error quotes the text that was looked for, so the errors that quote come first.
pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("String to replace not found", Verdict::Failed(Reason::NoMatch)),
    ("matches of the string to replace", Verdict::Failed(Reason::Ambiguous)),
    ("File does not exist", Verdict::Failed(Reason::MissingFile)),
    ("File has not been read yet", Verdict::Failed(Reason::NotRead)),
    ("modified since read", Verdict::Failed(Reason::NotRead)),
    ("InputValidationError", Verdict::Failed(Reason::Malformed)),
    ("No changes to make", Verdict::Failed(Reason::Other)),
    ("requested permissions to", Verdict::Denied),
    ("The user doesn't want to", Verdict::Denied),
    ("has been denied", Verdict::Denied),
    ("denied by your permission settings", Verdict::Denied),
    ("Request interrupted by user", Verdict::Denied),
];

const REFUSALS: [(&str, Reason); 3] = [
    ("text_not_found", Reason::NoMatch),
    ("text_repeated", Reason::Ambiguous),
    ("file_not_found", Reason::MissingFile),
];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Arguments<'a> {
    file_path: Raw<'a>,
    notebook_path: Raw<'a>,
    limit: Count,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tools {
    edits: EditTracker,
    /// How many lines each unanswered `Read` asked for, where it said.
    read_limits: BTreeMap<String, u64>,
}

impl Tools {
    /// `claim` gives an attempt its circumstances.
    pub fn called(&mut self, entry: &Entry, call: &Block, claim: impl FnOnce(Key, Edit) -> Claim<Edit>) {
        let Some(id) = call.id.text() else { return };
        let arguments = || call.input.object::<Arguments>().unwrap_or_default();
        if let Some(tool) = EDIT_TOOLS.iter().find(|tool| call.name.is(tool)) {
            let Arguments { file_path, notebook_path, .. } = arguments();
            let paths = file_path.string().or_else(|| notebook_path.string()).into_iter().collect();
            // A local server may number its calls afresh in each reply. A fork keeps the line's id.
            let line = if is_unique(&id) { None } else { entry.uuid.text() };
            let key = key!("claude-code", "edit", id, line.unwrap_or_default());
            self.edits.called(&id, claim(key, Edit::new(tool, paths)));
        } else if call.name.is("Read")
            && let Some(limit) = arguments().limit.get()
        {
            self.read_limits.insert(id.into_owned(), limit);
        }
    }

    pub fn answered(&mut self, entry: &Entry, result: &Block, sink: &mut Sink) {
        let Some(id) = result.tool_use_id.text() else { return };
        self.edits.answered(&id, sink, || verdict(entry, result));
        let limit = self.read_limits.remove(&*id);
        let file = entry.tool_use_result.or_default().file.or_default();
        if let Some((truncated, path)) = is_truncated(&file, limit).zip(file.file_path.text()) {
            let context = Context { project: entry.cwd.string(), ..Context::default() };
            self.edits.file_was_read(&context, &path, truncated);
        }
    }

    pub fn report_unanswered(&self, sink: &mut Sink) {
        self.edits.report_unanswered(sink);
    }
}

fn verdict(entry: &Entry, result: &Block) -> Verdict {
    let refusal = entry.tool_result_file_refusal.or_default().reason;
    if !result.is_error.is_true() {
        Verdict::Applied
    } else if !entry.tool_denial_kind.is_absent()
        || entry.permission_decision.or_default().decision.is("reject")
    {
        Verdict::Denied
    } else if let Some(&(_, reason)) = REFUSALS.iter().find(|(name, _)| refusal.is(name)) {
        Verdict::Failed(reason)
    } else {
        Verdict::of_error(result.content.json(), ERRORS)
    }
}

/// Whether a read stopped short of both the file's end and the lines that it asked for.
fn is_truncated(file: &FileRead, limit: Option<u64>) -> Option<bool> {
    let (shown, total) = (file.num_lines.get()?, file.total_lines.get()?);
    let skipped = file.start_line.get().unwrap_or(1).saturating_sub(1);
    Some(skipped + shown < total && limit.is_none_or(|limit| shown < limit))
}
