//! `hook allow`: one more leg for the limits that stopped a session. A leg is the limit's own
//! amount, counted from what had been spent at the stop, so it always gets the run going.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::State;
use super::log::Event;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    pub millis: i64,
    pub session: String,
    pub way_on: String,
    pub(super) legs: Vec<Leg>,
}

/// What a grant would make of one limit that was passed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Leg {
    /// Has the limit's amount in it, so a grant ends when the budget is changed.
    pub limit: String,
    pub ceiling: u64,
    /// Whether it counts other sessions too, as a day's does.
    pub is_shared: bool,
    /// "day: up to $12.40".
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Session,
    Today,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    pub(super) millis: i64,
    /// `None` for every session.
    session: Option<String>,
    until: Option<i64>,
    leg: Leg,
}

impl Grant {
    pub(super) fn holds_at(&self, now: i64) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub fn describe(&self) -> String {
        let reach = self
            .session
            .as_ref()
            .map_or("for the rest of today".to_owned(), |id| format!("for session {id}"));
        format!("{}, {reach}", self.leg.description)
    }
}

impl State {
    /// The highest that grants have raised a limit to.
    pub(super) fn granted(&self, limit: &str, session: &str) -> Option<u64> {
        let applies = |grant: &&Grant| {
            grant.leg.limit == limit && grant.session.as_ref().is_none_or(|own| own == session)
        };
        self.grants.iter().filter(applies).map(|grant| grant.leg.ceiling).max()
    }

    /// Lifts the last stop of the session whose id starts with `prefix`. Without a `reach`, a limit
    /// that sessions share is raised for today, and any other for that session.
    pub fn allow(
        &mut self,
        prefix: &str,
        reach: Option<Reach>,
        now: i64,
        midnight: i64,
    ) -> Result<Vec<Grant>> {
        let matching: Vec<usize> =
            (0..self.stops.len()).filter(|index| self.stops[*index].session.starts_with(prefix)).collect();
        let stopped = || self.stops.iter().map(|stop| stop.session.as_str()).collect::<Vec<_>>().join(", ");
        let stop = match matching[..] {
            _ if self.stops.is_empty() => {
                bail!(
                    "no session is stopped, so there is nothing to allow; `tokledger hook status` shows what happened"
                )
            }
            [index] => self.stops.remove(index),
            [.., last] if prefix.is_empty() => self.stops.remove(last),
            _ => bail!(
                "`{prefix}` is not the start of exactly one stopped session; these are stopped: {}",
                stopped()
            ),
        };
        let grant =
            |leg: Leg| match reach.unwrap_or(if leg.is_shared { Reach::Today } else { Reach::Session }) {
                Reach::Session => {
                    Grant { millis: now, session: Some(stop.session.clone()), until: None, leg }
                }
                Reach::Today => Grant { millis: now, session: None, until: Some(midnight), leg },
            };
        let grants: Vec<Grant> = stop.legs.iter().cloned().map(grant).collect();
        for grant in &grants {
            self.log.add(now, Some(&stop.session), Event::Allow, &grant.describe());
        }
        // Other sessions that the same limits stopped can go on too.
        let is_raised =
            |leg: &Leg| grants.iter().any(|grant| grant.session.is_none() && grant.leg.limit == leg.limit);
        self.stops.retain(|other| !other.legs.iter().all(is_raised));
        self.grants.extend(grants.iter().cloned());
        Ok(grants)
    }
}
