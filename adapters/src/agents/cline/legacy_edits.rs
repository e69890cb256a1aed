//! Edit attempts in a legacy task.
//!
//! The dependable outcome is the tool's result, quoted in the text of the next request. What the
//! interface showed is all there is for an edit that no request followed.

use serde::Deserialize;

use crate::agents::ui_messages::result_header;
use crate::json::Raw;
use crate::record::Verdict;
use crate::{Edit, Reason, patch};

const EDIT_TOOLS: [&str; 3] = ["replace_in_file", "write_to_file", "apply_patch"];

pub(super) const APPLIED: [&str; 3] = [
    "The content was successfully saved",
    "Successfully applied patch",
    "The user made the following updates",
];
pub(super) const DENIED: &str = "The user denied this";
pub(super) const FAILED: &str = "The tool execution failed with the following error";
/// Follows a second header for a `replace_in_file` that has just failed.
pub(super) const REPEATED_HEADER: &str = "(tool did not return anything)";

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("does not match anything in the file", Verdict::Failed(Reason::NoMatch)),
    ("File not found", Verdict::Failed(Reason::MissingFile)),
    ("Missing value for required parameter", Verdict::Failed(Reason::Malformed)),
    ("Unknown line while parsing", Verdict::Failed(Reason::Malformed)),
];

/// The edits whose results `text` reports, in order.
pub(super) fn results(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        // A saved file is quoted whole, and could itself hold something like a header.
        if line.starts_with("<final_file_content") {
            lines.find(|line| line.ends_with("</final_file_content>"));
        }
        let Some((tool, path)) = header(line) else { continue };
        let mut body = lines.clone().filter(|line| !line.is_empty());
        let first = body.next().unwrap_or_default();
        let verdict = if first.starts_with(REPEATED_HEADER) {
            continue;
        } else if APPLIED.iter().any(|phrase| first.starts_with(phrase)) {
            Verdict::Applied
        } else if first.starts_with(DENIED) {
            Verdict::Denied
        } else if first.starts_with(FAILED) {
            let error: String =
                body.take_while(|line| *line != "</error>" && header(line).is_none()).collect();
            Verdict::of_error(&error, ERRORS)
        } else {
            Verdict::Unknown
        };
        edits.push(Edit::new(tool, path.map(str::to_owned).into_iter().collect()).with(verdict));
    }
    edits
}

fn header(line: &str) -> Option<(&str, Option<&str>)> {
    result_header(line).filter(|(tool, _)| EDIT_TOOLS.contains(tool))
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ShownTool<'a> {
    tool: Raw<'a>,
    path: Raw<'a>,
    content: Raw<'a>,
}

/// The edit in the text of a `tool` record, if that is what it shows.
pub(super) fn shown(text: &str) -> Option<Edit> {
    let shown: ShownTool = serde_json::from_str(text).ok()?;
    if !["editedExistingFile", "newFileCreated", "fileDeleted"].iter().any(|tool| shown.tool.is(tool)) {
        return None;
    }
    let content = shown.content.text().unwrap_or_default();
    let tool = if content.contains("*** Begin Patch") || !patch::paths(&content).is_empty() {
        "apply_patch"
    } else if content.contains("--- SEARCH") || content.contains("<<< SEARCH") {
        "replace_in_file"
    } else {
        "write_to_file"
    };
    Some(Edit::new(tool, shown.path.string().into_iter().collect()))
}

/// The edits that the interface showed since the last request.
#[derive(Default)]
pub(super) struct Shown(Vec<Edit>);

impl Shown {
    /// `is_settled` says that the edit ran without asking, and was not still being streamed.
    pub fn tool(&mut self, edit: Edit, is_settled: bool) {
        let verdict = if is_settled { Verdict::Applied } else { Verdict::Unknown };
        // A patch is shown once for each of its files.
        match self.0.last_mut().filter(|last| last.tool == "apply_patch" && edit.tool == last.tool) {
            Some(last) if last.reason.is_none() && last.paths != edit.paths => last.paths.extend(edit.paths),
            _ => self.0.push(edit.with(verdict)),
        }
    }

    pub fn diff_error(&mut self, path: &str) {
        self.0
            .push(Edit::new("replace_in_file", vec![path.to_owned()]).with(Verdict::Failed(Reason::NoMatch)));
    }

    pub fn error(&mut self, text: &str) {
        let names_it = |edit: &mut Edit| text.starts_with(&format!("Error executing {}", edit.tool));
        if let Some(edit) = self.0.pop_if(names_it) {
            self.0.push(edit.with(Verdict::of_error(text, ERRORS)));
        }
    }

    /// The edits of the reply that has ended, given the text of the request that follows it.
    pub fn settle(&mut self, next_request: &str) -> Vec<Edit> {
        let (mut shown, mut edits) = (std::mem::take(&mut self.0), results(next_request));
        if edits.is_empty() {
            return shown;
        }
        // The header of a patch's result names no file.
        shown.retain(|edit| edit.tool == "apply_patch");
        for (edit, shown) in edits.iter_mut().filter(|edit| edit.tool == "apply_patch").zip(shown) {
            edit.paths = shown.paths;
        }
        edits
    }
}
