//! Why a row's two sides differ, as far as their figures can show it.

use serde::{Deserialize, Serialize};
use tokledger_adapters::Tokens;

use super::Row;
use crate::bills::Subject;

/// An agent's stored cost is exact to about this much.
const NANO_PER_OBSERVATION: u64 = 1000;

/// Usage that is missing may have had other tiers than the rest, so a smaller share shows nothing.
const LEAST_PRICE_SHARE: f64 = 0.03;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    MissingUsage,
    NotBilled,
    Price,
    Unpriced,
    Timing,
    OtherCharge,
    Unexplained,
    /// What is left is rounding.
    Match,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingUsage => "missing_usage",
            Self::NotBilled => "not_billed",
            Self::Price => "price",
            Self::Unpriced => "unpriced",
            Self::Timing => "timing",
            Self::OtherCharge => "other_charge",
            Self::Unexplained => "unexplained",
            Self::Match => "match",
        }
    }
}

/// How far apart rounding alone can put the two sides.
pub(super) fn rounding(row: &Row) -> u64 {
    let own = row.ledger.totals.observations.saturating_mul(NANO_PER_OBSERVATION);
    own.saturating_add(row.bill.rounding_nano_usd.unsigned_abs())
}

/// With the row's `price_part`. `is_charged` says whether the bill has a line for it.
pub(super) fn of(row: &Row, is_charged: bool) -> (Cause, i64) {
    let (totals, difference) = (&row.ledger.totals, row.difference());
    let is_unpriced = totals.lacking(totals.cost) > 0;
    let dollars_agree = difference.is_some_and(|difference| difference.unsigned_abs() <= rounding(row));
    let gaps = row.token_gaps();
    let cause = match gaps {
        _ if row.place.subject == Subject::Other => {
            if dollars_agree {
                Cause::Match
            } else {
                Cause::OtherCharge
            }
        }
        _ if row.place.subject == Subject::UnnamedModel => Cause::Unexplained,
        _ if !is_charged && (is_unpriced || !dollars_agree) => Cause::NotBilled,
        // Tokens that neither side has a charge for, or that a recorded cost includes, are no difference.
        _ if difference == Some(0) && !is_unpriced => Cause::Match,
        Some([0, 0]) if difference.is_none() => Cause::Match,
        _ if is_unpriced
            && difference.is_some()
            && (totals.cost.get().is_none() || gaps.is_none_or(|gaps| gaps == [0, 0])) =>
        {
            if dollars_agree {
                Cause::Match
            } else if difference > Some(0) {
                Cause::Unpriced
            } else {
                Cause::Unexplained
            }
        }
        None | Some([0, 0]) if dollars_agree => Cause::Match,
        Some([0, 0]) if row.has_other_cache_counts() => Cause::Unexplained,
        Some([0, 0]) => Cause::Price,
        None if totals.observations == 0 || lacks_output(row) => Cause::MissingUsage,
        None if row.overage_nano_usd.is_some() && difference > Some(0) => Cause::MissingUsage,
        None if row.overage_nano_usd.is_some() => Cause::NotBilled,
        None => Cause::Unexplained,
        Some(gaps) => return of_token_gaps(row, gaps),
    };
    (cause, 0)
}

/// For an agent that stores a sure cost and its output, but not its input.
fn lacks_output(row: &Row) -> bool {
    let totals = &row.ledger.totals;
    let is_sure =
        totals.estimated.get().is_none() && totals.lacking(totals.cost) + totals.lacking(totals.output) == 0;
    is_sure && row.bill.output > totals.output.get() && row.difference() > Some(0)
}

fn of_token_gaps(row: &Row, [input, output]: [i64; 2]) -> (Cause, i64) {
    let difference = row.difference().unwrap_or(0);
    let price_part = price_part(row).unwrap_or(0);
    // Where input and output point different ways, the dollars decide.
    let sign = if input.signum() * output.signum() < 0 && difference != 0 {
        difference
    } else {
        input.saturating_add(output)
    };
    if difference.saturating_sub(price_part).signum() * sign.signum() < 0
        && difference.unsigned_abs() > rounding(row)
    {
        return (Cause::Unexplained, 0);
    }
    (if sign >= 0 { Cause::MissingUsage } else { Cause::NotBilled }, price_part)
}

/// The bill less what its own tokens would have cost in the ledger.
fn price_part(row: &Row) -> Option<i64> {
    let (totals, bill, rates) = (&row.ledger.totals, &row.bill, row.ledger.rates?);
    let is_exact =
        totals.estimated.get().is_none() && totals.lacking(totals.cost) + totals.lacking(totals.total) == 0;
    let billed = Tokens {
        input: bill.input,
        cache_read: bill.cache_read,
        cache_write: bill.cache_write,
        cache_write_1h: bill.cache_write_1h,
        output: bill.output,
        ..Tokens::default()
    };
    let used = row.ledger.tokens().zip(billed, |used, billed| billed.and(used));
    let worth = |tokens| rates.by_bucket(tokens).iter().map(|part| *part as f64).sum::<f64>();
    let (amount, expected) =
        (bill.nano_usd? as f64, row.ledger.nano_usd()? as f64 * worth(&billed) / worth(&used));
    let is_clear = (amount - expected).abs() > amount.abs() * LEAST_PRICE_SHARE + rounding(row) as f64;
    (is_exact && expected.is_finite() && is_clear).then(|| (amount - expected).round() as i64)
}

/// Marks each run of neighbouring days of one model whose gaps cancel. `rows` are by model and then by day.
pub(super) fn find_timing(rows: &mut [Row]) {
    let is_open =
        |row: &Row| matches!(row.cause, Cause::MissingUsage | Cause::NotBilled | Cause::Unexplained);
    let follow = |one: &Row, next: &Row| {
        (&one.place.provider, &one.place.subject, one.place.day + 1)
            == (&next.place.provider, &next.place.subject, next.place.day)
    };
    for mut run in rows.chunk_by_mut(|one, next| is_open(one) && is_open(next) && follow(one, next)) {
        while run.len() > 1 {
            let length = (2..=run.len()).find(|length| cancel(&run[..*length]));
            let (first, rest) = run.split_at_mut(length.unwrap_or(1));
            if length.is_some() {
                let left = net(first).filter(|left| left.unsigned_abs() > slack(first));
                first.iter_mut().for_each(|row| (row.cause, row.price_part) = (Cause::Timing, 0));
                // The same tokens at another price.
                if let Some(dearest) = first.iter_mut().max_by_key(|row| row.bill.nano_usd) {
                    dearest.price_part = left.unwrap_or(0);
                }
            }
            run = rest;
        }
    }
}

fn cancel(rows: &[Row]) -> bool {
    let add = |sum: [i64; 2], row: &Row| {
        row.token_gaps().map(|gaps| [0, 1].map(|kind| sum[kind].saturating_add(gaps[kind])))
    };
    match rows.iter().try_fold([0, 0], add) {
        Some(gaps) => gaps == [0, 0],
        None => net(rows).is_some_and(|net| net.unsigned_abs() <= slack(rows)),
    }
}

/// `None` unless both sides have all their dollars.
fn net(rows: &[Row]) -> Option<i64> {
    let is_priced = |row: &Row| row.ledger.totals.lacking(row.ledger.totals.cost) == 0;
    rows.iter()
        .try_fold(0_i64, |sum, row| Some(sum.saturating_add(row.difference().filter(|_| is_priced(row))?)))
}

fn slack(rows: &[Row]) -> u64 {
    rows.iter().map(rounding).fold(0, u64::saturating_add)
}
