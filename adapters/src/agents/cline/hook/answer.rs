//! What a hook prints. Cline shows no reason for a stop, so the words need a channel of their own.

use serde_json::json;

use super::{Kind, Question};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Go,
    Warn(String),
    Stop {
        reason: String,
        /// For the user's eyes only: a model that read it could lift its own limit.
        way_on: String,
    },
    /// No decision could be made, so the run goes on.
    Fault(String),
}

/// For standard output and, if there is any, for standard error.
pub fn answer(kind: Kind, question: Option<&Question>, verdict: &Verdict) -> (String, Option<String>) {
    let words = match verdict {
        Verdict::Go => return ("{}".to_owned(), None),
        Verdict::Warn(words) | Verdict::Fault(words) => words.clone(),
        Verdict::Stop { reason, way_on } => format!("{reason} {way_on}"),
    };
    if kind != Kind::Plugin {
        let is_stop = matches!(verdict, Verdict::Stop { .. });
        let answer = if is_stop { json!({ "cancel": true, "errorMessage": words }) } else { json!({}) };
        return (answer.to_string(), Some(words));
    }
    // Cline adds a full stop, and shows one notice a session.
    let notice = words.trim_end_matches('.');
    let is = |test: fn(&Question) -> bool| question.is_some_and(test);
    let answer = match verdict {
        // Its lead meets the gate next.
        Verdict::Stop { .. } if is(|question| question.is_subagent) => json!({ "stop": true }),
        Verdict::Stop { reason, .. } if is(|question| question.is_interactive) => {
            let prompt = format!("{reason} For the user: `tokledger hook status` says how to go on.");
            json!({ "stop": true, "notice": notice, "prompt": prompt })
        }
        Verdict::Stop { .. } => json!({ "stop": true, "notice": notice }),
        // A headless run takes no prompt, so its one notice is kept for a stop.
        Verdict::Warn(_) if !is(|question| question.is_interactive) => json!({ "stderr": words }),
        _ => json!({ "notice": notice }),
    };
    (answer.to_string(), None)
}
