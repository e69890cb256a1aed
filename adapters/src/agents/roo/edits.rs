//! Edit attempts, from the conversation. The interface's records leave out a file's first failure.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::conversation::{Block, Message, text_of};
use super::task::Task;
use crate::agents::ui_messages::result_header;
use crate::edit_tracker::EditTracker;
use crate::json::Raw;
use crate::record::{Verdict, key};
use crate::{Claim, Context, Edit, Reason, Sink, patch};

const EDIT_TOOLS: [&str; 9] = [
    "apply_diff",
    "write_to_file",
    "edit",
    "search_and_replace",
    "search_replace",
    "edit_file",
    "apply_patch",
    "insert_content",
    "fast_edit_file",
];

pub(super) const PARTLY: &str = "But unable to apply all diff parts";
pub(super) const READ_CUT: [&str; 3] =
    ["IMPORTANT: File content truncated", "[File truncated: showing", "<notice>Showing only"];

/// The phrase that comes first in a result decides, since what follows it may quote the file.
pub(super) const OUTCOMES: &[(&str, Verdict)] = &[
    (r#""operation":"created""#, Verdict::Applied),
    (r#""operation":"modified""#, Verdict::Applied),
    (r#""status":"denied""#, Verdict::Denied),
    (r#""type":"access_denied""#, Verdict::Denied),
    (r#""status":"error""#, FAILED),
    ("<operation>created</operation>", Verdict::Applied),
    ("<operation>modified</operation>", Verdict::Applied),
    ("Changes successfully applied to", Verdict::Applied),
    ("The content was successfully", Verdict::Applied),
    ("The user made the following updates", Verdict::Applied),
    ("Successfully deleted", Verdict::Applied),
    ("The user denied this operation", Verdict::Denied),
    ("rejected by the user", Verdict::Denied),
    ("is blocked by the .", Verdict::Denied),
    ("<error_details>", FAILED),
    ("Unable to apply diff to file", FAILED),
    ("File does not exist at path", FAILED),
    ("The tool execution failed", FAILED),
];
const FAILED: Verdict = Verdict::Failed(Reason::Other);

pub(super) const ERRORS: &[(&str, Verdict)] = &[
    // A file that the user has put off limits is reported as an error too.
    (r#""type":"access_denied""#, Verdict::Denied),
    ("No sufficiently similar match", Verdict::Failed(Reason::NoMatch)),
    ("No match found", Verdict::Failed(Reason::NoMatch)),
    ("Failed to find", Verdict::Failed(Reason::NoMatch)),
    ("Occurrence count mismatch", Verdict::Failed(Reason::Ambiguous)),
    (" matches of", Verdict::Failed(Reason::Ambiguous)),
    (" matches for", Verdict::Failed(Reason::Ambiguous)),
    ("File does not exist", Verdict::Failed(Reason::MissingFile)),
    ("File not found", Verdict::Failed(Reason::MissingFile)),
    ("Missing value for required parameter", Verdict::Failed(Reason::Malformed)),
    ("Invalid diff format", Verdict::Failed(Reason::Malformed)),
    ("Invalid patch format", Verdict::Failed(Reason::Malformed)),
    ("Unable to apply diff to file", Verdict::Failed(Reason::NoMatch)),
];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Arguments<'a> {
    path: Raw<'a>,
    file_path: Raw<'a>,
    target_file: Raw<'a>,
    patch: Raw<'a>,
    files: Raw<'a>,
}

impl Arguments<'_> {
    fn paths(&self) -> Vec<String> {
        let mut paths = patch::paths(&self.patch.text().unwrap_or_default());
        let listed = self.files.objects::<Arguments>().map(|file| file.path);
        paths.extend(
            [self.path, self.file_path, self.target_file].into_iter().chain(listed).filter_map(Raw::string),
        );
        paths
    }
}

pub(super) fn read(messages: &[Message], task: &Task, sink: &mut Sink) {
    let mut reader = Reader { task, tracker: EditTracker::default(), reads: HashMap::new() };
    for (position, message) in (1..).zip(messages) {
        let blocks: Vec<Block> = message.content.objects().collect();
        for (index, block) in blocks.iter().enumerate() {
            let place = Place { message, position, index };
            if block.kind.is("tool_use") {
                let paths = || block.input.object::<Arguments>().unwrap_or_default().paths();
                reader.called(block.id.json(), &block.name.text().unwrap_or_default(), paths, place, sink);
            } else if block.kind.is("tool_result") {
                reader.answered(block.tool_use_id.json(), || text_of(block.content), sink);
            } else if message.role.is("user") && opens_result(block) {
                // A call written as XML is known only by its result: a header, then the text.
                let text = block.text.text().unwrap_or_default();
                let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
                let Some((tool, path)) = result_header(first) else { continue };
                let next = || blocks.get(index + 1).filter(|next| !opens_result(next))?.text.string();
                reader.called("", tool, || path.map(str::to_owned).into_iter().collect(), place, sink);
                reader.answered(
                    "",
                    || if rest.trim().is_empty() { next().unwrap_or_default() } else { rest.to_owned() },
                    sink,
                );
            }
        }
    }
    reader.tracker.report_unanswered(sink);
}

fn opens_result(block: &Block) -> bool {
    block.text.json().starts_with("\"[") && block.text.json().contains("] Result:")
}

#[derive(Clone, Copy)]
struct Place<'a> {
    message: &'a Message<'a>,
    position: u64,
    index: usize,
}

struct Reader<'a> {
    task: &'a Task,
    tracker: EditTracker,
    reads: HashMap<String, Vec<String>>,
}

impl Reader<'_> {
    fn called(
        &mut self,
        id: &str,
        tool: &str,
        paths: impl FnOnce() -> Vec<String>,
        place: Place,
        sink: &Sink,
    ) {
        if tool == "read_file" {
            self.reads.insert(id.to_owned(), paths());
        } else if EDIT_TOOLS.contains(&tool) {
            let millis = place.message.ts.millis();
            let mut context = Arc::clone(&self.task.context);
            // Just before the message, which for an XML result already names the next request's model.
            let model =
                millis.and_then(|millis| self.task.conversation.model_before(millis.saturating_sub(1)));
            Context::set_model(&mut context, None, model);
            let key = key!(
                "roo",
                "edit",
                context.session,
                millis.unwrap_or(place.position.cast_signed()),
                place.index
            );
            let claim = Claim::new(
                key,
                &context,
                sink.time_or_file_date(millis),
                place.position,
                Edit::new(tool, paths()),
            );
            self.tracker.called(id, claim.in_turn(millis.and_then(|millis| self.task.turn_at(millis))));
        }
    }

    fn answered(&mut self, id: &str, result: impl FnOnce() -> String, sink: &mut Sink) {
        match self.reads.remove(id).as_deref() {
            Some([path]) => {
                let result = result();
                let is_cut = READ_CUT.iter().any(|phrase| result.contains(phrase));
                self.tracker.file_was_read(&self.task.context, path, is_cut);
            }
            // One result for several files does not say which of them was cut.
            Some(_) => {}
            None => self.tracker.answered(id, sink, || verdict(&result())),
        }
    }
}

fn verdict(result: &str) -> Verdict {
    let result = result.replace("\": \"", "\":\"");
    let found = OUTCOMES.iter().filter_map(|(phrase, verdict)| Some((result.find(phrase)?, *verdict)));
    match found.min_by_key(|(start, _)| *start) {
        Some((_, Verdict::Applied)) if result.contains(PARTLY) => Verdict::PartlyApplied,
        Some((_, Verdict::Failed(_))) => Verdict::of_error(&result, ERRORS),
        Some((_, verdict)) => verdict,
        None => Verdict::Unknown,
    }
}
