//! Brings the ledger up to date: finds the sources, reads the changed ones in parallel, and stores
//! each one's claims together with its checkpoint.

mod claims;
mod cores;
mod discover;
mod file_state;
mod jobs;
#[cfg(test)]
mod model_test;
mod peek;
mod roots;
mod store;
mod walk;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use discover::Discovery;
use file_state::FileState;
use globset::GlobSet;
pub use peek::peek;
use roots::Roots;
use serde::Serialize;
use tokledger_adapters::{Adapter, Diagnostic, Format, Home, Limits, Reader, Source, Storage, Zone};

use crate::Result;
use crate::config::{Config, pattern_set};
use crate::ledger::{Changes, LedgerFile, Summariser};

pub struct Plan {
    /// Searched in each agent's own places.
    pub homes: Vec<Home>,
    /// Searched whole, for any format.
    pub paths: Vec<PathBuf>,
    pub exclude: GlobSet,
    /// Only these, unless it is empty.
    pub agents: Vec<String>,
    /// Trusts no size or date, and reads a source that had faults from its start.
    pub rehash: bool,
    pub limits: Limits,
    /// The zone of the writers that store local time.
    pub zone: Zone,
    pub machine: String,
    /// Epoch milliseconds.
    pub now: i64,
}

impl Plan {
    /// These homes, and the homes and roots of the config.
    pub fn new(mut homes: Vec<Home>, config: &Config) -> Result<Self> {
        homes.extend(config.homes.iter().cloned().map(Home::at));
        Ok(Self {
            homes,
            paths: config.roots.clone(),
            exclude: pattern_set(&config.exclude).map_err(std::io::Error::other)?,
            agents: Vec::new(),
            rehash: false,
            limits: config.limits(),
            zone: Zone::of_system(),
            machine: config.machine(),
            now: chrono::Utc::now().timestamp_millis(),
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Summary {
    pub places: Vec<Place>,
    pub files_by_agent: BTreeMap<&'static str, Files>,
    pub changes: Changes,
    /// About every source seen, by path, whether or not it was read this time.
    pub findings: Vec<Finding>,
}

impl Summary {
    pub fn files(&self) -> Files {
        self.files_by_agent.values().fold(Files::default(), |sum, files| Files {
            seen: sum.seen + files.seen,
            read: sum.read + files.read,
            unchanged: sum.unchanged + files.unchanged,
            duplicate: sum.duplicate + files.duplicate,
            set_aside: sum.set_aside + files.set_aside,
        })
    }

    fn files_of(&mut self, format: &Format) -> &mut Files {
        self.files_by_agent.entry(format.agent.id).or_default()
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Files {
    pub seen: u64,
    pub read: u64,
    pub unchanged: u64,
    pub duplicate: u64,
    pub set_aside: u64,
}

/// Somewhere that a scan looked.
#[derive(Debug, Clone)]
pub struct Place {
    /// `None` for a path that the user named.
    pub agent: Option<&'static str>,
    pub path: PathBuf,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Excluded,
    Unreadable,
    Empty,
    Sources(usize),
}

/// A diagnostic, with the file that it is about.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Finding {
    pub path: String,
    /// Such as "line 12".
    pub position: Option<String>,
    pub code: String,
    pub message: String,
    pub agent: Option<&'static str>,
    /// This scan met it, rather than remembering it from an earlier one.
    #[serde(skip)]
    pub is_new: bool,
}

impl Finding {
    fn about(path: &Path, code: &str, message: String) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self { path, position: None, code: code.to_owned(), message, agent: None, is_new: true }
    }

    fn of(path: &str, format: &Format, diagnostic: &Diagnostic, is_new: bool) -> Self {
        Self {
            position: diagnostic.position.map(|position| format!("{} {position}", format.unit)),
            agent: Some(format.agent.id),
            is_new,
            ..Self::about(Path::new(path), &diagnostic.code, diagnostic.message.clone())
        }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let position = self.position.as_ref().map(|position| format!(", {position}")).unwrap_or_default();
        write!(formatter, "{}{position}: {}", self.path, self.message)
    }
}

/// The sources that a scan would read.
pub fn sources(plan: &Plan) -> Vec<(&'static dyn Adapter, Source)> {
    let found = Discovery::run(&Roots::of(plan), None, &Default::default()).found;
    found.into_iter().map(|found| (found.adapter, found.source)).collect()
}

/// `progress` is told the bytes done and the bytes in all, and is not called if nothing changed.
pub fn scan(
    ledger: &LedgerFile,
    plan: &Plan,
    summariser: &dyn Summariser,
    progress: impl FnMut(u64, u64),
) -> Result<Summary> {
    let (known, roots) = cores::both(|| ledger.sources(), || Roots::of(plan));
    let (known, remembered) = (known?, ledger.diagnostics()?);
    let Discovery { found, places, findings, .. } = Discovery::run(&roots, ledger.path(), &known);
    let mut summary = Summary { places, findings, ..Summary::default() };
    for place in summary.places.iter().filter(|place| place.agent.is_none()) {
        let (code, message) = match place.presence {
            Presence::Absent => ("absent", "it does not exist; what was read from it before still counts"),
            Presence::Empty => {
                ("no_source", "no agent's files were recognised there; `tokledger sources` lists the agents")
            }
            _ => continue,
        };
        summary.findings.push(Finding::about(&place.path, code, message.to_owned()));
    }

    let (mut changed, mut older_contexts) = (Vec::new(), HashMap::new());
    for found in found {
        let format = found.adapter.format();
        summary.files_of(format).seen += 1;
        let any_entry = known.get(&found.path);
        let entry = any_entry.filter(|entry| entry.format == format.id && entry.parser == format.parser);
        let faults = entry.and_then(|entry| remembered.get(&entry.id)).map_or(&[][..], Vec::as_slice);
        let files_changed =
            plan.rehash || entry.is_none_or(|entry| entry.signatures != Some(found.signatures));
        let awaiting = entry.and_then(|entry| entry.indexes_signature);
        let indexes = (files_changed || awaiting.is_some()).then(|| FileState::of_all(&found.source.indexes));
        let indexes_signature = indexes.map_or(0, |indexes| indexes.signature);
        let indexes_changed = plan.rehash || awaiting.is_some_and(|before| before != indexes_signature);
        if !files_changed && !indexes_changed {
            summary.files_of(format).unchanged += 1;
            summary
                .findings
                .extend(faults.iter().map(|fault| Finding::of(&found.path, format, fault, false)));
            continue;
        }
        let afresh = plan.rehash && (!faults.is_empty() || format.storage == Storage::Database);
        let previous =
            entry.filter(|_| !afresh).map(|entry| ledger.checkpoint(entry.id)).transpose()?.flatten();
        let older = match any_entry.filter(|entry| entry.parser < format.parser) {
            None => None,
            Some(entry) => match older_contexts.entry(format.id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(ledger.older_contexts(format)?),
            }
            .remove(&entry.id),
        };
        changed.push(jobs::Task {
            found,
            previous,
            is_new: any_entry.is_none(),
            files_changed,
            indexes_changed,
            indexes_signature,
            older_contexts: older.unwrap_or_default(),
            faults: faults.to_vec(),
        });
    }
    if !changed.is_empty() {
        let jobs = jobs::group(ledger, changed)?;
        let total: u64 = jobs.iter().map(jobs::Job::bytes).sum();
        jobs::run(jobs, Reader::new(plan.limits).in_zone(plan.zone.clone()), |results| {
            store::store(ledger, plan, summariser, results, total, &mut summary, progress)
        })?;
    }
    ledger.start_log()?;
    ledger.note_scan(&plan.machine, plan.now)?;
    summary.findings.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(summary)
}
