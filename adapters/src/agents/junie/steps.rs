//! The steps of a task. Each is logged at every change of its status, and again when the task ends.

use serde::Deserialize;

use super::events::AgentEvent;
use crate::json::Raw;
use crate::record::Verdict;
use crate::{Edit, Reason, patch};

const FILE_CHANGES: &str = "FileChangesBlockUpdatedEvent";
const MCP: &str = "McpBlockUpdatedEvent";
const IDE_EDIT_TOOLS: [&str; 2] = ["idea/apply_patch", "idea/create_new_file"];

/// The kinds of step that are tool calls.
pub(super) const TOOL_KINDS: [&str; 5] =
    [FILE_CHANGES, MCP, "TerminalBlockUpdatedEvent", "ViewFilesBlockUpdatedEvent", "ToolBlockUpdatedEvent"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Target<'a> {
    before_relative_path: Raw<'a>,
    after_relative_path: Raw<'a>,
    path_in_project: Raw<'a>,
    patch: Raw<'a>,
}

/// The attempt as this event leaves it, if the step changes files.
pub(super) fn edit(step: &AgentEvent) -> Option<Edit> {
    let edit = if step.kind.is(FILE_CHANGES) {
        let path =
            |change: Target| change.after_relative_path.string().or(change.before_relative_path.string());
        Edit::new("file_changes", step.changes.objects().filter_map(path).collect())
    } else {
        let tool = IDE_EDIT_TOOLS.iter().find(|tool| step.kind.is(MCP) && step.tool_name.is(tool))?;
        let input = step.input.text().unwrap_or_default();
        let target: Target = serde_json::from_str(&input).unwrap_or_default();
        let mut paths = patch::paths(&target.patch.text().unwrap_or_default());
        paths.extend(target.path_in_project.string());
        Edit::new(tool, paths)
    };
    let verdict = match step.status.text().as_deref() {
        Some("COMPLETED") => Verdict::Applied,
        Some("FAILED") => Verdict::Failed(Reason::Other),
        Some("REJECTED") => Verdict::Denied,
        _ => Verdict::Unknown,
    };
    Some(Edit { failures_hidden: true, ..edit.with(verdict) })
}
