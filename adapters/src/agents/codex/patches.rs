//! Patches, which reach the tool directly, through a shell, or from a script.

use std::collections::BTreeMap;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::entry::Changes;
use super::thread::{Place, Thread};
use crate::json::Raw;
use crate::record::{Verdict, is_unique, key};
use crate::{Claim, Edit, Key, Reason, Sink, patch};

const TOOL: &str = "apply_patch";
const SHELLS: [&str; 5] = ["exec_command", "shell", "shell_command", "local_shell_call", "container.exec"];
const SCRIPT_TOOL: &str = "exec";
/// Collects what a script prints after its own call has returned.
const WAIT_TOOL: &str = "wait";

const BEGIN: &str = "*** Begin Patch";
const SCRIPT_CALL: &str = "tools.apply_patch(";
const REJECTED: &str = "apply_patch verification failed";
const SUCCESS: &str = "Success. Updated";
const SCRIPT_COMPLETED: &str = "Script completed";
const SCRIPT_RUNNING: &str = "Script running";
/// The answer to a tool that the model made up.
const NO_SUCH_TOOL: [&str; 2] = ["unsupported call", "unsupported custom tool call"];
/// How the arguments of a shell, or of the patch tool as a function, open within their string.
const PATCH_ARGUMENTS: [&str; 3] = [r#""{\"cmd\""#, r#""{\"command\""#, r#""{\"input\""#];
/// A script with one of these may complete although its patch failed.
const ERROR_HANDLERS: [&str; 2] = ["catch", "allSettled"];

pub(super) const CALL_PHRASES: &[&str] = &[TOOL, SCRIPT_CALL, ERROR_HANDLERS[0], ERROR_HANDLERS[1]];
pub(super) const OUTPUT_PHRASES: &[&str] =
    &[REJECTED, SUCCESS, SCRIPT_COMPLETED, SCRIPT_RUNNING, NO_SUCH_TOOL[0], NO_SUCH_TOOL[1]];

/// An error quotes the lines that were looked for, so the errors that quote come first.
pub(super) const ERRORS: &[(&str, Verdict)] = &[
    ("Failed to find expected lines", Verdict::Failed(Reason::NoMatch)),
    ("Failed to find context", Verdict::Failed(Reason::NoMatch)),
    ("invalid patch", Verdict::Failed(Reason::Malformed)),
    ("invalid hunk", Verdict::Failed(Reason::Malformed)),
    ("Failed to read", Verdict::Failed(Reason::MissingFile)),
    ("Failed to write file", Verdict::Failed(Reason::Other)),
    ("Failed to delete file", Verdict::Failed(Reason::Other)),
    ("Failed to create parent", Verdict::Failed(Reason::Other)),
    ("approval request failed", Verdict::Denied),
    ("rejected by user", Verdict::Denied),
    ("patch rejected", Verdict::Denied),
    ("aborted by user", Verdict::Denied),
    ("blocked by PreToolUse hook", Verdict::Denied),
    ("rejected due to unacceptable risk", Verdict::Denied),
    ("Automatic approval review", Verdict::Denied),
];

/// What an event says of a patch that got as far as the files.
pub(super) struct Report<'a> {
    pub id: Raw<'a>,
    pub status: Raw<'a>,
    pub success: Raw<'a>,
    pub stderr: Raw<'a>,
    pub changes: &'a Changes,
}

