//! Sends what has changed since the last push.

use std::fs::File;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use tokledger_adapters::{Compaction, Edit, Key, Limit, Time, Usage};

use super::lines::Lines;
use super::receipt::{Machines, Notes, Pushed, Receipt, note, noted, receipts};
use super::row::{RECEIPT, Row, Shown};
use super::{Address, Server, connect, pull};
use crate::config::{Config, Pattern};
use crate::error::NO_THREAD;
use crate::ledger::Own;
use crate::query::calendar::millis_of;
use crate::{Ledger, Snapshot};

/// Rows go to the server in batches of about this size.
const BATCH_BYTES: usize = 4 << 20;

/// Rows are read in the order of their keys, which is no order in the file.
const CACHE_KIB: u64 = 32 << 10;

#[derive(Default)]
pub struct Sent {
    /// Those that were withdrawn included.
    pub records: u64,
    pub withdrawn: u64,
    /// Corrections that the server had and the ledger lacked.
    pub recovered: u64,
}

/// With `all`, it sends every record, whatever the server has.
pub fn push(ledger: &mut Ledger, address: &Address, all: bool) -> Result<Sent> {
    let _turn = wait_for_turn(ledger);
    let (mut server, state) = connect(address)?;
    if !state.is_ready() {
        server
            .create()
            .context("its tables, which the database's owner makes with a first push, cannot be made")?;
    }
    let notes = Notes::of(ledger, address, &state)?;
    notes.keep_id(ledger)?;
    let receipt = receipts(&mut *server, Some(&notes.own))?.remove(&notes.own).unwrap_or_default();
    let last: Option<Pushed> = noted(ledger, &notes.push_name())?;
    let last_version = last.as_ref().map_or(0, |last| last.version);
    let version = state.now.max(receipt.version.max(last_version).saturating_add(1));

    // A restored backup must not replace a correction with what it corrected.
    let is_behind = receipt.version > last_version;
    let recovered =
        if is_behind { pull::recover(ledger, &mut *server, &notes.own, last_version)? } else { 0 };

    let (renames, stamp) = (ledger.file.renames()?, stamp(ledger)?);
    let is_in_step = |last: &&Pushed| !all && last.version == receipt.version && last.stamp == stamp;
    let since = last.as_ref().filter(is_in_step).map(|last| last.change_number);
    if let (Some(last), None) = (last, since) {
        // If this push is cut short, the rows that it has replaced fit no stamp.
        note(ledger, &notes.push_name(), &Pushed { stamp: String::new(), ..last })?;
    }

    ledger.file.set_cache(CACHE_KIB)?;
    let label = renames.apply(&ledger.settings.config.machine()).to_owned();
    let snapshot = ledger.snapshot()?;
    let last_scans = snapshot.rows.last_scans()?;
    let labels = snapshot
        .rows
        .own_machines()?
        .into_iter()
        .chain(last_scans.contains_key(&label).then(|| label.clone()));
    let machines: Machines = labels.map(|label| (label.clone(), last_scans.get(&label).copied())).collect();
    let now = Pushed { version, change_number: snapshot.rows.change_number()?, stamp };

    let mut push = Push {
        server: &mut *server,
        snapshot: &snapshot,
        lines: Lines::new(&snapshot, &notes.own, version),
        since,
        server_has_all: !state.is_replicated && receipt.version >= last_version,
        sent: Sent { recovered, ..Sent::default() },
    };
    push.send::<Usage>()?;
    push.send::<Edit>()?;
    push.send::<Compaction>()?;
    push.send::<Limit>()?;
    let sent = push.sent;
    drop(snapshot);

    let last_scan = machines.get(&label).copied().flatten().map(Time::exact);
    let (claims, mut line) = (serde_json::to_string(&machines)?, Vec::new());
    let machine = last_scan.map(|_| label.as_str());
    Row {
        kind: RECEIPT,
        pusher: &notes.own,
        version,
        claims: &claims,
        machine,
        time: last_scan,
        ..Row::default()
    }
    .write(&mut line);
    server.write(&line)?;
    note(ledger, &notes.push_name(), &now)?;

    // A pull need not read these rows back, unless the server has some that the ledger lacks.
    let name = notes.pull_name(&notes.own);
    if noted::<Receipt>(ledger, &name)?.unwrap_or_default().version >= receipt.version {
        note(ledger, &name, &Receipt { version, machines })?;
    }
    Ok(sent)
}

