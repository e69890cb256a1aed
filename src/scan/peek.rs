//! Reads sources for the gate, and stores nothing.

use tokledger_adapters::{ReadError, Reader, Reading, Sink, Storage};

use super::Plan;
use super::discover::{Discovery, Found};
use super::roots::Roots;
use crate::ledger::LedgerFile;

/// Each source's path and claims. A log is read from its checkpoint, if `ledger` can give one.
pub fn peek(ledger: Option<&LedgerFile>, plan: &Plan) -> Vec<(String, Result<Sink, ReadError>)> {
    let known = ledger.and_then(|ledger| ledger.sources().ok()).unwrap_or_default();
    let reader = Reader::new(plan.limits).in_zone(plan.zone.clone());
    let read = |found: Found| {
        let format = found.adapter.format();
        let entry = known.get(&found.path).filter(|entry| {
            format.storage == Storage::Log && entry.format == format.id && entry.parser == format.parser
        });
        if entry.is_some_and(|entry| entry.signatures == Some(found.signatures)) {
            return None;
        }
        let checkpoint = ledger.zip(entry).and_then(|(ledger, entry)| ledger.checkpoint(entry.id).ok()?);
        match reader.read(found.adapter, &found.source, checkpoint.as_ref(), &[]) {
            Ok(Reading::Read { sink, .. }) => Some((found.path, Ok(sink))),
            Ok(Reading::Unchanged | Reading::Duplicate(_)) => None,
            Err(error) => Some((found.path, Err(error))),
        }
    };
    Discovery::run(&Roots::of(plan), ledger.and_then(LedgerFile::path), &known)
        .found
        .into_iter()
        .filter_map(read)
        .collect()
}
