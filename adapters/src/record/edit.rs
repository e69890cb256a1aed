//! One call of a tool that changes files.

use serde::{Deserialize, Serialize};

use super::named_enum;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub outcome: Outcome,
    /// Set exactly when it failed.
    pub reason: Option<Reason>,
    /// Applied, but not all of it.
    pub partial: bool,
    pub tool: String,
    pub paths: Vec<String>,
    /// Whether the last read of one of these files was cut short.
    pub after_truncated_read: Option<bool>,
    /// The store would not show a failure, so no rate can be made from it.
    pub failures_hidden: bool,
    /// A copy whose key cannot match its original's. It counts only while no usage is in this scope.
    pub stands_in_for: Option<i64>,
}

impl Edit {
    /// An attempt whose outcome is not known yet.
    pub fn new(tool: &str, paths: Vec<String>) -> Self {
        Self { tool: tool.to_owned(), paths, ..Self::default() }
    }

    pub(crate) fn with(self, verdict: Verdict) -> Self {
        let (outcome, reason) = match verdict {
            Verdict::Applied | Verdict::PartlyApplied => (Outcome::Applied, None),
            Verdict::Failed(reason) => (Outcome::Failed, Some(reason)),
            Verdict::Denied => (Outcome::Denied, None),
            Verdict::Unknown | Verdict::Unclear => (Outcome::Unknown, None),
        };
        Self { outcome, reason, partial: verdict == Verdict::PartlyApplied, ..self }
    }
}

/// What a tool's result says of an attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Applied,
    PartlyApplied,
    Failed(Reason),
    Denied,
    /// There is no result yet, or the writer keeps none.
    Unknown,
    /// There is a result, and it is not what the writer is known to leave. It is reported.
    Unclear,
}

impl Verdict {
    /// The verdict of the first phrase that `error` holds, or a failure for another reason.
    pub fn of_error(error: &str, phrases: &[(&str, Self)]) -> Self {
        let found = phrases.iter().find(|(phrase, _)| error.contains(phrase));
        found.map_or(Self::Failed(Reason::Other), |&(_, verdict)| verdict)
    }

    /// For a writer that marks every result as a failure or not.
    pub fn of_marked(has_failed: Option<bool>, result: &str, errors: &[(&str, Self)]) -> Self {
        match has_failed {
            Some(true) => Self::of_error(result, errors),
            Some(false) => Self::of_success(result, errors),
            None => Self::Unclear,
        }
    }

    /// For a `result`, as text or as JSON, that is marked a success or has no mark of a failure. Only
    /// its opening is held against the writer's `errors`, since the rest may quote the file.
    pub fn of_success(result: &str, errors: &[(&str, Self)]) -> Self {
        const OPENING_BYTES: usize = 200;
        let opening = &result[..result.floor_char_boundary(OPENING_BYTES)];
        let line = opening.lines().next().and_then(|line| line.split("\\n").next()).unwrap_or_default();
        // A long phrase is far slower to look for than its start.
        let is_in_line =
            |phrase: &str| line.contains(&phrase[..phrase.floor_char_boundary(16)]) && line.contains(phrase);
        if errors.iter().any(|(phrase, _)| is_in_line(phrase)) { Self::Unclear } else { Self::Applied }
    }
}

named_enum! {
    /// The ledger stores a digest of a variant's place in this list.
    #[derive(Default)]
    Outcome {
        #[default]
        Unknown = "unknown",
        Denied = "denied",
        Failed = "failed",
        Applied = "applied",
    }
}

named_enum! {
    /// The ledger stores a digest of a variant's place in this list.
    Reason {
        NoMatch = "no_match",
        Ambiguous = "ambiguous",
        MissingFile = "missing_file",
        NotRead = "not_read",
        Malformed = "malformed",
        Other = "other",
    }
}
