//! Cursor's two exports. They are a bill, and also the only record of that agent's usage.

use rustc_hash::FxHashMap;

use crate::Key;
use crate::bills::line::{Entry, require_dollars};
use crate::bills::{Figures, Line};
use crate::record::key;
use crate::sheet::{Fault, Row};

pub(crate) const USAGE_EVENTS: &[&str] = &["Date", "Input (w/o Cache Write)"];
pub(crate) const UNIFIED: &[&str] = &["Billing Item ID", "Event Time", "Pricing Contracted"];

/// In the order of [`Event::counts`]. The third is the cache's writes alone, whatever its name suggests.
const COUNTS: [&str; 4] =
    ["Input (w/o Cache Write)", "Cache Read", "Input (w/ Cache Write)", "Output Tokens"];
const UNIFIED_COUNTS: [&str; 4] =
    ["prompt-text-tokens", "cached-prompt-text-tokens", "cache-write-text-tokens", "completion-text-tokens"];

/// One row, which can cover a whole run.
pub(crate) struct Event {
    pub millis: i64,
    pub model: Option<String>,
    /// Only in a team's export.
    pub user: Option<String>,
    pub kind: Kind,
    /// Uncached input, cache reads, cache writes and output.
    pub counts: [Option<u64>; 4],
    pub misses_total: bool,
    /// What it cost or, if it was not charged for, what it was worth.
    pub nano_usd: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Charged,
    /// Paid for by a plan, or by free credit.
    Included,
    /// Billed by the model's own provider.
    OwnKey,
    /// It failed, or was stopped.
    Waived,
    /// It has an amount, and words that do not say who paid it.
    Unknown,
}

pub(super) fn entry(row: &Row) -> Result<Entry, Fault> {
    match Event::of(row)? {
        Event { kind: Kind::Unknown, .. } => {
            Err(row.fault("Kind", "is not known; write On-Demand if it was charged for, and Included if not"))
        }
        event => Ok(Entry::Event(event)),
    }
}

impl Event {
    pub fn of(row: &Row) -> Result<Self, Fault> {
        if row.names.has("Pricing Contracted") { Self::of_unified(row) } else { Self::of_usage_event(row) }
    }

    fn of_usage_event(row: &Row) -> Result<Self, Fault> {
        let (millis, counts) = (row.need("Date", Row::time)?, counts(row, COUNTS)?);
        if let Some(column) = COUNTS.into_iter().find(|column| !row.names.has(column)) {
            return Err(row.fault(column, "is missing"));
        }
        let amount = |column| match row.word(column).as_str() {
            word if word.starts_with("included") || ["free", "nan"].contains(&word) => Ok(None),
            _ => row.dollars(column),
        };
        // The oldest header has no kind, and says what was charged in a column of its own.
        let (charged, worth) = (amount("Cost to you")?, amount(row.column(&["Cost", "Cost ($)"]))?);
        let is_charged = if row.names.has("Cost to you") { charged > Some(0) } else { worth.is_some() };
        let words = row.word("Kind");
        let kind = match Kind::of(&words) {
            Some(kind) => kind,
            None if charged > Some(0) || words.is_empty() && is_charged => Kind::Charged,
            None if is_charged && worth > Some(0) => Kind::Unknown,
            None => Kind::Included,
        };
        Ok(Self {
            millis,
            model: row.name("Model"),
            user: row.name("User"),
            kind,
            counts,
            misses_total: row
                .count("Total Tokens")?
                .is_some_and(|total| total != counts.iter().flatten().sum::<u64>()),
            nano_usd: charged.filter(|_| kind == Kind::Charged).or(worth),
        })
    }

    fn of_unified(row: &Row) -> Result<Self, Fault> {
        require_dollars(row, "Pricing Currency")?;
        let charged = row.need("Pricing Contracted", Row::dollars)?;
        let kind = if charged == 0 {
            Kind::of(&row.word("Usage Type")).unwrap_or(Kind::Included)
        } else {
            Kind::Charged
        };
        Ok(Self {
            millis: row.need("Event Time", Row::time)?,
            model: row.name("Model"),
            user: row.name("User Email"),
            kind,
            counts: row.within("Usage", |usage| counts(usage, UNIFIED_COUNTS))?,
            misses_total: false,
            nano_usd: (kind == Kind::Charged).then_some(charged),
        })
    }

    pub fn has_counts(&self) -> bool {
        self.counts.iter().any(Option::is_some)
    }

    pub(in crate::bills) fn line(&self, key: Key) -> Line {
        let nano_usd = if self.kind == Kind::Charged { self.nano_usd } else { Some(0) };
        Line {
            model: self.model.clone(),
            item: (self.model.is_none() && !self.has_counts()).then(|| "other".to_owned()),
            request: Some(key.to_string()),
            figures: Figures { nano_usd, ..Figures::of_parts(self.counts) },
            ..Line::at(self.millis)
        }
    }
}

fn counts(row: &Row, [uncached, read, write, output]: [&'static str; 4]) -> Result<[Option<u64>; 4], Fault> {
    Ok([row.count(uncached)?, row.count(read)?, row.count(write)?, row.count(output)?])
}

impl Kind {
    fn of(words: &str) -> Option<Self> {
        let has = |all: &[&str]| all.iter().any(|word| words.contains(word));
        match () {
            () if has(&["error", "abort", "no charge", "not charged"]) => Some(Self::Waived),
            () if has(&["demand", "based"]) => Some(Self::Charged),
            () if has(&["key"]) => Some(Self::OwnKey),
            () => has(&["included", "free", "subscription"]).then_some(Self::Included),
        }
    }
}

/// Gives events the identity that they have in every export, numbering those that are alike.
#[derive(Default)]
pub(crate) struct Repeats(FxHashMap<[u8; 8], u32>);

impl Repeats {
    /// Spreadsheets drop milliseconds, so these are left out, and so is the cost.
    pub fn key(&mut self, event: &Event) -> Key {
        let [uncached, read, write, output] = event.counts.map(|count| count.unwrap_or(0));
        let model = event.model.as_deref().unwrap_or_default();
        let likeness = key!("cursor", event.millis.div_euclid(1000), model, uncached, read, write, output);
        let seen = self.0.entry(likeness.tag().to_le_bytes()).or_default();
        *seen = seen.saturating_add(1);
        key!(likeness, seen)
    }
}