/// Two pushes of one ledger could have the same version. A ledger in a read-only folder goes without.
fn wait_for_turn(ledger: &Ledger) -> Option<File> {
    let file = File::create(ledger.file.path()?.with_added_extension("push-lock")).ok()?;
    file.lock().ok().map(|()| file)
}

fn stamp(ledger: &Ledger) -> Result<String> {
    let Config { projects, billers, plans, team, .. } = &ledger.settings.config;
    let patterns = projects.iter().map(|(name, all)| (name, Vec::from_iter(all.iter().map(Pattern::as_str))));
    let terms = plans
        .iter()
        .map(|plan| (&plan.agent, &plan.machine, millis_of(&ledger.settings.zone(), plan.since, plan.until)));
    let (patterns, terms) = (Vec::from_iter(patterns), Vec::from_iter(terms));
    let names = format!("{patterns:?} {billers:?} {terms:?} {:?}", ledger.file.renames()?);
    Ok(Key::of(&[&ledger.pricer.version().unwrap_or_default(), &names, &team.hide_paths]).to_string())
}

struct Push<'a> {
    server: &'a mut dyn Server,
    snapshot: &'a Snapshot<'a>,
    lines: Lines<'a>,
    since: Option<i64>,
    /// A replica may not have heard of every row yet, and a server that was emptied has lost some that others pulled.
    server_has_all: bool,
    sent: Sent,
}

impl Push<'_> {
    fn send<T: Shown>(&mut self) -> Result<()> {
        let Self { server, snapshot, lines, since, server_has_all, sent } = self;
        let mut gone = Vec::new();
        in_batches(*server, |batches| {
            snapshot.rows.each_own(*since, |own: Own<T>| {
                if own.claims.is_empty() {
                    gone.push(own);
                    return Ok(());
                }
                sent.records += 1;
                lines.write(own, batches.next()?)
            })
        })?;

        // Some were only pulled, or went before they were ever sent.
        if !gone.is_empty() && *server_has_all {
            let mut held = FxHashSet::default();
            server.read(T::TABLE, Some(lines.pusher), 0, &mut |row| {
                held.extend(pull::key_of(&row).ok().filter(|_| !row.claims.is_empty()));
                Ok(())
            })?;
            gone.retain(|own| held.contains(&own.key));
        }
        sent.records += gone.len() as u64;
        sent.withdrawn += gone.len() as u64;
        in_batches(*server, |batches| gone.into_iter().try_for_each(|own| lines.write(own, batches.next()?)))
    }
}

struct Batches {
    filling: Vec<u8>,
    full: SyncSender<Vec<u8>>,
}

impl Batches {
    /// Where the next line goes.
    fn next(&mut self) -> Result<&mut Vec<u8>> {
        if self.filling.len() >= BATCH_BYTES {
            self.full.send(std::mem::take(&mut self.filling))?;
        }
        Ok(&mut self.filling)
    }
}

/// The server stores one batch while `fill` makes the next.
fn in_batches(server: &mut dyn Server, fill: impl FnOnce(&mut Batches) -> Result<()>) -> Result<()> {
    let (full, received) = mpsc::sync_channel::<Vec<u8>>(0);
    thread::scope(|scope| {
        let sender = thread::Builder::new()
            .spawn_scoped(scope, move || received.iter().try_for_each(|lines| server.write(&lines)))
            .context(NO_THREAD)?;
        let mut batches = Batches { filling: Vec::new(), full };
        let filled = fill(&mut batches);
        let Batches { filling, full } = batches;
        if filled.is_ok() && !filling.is_empty() {
            // If the sender has stopped, it says why.
            let _ = full.send(filling);
        }
        drop(full);
        sender.join().unwrap_or_else(|panic| resume_unwind(panic)).and(filled)
    })
}