/// A call that may apply several patches. Their events do not bear its id.
#[derive(Serialize, Deserialize)]
struct Script {
    /// The call whose output will end it: its own, then each `wait`.
    call_id: String,
    first: Claim<Edit>,
    patches: u32,
    handles_errors: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Patches {
    waiting: BTreeMap<String, Claim<Edit>>,
    script: Option<Script>,
    /// Calls that only look like patches. The output tells a new tool from one that the model made up.
    lookalikes: BTreeMap<String, Claim<Edit>>,
}

impl Patches {
    pub fn called(
        &mut self,
        tool: &str,
        id: &str,
        arguments: Raw,
        thread: &Thread,
        place: Place,
        sink: &mut Sink,
    ) {
        if let (WAIT_TOOL, Some(script)) = (tool, &mut self.script) {
            script.call_id = id.to_owned();
        }
        let json = arguments.json();
        let find = |phrase: &str| memmem::find(json.as_bytes(), phrase.as_bytes());
        let has_heredoc = || find(TOOL).is_some_and(|command| Some(command) < find(BEGIN));
        let is_script = tool == SCRIPT_TOOL && (find(SCRIPT_CALL).is_some() || has_heredoc());
        let is_shell = SHELLS.contains(&tool);
        let is_lookalike = !(is_shell || tool == TOOL || tool == SCRIPT_TOOL) && looks_like_patch(tool, json);
        if !(tool == TOOL || is_script || is_lookalike || is_shell && has_heredoc()) {
            return;
        }
        let paths = named_paths(arguments, tool == TOOL || is_lookalike);
        let paths = paths.into_iter().map(|path| absolute(path, thread)).collect();
        let claim = thread.claim(edit_key(id, thread, place), place, Edit::new(TOOL, paths));
        if is_script {
            self.end_script(Verdict::Unknown, sink);
            let handles_errors = ERROR_HANDLERS.into_iter().any(|word| find(word).is_some());
            self.script = Some(Script { call_id: id.to_owned(), first: claim, patches: 0, handles_errors });
        } else if is_lookalike {
            self.lookalikes.insert(id.to_owned(), claim);
        } else {
            self.waiting.insert(id.to_owned(), claim);
        }
    }

    /// Whether a call whose output matters is unanswered.
    pub fn is_waiting(&self) -> bool {
        self.script.is_some() || !self.waiting.is_empty() || !self.lookalikes.is_empty()
    }

    pub fn reported(&mut self, report: Report, thread: &Thread, place: Place, sink: &mut Sink) {
        let Some(id) = report.id.text() else { return sink.missing_field(place.position, "call_id") };
        let (stderr, is_failed) = (report.stderr.json(), report.status.is("failed"));
        let verdict = match report.success.flag() {
            _ if report.status.is("declined") => Verdict::Denied,
            Some(true) if is_failed => Verdict::Unclear,
            Some(true) => Verdict::of_success(stderr, ERRORS),
            None if report.status.is("completed") => Verdict::of_success(stderr, ERRORS),
            None if !is_failed => Verdict::Unclear,
            _ => Verdict::of_error(stderr, ERRORS),
        };
        let mut claim = (self.waiting.remove(&*id))
            .or_else(|| self.script.as_mut().map(Script::next_patch))
            .unwrap_or_else(|| {
                thread.claim(edit_key(&id, thread, place), place, Edit::new(TOOL, Vec::new()))
            });
        if let Some(changes) = report.changes.0.as_ref().filter(|changes| !changes.is_empty()) {
            claim.fact.paths = changes.keys().cloned().collect();
        }
        sink.add_judged_edit(claim, verdict);
    }

    /// Only the output of a patch that had no event is examined.
    pub fn answered(&mut self, id: &str, output: Raw, sink: &mut Sink) {
        let output = output.json();
        if let Some(claim) = self.lookalikes.remove(id)
            && !NO_SUCH_TOOL.iter().any(|answer| output.contains(answer))
        {
            return sink.add_unknown_edit(claim);
        }
        if let Some(claim) = self.waiting.remove(id) {
            return sink.add_judged_edit(claim, verdict(output));
        }
        let Some(script) = self.script.as_mut().filter(|script| script.call_id == id) else { return };
        for error in output.split(REJECTED).skip(1) {
            sink.add_judged_edit(script.next_patch(), Verdict::of_error(error, ERRORS));
        }
        if !output.contains(SCRIPT_RUNNING) {
            // A patch that fails throws, so in a script that ran to its end it applied.
            let threw_nothing = output.contains(SCRIPT_COMPLETED) && !script.handles_errors;
            let told = Some(verdict(output)).filter(|told| *told != Verdict::Unknown || !threw_nothing);
            self.end_script(told.unwrap_or(Verdict::Applied), sink);
        }
    }

