//! `session-store.db`. Its rows outlive the logs, and some versions have each request's counts only here.

use std::sync::Arc;

use rusqlite::{Connection, Row};

use super::metering::{self, Rank};
use super::{COPILOT, allowlist, cli_context, cli_folders};
use crate::drift::Stranger;
use crate::input::{Input, column_or_null, has_table, text_at, utc_millis};
use crate::record::{Counts, InputCount, key, tag};
use crate::session_marks::{SessionMarks, row_marks};
use crate::{
    Adapter, Allowlist, Candidate, Claim, Context, Format, Home, Purpose, ReadError, Root, Sink, Source,
    Storage, Usage,
};

pub(super) const FILE: &str = "session-store.db";
const REQUESTS: &str = "assistant_usage_events";
const COUNTS: [&str; 5] =
    ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"];

pub(super) struct Table;

impl Adapter for Table {
    fn format(&self) -> &'static Format {
        const {
            &Format {
                agent: &COPILOT,
                id: "copilot-store",
                parser: 1,
                storage: Storage::Database,
                unit: "row",
            }
        }
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        cli_folders(home).map(|folder| Root { path: folder.join(FILE), depth: 1 }).collect()
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        (file.name() == FILE).then(|| Source::of(file))
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        input.read_database(|database, earlier: SessionMarks| {
            let mut marks = SessionMarks::default();
            if !has_table(database, REQUESTS)? {
                return Ok(marks);
            }
            let mut query = database.prepare(&query(database)?)?;
            let mut sessions = Vec::from_iter(row_marks(database, REQUESTS)?);
            sessions.sort();
            for (session, (count, last)) in sessions {
                if marks.has_changed(tag!(session, count, last), &earlier) {
                    let mut rows = query.query([&session])?;
                    while let Some(row) = rows.next()? {
                        let claim = request(row, &session, sink)?;
                        sink.add_usage(claim);
                    }
                }
            }
            Ok(marks)
        })
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::CLI
    }
}

fn query(database: &Connection) -> rusqlite::Result<String> {
    let optional = |column| column_or_null(database, REQUESTS, column);
    Ok(format!(
        "SELECT request.rowid, {}, {}, {}, {}, model, initiator, request.created_at, cwd, branch \
         FROM {REQUESTS} request LEFT JOIN sessions ON sessions.id = session_id WHERE session_id = ?",
        COUNTS.join(", "),
        Stranger::column(database, REQUESTS, &COUNTS)?,
        optional("total_nano_aiu")?,
        optional("request_multiplier")?,
    ))
}

fn request(row: &Row, session: &str, sink: &mut Sink) -> rusqlite::Result<Claim<Usage>> {
    let (position, text) =
        (row.get::<_, i64>(0)?.unsigned_abs(), |column| text_at(row, column).map(String::from));
    let counts = Counts {
        input: InputCount::WithCache(row.get(1)?),
        cache_read: row.get(2)?,
        cache_write: row.get(3)?,
        output: row.get(4)?,
        reasoning: row.get(5)?,
        ..Counts::default()
    };
    let tokens = sink.tokens_beside(position, counts.zeros_are_defaults(), row.get(6)?);
    let cost = metering::credits(row.get(7).ok());
    let (initiator, multiplier) = (text(10), row.get::<_, f64>(8).ok());
    let purpose = match initiator.as_deref() {
        Some("sub-agent") => Purpose::Subagent,
        Some("compaction") => Purpose::Compaction,
        _ => Purpose::Main,
    };
    let mut context =
        Context { model: text(9), project: text(12), branch: text(13), purpose, ..cli_context(session) };
    let premium_thousandths = metering::premium_of_request(initiator.as_deref(), multiplier);
    if cost.is_some() || multiplier > Some(0.0) {
        metering::sold_by_github(&mut context);
    }
    let scope = (purpose != Purpose::Compaction).then(|| metering::scope(&context));
    let created = text(11).unwrap_or_default();
    let (key, time) =
        (key!(COPILOT.id, "row", session, position, created), sink.time_or_file_date(utc_millis(&created)));
    let claim = Claim::new(
        key,
        &Arc::new(context),
        time,
        position,
        Usage { cost, premium_thousandths, scope, ..metering::request(tokens) },
    );
    Ok(Claim { rank: Rank::Row as i32, ..claim })
}
