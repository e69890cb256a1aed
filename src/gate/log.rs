//! The gate's last decisions and errors, for `hook status`.

use serde::{Deserialize, Serialize};

/// Of each kind of event, so that a busy day does not push out an error.
const KEPT: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Go,
    Warn,
    Stop,
    Allow,
    Error,
}

impl Event {
    pub fn name(self) -> &'static str {
        match self {
            Self::Go => "go",
            Self::Warn => "warn",
            Self::Stop => "stop",
            Self::Allow => "allow",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Of its last repeat.
    pub millis: i64,
    pub session: Option<String>,
    pub event: Event,
    pub message: String,
    /// How many times in a row.
    pub times: u64,
}

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Log(pub Vec<Entry>);

impl Log {
    pub fn add(&mut self, millis: i64, session: Option<&str>, event: Event, message: &str) {
        let is_repeat = |last: &mut Entry| {
            (last.session.as_deref(), last.event, last.message.as_str()) == (session, event, message)
        };
        let times = self.0.pop_if(is_repeat).map_or(1, |last| last.times.saturating_add(1));
        self.0.push(Entry {
            millis,
            session: session.map(str::to_owned),
            event,
            message: message.to_owned(),
            times,
        });
        let alike: Vec<usize> = (0..self.0.len()).filter(|index| self.0[*index].event == event).collect();
        if alike.len() > KEPT {
            self.0.remove(alike[0]);
        }
    }
}
