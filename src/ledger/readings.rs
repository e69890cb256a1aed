//! Limit readings that an agent hands over as it runs, and that are in none of its files.

use std::sync::Arc;

use rusqlite::Result;
use tokledger_adapters::{Claim, Limit};

use super::{Intake, LedgerFile, StoredContext, rows};
use crate::resolve::{Fact, Provenance, Record};

/// A reading that a new request has confirmed is stored again only after this long.
const REFRESH_MILLIS: i64 = 5 * 60_000;

/// Stands where a source has its path.
const SOURCE: &str = "(standard input)";

impl LedgerFile {
    /// Keeps those that are news. An idle session repeats its last reading, which must not pass for a new one.
    pub fn keep_readings(&self, readings: &[Claim<Limit>], format: &str, machine: &str) -> Result<()> {
        let mut news = Vec::new();
        for reading in readings {
            news.extend(self.is_news(reading, format)?.then_some(reading));
        }
        if news.is_empty() {
            return Ok(());
        }
        let mut writer = self.write()?;
        let upsert = "INSERT INTO sources (path, format, parser) VALUES (?, ?, 1) \
                      ON CONFLICT DO UPDATE SET path = path RETURNING id";
        let source = self.database.query_row(upsert, [SOURCE, format], |row| row.get(0))?;
        let provenance =
            Arc::new(Provenance { format: format.to_owned(), parser: 1, machine: machine.to_owned() });
        let records: Vec<_> = news
            .into_iter()
            .map(|claim| Record::new(claim.clone(), Arc::clone(&provenance), source))
            .collect();
        writer.limits.add(&records, &mut Intake::default())?;
        writer.commit().map(drop)
    }

    fn is_news(
        &self,
        Claim { context, time, revision, fact, .. }: &Claim<Limit>,
        format: &str,
    ) -> Result<bool> {
        let sql = "SELECT limits.* FROM contexts CROSS JOIN limits \
                   ON limits.id >= contexts.id << 32 AND limits.id < (contexts.id + 1) << 32 \
                   WHERE session = ? AND format = ? ORDER BY time DESC, limits.id DESC";
        let (mut select, any) = (self.database.prepare(sql)?, StoredContext::unstored(context));
        for last in select.query_map([&context.session, format], |row| rows::record::<Limit>(row, &any))? {
            let last = last?.claim;
            if fact.window_minutes.is_some() && last.fact.window_minutes == fact.window_minutes {
                let is_confirmed = *revision != last.revision || *revision == 0;
                return Ok(last.fact.figures() != fact.figures()
                    || (is_confirmed && time.millis.saturating_sub(last.time.millis) >= REFRESH_MILLIS));
            }
        }
        Ok(true)
    }
}
