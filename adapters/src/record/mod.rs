//! What adapters produce.

mod edit;
mod key;
mod limit;
mod tokens;
mod usage;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use edit::Verdict;
pub use edit::{Edit, Outcome, Reason};
pub use key::Key;
pub(crate) use key::{is_unique, is_unique_response, key, tag};
pub use limit::Limit;
pub use tokens::Tokens;
pub(crate) use tokens::{Count, Counts, InputCount, growth};
pub use usage::{Cost, Cover, ToolCalls, Trust, Twin, Usage};

/// What one origin (a session, seen through one format) says about one key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim<T> {
    pub key: Key,
    pub context: Arc<Context>,
    pub time: Time,
    /// The user turn: a number that no other turn of the session has, by preference its start in
    /// epoch milliseconds. A subagent's records have none; reports place them by time.
    pub turn: Option<i64>,
    /// Where in the source, counted from 1 in the format's unit.
    pub position: u64,
    /// Within an origin, a later revision supersedes an earlier one.
    pub revision: i64,
    /// Across origins, the highest rank gives the counts. Equal ranks must agree.
    pub rank: i32,
    /// Withdraws this origin's earlier claims about the key, since absence retracts nothing.
    pub void: bool,
    pub fact: T,
}

impl<T> Claim<T> {
    pub fn new(key: Key, context: &Arc<Context>, time: Time, position: u64, fact: T) -> Self {
        let context = Arc::clone(context);
        Self { key, context, time, turn: None, position, revision: 0, rank: 0, void: false, fact }
    }

    pub(crate) fn in_turn(self, turn: Option<i64>) -> Self {
        Self { turn, ..self }
    }

    /// For a request that is made beside the conversation.
    pub(crate) fn with_purpose(mut self, purpose: Purpose) -> Self {
        Arc::make_mut(&mut self.context).purpose = purpose;
        self
    }
}

/// That a conversation was compacted. The request that did it, where stored, is a [`Usage`] too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Compaction;

/// The circumstances that many records share.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Context {
    pub agent: String,
    pub session: String,
    /// The session that started this one as a subagent. A fork has no parent.
    pub parent_session: Option<String>,
    /// Epoch milliseconds. The oldest session that has a record is credited with it.
    pub session_started: Option<i64>,
    /// Only where the source names one. The scanner takes it out, in place of its own label.
    pub machine: Option<String>,
    pub client: Option<String>,
    pub writer_version: Option<String>,
    pub project: Option<String>,
    pub provider: Option<String>,
    /// As the agent wrote it.
    pub model: Option<String>,
    /// Only where it is not the standard one: "priority", "flex", "fast".
    pub service_tier: Option<String>,
    /// Only where the request was confined to one, which can cost more: "us".
    pub region: Option<String>,
    pub purpose: Purpose,
    /// The git branch that the project was on.
    pub branch: Option<String>,
    /// Only where the files show it.
    pub billing: Option<Billing>,
}

impl Context {
    pub fn new(agent: &str, session: impl Into<String>) -> Self {
        Self { agent: agent.to_owned(), session: session.into(), ..Self::default() }
    }

    /// Points `context` at a model. It copies only on a change, so that claims share one context.
    pub(crate) fn set_model(context: &mut Arc<Self>, provider: Option<&str>, model: Option<&str>) {
        if context.provider.as_deref() != provider || context.model.as_deref() != model {
            let context = Arc::make_mut(context);
            context.provider = provider.map(str::to_owned);
            context.model = model.map(str::to_owned);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time {
    /// First, so that the least of several times is the earliest of the most precise.
    pub precision: Precision,
    /// Since the Unix epoch, in UTC.
    pub millis: i64,
}

impl Time {
    pub fn exact(millis: i64) -> Self {
        Self { precision: Precision::Exact, millis }
    }

    pub fn approximate(millis: i64) -> Self {
        Self { precision: Precision::Approximate, millis }
    }
}

/// Defines an enum whose variants have fixed names, in the ledger and in output alike.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $text)] $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)+ _ => None }
            }
        }
    };
}
use named_enum;

named_enum! {
    #[derive(Default)]
    Purpose {
        #[default]
        Main = "main",
        Subagent = "subagent",
        Compaction = "compaction",
        Background = "background",
    }
}

named_enum! {
    /// How a request was paid for.
    Billing {
        Subscription = "subscription",
        Metered = "metered",
    }
}

named_enum! {
    Precision {
        Exact = "exact",
        Approximate = "approximate",
        /// Approximate, and taken from the file's date, which a copy does not keep.
        FileDate = "file_date",
    }
}
