//! Keeps the digests of what each source has said, by which a correction is noticed.

use rusqlite::{Result, params};

use super::Writer;
use crate::resolve::Said;

impl Writer<'_> {
    pub fn said(&self, source: i64) -> Result<Said> {
        let mut select = self.transaction.prepare_cached("SELECT digests FROM said WHERE source = ?")?;
        let (mut rows, mut digests) = (select.query([source])?, Vec::new());
        while let Some(row) = rows.next()? {
            let (chunks, _) = row.get_ref(0)?.as_blob()?.as_chunks();
            digests.extend(chunks.iter().copied().map(u64::from_le_bytes));
        }
        Ok(Said::new(digests))
    }

    pub fn add_said(&self, source: i64, digests: &[u64]) -> Result<()> {
        if digests.is_empty() {
            return Ok(());
        }
        let bytes: Vec<_> = digests.iter().map(|digest| digest.to_le_bytes()).collect();
        let mut insert = self.transaction.prepare_cached("INSERT INTO said VALUES (?, ?)")?;
        insert.execute(params![source, bytes.as_flattened()]).map(drop)
    }

    pub fn replace_said(&self, source: i64, before: &Said, after: &Said) -> Result<()> {
        if before.digests().iter().all(|digest| after.has(*digest)) {
            let added: Vec<_> =
                after.digests().iter().copied().filter(|digest| !before.has(*digest)).collect();
            return self.add_said(source, &added);
        }
        self.transaction.prepare_cached("DELETE FROM said WHERE source = ?")?.execute([source])?;
        self.add_said(source, after.digests())
    }
}
