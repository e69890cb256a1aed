//! Rates that one process keeps for the next, because decoding the catalogue takes far longer than
//! pricing a few requests.

use std::ops::RangeInclusive;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tokledger_adapters::{Claim, Usage};

use super::catalogue::STEP_MILLIS;
use super::{Price, Pricer, Schedule};

/// A week, which is as far as an entry reaches on each side of the request that made it.
const REACH_STEPS: i64 = 7 * 24 * 60 * 60 * 1000 / STEP_MILLIS;

const KEPT: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct RateMemo {
    stamp: Option<String>,
    /// Oldest first.
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Provider, model and service tier.
    names: [Option<String>; 3],
    steps: RangeInclusive<i64>,
    /// `None` for a model that the catalogue lacks.
    schedule: Option<Rc<Schedule>>,
}

impl RateMemo {
    /// Forgets what was learnt under other prices.
    pub fn renew(&mut self, pricer: &Pricer) {
        let stamp = pricer.stamp();
        if self.stamp != stamp {
            *self = Self { stamp, entries: Vec::new() };
        }
    }

    /// The same as [`Pricer::price`], for the pricer that this was last renewed with.
    pub fn price(&mut self, pricer: &Pricer, claim: &Claim<Usage>) -> Option<Price> {
        pricer.price_with(claim, || self.schedule(pricer, claim))
    }

    fn schedule(&mut self, pricer: &Pricer, claim: &Claim<Usage>) -> Option<Rc<Schedule>> {
        let (context, step) = (&claim.context, claim.time.millis.div_euclid(STEP_MILLIS));
        let names = [&context.provider, &context.model, &context.service_tier];
        let applies = |entry: &&Entry| entry.steps.contains(&step) && entry.names.each_ref() == names;
        if let Some(entry) = self.entries.iter().find(applies) {
            return entry.schedule.clone();
        }
        let at = |step: i64| pricer.catalogue_schedule(context, step.saturating_mul(STEP_MILLIS));
        let schedule = at(step);
        let last_alike = |direction: i64| {
            let steps = (1..=REACH_STEPS).map(|distance| step + direction * distance);
            steps.take_while(|other| at(*other) == schedule).last().unwrap_or(step)
        };
        let steps = last_alike(-1)..=last_alike(1);
        if self.entries.len() >= KEPT {
            self.entries.remove(0);
        }
        self.entries.push(Entry { names: names.map(Clone::clone), steps, schedule: schedule.clone() });
        schedule
    }
}
