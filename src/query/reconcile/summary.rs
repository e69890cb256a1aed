//! Each provider's sums, and whether they agree.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Cause, Row, SetApart, causes};
use crate::config::Amount;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tolerance {
    /// Of the bill.
    Percent(f64),
    Usd(f64),
}

const USUAL_PERCENT: f64 = 1.0;

impl Default for Tolerance {
    fn default() -> Self {
        Self::Percent(USUAL_PERCENT)
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.trim().strip_suffix('%') {
            Some(percent) => percent.parse().map(|Amount(percent)| Self::Percent(percent)),
            None => text.parse().map(|Amount(usd)| Self::Usd(usd)),
        };
        parsed.or(Err("expected a share of the bill such as 1%, or dollars such as 2.50"))
    }
}

impl Tolerance {
    /// Whether these rows agree in sum: in dollars, and in tokens where the bills have no dollars.
    pub fn allows<'a>(self, rows: impl Iterator<Item = &'a Row>) -> bool {
        let [mut billed, mut gap, mut rounding, mut billed_tokens, mut token_gap] = [0.0; 5];
        let mut is_untold = false;
        for row in rows {
            let counts = f64::from(u8::from(row.cause != Cause::Match));
            if let Some((amount, difference)) = row.bill.nano_usd.zip(row.difference()) {
                billed += amount as f64;
                gap += counts * difference as f64;
                rounding += if row.cause == Cause::Timing { causes::rounding(row) as f64 } else { 0.0 };
            } else {
                billed_tokens += row.bill.tokens().unwrap_or(0) as f64;
                token_gap += row.token_difference().unwrap_or(0) as f64;
                is_untold |= row.token_difference().is_none() && row.bill.tokens() > Some(0);
            }
        }
        let (allowed, percent) = match self {
            Self::Percent(percent) => (billed.abs() * percent / 100.0, percent),
            Self::Usd(usd) => ((usd * 1e9).round(), USUAL_PERCENT),
        };
        gap.abs() <= allowed + rounding && token_gap.abs() <= billed_tokens * percent / 100.0 && !is_untold
    }
}

/// A closing keeps these, so a field can be added and none renamed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderSummary {
    pub provider: String,
    /// False if no bill covers any of its days.
    pub has_bill: bool,
    pub is_within_tolerance: bool,
    /// Of the rows whose bill has dollars, if there are any.
    pub ledger_nano_usd: Option<i64>,
    pub bill_nano_usd: Option<i64>,
    /// They add up to the bill less the ledger.
    pub causes: BTreeMap<Cause, i64>,
    /// The ledger's, in the rows whose bill has only tokens.
    pub uncompared_nano_usd: Option<i64>,
    /// How many days have usage and no bill, and what that usage cost.
    pub uncovered_days: usize,
    pub uncovered_nano_usd: Option<u64>,
    pub plan_nano_usd: Option<u64>,
}

impl ProviderSummary {
    pub fn difference(&self) -> Option<i64> {
        Some(self.bill_nano_usd?.saturating_sub(self.ledger_nano_usd.unwrap_or(0)))
    }

    /// Of several providers.
    pub fn sum(all: &[Self]) -> Self {
        let mut sum = Self { is_within_tolerance: true, ..Self::default() };
        for one in all.iter().filter(|one| one.has_bill) {
            sum.is_within_tolerance &= one.is_within_tolerance;
            add(&mut sum.ledger_nano_usd, one.ledger_nano_usd);
            add(&mut sum.bill_nano_usd, one.bill_nano_usd);
            add(&mut sum.uncompared_nano_usd, one.uncompared_nano_usd);
            one.causes.iter().for_each(|(cause, amount)| sum.add_cause(*cause, *amount));
        }
        sum
    }

    fn add_cause(&mut self, cause: Cause, amount: i64) {
        if amount != 0 || cause == Cause::Timing {
            let sum = self.causes.entry(cause).or_default();
            *sum = sum.saturating_add(amount);
        }
    }

    fn add_row(&mut self, row: &Row) {
        let Some(difference) = row.difference() else {
            return add(&mut self.uncompared_nano_usd, row.ledger.nano_usd());
        };
        add(&mut self.ledger_nano_usd, row.ledger.nano_usd());
        add(&mut self.bill_nano_usd, row.bill.nano_usd);
        self.add_cause(row.cause, difference.saturating_sub(row.price_part));
        self.add_cause(Cause::Price, row.price_part);
    }
}

fn add(sum: &mut Option<i64>, more: Option<i64>) {
    *sum = sum.iter().copied().chain(more).reduce(i64::saturating_add);
}

pub(super) fn by_provider<'a>(
    covered: impl Iterator<Item = &'a String>,
    rows: &[Row],
    apart: &'a SetApart,
    tolerance: Tolerance,
) -> Vec<ProviderSummary> {
    let covered: BTreeSet<&String> = covered.collect();
    let all: BTreeSet<&String> =
        covered.iter().copied().chain(apart.uncovered.keys()).chain(apart.paid_by_plan.keys()).collect();
    let summary = |provider: &String| {
        let (own, uncovered) =
            (|| rows.iter().filter(|row| row.place.provider == *provider), apart.uncovered.get(provider));
        let has_bill = covered.contains(provider);
        let nothing = (has_bill && own().next().is_none()).then_some(0);
        let on_plan = apart.paid_by_plan.get(provider).and_then(|totals| totals.list.get());
        let mut summary = ProviderSummary {
            provider: provider.clone(),
            has_bill,
            is_within_tolerance: tolerance.allows(own()),
            ledger_nano_usd: nothing,
            bill_nano_usd: nothing,
            uncovered_days: uncovered.map_or(0, |(days, _)| days.len()),
            uncovered_nano_usd: uncovered.and_then(|(_, totals)| totals.cost.get()),
            plan_nano_usd: on_plan.map(|worth| worth.saturating_sub(super::overage(rows, provider))),
            ..ProviderSummary::default()
        };
        own().for_each(|row| summary.add_row(row));
        summary
    };
    all.into_iter().map(summary).collect()
}
