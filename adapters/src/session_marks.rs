//! The watermark of a database whose rows are updated in place or written again under new ids.

use std::collections::{BTreeSet, HashMap};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::input::text_at;

/// One fingerprint a session, of the state in which it was last read.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SessionMarks(BTreeSet<i64>);

impl SessionMarks {
    /// Notes a session's present `mark`, and says whether `earlier` lacked it.
    pub fn has_changed(&mut self, mark: i64, earlier: &Self) -> bool {
        self.0.insert(mark);
        !earlier.0.contains(&mark)
    }
}

/// For each `session_id` in `table`, a value that changes when it gains or loses a row. Only the
/// table's index is read.
pub(crate) fn row_marks(database: &Connection, table: &str) -> rusqlite::Result<HashMap<String, (i64, i64)>> {
    let query = format!("SELECT session_id, count(*), max(rowid) FROM {table} GROUP BY session_id");
    database
        .prepare(&query)?
        .query_map([], |row| Ok((text_at(row, 0).unwrap_or_default().into(), (row.get(1)?, row.get(2)?))))?
        .collect()
}
