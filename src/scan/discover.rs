//! Finds the sources below the homes and the named paths, without opening any that are known.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use tokledger_adapters::{Adapter, Candidate, Source};
use walkdir::{DirEntry, WalkDir};

use super::file_state::{FileState, OwnFiles};
use super::walk::Walk;
use super::{Finding, Place, Plan, Presence, cores};
use crate::ledger::{Signatures, SourceEntry};

pub(super) struct Found {
    pub adapter: &'static dyn Adapter,
    pub source: Source,
    /// The path as the ledger stores it.
    pub path: String,
    pub size: u64,
    pub signatures: Signatures,
    /// The latest date of its files, in epoch microseconds.
    pub written_at: i64,
}

pub(super) struct Discovery<'a> {
    plan: &'a Plan,
    known: &'a FxHashMap<String, SourceEntry>,
    own_files: OwnFiles,
    taken: FxHashSet<String>,
    pub found: Vec<Found>,
    pub places: Vec<Place>,
    pub findings: Vec<Finding>,
}

impl<'a> Discovery<'a> {
    pub fn run(plan: &'a Plan, ledger: Option<&Path>, known: &'a FxHashMap<String, SourceEntry>) -> Self {
        let own_files = OwnFiles::of(ledger);
        let start = || Self {
            plan,
            known,
            own_files: own_files.clone(),
            taken: FxHashSet::default(),
            found: Vec::new(),
            places: Vec::new(),
            findings: Vec::new(),
        };
        let is_wanted = |adapter: &&dyn Adapter| {
            plan.agents.is_empty() || plan.agents.iter().any(|id| id == adapter.format().agent.id)
        };
        let adapters: Vec<_> = tokledger_adapters::adapters().filter(is_wanted).collect();

        // Several formats can share a folder, which is then walked once.
        let mut roots: BTreeMap<PathBuf, (usize, Vec<&'static dyn Adapter>)> = BTreeMap::new();
        let mut named = Vec::new();
        for &adapter in &adapters {
            for root in plan.homes.iter().flat_map(|home| adapter.roots(home)) {
                named.push((adapter.format().agent.id, root.path.clone()));
                let (depth, sharing) = roots.entry(root.path).or_default();
                *depth = root.depth.max(*depth);
                sharing.push(adapter);
            }
        }
        let present = roots.iter().filter(|(path, _)| !path.try_exists().is_ok_and(|exists| !exists));
        let mut discovery = start();
        let walks: Vec<_> =
            present.map(|(path, (depth, sharing))| discovery.begin(path, *depth, sharing)).collect();
        // Each thread starts on a walk of its own, and then helps with those that are left.
        let rounds = (0..cores::threads(usize::MAX)).flat_map(|_| walks.iter().enumerate());
        let mut shares: Vec<_> = rounds.map(|(order, walk)| (order, walk, start())).collect();
        cores::for_each(&mut shares, |(_, walk, share)| share.take_part(walk));

        shares.sort_by_key(|(order, ..)| *order);
        for (.., share) in shares {
            let is_first = |found: &Found| discovery.taken.insert(found.path.clone());
            discovery.found.extend(share.found.into_iter().filter(is_first));
            discovery.findings.extend(share.findings);
        }
        let walked: FxHashMap<_, _> = walks.iter().map(|walk| (walk.root, walk.presence())).collect();
        let mut listed = FxHashSet::default();
        for (agent, path) in named.into_iter().filter(|place| listed.insert(place.clone())) {
            let presence = walked.get(&*path).copied().unwrap_or(Presence::Absent);
            discovery.places.push(Place { agent: Some(agent), presence, path });
        }
        for path in &plan.paths {
            let walk = discovery.begin(path, usize::MAX, &adapters);
            discovery.take_part(&walk);
            let presence = match walk.presence() {
                Presence::Empty if path.is_file() => discovery.owners_of(path, &adapters),
                presence => presence,
            };
            discovery.places.push(Place { agent: None, path: path.clone(), presence });
        }
        discovery
    }

    fn begin<'w>(&mut self, root: &'w Path, depth: usize, adapters: &'w [&'static dyn Adapter]) -> Walk<'w>
    where
        'a: 'w,
    {
        // One file can be reached by several names, and should be known by one.
        match dunce::canonicalize(root) {
            Ok(real) => Walk::new(root, &real, depth, adapters, &self.plan.exclude),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Walk::ended(root, Presence::Absent)
            }
            Err(error) => Walk::ended(root, self.unreadable(root, &error)),
        }
    }

    fn take_part(&mut self, walk: &Walk) {
        for entry in walk.files() {
            match entry {
                Ok(entry) if self.offer(&entry, walk.adapters) => walk.count_source(),
                Ok(_) => {}
                // A link that leads back or nowhere hides nothing, and neither does a file just deleted.
                Err(error) => match error.io_error().filter(|cause| cause.kind() != ErrorKind::NotFound) {
                    Some(cause) => walk.note(self.unreadable(error.path().unwrap_or(walk.root), cause)),
                    None => continue,
                },
            }
        }
    }

    fn offer(&mut self, entry: &DirEntry, adapters: &[&'static dyn Adapter]) -> bool {
        let path = entry.path();
        let text = stored_name(path);
        if self.taken.contains(&text) {
            return true;
        }
        let mut main = None;
        let as_before = self.known.get(&text).and_then(|known| {
            let adapter = *adapters.iter().find(|adapter| adapter.format().id == known.format)?;
            let signature = main.insert(FileState::of(path)).signature;
            let is_unchanged = known.signatures?.main == signature && known.parser == adapter.format().parser;
            Some((adapter, is_unchanged.then(|| adapter.recognise(&Candidate::vouched(path)))??))
        });
        if as_before.is_none() && self.own_files.include(path) {
            return false;
        }
        let candidate = if entry.depth() == 0 { Candidate::named(path) } else { Candidate::found(path) };
        let afresh = || adapters.iter().find_map(|&adapter| Some((adapter, adapter.recognise(&candidate)?)));
        let Some((adapter, source)) = as_before.or_else(afresh) else {
            return false;
        };
        self.accept(adapter, source, main.unwrap_or_else(|| FileState::of(path)));
        true
    }

    fn accept(&mut self, adapter: &'static dyn Adapter, source: Source, main: FileState) {
        let companions = FileState::of_all(&source.watched_files(adapter.format().storage)[1..]);
        let path = stored_name(&source.path);
        if self.taken.insert(path.clone()) {
            self.found.push(Found {
                adapter,
                path,
                source,
                size: main.size,
                signatures: Signatures { main: main.signature, companions: companions.signature },
                written_at: main.written_at.max(companions.written_at),
            });
        }
    }

    /// Takes the sources that a named file is a companion of.
    fn owners_of(&mut self, file: &Path, adapters: &[&'static dyn Adapter]) -> Presence {
        let Ok(file) = dunce::canonicalize(file) else { return Presence::Absent };
        let mut sources = 0;
        for sibling in
            WalkDir::new(file.parent().unwrap_or(&file)).min_depth(1).max_depth(1).into_iter().flatten()
        {
            if self.own_files.include(sibling.path()) {
                continue;
            }
            let candidate = Candidate::found(sibling.path());
            let recognised =
                adapters.iter().find_map(|&adapter| Some((adapter, adapter.recognise(&candidate)?)));
            if let Some((adapter, source)) = recognised
                && source.watched_files(adapter.format().storage).contains(&file)
                && !self.plan.exclude.is_match(&source.path)
            {
                self.accept(adapter, source, FileState::of(sibling.path()));
                sources += 1;
            }
        }
        if sources > 0 { Presence::Sources(sources) } else { Presence::Empty }
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) -> Presence {
        self.findings.push(Finding::about(path, "unreadable", format!("it cannot be read: {error}")));
        Presence::Unreadable
    }
}

/// Bytes that are not UTF-8 are spelt out, so that two files never share a checkpoint.
fn stored_name(path: &Path) -> String {
    if let Some(name) = path.to_str() {
        return name.to_owned();
    }
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.fold(String::new(), |mut name, chunk| {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().escape_ascii().map(char::from));
        name
    })
}
