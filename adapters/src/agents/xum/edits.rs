//! The tool calls among a reply's parts.

use serde::Deserialize;

use crate::edit_tracker::EditTracker;
use crate::json::{Object, Raw};
use crate::record::{Verdict, key};
use crate::{Claim, Edit, Reason, Sink, ToolCalls, Usage};

const EDIT_TOOLS: [&str; 3] = ["file_edit_replace_string", "file_edit_replace_lines", "file_edit_insert"];
pub(super) const LINE_CUT: &str = "... [truncated]";

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("old_string not found", Verdict::Failed(Reason::NoMatch)),
    ("old_string appears", Verdict::Failed(Reason::Ambiguous)),
    ("expected_lines validation failed", Verdict::Failed(Reason::NoMatch)),
    ("File not found", Verdict::Failed(Reason::MissingFile)),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Part<'a> {
    tool_name: Raw<'a>,
    state: Raw<'a>,
    input: Raw<'a>,
    output: Object<Output<'a>>,
    failed: Raw<'a>,
    nested_calls: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Arguments<'a> {
    path: Raw<'a>,
    file_path: Raw<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Output<'a> {
    success: Raw<'a>,
    error: Raw<'a>,
    content: Raw<'a>,
}

/// Reports the edits among the `parts` of `reply`, and counts all of its calls.
pub(super) fn read(
    parts: Raw,
    reply: &Claim<Usage>,
    tracker: &mut EditTracker,
    sink: &mut Sink,
) -> ToolCalls {
    let mut tools = ToolCalls::default();
    let calls = parts.objects::<Part>().flat_map(|part| {
        let nested = part.nested_calls.objects::<Part>();
        std::iter::once(part).chain(nested)
    });
    for call in calls {
        let Some(tool) = call.tool_name.text() else { continue };
        tools.add(&tool, call.input.json());
        let path = || {
            let arguments: Arguments = call.input.object()?;
            arguments.path.string().or(arguments.file_path.string())
        };
        let output = call.output.or_default();
        if EDIT_TOOLS.contains(&&*tool) {
            let edit = Edit::new(&tool, path().into_iter().collect());
            let claim = Claim::new(
                key!(reply.key, "edit", tools.count),
                &reply.context,
                reply.time,
                reply.position,
                edit,
            );
            // A call and its result are one part, so no call waits for another line.
            tracker.called("", claim.in_turn(reply.turn));
            tracker.answered("", sink, || call.verdict());
        } else if tool == "file_read"
            && output.success.is_true()
            && let Some(path) = path()
        {
            tracker.file_was_read(&reply.context, &path, output.content.json().contains(LINE_CUT));
        }
    }
    tools
}

impl Part<'_> {
    fn verdict(&self) -> Verdict {
        let output = self.output.or_default();
        let succeeded = if self.state.is("output-redacted") {
            Some(!self.failed.is_true())
        } else {
            output.success.flag()
        };
        match succeeded {
            Some(true) => Verdict::Applied,
            None if output.error.is_absent() => Verdict::Unknown,
            _ => Verdict::of_error(output.error.json(), ERRORS),
        }
    }
}
