//! The SDK's tool calls and their results, which the store and the stream write alike.

use serde::Deserialize;

use crate::edit_tracker::EditTracker;
use crate::json::Raw;
use crate::record::{Verdict, is_unique, key};
use crate::{Context, Edit, Key, Reason, patch};

pub(super) const READ_TOOL: &str = "read_files";

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("NOT a tool or system failure", Verdict::Denied),
    ("was denied by user", Verdict::Denied),
    ("was not approved", Verdict::Denied),
    ("User denied", Verdict::Denied),
    ("text not found", Verdict::Failed(Reason::NoMatch)),
    ("did not match the current file content", Verdict::Failed(Reason::NoMatch)),
    ("multiple occurrences", Verdict::Failed(Reason::Ambiguous)),
    ("File not found", Verdict::Failed(Reason::MissingFile)),
    ("Unknown line while parsing", Verdict::Failed(Reason::Malformed)),
    ("Invalid input", Verdict::Failed(Reason::Malformed)),
    ("rejected before execution", Verdict::Failed(Reason::Malformed)),
];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Arguments<'a> {
    path: Raw<'a>,
    input: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ToolResult<'a> {
    query: Raw<'a>,
    result: Raw<'a>,
    success: Raw<'a>,
    error: Raw<'a>,
}

/// The attempt that a call makes, if its tool changes files.
pub(super) fn edit(tool: &str, arguments: Raw) -> Option<Edit> {
    let parsed = || arguments.object::<Arguments>().unwrap_or_default();
    let paths = match tool {
        "editor" => parsed().path.string().into_iter().collect(),
        "apply_patch" => {
            patch::paths(&parsed().input.text().or_else(|| arguments.text()).unwrap_or_default())
        }
        _ => return None,
    };
    Some(Edit::new(tool, paths))
}

/// The key that joins an edit in the store to the same edit in a stream.
///
/// Some local servers number their calls (`call_0`) afresh in every reply. Such an id is no
/// identity, so the counts of its reply, which both formats have, or else its key qualify it.
pub(super) fn edit_key(call_id: &str, fingerprint: impl FnOnce() -> Option<i64>, reply: Key) -> Key {
    if is_unique(call_id) {
        return key!("cline", "edit", call_id);
    }
    key!("cline", "edit", call_id, fingerprint().unwrap_or(reply.tag()))
}

/// `output` is an object in the stream, and the same object inside a string in the store. An
/// ordinary failure does not set `is_error`.
pub(super) fn verdict(output: Raw, is_error: bool) -> Verdict {
    let text = output.text();
    let parsed: Option<ToolResult> = match &text {
        Some(text) => serde_json::from_str(text).ok(),
        None => output.object().or_else(|| output.objects().next()),
    };
    let result = parsed.unwrap_or_default();
    match result.success.flag() {
        Some(true) => Verdict::Applied,
        None if !is_error && result.error.is_absent() => Verdict::Unknown,
        _ if result.error.is_absent() => Verdict::of_error(output.json(), ERRORS),
        _ => Verdict::of_error(result.error.json(), ERRORS),
    }
}

/// Notes, for each file in a `read_files` result, whether the model saw less than it asked for.
pub(super) fn note_reads(output: Raw, context: &Context, edits: &mut EditTracker) {
    for read in output.objects::<ToolResult>().filter(|read| read.success.is_true()) {
        if let Some(query) = read.query.text() {
            edits.file_was_read(context, without_range(&query), is_truncated(read.result.json()));
        }
    }
}

/// A query for part of a file ends in `:10-20` or `:10-EOF`.
fn without_range(query: &str) -> &str {
    let is_range = |range: &str| range.split_once('-').is_some_and(|(start, _)| start.parse::<u64>().is_ok());
    query.rsplit_once(':').filter(|(_, range)| is_range(range)).map_or(query, |(path, _)| path)
}

/// `json` is the file's text as a JSON string, where a line ends in `\n` or in the closing quote.
fn is_truncated(json: &str) -> bool {
    let last_line = json.rsplit("\\n").next().unwrap_or_default().trim_start_matches('"');
    last_line.starts_with("[Showing lines ")
        || last_line.ends_with("[line truncated]\"")
        || json.contains("[line truncated]\\n")
}
