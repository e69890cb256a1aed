//! Dollars by the kind of token that they paid for.

use serde::Serialize;
use tokledger_adapters::Tokens;

use crate::pricing::{Basis, Price, Rates};
use crate::render::{Block, Cell, Column, Table};
use crate::report::breakdown::{share_cells, share_columns};
use crate::report::{Totals, ratio};

const NAMES: [&str; 4] = ["Uncached input", "Cache read", "Cache write", "Output"];

/// In nano-dollars. With `other`, they add up to the cost exactly.
#[derive(Default, Clone, Serialize)]
#[serde(into = "Dollars")]
pub struct Buckets {
    parts: [Option<u64>; 4],
    /// Fees for requests, and recorded costs that no rates can divide.
    other: Option<u64>,
    is_estimate: bool,
    has_divided_record: bool,
}

impl Buckets {
    pub fn add(&mut self, tokens: &Tokens, price: Price, rates: Option<Rates>) {
        let at_rates = rates.map(|rates| rates.by_bucket(tokens)).unwrap_or_default().map(u128::from);
        let (sum, cost): (u128, u128) = (at_rates.iter().sum(), price.nano_usd.into());
        let has_fees = price.basis != Basis::Recorded && rates.is_some_and(|rates| rates.request > 0.0);
        let divided = if sum == 0 {
            0
        } else if has_fees {
            sum.min(cost)
        } else {
            cost
        };
        let mut parts = at_rates.map(|part| (part * divided).checked_div(sum).unwrap_or(0) as u64);
        let rounding = divided as u64 - parts.iter().sum::<u64>();
        parts.iter_mut().max().into_iter().for_each(|largest| *largest += rounding);

        let add = |sum: &mut Option<u64>, part: u64| *sum = Some(sum.unwrap_or(0).saturating_add(part));
        let counts = [tokens.input, tokens.cache_read, tokens.cache_write, tokens.output];
        for ((sum, part), count) in self.parts.iter_mut().zip(parts).zip(counts) {
            if count.is_some() && rates.is_some() {
                add(sum, part);
            }
        }
        if cost > divided {
            add(&mut self.other, (cost - divided) as u64);
        }
        let is_divided_record = price.basis == Basis::Recorded && sum > 0 && sum.abs_diff(cost) > cost / 100;
        self.has_divided_record |= is_divided_record;
        self.is_estimate |= is_divided_record || price.basis == Basis::Estimated;
    }

    pub fn blocks(&self, totals: &Totals) -> Vec<Block> {
        let is_partial = totals.lacking(totals.cost) > 0;
        let row = |name, tokens, nano_usd: Option<u64>, is_estimate| -> Vec<Cell> {
            let share = nano_usd.zip(totals.cost.get()).and_then(|(part, whole)| ratio(part, whole));
            let cost = Cell::Money { nano_usd, is_estimate, is_partial };
            [Cell::text(name), tokens, cost].into_iter().chain(share_cells(share)).collect()
        };
        let counts = [totals.input_uncached, totals.cache_read, totals.cache_write, totals.output];
        let mut rows: Vec<_> = (NAMES.into_iter().zip(counts).zip(self.parts))
            .map(|((name, count), part)| row(name, totals.count_cell(count), part, self.is_estimate))
            .collect();
        rows.extend(
            self.other
                .map(|other| row("Other", Cell::text(""), Some(other), totals.estimated.get().is_some())),
        );
        let columns =
            ["Bucket", "Tokens", "Cost"].map(Column::new).into_iter().chain(share_columns()).collect();
        let notes = [
            self.has_divided_record
                .then_some("A recorded cost is divided in proportion to the model's rates."),
            self.other.map(|_| "Other is request fees, and recorded costs that no rates can divide."),
        ];
        let notes = notes.into_iter().flatten().map(|note| Block::Note(note.to_owned()));
        [Block::Table(Table { columns, rows, total: None })].into_iter().chain(notes).collect()
    }
}

#[derive(Serialize)]
struct Dollars {
    input_uncached: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    output: Option<f64>,
    other: Option<f64>,
}

impl From<Buckets> for Dollars {
    fn from(buckets: Buckets) -> Self {
        let dollars = |nano_usd: Option<u64>| nano_usd.map(|nano_usd| nano_usd as f64 / 1e9);
        let [input_uncached, cache_read, cache_write, output] = buckets.parts.map(dollars);
        Self { input_uncached, cache_read, cache_write, output, other: dollars(buckets.other) }
    }
}
