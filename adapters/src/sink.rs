//! Where an adapter puts what it reads.

use std::io;
use std::ops::Range;

use rusqlite::types::{FromSql, ValueRef};

use crate::json::Raw;
use crate::record::{Count, Counts};
use crate::spill::Spill;
use crate::{Claim, Compaction, Cost, Edit, Limit, Outcome, Precision, Time, Tokens, Usage};

/// From 2001 to 2200. Outside it a time is a mistake, such as seconds taken for milliseconds.
pub(crate) const PLAUSIBLE_MILLIS: Range<i64> = 978_307_200_000..7_258_118_400_000;

/// A damaged file can have a fault on every line; the first ones tell the story.
const MAX_DIAGNOSTICS: usize = 100;

/// A log's claims beyond this many wait in a temporary file.
const MAX_HELD_CLAIMS: usize = 4096;

/// A fault in a source. Its message never quotes the source, which may hold prompts or secrets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// `None` when it is about the source as it stands, so that the next reading replaces it.
    pub position: Option<u64>,
    pub code: String,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Claims {
    pub usage: Vec<Claim<Usage>>,
    pub edits: Vec<Claim<Edit>>,
    pub compactions: Vec<Claim<Compaction>>,
    pub limits: Vec<Claim<Limit>>,
}

/// The claims and faults of one reading of one source.
#[derive(Debug)]
pub struct Sink {
    pub usage: Vec<Claim<Usage>>,
    pub edits: Vec<Claim<Edit>>,
    pub compactions: Vec<Claim<Compaction>>,
    pub limits: Vec<Claim<Limit>>,
    pub diagnostics: Vec<Diagnostic>,
    /// The time and position of the latest claim.
    pub latest: Option<(i64, u64)>,
    spill: Option<Spill>,
    file_millis: i64,
    zone: crate::Zone,
    unlisted_diagnostics: u64,
}

impl Sink {
    pub(crate) fn new(file_millis: i64) -> Self {
        Self {
            usage: Vec::new(),
            edits: Vec::new(),
            compactions: Vec::new(),
            limits: Vec::new(),
            diagnostics: Vec::new(),
            latest: None,
            spill: None,
            file_millis: file_millis.clamp(0, PLAUSIBLE_MILLIS.end),
            zone: crate::Zone::default(),
            unlisted_diagnostics: 0,
        }
    }

    pub(crate) fn in_zone(self, zone: &crate::Zone) -> Self {
        Self { zone: zone.clone(), ..self }
    }

    pub(crate) fn add_usage(&mut self, claim: Claim<Usage>) {
        let claim = self.dated(claim);
        self.usage.push(claim);
    }

    /// A known outcome supersedes the unknown one of a call that was still running.
    pub(crate) fn add_edit(&mut self, mut claim: Claim<Edit>) {
        if claim.fact.outcome != Outcome::Unknown {
            claim.revision = claim.revision.saturating_add(1);
        }
        let claim = self.dated(claim);
        self.edits.push(claim);
    }

    pub(crate) fn add_compaction(&mut self, claim: Claim<Compaction>) {
        let claim = self.dated(claim);
        self.compactions.push(claim);
    }

    pub fn add_limit(&mut self, claim: Claim<Limit>) {
        let claim = self.dated(claim);
        self.limits.push(claim);
    }

    /// Checks stored counts. A contradiction is reported, and leaves its fields unknown.
    pub(crate) fn tokens(&mut self, position: u64, counts: Counts) -> Tokens {
        let (tokens, flaw) = counts.check();
        if let Some(flaw) = flaw {
            self.diagnose(position, "bad_count", flaw);
        }
        tokens
    }

    /// Checks a stored cost in dollars. Whether a zero is real is the adapter's to say.
    pub(crate) fn cost(&mut self, position: u64, usd: Raw) -> Option<Cost> {
        (!usd.is_absent()).then(|| self.present_cost(position, usd.number()))?
    }

    /// Like [`Self::cost`], for a cell of a database.
    pub(crate) fn cost_in_cell(&mut self, position: u64, usd: ValueRef) -> Option<Cost> {
        (usd != ValueRef::Null).then(|| self.present_cost(position, f64::column_result(usd).ok()))?
    }

