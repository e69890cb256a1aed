//! One model's entries in several catalogues, and the rates that they give a request between them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use tokledger_adapters::Context;

use super::catalogue::Kind;
use super::feed::{Model, Period};
use super::rates::{Doubt, Quote, Rates, is_near};

const INPUT: usize = 0;
const CACHE_READ: usize = 1;
const OUTPUT: usize = 4;
/// The rates from here on are not for tokens.
const FEES: usize = 6;

pub(super) struct Entry {
    pub catalogue: &'static str,
    pub kind: Kind,
    /// The seller and the model, as the catalogue has them.
    pub listed_as: String,
    pub model: Arc<Model>,
    /// It is the maker's entry, which holds for this seller only at the standard tier.
    pub is_resold: bool,
    /// It is for a like name, or for another seller.
    pub is_guess: bool,
    /// The instants for which it speaks.
    pub span: Range<i64>,
}

#[derive(Default)]
pub(super) struct Listing {
    entries: Vec<Entry>,
    /// The service tier that the model's name asks for.
    tier: Option<&'static str>,
    is_free: bool,
    /// The sizes of input above which some rate may change, rising.
    pub thresholds: Vec<u64>,
    /// The instants at which one may, rising. `None` if they also go by the hour or the weekday.
    changes: Option<Vec<i64>>,
    /// Nearly every request pays what the one before it did.
    latest: Mutex<Option<(Terms, Option<Quote>)>>,
}

/// All that a quote depends on: how many changes and thresholds are passed, the service tier and the region.
type Terms = ([usize; 2], Option<String>, Option<String>);

/// What one entry says of one request.
struct Offer<'a> {
    entry: &'a Entry,
    /// In the order of the fields of `Rates`.
    rates: [Option<f64>; 8],
    /// For the input and the output of a short request.
    base: [f64; 2],
    is_long: bool,
    has_tier: bool,
    is_unsure: bool,
    /// Of two offers that disagree, the weightier counts.
    weight: (bool, bool, bool, Kind),
}

impl Listing {
    pub fn of(entries: Vec<Entry>, tier: Option<&'static str>) -> Self {
        let parts = || {
            entries.iter().flat_map(|Entry { model, .. }| {
                let variants =
                    model.price_variants.iter().flatten().map(|each| (&each.constraint, &each.prices));
                model.prices.iter().map(|period| (&period.constraint, &period.prices)).chain(variants)
            })
        };
        let rates = parts().flat_map(|(_, prices)| prices.all()).flatten();
        let thresholds: BTreeSet<_> = rates.flat_map(|rate| rate.tiers()).map(|tier| tier.start).collect();
        let dates = parts().filter_map(|(constraint, _)| Some(constraint.start_date?.0));
        let changes: BTreeSet<_> =
            dates.chain(entries.iter().flat_map(|entry| [entry.span.start, entry.span.end])).collect();
        let is_steady =
            parts().all(|(constraint, _)| !constraint.has_hours() && constraint.weekdays.is_none());
        Self {
            thresholds: Vec::from_iter(thresholds),
            changes: is_steady.then(|| Vec::from_iter(changes)),
            entries,
            tier,
            ..Self::default()
        }
    }

    pub fn free() -> Self {
        Self { is_free: true, ..Self::default() }
    }

    /// The same as [`Self::quote`], for one request after another.
    pub fn next_quote(&self, context: &Context, millis: i64, input: u64) -> Option<Quote> {
        let afresh = || self.quote(context, millis, input).map(|(quote, _)| quote);
        let Some(changes) = &self.changes else { return afresh() };
        let passed = [
            changes.partition_point(|change| *change <= millis),
            self.thresholds.partition_point(|threshold| *threshold < input),
        ];
        let terms = (passed, context.service_tier.clone(), context.region.clone());
        match &mut *self.latest.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((latest, quote)) if *latest == terms => *quote,
            latest => latest.insert((terms, afresh())).1,
        }
    }

    /// The rates for a request with this much input, and the entry that they are from.
    pub fn quote(&self, context: &Context, millis: i64, input: u64) -> Option<(Quote, Option<&Entry>)> {
        if self.is_free {
            return Some((Quote::sure(Rates::FREE), None));
        }
        let tier = context.service_tier.as_deref().or(self.tier);
        let mut offers: Vec<_> =
            self.entries.iter().filter_map(|entry| entry.offer(tier, millis, input)).collect();
        if offers.iter().any(|offer| offer.has_tier) {
            offers.retain(|offer| offer.has_tier);
        }
        let (place, chosen) =
            offers.iter().enumerate().reduce(|best, next| if next.1.beats(best.1) { next } else { best })?;

        let region = context.region.as_deref().filter(|region| *region != "global");
        let factor =
            region.map(|region| self.entries.iter().find_map(|entry| entry.model.regions.get(region)));
        let rates_of =
            |offer: &Offer| offer.completed(&offers, factor.flatten().map_or(1.0, |factor| factor.0));
        let rates = rates_of(chosen);
        // A catalogue of current rates drops a long-context tier that is no longer sold.
        let is_silent = |other: &Offer| chosen.is_long && !other.is_long && other.agrees_with(chosen);
        let rival = (offers.iter().enumerate())
            .filter(|(at, other)| *at != place && !other.entry.is_guess && !(*at > place && is_silent(other)))
            .map(|(_, other)| (other.entry.catalogue, rates_of(other)))
            .find(|(_, other)| !other.are_near(&rates));
        let lacks_cache_rate =
            chosen.rates[CACHE_READ].is_none() && rates.cache_read == rates.input && rates.input > 0.0;
        let doubts = [
            (chosen.entry.is_guess, Doubt::Entry),
            (tier.is_some() && !chosen.has_tier, Doubt::ServiceTier),
            (factor.is_some_and(|factor| factor.is_none()), Doubt::Region),
            (chosen.is_unsure, Doubt::Time),
            (lacks_cache_rate, Doubt::CacheRate),
        ];
        let doubt = doubts.into_iter().find_map(|(holds, doubt)| holds.then_some(doubt));
        Some((Quote { rates, rival, doubt }, Some(chosen.entry)))
    }
}

