//! A context's priced usage in short slices of time, as the ledger caches it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tokledger_adapters::Usage;

use super::Totals;
use crate::ledger::{Damaged, Packer, Summariser, Unpacker};
use crate::pricing::Pricer;
use crate::resolve::Record;

/// Every time zone's day starts on a quarter of an hour, so sums at this step serve them all.
pub(super) const SLICE_MILLIS: i64 = 15 * 60 * 1000;

impl Summariser for Pricer {
    fn inputs(&self) -> Option<String> {
        self.version().map(|prices| format!("{} {prices}", Totals::LAYOUT_VERSION))
    }

    fn summarise(&self, records: &mut dyn Iterator<Item = Cow<Record<Usage>>>) -> Vec<u8> {
        let mut slices: BTreeMap<i64, Totals> = BTreeMap::new();
        for record in records {
            let start = record.claim.time.millis - record.claim.time.millis.rem_euclid(SLICE_MILLIS);
            *slices.entry(start).or_default() += Totals::of(&record, self.price(&record.claim));
        }
        let mut packer = Packer::default();
        for (start, totals) in &slices {
            packer.numbers(&[Some(*start)]);
            totals.pack(&mut packer);
        }
        packer.0
    }
}

/// Fills `slices` with each one's start and totals.
pub(super) fn read(summary: &[u8], slices: &mut Vec<(i64, Totals)>) -> Result<(), Damaged> {
    slices.clear();
    let mut values = Unpacker(summary);
    while !values.0.is_empty() {
        slices.push((values.number()?, Totals::unpack(&mut values)?));
    }
    Ok(())
}
