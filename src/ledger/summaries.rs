//! The cache of each context's summed usage. A change to that usage drops its summary.

use std::borrow::Cow;

use rusqlite::{Connection, Result, params};
use rustc_hash::FxHashMap;
use tokledger_adapters::Usage;

use super::{Intake, Snapshot, StoredContext, Writer};
use crate::resolve::Record;

const INPUTS_SETTING: &str = "summaries";

pub trait Summariser {
    /// Stands for all that summaries depend on, besides their records. `None` keeps them out of the cache.
    fn inputs(&self) -> Option<String>;

    fn summarise(&self, records: &mut dyn Iterator<Item = Cow<Record<Usage>>>) -> Vec<u8>;
}

impl Snapshot<'_> {
    /// One for each of `contexts`. Those that are not in the cache are built, and put there.
    pub fn summaries(
        &self,
        contexts: &[&StoredContext],
        summariser: &dyn Summariser,
    ) -> Result<Vec<Vec<u8>>> {
        let inputs = summariser.inputs();
        let mut select = self.transaction.prepare("SELECT context, data FROM summaries WHERE ?")?;
        let is_current = is_current(&self.transaction, inputs.as_deref())?;
        let cached = select.query_map([is_current], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut cached: FxHashMap<i64, Vec<u8>> = cached.collect::<Result<_>>()?;

        let (mut summaries, mut built) = (Vec::with_capacity(contexts.len()), Vec::new());
        for stored in contexts {
            summaries.push(match cached.remove(&stored.id) {
                Some(summary) => summary,
                None => {
                    built.push((stored.id, summaries.len()));
                    self.summarise(stored, summariser)?
                }
            });
        }
        if let Some(inputs) = inputs.filter(|_| !built.is_empty()) {
            // SQLite refuses this at once if another process is writing or has written since the
            // snapshot began. The next report then builds them again, and nothing is lost.
            let _ = note_inputs(&self.transaction, &inputs).and_then(|()| {
                built.iter().try_for_each(|&(id, index)| store(&self.transaction, id, &summaries[index]))
            });
        }
        Ok(summaries)
    }

    pub fn summarise(&self, stored: &StoredContext, summariser: &dyn Summariser) -> Result<Vec<u8>> {
        self.with_records(stored, &(i64::MIN..i64::MAX), |records| {
            let mut failure = None;
            let readable = records.map_while(|record| record.map_err(|error| failure = Some(error)).ok());
            let summary = summariser.summarise(&mut readable.map(Cow::Owned));
            failure.map_or(Ok(summary), Err)
        })
    }
}

impl Writer<'_> {
    /// Like `usage.add`. It also summarises the contexts that are new, while their records are at hand.
    pub fn add_usage(
        &mut self,
        claims: &[Record<Usage>],
        intake: &mut Intake,
        summariser: &dyn Summariser,
    ) -> Result<()> {
        let new_contexts = self.usage.add(claims, intake)?;
        if !new_contexts.is_empty()
            && let Some(inputs) = summariser.inputs()
        {
            note_inputs(&self.transaction, &inputs)?;
            for (context, records) in new_contexts {
                store(
                    &self.transaction,
                    context,
                    &summariser.summarise(&mut records.into_iter().map(Cow::Borrowed)),
                )?;
                self.usage.recounted.remove(&context);
            }
        }
        Ok(())
    }

    pub(super) fn drop_outdated_summaries(&self) -> Result<()> {
        let mut delete = self.transaction.prepare_cached("DELETE FROM summaries WHERE context = ?")?;
        self.usage.recounted.iter().try_for_each(|context| delete.execute([context]).map(drop))
    }
}

fn is_current(database: &Connection, inputs: Option<&str>) -> Result<bool> {
    let mut select = database.prepare_cached("SELECT 1 FROM settings WHERE name = ? AND value = ?")?;
    select.exists(params![INPUTS_SETTING, inputs])
}

fn note_inputs(database: &Connection, inputs: &str) -> Result<()> {
    if !is_current(database, Some(inputs))? {
        database.execute("DELETE FROM summaries", [])?;
        database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [INPUTS_SETTING, inputs])?;
    }
    Ok(())
}

fn store(database: &Connection, context: i64, summary: &[u8]) -> Result<()> {
    let mut insert = database.prepare_cached("INSERT OR REPLACE INTO summaries VALUES (?, ?)")?;
    insert.execute(params![context, summary]).map(drop)
}
