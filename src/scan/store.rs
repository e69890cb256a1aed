//! The one writer of a scan.

use std::time::{Duration, Instant};

use tokledger_adapters::{Checkpoint, Diagnostic, Reading, Sink};

use super::jobs::{Outcome, Outcomes};
use super::{Finding, Plan, Summary, claims};
use crate::Result;
use crate::ledger::{LedgerFile, SourceUpdate, Summariser, Writer};

/// A commit rewrites much of the key index, so commits get fewer as a scan goes on. An interrupted
/// scan loses at most the longest one's work, and other processes get their turn between two of them.
const SHORTEST_TRANSACTION: Duration = Duration::from_secs(3);
const LONGEST_TRANSACTION: Duration = Duration::from_secs(20);

/// The ledger's cache follows its key index: it has this much, and a share of the bytes that are read by
/// the end of a transaction, up to the second figure.
const CACHE_KIB: (u64, u64) = (8 << 10, 40 << 10);
const BYTES_READ_PER_CACHE_KIB: u64 = 128 << 10;
const BYTES_PER_TRANSACTION: u64 = 2 << 30;

/// With a sixth left to read, and at most this much, the writer begins the work of its commit while
/// other threads read on.
const MAX_BYTES_LEFT_AT_CATCH_UP: u64 = 160 << 20;
/// A smaller scan's commit hardly waits for the disk.
const MIN_BYTES_TO_FLUSH: u64 = 160 << 20;

/// Two machines' clocks, or a local time read in the wrong zone, can be this far apart.
const CLOCK_SLACK_MILLIS: i64 = 24 * 60 * 60 * 1000;

pub(super) fn store(
    ledger: &LedgerFile,
    plan: &Plan,
    summariser: &dyn Summariser,
    mut outcomes: Outcomes,
    total_bytes: u64,
    summary: &mut Summary,
    mut progress: impl FnMut(u64, u64),
) -> Result<()> {
    let (started, mut done_bytes) = (Instant::now(), 0);
    let mut catch_up_at = Some(total_bytes - MAX_BYTES_LEFT_AT_CATCH_UP.min(total_bytes / 6));
    progress(done_bytes, total_bytes);
    while let Some(first) = outcomes.next() {
        let bytes = total_bytes.min(done_bytes + BYTES_PER_TRANSACTION);
        ledger.set_cache((CACHE_KIB.0 + bytes / BYTES_READ_PER_CACHE_KIB).min(CACHE_KIB.1))?;
        let length = started.elapsed().clamp(SHORTEST_TRANSACTION, LONGEST_TRANSACTION);
        let (mut writer, deadline) = (None, Instant::now() + length);
        let more = std::iter::from_fn(|| outcomes.next_before(deadline));
        for outcome in std::iter::once(first).chain(more) {
            let task = &outcome.task;
            done_bytes += task.found.size;
            match &outcome.reading {
                Ok(_) => {
                    let writer = match &mut writer {
                        Some(writer) => writer,
                        None => writer.insert(ledger.fill()?),
                    };
                    save(writer, plan, summariser, outcome, summary)?;
                }
                Err(error) => {
                    let format = task.found.adapter.format();
                    let fault = Diagnostic {
                        position: None,
                        code: error.code().to_owned(),
                        message: error.to_string(),
                    };
                    summary.files_of(format).set_aside += 1;
                    summary.findings.push(Finding::of(&task.found.path, format, &fault, true));
                }
            }
            if let Some(writer) = &mut writer
                && catch_up_at.take_if(|bytes| done_bytes >= *bytes).is_some()
            {
                writer.catch_up()?;
                if total_bytes >= MIN_BYTES_TO_FLUSH {
                    ledger.start_flush();
                }
            }
            progress(done_bytes, total_bytes);
        }
        if let Some(writer) = writer {
            summary.changes += writer.commit()?;
            ledger.start_log()?;
        }
    }
    Ok(())
}

fn save(
    writer: &mut Writer,
    plan: &Plan,
    summariser: &dyn Summariser,
    Outcome { task, reading, original }: Outcome,
    summary: &mut Summary,
) -> Result<()> {
    let (path, format) = (task.found.path.as_str(), task.found.adapter.format());
    let update = SourceUpdate {
        path,
        format,
        signatures: task.found.signatures,
        indexes_signature: task.indexes_signature,
        // A date in the future would put its correction beyond the reach of any later one.
        written_at: task.found.written_at.min(chrono::Utc::now().timestamp_micros()),
        checkpoint: &Checkpoint::default(),
        diagnostics: &[],
        keep_diagnostics_until: 0,
    };
    if let Some((original, content)) = original {
        summary.files_of(format).duplicate += 1;
        let checkpoint = &Checkpoint { content, ..Checkpoint::default() };
        return Ok(writer.save_copy(SourceUpdate { checkpoint, ..update }, &original)?);
    }
    let Ok(Reading::Read { mut sink, checkpoint, resumed }) = reading else {
        summary.files_of(format).unchanged += 1;
        summary.findings.extend(task.faults.iter().map(|fault| Finding::of(path, format, fault, false)));
        return Ok(writer.redate_source(path, update.signatures, update.indexes_signature)?);
    };
    let mut diagnostics = std::mem::take(&mut sink.diagnostics);
    diagnostics.extend(future_time(&sink, plan));
    let read_before = task.previous.as_ref().filter(|_| resumed);
    let kept_until =
        read_before.map_or(0, |previous| previous.cursor.map_or(u64::MAX, |cursor| cursor.lines));
    let is_kept = |fault: &&Diagnostic| {
        fault.position.is_some_and(|position| position <= kept_until) && !diagnostics.contains(fault)
    };
    summary.files_of(format).read += 1;
    summary
        .findings
        .extend(task.faults.iter().filter(is_kept).map(|fault| Finding::of(path, format, fault, false)));
    summary.findings.extend(
        diagnostics.iter().map(|fault| Finding::of(path, format, fault, !task.faults.contains(fault))),
    );

    let (source, written_at) = writer.save_source(&SourceUpdate {
        checkpoint: &checkpoint,
        diagnostics: &diagnostics,
        keep_diagnostics_until: kept_until,
        ..update
    })?;
    let reading = claims::Reading {
        sink,
        format,
        machine: &plan.machine,
        source,
        written_at,
        is_resumed: resumed,
        older_contexts: &task.older_contexts,
        lines: checkpoint.cursor.map(|cursor| cursor.lines),
    };
    reading.store(writer, summariser)
}

/// A clock that is fixed in the past, to repeat a report, makes no later usage wrong.
fn future_time(sink: &Sink, plan: &Plan) -> Option<Diagnostic> {
    let now = plan.now.max(chrono::Utc::now().timestamp_millis());
    let (millis, position) = sink.latest.filter(|(millis, _)| *millis > now + CLOCK_SLACK_MILLIS)?;
    let day = chrono::DateTime::from_timestamp_millis(millis)?.date_naive();
    let message = format!("its time is in the future ({day}) and it counts there; check the writer's clock");
    Some(Diagnostic { position: Some(position), code: "future_time".to_owned(), message })
}
