//! The ledger beside the providers' bills, by provider, UTC day and model.

mod causes;
mod prices;
mod requests;
mod summary;
mod used;

use std::collections::{BTreeMap, BTreeSet};

pub use causes::Cause;
pub use prices::PriceGap;
pub use summary::{ProviderSummary, Tolerance};
use tokledger_adapters::bills::Figures;
pub use used::{SetApart, Used};

use super::Selection;
use crate::Result;
use crate::bills::{Bill, Billed, BilledDay, Charge, Place, Subject, day_of};

pub struct Reconciliation {
    /// By provider, model and day.
    pub rows: Vec<Row>,
    pub providers: Vec<ProviderSummary>,
    pub set_apart: SetApart,
}

/// What a plan's allowance left to pay in these rows.
pub fn overage(rows: &[Row], provider: &str) -> u64 {
    let own = rows.iter().filter(|row| row.place.provider == provider);
    own.filter_map(|row| row.overage_nano_usd).fold(0, u64::saturating_add)
}

pub struct Row {
    pub place: Place,
    /// `None` unless it is for one model.
    pub model: Option<String>,
    /// What the other charges are for.
    pub items: Vec<String>,
    pub ledger: Used,
    /// Without the dollars or the tokens, if the bills have only a part of them.
    pub bill: Figures,
    pub is_bill_an_estimate: bool,
    /// The bill charges only what a plan's allowance did not cover.
    pub has_allowance: bool,
    /// The ledger's own count of the bill's units, less that allowance. It is among the ledger's dollars.
    overage_nano_usd: Option<u64>,
    pub cause: Cause,
    /// Where the tokens differ: the part of the difference that they do not account for.
    pub price_part: i64,
}

impl Row {
    /// The bill less what is known of the ledger.
    pub fn difference(&self) -> Option<i64> {
        Some(self.bill.nano_usd?.saturating_sub(self.ledger.nano_usd().unwrap_or(0)))
    }

    /// The same for input and for output, if both sides have counted them.
    pub fn token_gaps(&self) -> Option<[i64; 2]> {
        let totals = &self.ledger.totals;
        // Input that some requests lack may all be in their session's total.
        let has_all_input = totals.lacking(totals.input) == 0
            || self.bill.input.is_some_and(|billed| totals.input.get() == Some(billed));
        self.bill.tokens().filter(|_| has_all_input)?;
        let gap = |(billed, used): (Option<u64>, Option<u64>)| {
            billed.unwrap_or(0).checked_signed_diff(used.unwrap_or(0)).unwrap_or(i64::MAX)
        };
        Some([(self.bill.input, totals.input.get()), (self.bill.output, totals.output.get())].map(gap))
    }

    /// Whether the ledger priced input as plain that the bill has as cached, or the other way round.
    pub fn has_other_cache_counts(&self) -> bool {
        let totals = &self.ledger.totals;
        let pairs = [(self.bill.cache_read, totals.cache_read), (self.bill.cache_write, totals.cache_write)];
        totals.recorded.get() != totals.cost.get()
            && pairs
                .iter()
                .any(|(billed, used)| billed.is_some_and(|billed| billed != used.get().unwrap_or(0)))
    }

    pub fn token_difference(&self) -> Option<i64> {
        self.token_gaps().map(|[input, output]| input.saturating_add(output))
    }

    fn new(place: Place, day: &BilledDay, charge: Option<&Charge>, mut ledger: Used) -> Self {
        let overage_nano_usd = charge.and_then(|charge| ledger.charge_overage(&charge.figures));
        let none = Figures {
            nano_usd: day.has_dollars.then_some(0),
            input: day.has_tokens.then_some(0),
            output: day.has_tokens.then_some(0),
            ..Figures::default()
        };
        let known = |Charge { figures, lacks_dollars, lacks_tokens, .. }: &Charge| Figures {
            nano_usd: figures.nano_usd.filter(|_| !lacks_dollars),
            rounding_nano_usd: figures.rounding_nano_usd,
            ..if *lacks_tokens { Figures::default() } else { *figures }
        };
        let names = charge.iter().flat_map(|charge| &charge.names).cloned();
        // An id sorts after a display name.
        let model = ledger.model.clone().or_else(|| names.clone().next_back());
        let mut row = Self {
            model: model.filter(|_| matches!(place.subject, Subject::Model(_))),
            items: names.filter(|_| place.subject == Subject::Other).collect(),
            place,
            ledger,
            bill: charge.map_or(none, known),
            is_bill_an_estimate: day.is_estimate,
            has_allowance: day.lists_plan_usage,
            overage_nano_usd,
            cause: Cause::Match,
            price_part: 0,
        };
        (row.cause, row.price_part) = causes::of(&row, charge.is_some());
        row
    }
}

impl Selection<'_> {
    /// For a selection of UTC days. `providers` confines it to those, unless it is empty.
    /// `None` if no bill covers any of the days.
    pub fn reconcile(&self, providers: &[String], tolerance: Tolerance) -> Result<Option<Reconciliation>> {
        let Some((first, last)) = self.filter.since.map(day_of).zip(self.filter.until.map(day_of)) else {
            return Ok(None);
        };
        let is_wanted = |provider: &str| {
            providers.is_empty() || providers.iter().any(|own| super::fits_name(provider, own))
        };
        let mut bills = Bill::all(self.snapshot.rows.bill_files()?);
        bills.retain(|bill| is_wanted(bill.format.provider));
        if !bills.iter().any(|bill| bill.days().0 <= last && first <= bill.days().1) {
            return Ok(None);
        }
        // A day more on each side shows what only crossed midnight.
        let (days, wider) = (first..=last, first - 1..=last + 1);
        let around = self.during(used::millis_of(&wider));
        let mut requests = requests::Requests::new(&around);
        let billed =
            Billed::of(&self.snapshot.rows, &bills, &wider, |line, place| requests.claim(line, place))?;
        let (mut used, set_apart) = used::by_place(&around, &billed, &requests.finish()?, &days, &is_wanted)?;

        let charged = billed.days.iter().flat_map(|((provider, day), billed)| {
            billed.charges.keys().map(|subject| Place {
                provider: provider.clone(),
                subject: subject.clone(),
                day: *day,
            })
        });
        let places: BTreeSet<Place> = charged.chain(used.keys().cloned()).collect();
        let row = |place: Place| {
            let day = billed.days.get(&(place.provider.clone(), place.day))?;
            let (charge, ledger) = (day.charges.get(&place.subject), used.remove(&place).unwrap_or_default());
            Some(Row::new(place, day, charge, ledger))
        };
        let mut rows: Vec<Row> = places.into_iter().filter_map(row).collect();
        causes::find_timing(&mut rows);
        rows.retain(|row| days.contains(&row.place.day));
        name_alike(&mut rows);
        let covered = billed.days.keys().filter(|(_, day)| days.contains(day)).map(|(provider, _)| provider);
        let providers = summary::by_provider(covered, &rows, &set_apart, tolerance);
        Ok(Some(Reconciliation { rows, providers, set_apart }))
    }
}

/// Gives a model the ledger's name on the days on which only the bill has it.
fn name_alike(rows: &mut [Row]) {
    let names: BTreeMap<Subject, String> = rows
        .iter()
        .filter_map(|row| {
            Some((row.place.subject.clone(), row.model.clone()?)).filter(|_| row.ledger.model.is_some())
        })
        .collect();
    for row in rows {
        row.model = names.get(&row.place.subject).cloned().or(row.model.take());
    }
}
