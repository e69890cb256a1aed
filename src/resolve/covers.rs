//! A total counts only its excess over the records that it covers and over its earlier readings.

use std::array;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use tokledger_adapters::{Cost, Cover, Precision, Tokens, Usage};

use super::{Observation, Record, work};

/// The figures of a record, as one array so that each is treated alike.
type Figures = [Option<u64>; FIGURES];
const FIGURES: usize = 10;

/// From here on, a record that lacks a figure does not lack what it measures: the total includes
/// an amount that cannot be taken out again, so its excess is unknown.
const FIRST_DERIVED_FIGURE: usize = 7;

type Reading = (Cover, Record<Usage>);

pub(super) fn subtract(observations: Vec<Observation>) -> Vec<Record<Usage>> {
    let mut series: BTreeMap<(i64, Option<i64>), Vec<Reading>> = BTreeMap::new();
    let mut nesting = Nesting::default();
    let mut details = Vec::new();
    for observation in observations {
        match observation.record.claim.fact.covers {
            Some(cover) => {
                nesting.wider.entry(cover.scope).or_default().extend(observation.scopes);
                series.entry((cover.scope, cover.after)).or_default().push((cover, observation.record));
            }
            None => details.push(observation),
        }
    }
    let mut counted = Counted::default();
    for observation in details {
        counted.push(observation.record, nesting.enclosing(observation.scopes));
    }

    // Inner scopes and intervals first, since their remainders are part of what outer ones cover.
    let mut series: Vec<_> = series.into_iter().collect();
    series.sort_by_cached_key(|((scope, after), readings)| {
        let end = readings.iter().map(|(cover, _)| end_of(cover)).max();
        (Reverse(nesting.enclosing(vec![*scope]).len()), end, Reverse(*after))
    });
    for ((scope, _), readings) in series {
        for remainder in remainders(readings, &counted) {
            counted.push(remainder, nesting.enclosing(vec![scope]));
        }
    }
    counted.records
}

#[derive(Default)]
struct Nesting {
    wider: HashMap<i64, Vec<i64>>,
}

impl Nesting {
    /// These scopes and all that contain them.
    fn enclosing(&self, mut pending: Vec<i64>) -> BTreeSet<i64> {
        let mut found = BTreeSet::new();
        while let Some(scope) = pending.pop() {
            if found.insert(scope) {
                pending.extend(self.wider.get(&scope).into_iter().flatten());
            }
        }
        found
    }
}

#[derive(Default)]
struct Counted {
    records: Vec<Record<Usage>>,
    /// The scope, time and index of each record, once for each scope that it is in.
    members: BTreeSet<(i64, i64, usize)>,
}

impl Counted {
    fn push(&mut self, record: Record<Usage>, scopes: BTreeSet<i64>) {
        for scope in scopes {
            self.members.insert((scope, record.claim.time.millis, self.records.len()));
        }
        self.records.push(record);
    }

    fn add_within(&self, cover: &Cover, sum: Figures) -> Figures {
        let first = cover.after.map_or((cover.scope, i64::MIN, 0), |after| (cover.scope, after, usize::MAX));
        let within = self
            .members
            .range(first..)
            .take_while(|(scope, millis, _)| (*scope, *millis) <= (cover.scope, end_of(cover)));
        within.map(|&(.., index)| &self.records[index].claim).fold(sum, |sum, claim| {
            work::count(1);
            let own = figures(&claim.fact);
            array::from_fn(|index| {
                let is_hidden = index >= FIRST_DERIVED_FIGURE && !claim.fact.tokens.is_unknown();
                Some(sum[index]?.saturating_add(own[index].or((!is_hidden).then_some(0))?))
            })
        })
    }
}

fn end_of(cover: &Cover) -> i64 {
    cover.until.unwrap_or(i64::MAX)
}

/// What each reading of one running total adds.
fn remainders(mut readings: Vec<Reading>, counted: &Counted) -> Vec<Record<Usage>> {
    readings.sort_by_key(|(cover, record)| {
        (end_of(cover), record.claim.time.millis, figures(&record.claim.fact))
    });

    // A total that falls retracts nothing, so each reading stands for the highest so far.
    let mut highest = Figures::default();
    let (mut sum, mut summed_until) = ([Some(0); FIGURES], None);
    let mut excesses: Vec<Figures> = Vec::new();
    for (cover, record) in &readings {
        sum = counted.add_within(&Cover { after: cover.after.max(summed_until), ..*cover }, sum);
        summed_until = Some(end_of(cover));
        let own = figures(&record.claim.fact);
        highest = array::from_fn(|index| highest[index].max(own[index]));
        excesses
            .push(array::from_fn(|index| Some(own[index].and(highest[index])?.saturating_sub(sum[index]?))));
    }

    // Details can turn up after the reading that included them, so no excess is above a later one.
    let mut ceiling = [u64::MAX; FIGURES];
    for excess in excesses.iter_mut().rev() {
        for (value, ceiling) in excess.iter_mut().zip(&mut ceiling) {
            *value = value.map(|value| value.min(*ceiling));
            *ceiling = value.unwrap_or(*ceiling);
        }
    }

    let mut booked = [0; FIGURES];
    let book = |((cover, record), excess): (Reading, Figures)| {
        let added = array::from_fn(|index| Some(excess[index]?.saturating_sub(booked[index])));
        booked = array::from_fn(|index| excess[index].unwrap_or(booked[index]));
        remainder(record, &cover, added)
    };
    readings.into_iter().zip(excesses).filter_map(book).collect()
}

fn figures(usage: &Usage) -> Figures {
    let Tokens { input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning } =
        usage.tokens;
    let cost = usage.cost.map(|cost| cost.nano_usd);
    let (requests, premium) = (usage.requests, Some(usage.premium_thousandths.into()));
    [
        input,
        cache_read,
        cache_write,
        cache_write_1h,
        output,
        reasoning,
        premium,
        input_uncached,
        requests,
        cost,
    ]
}

fn remainder(mut total: Record<Usage>, cover: &Cover, added: Figures) -> Option<Record<Usage>> {
    let [
        input,
        cache_read,
        cache_write,
        cache_write_1h,
        output,
        reasoning,
        premium,
        input_uncached,
        requests,
        cost,
    ] = added;
    let usage = &mut total.claim.fact;
    let is_positive = |figure: Option<u64>| figure > Some(0);
    // Where there are tokens, a cost that is left over without any is only rounding.
    let has_excess = match output {
        Some(_) if cover.judged_by_output => is_positive(output),
        _ if usage.tokens.is_unknown() => is_positive(cost) || is_positive(requests),
        _ => [input, cache_read, cache_write, output].into_iter().any(is_positive),
    };
    let input_uncached =
        input_uncached.or_else(|| input?.checked_sub(cache_read?)?.checked_sub(cache_write?));
    usage.tokens =
        Tokens { input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning };
    usage.requests = requests;
    usage.premium_thousandths = premium.and_then(|premium| premium.try_into().ok()).unwrap_or(0);
    usage.cost = usage.cost.zip(cost).map(|(whole, nano_usd)| Cost { nano_usd, ..whole });
    total.claim.time.precision = total.claim.time.precision.max(Precision::Approximate);
    has_excess.then_some(total)
}
