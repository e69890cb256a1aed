//! Notices a correction: a file that has stopped saying one thing about a key, and says another.
//!
//! Only the file's own past tells a correction from a stale copy, so the ledger keeps a digest of
//! each claim that a file has made. What is noticed becomes a [`Mark`], which belongs to the origin.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use tokledger_adapters::{Claim, xxh3_64_with_seed};

use super::origin::{edition, value};
use super::{Fact, Mark, Record};

/// The low bits of a digest stand for a claim's wording, and the others for its value.
const WORDING_BITS: u32 = 20;
const WORDING: u64 = (1 << WORDING_BITS) - 1;

/// The digests of a file's claims.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Said(Vec<u64>);

impl Said {
    pub fn new(mut digests: Vec<u64>) -> Self {
        digests.sort_unstable();
        digests.dedup();
        Self(digests)
    }

    pub fn digests(&self) -> &[u64] {
        &self.0
    }

    pub fn has(&self, digest: u64) -> bool {
        self.0.binary_search(&digest).is_ok()
    }

    /// In any wording.
    pub fn has_value(&self, digest: u64) -> bool {
        let first = self.0.partition_point(|other| *other < digest & !WORDING);
        self.0.get(first).is_some_and(|other| *other <= digest | WORDING)
    }
}

/// The value's part is stored for good. The wording's part may differ between builds, which only
/// has a claim taken as reworded once.
pub fn digest<T: Fact>(record: &Record<T>) -> u64 {
    let (void, millis, figures) = value(record);
    let Claim { key, context, turn, rank, fact, .. } = &record.claim;
    let numbers = [Some(u64::from(void)), millis.map(i64::cast_unsigned)].into_iter().chain(figures);
    let mut bytes = [[0; 8]; 4 + super::FIGURES];
    bytes.as_flattened_mut()[..16].copy_from_slice(&key.0);
    for (slot, number) in bytes[2..].iter_mut().zip(numbers) {
        *slot = number.unwrap_or(u64::MAX).to_le_bytes();
    }
    let value = xxh3_64_with_seed(context.session.as_bytes(), xxh3_64_with_seed(bytes.as_flattened(), 0));

    let mut wording = FxHasher::default();
    let machine = record.is_self_labelled.then_some(&record.provenance.machine);
    (context, machine, turn, rank, fact).hash(&mut wording);
    value & !WORDING | wording.finish() & WORDING
}

/// A reading that restates a source, rather than going on where the last one stopped.
pub struct Restatement {
    source: i64,
    before: Said,
    now: Said,
    /// When the file was written, in epoch microseconds.
    at: i64,
    /// False for a database's changed rows.
    is_whole: bool,
    corrected: Vec<u64>,
}

impl Restatement {
    pub fn new(source: i64, before: Said, now: Said, at: i64, is_whole: bool) -> Self {
        Self { source, before, now, at, is_whole, corrected: Vec::new() }
    }

    pub fn has_said<T: Fact>(&self, record: &Record<T>) -> bool {
        self.before.has_value(digest(record))
    }

    /// Marks what has changed about one key of one origin.
    pub fn compare<T: Fact>(&mut self, stored: &mut [Record<T>], incoming: &mut [Record<T>]) {
        // Only a backup, or an earlier format of the ledger, has read these in this file. Once this ledger
        // has read it too, a mark may be from another copy, and later.
        let is_unread = self.before.digests().is_empty();
        let own_rows = stored
            .iter()
            .filter(|row| row.source == self.source && (is_unread || row.mark == Mark::default()));
        let recalled = Said::new(own_rows.map(digest).filter(|own| !self.before.has_value(*own)).collect());
        let has_said_value = |digest| self.before.has_value(digest) || recalled.has_value(digest);

        let rewording = stored.iter().map(|record| record.rewording).max().unwrap_or(0).saturating_add(1);
        let superseded = Said::new(stored.iter().filter(|row| !row.mark.stands()).map(digest).collect());
        let mut has_news = false;
        for record in incoming.iter_mut() {
            let digest = digest(record);
            let past = if recalled.digests().is_empty() { &self.before } else { &recalled };
            has_news |= !past.has_value(digest);
            if has_said_value(digest) && !self.before.has(digest) && !recalled.has(digest) {
                record.rewording = rewording;
            }
        }

        let Some(newest) = incoming.iter().max_by_key(|record| edition(record)) else { return };
        let is_corrected = |old: &Record<T>| match edition(old).cmp(&edition(newest)) {
            std::cmp::Ordering::Equal => true,
            std::cmp::Ordering::Less => has_news,
            std::cmp::Ordering::Greater => has_news && self.is_whole && !is_earlier_stage(newest, old),
        };
        let is_dropped = |digest| has_said_value(digest) && !self.now.has_value(digest);
        let dropped: Vec<_> =
            stored.iter_mut().filter(|old| is_dropped(digest(old)) && is_corrected(old)).collect();
        self.corrected.extend(dropped.iter().map(|old| digest(old)));

        // A newer parser only translates: what a stale copy says stays stale.
        let is_translated = dropped.iter().all(|old| old.provenance.parser < newest.provenance.parser);
        let mark = match dropped.iter().max_by_key(|old| (old.mark.stands(), old.mark)) {
            None => return,
            Some(old) if is_translated => old.mark,
            Some(_) => Mark::restated(self.at),
        };
        let first_read = dropped.iter().map(|old| old.first_revision).min().unwrap_or(i64::MAX);
        for record in incoming {
            record.mark = mark;
            // A value that returns has a row already, whose wording may be outdated.
            if !is_translated && superseded.has_value(digest(record)) {
                record.rewording = rewording;
            }
            if !record.is_self_labelled {
                record.first_revision = record.first_revision.min(first_read);
            }
        }
        for old in dropped.into_iter().filter(|_| !is_translated) {
            old.mark = old.mark.max(Mark::superseded(self.at));
        }
    }

    /// What the file had said, and what it has said now. A claim that has only gone stays among
    /// them, since it may return with other figures.
    pub fn finish(self) -> (Said, Said) {
        let (before, corrected) = (self.before, Said::new(self.corrected));
        let is_gone = |digest: &&u64| !self.now.has_value(**digest) && !corrected.has_value(**digest);
        let after = before.0.iter().filter(is_gone).chain(&self.now.0).copied().collect();
        (before, Said::new(after))
    }
}

/// A file that was cut back to an earlier stage of a reply corrects nothing. A revision that has only
/// followed the claim's time tells of no stage.
fn is_earlier_stage<T: Fact>(new: &Record<T>, old: &Record<T>) -> bool {
    let lead = |record: &Record<T>| record.claim.revision.checked_sub(value(record).1?);
    let is_redated = lead(new).is_some() && lead(new) == lead(old) && new.claim.time != old.claim.time;
    old.claim.void || !(is_redated || new.claim.fact.can_lower(&old.claim.fact))
}