    /// Reports the calls that have no result yet. A result that arrives later supersedes them.
    pub fn report_open(&self, sink: &mut Sink) {
        let script = self.script.iter().filter(|script| script.patches == 0).map(|script| &script.first);
        self.waiting.values().chain(script).for_each(|claim| sink.add_edit(claim.clone()));
    }

    /// No result comes after its turn.
    pub fn end_turn(&mut self, sink: &mut Sink) {
        self.report_open(sink);
        *self = Self::default();
    }

    /// `verdict` serves if nothing has told of a patch.
    fn end_script(&mut self, verdict: Verdict, sink: &mut Sink) {
        if let Some(script) = self.script.take().filter(|script| script.patches == 0) {
            sink.add_judged_edit(script.first, verdict);
        }
    }
}

impl Script {
    fn next_patch(&mut self) -> Claim<Edit> {
        self.patches += 1;
        let key = if self.patches == 1 { self.first.key } else { key!(self.first.key, self.patches) };
        Claim { key, ..self.first.clone() }
    }
}

/// Whether the arguments of an unknown tool, as JSON, are a patch, or a command or a script with one.
/// An MCP server's tool is not the writer's own.
fn looks_like_patch(tool: &str, json: &str) -> bool {
    let is_script = || !json.starts_with("\"{") && json.contains(SCRIPT_CALL);
    let is_command =
        || PATCH_ARGUMENTS.iter().any(|opening| json.starts_with(opening)) && json.contains(BEGIN);
    let is_patch = json.trim_start_matches('"').starts_with(BEGIN);
    !tool.starts_with("mcp") && (is_patch || is_script() || is_command())
}

fn verdict(output: &str) -> Verdict {
    let is_rejected = output.contains(REJECTED);
    if !is_rejected && output.contains(SUCCESS) {
        Verdict::Applied
    } else if is_rejected || ERRORS.iter().any(|(phrase, _)| output.contains(phrase)) {
        Verdict::of_error(output, ERRORS)
    } else {
        Verdict::Unknown
    }
}

/// A local server may number its calls afresh in each reply.
fn edit_key(id: &str, thread: &Thread, place: Place) -> Key {
    if is_unique(id) {
        return key!("codex", "edit", id);
    }
    key!("codex", "edit", id, thread.context.session, place.time.millis)
}

/// Unless the patch is the whole argument, it is a string literal within JSON or JavaScript.
fn named_paths(arguments: Raw, may_be_whole: bool) -> Vec<String> {
    let json = arguments.json();
    // Nearly all of a patch lies after its last header, and need not be unescaped.
    let headers = patch::through_last_header(json).filter(|_| json.starts_with('"'));
    let headers = headers.map(|opening| format!("{opening}\""));
    let arguments = headers.as_deref().and_then(crate::json::parse).unwrap_or(arguments);
    let text = arguments.text().unwrap_or(json.into());
    if may_be_whole && !text.starts_with('{') {
        return patch::paths(&text);
    }
    let lines: Vec<_> = text.split("\\\\").map(|piece| piece.replace("\\n", "\n")).collect();
    patch::paths(&lines.join("\\"))
}

/// An event names files by their whole path, and a patch from the working folder.
fn absolute(path: String, thread: &Thread) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    match thread.context.project.as_deref().filter(|_| !is_absolute) {
        Some(folder) if folder.contains('\\') => format!("{folder}\\{}", path.replace('/', "\\")),
        Some(folder) => format!("{folder}/{path}"),
        None => path,
    }
}