impl Entry {
    /// The instants between the dated changes on each side of `millis`.
    pub fn unchanged_around(&self, millis: i64) -> Range<i64> {
        let changes = || self.model.prices.iter().filter_map(|period| Some(period.constraint.start_date?.0));
        let start = changes().filter(|change| *change <= millis).max();
        start.unwrap_or(i64::MIN)..changes().filter(|change| *change > millis).min().unwrap_or(i64::MAX)
    }

    fn offer(&self, tier: Option<&str>, millis: i64, input: u64) -> Option<Offer<'_>> {
        if !self.span.contains(&millis) {
            return None;
        }
        let (period, is_dated, is_unsure) = self.period(millis);
        let mut variants = self.model.price_variants.iter().flatten().filter(|_| !self.is_resold);
        let variant =
            tier.and_then(|tier| variants.find(|each| each.is_for(tier) && each.constraint.holds_at(millis)));
        let standard = period.map(|period| period.prices.all()).unwrap_or_default();
        let special = variant.map(|variant| variant.prices.all()).unwrap_or_default();
        let prices: [_; 8] = std::array::from_fn(|index| special[index].or(standard[index]));
        let base = [prices[INPUT]?.at(0), prices[OUTPUT].map_or(0.0, |rate| rate.at(0))];
        let rates = prices.map(|rate| Some(rate?.at(input)));
        let knows_weekday = period.is_some_and(|period| period.constraint.weekdays.is_some());
        Some(Offer {
            entry: self,
            rates,
            base,
            is_long: rates[INPUT] != Some(base[0]),
            has_tier: variant.is_some(),
            is_unsure,
            weight: (knows_weekday, self.kind == Kind::Authority, is_dated, self.kind),
        })
    }

    /// The period in force, whether a dated change has begun, and whether another period may be in force.
    fn period(&self, millis: i64) -> (Option<&Period>, bool, bool) {
        let (mut found, mut is_dated, mut is_unsure) = (self.model.prices.first(), false, false);
        // The feed cannot date peak hours, so they begin with the change that is listed before them.
        let mut has_begun = true;
        for period in &self.model.prices {
            let constraint = &period.constraint;
            if let Some(start) = constraint.start_date {
                has_begun = start.0 <= millis;
                is_dated |= has_begun;
            }
            let holds = constraint.holds_at(millis);
            if holds && (has_begun || !constraint.has_hours()) {
                (found, is_unsure) = (Some(period), false);
            } else {
                is_unsure |= (holds && is_dated) || !constraint.is_understood();
            }
        }
        (found, is_dated, is_unsure)
    }
}

impl Offer<'_> {
    fn agrees_with(&self, other: &Self) -> bool {
        is_near(self.base[0], other.base[0]) && is_near(self.base[1], other.base[1])
    }

    fn beats(&self, earlier: &Self) -> bool {
        if self.agrees_with(earlier) {
            self.is_long && !earlier.is_long
        } else {
            self.entry.is_guess == earlier.entry.is_guess && self.weight > earlier.weight
        }
    }

    /// With each rate that it lacks taken from an offer that agrees with it, or else from its whole.
    fn completed(&self, offers: &[Self], factor: f64) -> Rates {
        let mut rates = self.rates;
        for other in offers.iter().filter(|other| other.agrees_with(self)) {
            let from = if other.is_long == self.is_long { 0 } else { FEES };
            (from..rates.len()).for_each(|index| rates[index] = rates[index].or(other.rates[index]));
        }
        let [input, cache_read, cache_write, cache_write_1h, output, reasoning, request, search] = rates;
        let cache_write = cache_write.or(input);
        // Rounding removes the noise of floating point, so that a rate reads as it is published.
        let per_token = |rate: Option<f64>| (rate.unwrap_or(0.0) * factor * 1e8).round() / 1e8;
        Rates {
            input: per_token(input),
            cache_read: per_token(cache_read.or(input)),
            cache_write: per_token(cache_write),
            cache_write_1h: per_token(cache_write_1h.or(cache_write)),
            output: per_token(output),
            reasoning: per_token(reasoning.or(output)),
            request: request.unwrap_or(0.0) / 1e3,
            search: search.map(|per_thousand| per_thousand / 1e3),
        }
    }
}