    fn present_cost(&mut self, position: u64, usd: Option<f64>) -> Option<Cost> {
        let cost = usd.and_then(Cost::from_usd);
        if cost.is_none() {
            self.diagnose(
                position,
                "bad_cost",
                "the cost is negative, absurd or no number, so it is unknown",
            );
        }
        cost
    }

    /// The last resort for a record that has no time.
    pub(crate) fn file_time(&self) -> Time {
        Time { precision: Precision::FileDate, millis: self.file_millis }
    }

    /// Epoch milliseconds, for a writer that stores local time. Machines differ in their zones, so
    /// a key takes the time as written, never this.
    pub(crate) fn instant_of(&self, local: chrono::NaiveDateTime) -> i64 {
        self.zone.instant(local)
    }

    pub(crate) fn time_or_file_date(&self, millis: Option<i64>) -> Time {
        millis.map_or(self.file_time(), Time::exact)
    }

    /// Reports a field that the writer always stores: its absence means that the format has changed.
    pub(crate) fn missing_field(&mut self, position: u64, field: &str) {
        self.diagnose(
            position,
            "missing_field",
            format!("`{field}` is missing; the format may have changed"),
        );
    }

    /// [`Self::missing_field`] for each of these counts that is absent.
    pub(crate) fn require_counts(&mut self, position: u64, counts: &[(&str, Count)]) {
        for (field, _) in counts.iter().filter(|(_, count)| *count == Count::Unknown) {
            self.missing_field(position, field);
        }
    }

    /// Reports a source whose replies should have usage and have none.
    pub(crate) fn no_usage(&mut self) {
        self.diagnose_source("no_usage", "it holds replies but no usage; the format may have changed");
    }

    pub(crate) fn diagnose(&mut self, position: u64, code: &str, message: impl Into<String>) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            let (code, message) = (code.to_owned(), message.into());
            self.diagnostics.push(Diagnostic { position: Some(position), code, message });
        } else {
            self.unlisted_diagnostics += 1;
        }
    }

    pub(crate) fn diagnose_source(&mut self, code: &str, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic { position: None, code: code.to_owned(), message: message.into() });
    }

    /// How many claims are in memory.
    pub fn held(&self) -> usize {
        self.usage.len() + self.edits.len() + self.compactions.len() + self.limits.len()
    }

    /// Whether it holds a temporary file open.
    pub fn has_spilled(&self) -> bool {
        self.spill.is_some()
    }

    /// The claims that are in memory, which follow those of [`Self::spilled`].
    pub fn take_claims(&mut self) -> Claims {
        use std::mem::take;
        let Self { usage, edits, compactions, limits, .. } = self;
        Claims {
            usage: take(usage),
            edits: take(edits),
            compactions: take(compactions),
            limits: take(limits),
        }
    }

    pub fn spilled(&self) -> impl Iterator<Item = io::Result<Claims>> {
        self.spill.iter().flat_map(Spill::batches)
    }

    pub(crate) fn spill_if_full(&mut self) -> io::Result<()> {
        if self.held() < MAX_HELD_CLAIMS {
            return Ok(());
        }
        let mut claims = self.take_claims();
        self.usage.extend(claims.usage.pop());
        self.edits.extend(claims.edits.pop());
        self.compactions.extend(claims.compactions.pop());
        self.limits.extend(claims.limits.pop());
        let spill = self.spill.take().map_or_else(Spill::new, Ok);
        spill.and_then(|spill| self.spill.insert(spill).push(claims)).map_err(|error| {
            io::Error::other(format!("a log this long needs space in the temporary folder ({error})"))
        })
    }

    pub(crate) fn finish(&mut self) {
        if self.unlisted_diagnostics > 0 {
            let message = format!("{} more faults are not listed", self.unlisted_diagnostics);
            self.diagnose_source("more_faults", message);
        }
    }

    fn dated<T>(&mut self, mut claim: Claim<T>) -> Claim<T> {
        if claim.time.precision != Precision::FileDate && !PLAUSIBLE_MILLIS.contains(&claim.time.millis) {
            self.diagnose(claim.position, "bad_time", "the time is impossible, so the file's date is used");
            claim.time = self.file_time();
        }
        self.latest = self.latest.max(Some((claim.time.millis, claim.position)));
        claim
    }
}
