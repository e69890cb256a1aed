//! What Aider says of a reply's edits. Like a patch over several files, a reply is one attempt.

use serde::{Deserialize, Serialize};

use crate::record::Verdict;
use crate::{Edit, Reason};

pub(super) const FAILURES: [&str; 2] =
    ["The LLM did not conform to the edit format.", "Exception while updating files:"];
pub(super) const REASONS: &[(&str, Verdict)] = &[
    ("failed to match!", Verdict::Failed(Reason::NoMatch)),
    ("UnifiedDiffNoMatch", Verdict::Failed(Reason::NoMatch)),
    ("UnifiedDiffNotUnique", Verdict::Failed(Reason::Ambiguous)),
    ("Bad/missing filename", Verdict::Failed(Reason::Malformed)),
    ("No filename provided", Verdict::Failed(Reason::Malformed)),
    ("^^^ Expected", Verdict::Failed(Reason::Malformed)),
];
const NO_MATCH_IN: &str = "## SearchReplaceNoExactMatch: This SEARCH block failed to exactly match lines in ";

/// More files than any reply names; it bounds what a damaged history can make us keep.
const MAX_PATHS: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Attempt {
    paths: Vec<String>,
    applied: bool,
    skipped: bool,
    failure: Option<Reason>,
    /// Grows with all that is added, even the rest of a path whose line was still being written.
    pub revision: i64,
}

impl Attempt {
    /// Takes the first line of an output of Aider's.
    pub fn output(&mut self, text: &str) {
        let skipped = text.strip_prefix("Skipping edits to ").or(text.strip_prefix("Did not apply edit to "));
        // After a failure Aider applies nothing more until the next reply has been reported.
        if self.has_failed() {
            self.detail(text);
        } else if let Some(path) = text.strip_prefix("Applied edit to ") {
            self.applied = true;
            self.name(path);
        } else if let Some(path) = skipped {
            self.skipped = true;
            self.name(
                path.trim_end_matches(" (--dry-run)").trim_end_matches(" that matches gitignore spec."),
            );
        } else if FAILURES.contains(&text) {
            self.failure = Some(Reason::Other);
            self.revision += 1;
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Takes a line that may belong to the explanation of a failure.
    pub fn detail(&mut self, text: &str) {
        let Some(known) = self.failure else { return };
        if let Some(path) = text.strip_prefix(NO_MATCH_IN) {
            self.name(path);
        } else if (text.starts_with("# The other ") && text.ends_with("applied successfully."))
            || text.starts_with("Note: some hunks did apply successfully")
        {
            self.applied = true;
            self.revision += 1;
        } else if let Verdict::Failed(reason) = Verdict::of_error(text, REASONS)
            && known == Reason::Other
            && reason != known
        {
            self.failure = Some(reason);
            self.revision += 1;
        }
    }

    pub fn edit(&self, format: &str) -> Option<Edit> {
        let verdict = match (self.applied, self.failure, self.skipped) {
            (true, None, false) => Verdict::Applied,
            (true, _, _) => Verdict::PartlyApplied,
            (false, Some(reason), _) => Verdict::Failed(reason),
            (false, None, true) => Verdict::Denied,
            (false, None, false) => return None,
        };
        // Files are sent whole.
        Some(Edit {
            after_truncated_read: Some(false),
            ..Edit::new(format, self.paths.clone()).with(verdict)
        })
    }

    fn name(&mut self, path: &str) {
        if self.paths.len() < MAX_PATHS && !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
        self.revision += 1 + path.len() as i64;
    }
}
