//! What a bill's rows are read into.

use std::ops::AddAssign;

use super::DAY_MILLIS;
use super::cursor::Event;
use crate::sheet::{Fault, Row};

const NANO_PER_CENT: i64 = 10_000_000;

/// What one row says.
pub(crate) enum Entry {
    Line(Line),
    /// A line that has no id, and gets one from its place among its likes.
    Event(Event),
    /// Nothing was charged for, at a time that the bill covers.
    Idle(i64),
    /// Another product's.
    Foreign,
}

/// One charge. With neither a model nor an item, it is for all models together.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line {
    /// The request's time, or the start of the period that it sums.
    pub millis: i64,
    pub model: Option<String>,
    /// What a charge that is not for a model is for: searches, tax, seats.
    pub item: Option<String>,
    /// Only for a single request. It is the same in every export.
    pub request: Option<String>,
    /// The provider that a proxy passed the request to.
    pub upstream: Option<String>,
    pub figures: Figures,
}

/// `None` is not in the file. Amounts are nano-dollars, and a credit is negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Figures {
    pub nano_usd: Option<i64>,
    /// Before discounts and allowances.
    pub list_nano_usd: Option<i64>,
    /// Spent on the user's own key with another provider, and so on that one's bill.
    pub own_key_nano_usd: Option<i64>,
    /// How far rounding may have moved the amount.
    pub rounding_nano_usd: i64,
    /// All input, both cache buckets included.
    pub input: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub cache_write_1h: Option<u64>,
    pub output: Option<u64>,
    /// How many of the lines charge for tokens that they do not count.
    pub uncounted: u64,
    /// Only where it charges for GitHub's premium requests. 0 if it does not say how many.
    pub premium_thousandths: Option<u64>,
}

impl Figures {
    /// From input in three disjoint parts.
    pub(crate) fn of_parts([uncached, cache_read, cache_write, output]: [Option<u64>; 4]) -> Self {
        let input = [uncached, cache_read, cache_write].into_iter().flatten().reduce(u64::saturating_add);
        Self { input, cache_read, cache_write, output, ..Self::default() }
    }

    /// Tokens of the one kind that `words` name, in lower case.
    pub(crate) fn of_kind(words: &str, count: Option<u64>) -> Option<Self> {
        let kind = match ["write", "cache", "input", "output"].map(|word| words.contains(word)) {
            [true, true, ..] => 2,
            [_, true, ..] if !words.contains("uncached") => 1,
            [_, _, true, _] => 0,
            [.., true] => 3,
            _ => return None,
        };
        let figures = Self::of_parts(std::array::from_fn(|index| count.filter(|_| index == kind)));
        Some(Self { cache_write_1h: figures.cache_write.filter(|_| words.contains("1h")), ..figures })
    }

    pub fn tokens(&self) -> Option<u64> {
        either(self.input, self.output, u64::saturating_add)
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        let amounts = |own, other| either(own, other, i64::saturating_add);
        let counts = |own, other| either(own, other, u64::saturating_add);
        *self = Self {
            nano_usd: amounts(self.nano_usd, other.nano_usd),
            list_nano_usd: amounts(self.list_nano_usd, other.list_nano_usd),
            own_key_nano_usd: amounts(self.own_key_nano_usd, other.own_key_nano_usd),
            rounding_nano_usd: self.rounding_nano_usd.saturating_add(other.rounding_nano_usd),
            input: counts(self.input, other.input),
            cache_read: counts(self.cache_read, other.cache_read),
            cache_write: counts(self.cache_write, other.cache_write),
            cache_write_1h: counts(self.cache_write_1h, other.cache_write_1h),
            output: counts(self.output, other.output),
            uncounted: self.uncounted.saturating_add(other.uncounted),
            premium_thousandths: counts(self.premium_thousandths, other.premium_thousandths),
        };
    }
}

fn either<T>(one: Option<T>, other: Option<T>, add: fn(T, T) -> T) -> Option<T> {
    one.into_iter().chain(other).reduce(add)
}

impl Line {
    /// For a row that sums a period, which must lie within a day.
    pub(crate) fn of_period(row: &Row, start: &'static str, end: &'static str) -> Result<Self, Fault> {
        let millis = row.need(start, Row::time)?;
        if row.time(end)?.is_some_and(|end| end - millis > DAY_MILLIS) {
            return Err(row.fault(end, "is more than a day after the start; export it by day or by hour"));
        }
        Ok(Self::at(millis))
    }

    pub(crate) fn at(millis: i64) -> Self {
        Self { millis, ..Self::default() }
    }

    pub(super) fn with_rounding(mut self, is_in_cents: bool) -> Self {
        let Some(amount) = self.figures.nano_usd else { return self };
        let looks_rounded = amount % NANO_PER_CENT == 0 && (is_in_cents || amount != 0);
        // Other formats have six decimals or more.
        self.figures.rounding_nano_usd = if looks_rounded { NANO_PER_CENT / 2 } else { 1000 };
        self.figures.uncounted =
            u64::from(amount > 0 && self.item.is_none() && self.figures.tokens().is_none());
        self
    }
}

/// Refuses a row in another currency.
pub(crate) fn require_dollars(row: &Row, column: &'static str) -> Result<(), Fault> {
    match row.word(column).as_str() {
        "" | "usd" => Ok(()),
        _ => Err(row.fault(column, "is not USD; only bills in US dollars are read")),
    }
}
