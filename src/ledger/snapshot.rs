//! Reads the records that count, as they stood at one moment.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rusqlite::{DropBehavior, OptionalExtension, Result, Transaction, params};
use tokledger_adapters::{Diagnostic, Key, Twin};

use super::{Ledger, Setting, Stored, contexts, rows};
use crate::resolve::Record;

const STAMP_SETTING: &str = "summaries";

pub struct Snapshot<'a> {
    transaction: Transaction<'a>,
}

/// What the ledger holds under one key of usage.
pub enum Claimed {
    No,
    WithOutput(u64),
    /// With no output, or as the twin of a record that counts in its place.
    Otherwise,
}

impl Ledger {
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let mut transaction = self.database.unchecked_transaction()?;
        // Keeps the summaries that were built meanwhile.
        transaction.set_drop_behavior(DropBehavior::Commit);
        Ok(Snapshot { transaction })
    }
}

impl Snapshot<'_> {
    pub fn settings(&self) -> Result<Vec<Setting>> {
        contexts::all(&self.transaction)
    }

    /// The records of one setting whose time is within `millis`, in no particular order.
    pub fn records<T: Stored>(&self, setting: &Setting, millis: &Range<i64>) -> Result<Vec<Record<T>>> {
        let sql = format!(
            "SELECT * FROM {} WHERE context = ? AND counted AND time >= ? AND time < ? AND {}",
            T::TABLE,
            T::COUNTS_IF
        );
        let read = |row: &rusqlite::Row| Ok(rows::read(row, setting.clone())?.record);
        self.transaction
            .prepare_cached(&sql)?
            .query_map([setting.id, millis.start, millis.end], read)?
            .collect()
    }

    /// The ids of the settings that may have such records within `millis`.
    pub fn settings_with<T: Stored>(&self, millis: &Range<i64>) -> Result<HashSet<i64>> {
        // One pass over the table is quicker than a walk of the index that visits every row.
        let sql =
            format!("SELECT context FROM {} NOT INDEXED WHERE counted AND time >= ? AND time < ?", T::TABLE);
        self.transaction.prepare(&sql)?.query_map([millis.start, millis.end], |row| row.get(0))?.collect()
    }

    /// By source, in the order of their positions.
    pub fn diagnostics(&self) -> Result<HashMap<i64, Vec<Diagnostic>>> {
        super::sources::diagnostics(&self.transaction)
    }

    pub fn claimed(&self, key: Key) -> Result<Claimed> {
        let sql = "SELECT count(*) > 0, max(output) FILTER (WHERE counted) FROM usage WHERE key = ?";
        self.transaction.prepare_cached(sql)?.query_row([key.0], |row| {
            let unknown = if row.get(0)? { Claimed::Otherwise } else { Claimed::No };
            Ok(row.get::<_, Option<u64>>(1)?.map_or(unknown, Claimed::WithOutput))
        })
    }

    /// The ids of the row and the setting of each unpaired record that a claim of `view` could pair with.
    pub fn twins(&self, twin: Twin, millis: i64, view: &str) -> Result<Vec<(i64, i64)>> {
        let sql = "SELECT usage.id, context FROM usage JOIN contexts ON contexts.id = context
                   WHERE twin = ? AND counted AND NOT derived AND time BETWEEN ? AND ? AND view != ?";
        let (from, to) = (
            millis.saturating_sub_unsigned(twin.within_millis),
            millis.saturating_add_unsigned(twin.within_millis),
        );
        let mut select = self.transaction.prepare_cached(sql)?;
        select.query_map(params![twin.fingerprint, from, to, view], |row| row.try_into())?.collect()
    }

    /// The path of a record's source, which may be on another machine.
    pub fn source_path(&self, source: i64) -> Result<Option<String>> {
        let mut select = self.transaction.prepare_cached("SELECT path FROM sources WHERE id = ?")?;
        select.query_row([source], |row| row.get(0)).optional()
    }

    /// One summary for each of `settings`: the cached one, or else what `build` makes, which is then
    /// cached until that setting's usage changes. `stamp` stands for all else that they depend on.
    pub fn summaries(
        &self,
        settings: &[&Setting],
        stamp: &str,
        mut build: impl FnMut(&Setting) -> Result<Vec<u8>>,
    ) -> Result<Vec<Vec<u8>>> {
        let is_current = self
            .transaction
            .prepare("SELECT 1 FROM settings WHERE name = ? AND value = ?")?
            .exists([STAMP_SETTING, stamp])?;
        let mut select = self.transaction.prepare("SELECT context, data FROM summaries WHERE ?")?;
        let cached = select.query_map([is_current], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut cached: HashMap<i64, Vec<u8>> = cached.collect::<Result<_>>()?;

        let (mut summaries, mut built) = (Vec::with_capacity(settings.len()), Vec::new());
        for setting in settings {
            summaries.push(match cached.remove(&setting.id) {
                Some(summary) => summary,
                None => {
                    built.push((setting.id, summaries.len()));
                    build(setting)?
                }
            });
        }
        if !built.is_empty() {
            // SQLite refuses this at once if another process is writing or has written since the
            // snapshot began. The next report then builds them again, and nothing is lost.
            let _ = self.cache(
                is_current,
                stamp,
                built.iter().map(|&(id, index)| (id, summaries[index].as_slice())),
            );
        }
        Ok(summaries)
    }

    fn cache<'s>(
        &self,
        is_current: bool,
        stamp: &str,
        summaries: impl Iterator<Item = (i64, &'s [u8])>,
    ) -> Result<()> {
        if !is_current {
            self.transaction.execute("DELETE FROM summaries", [])?;
            self.transaction
                .execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [STAMP_SETTING, stamp])?;
        }
        let mut insert = self.transaction.prepare("INSERT OR REPLACE INTO summaries VALUES (?, ?)")?;
        summaries.into_iter().try_for_each(|(context, data)| insert.execute(params![context, data]).map(drop))
    }
}
