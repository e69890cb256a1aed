//! Finds the sources below the homes and the named paths, without opening any that are known.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tokledger_adapters::{Adapter, Candidate, Source};
use walkdir::{DirEntry, WalkDir};

use super::file_state::{FileState, OwnFiles};
use super::roots::Roots;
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
    pub found: Vec<Found>,
    pub places: Vec<Place>,
    pub findings: Vec<Finding>,
}

impl<'a> Discovery<'a> {
    pub fn run(roots: &'a Roots, ledger: Option<&Path>, known: &'a FxHashMap<String, SourceEntry>) -> Self {
        let (Roots { plan, adapters, named, present }, own_files) = (roots, OwnFiles::of(ledger));
        let start = || Self {
            plan,
            known,
            own_files: own_files.clone(),
            found: Vec::new(),
            places: Vec::new(),
            findings: Vec::new(),
        };
        let mut discovery = start();
        let walks: Vec<_> =
            present.iter().map(|root| discovery.begin(&root.path, root.depth, &root.adapters)).collect();
        // Each thread starts on a walk of its own, and then helps with those that are left.
        let rounds = (0..cores::threads(usize::MAX)).flat_map(|_| walks.iter().enumerate());
        let mut shares: Vec<_> = rounds.map(|(order, walk)| (order, walk, start())).collect();
        cores::for_each(&mut shares, |(_, walk, share)| share.take_part(walk));

        shares.sort_by_key(|(order, ..)| *order);
        discovery.found.reserve(shares.iter().map(|(.., share)| share.found.len()).sum());
        for (.., share) in shares {
            discovery.found.extend(share.found);
            discovery.findings.extend(share.findings);
        }
        for (agent, path, root) in named {
            let presence = root.map_or(Presence::Absent, |root| walks[root].presence());
            discovery.places.push(Place { agent: Some(agent), presence, path: path.clone() });
        }
        for path in &plan.paths {
            let walk = discovery.begin(path, usize::MAX, adapters);
            discovery.take_part(&walk);
            let presence = match walk.presence() {
                Presence::Empty if path.is_file() => discovery.owners_of(path, adapters),
                presence => presence,
            };
            discovery.places.push(Place { agent: None, path: path.clone(), presence });
        }
        discovery.drop_repeats();
        discovery
    }

    /// Roots can overlap, and link to one another.
    fn drop_repeats(&mut self) {
        let mut paths = FxHashSet::with_capacity_and_hasher(self.found.len(), FxBuildHasher);
        let is_first: Vec<_> = self.found.iter().map(|found| paths.insert(&found.path)).collect();
        let mut is_first = is_first.into_iter();
        self.found.retain(|_| is_first.next() == Some(true));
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
        let Some(main) = self.state_of(path) else { return false };
        let as_before = self.known.get(&*text).and_then(|known| {
            let adapter = *adapters.iter().find(|adapter| adapter.format().id == known.format)?;
            let is_unchanged =
                known.signatures?.main == main.signature && known.parser == adapter.format().parser;
            Some((adapter, is_unchanged.then(|| adapter.recognise(&Candidate::vouched(path)))??))
        });
        let candidate = if entry.depth() == 0 { Candidate::named(path) } else { Candidate::found(path) };
        let afresh = || adapters.iter().find_map(|&adapter| Some((adapter, adapter.recognise(&candidate)?)));
        let Some((adapter, source)) = as_before.or_else(afresh) else {
            return false;
        };
        self.accept(adapter, source, main);
        true
    }

    /// `None` for one of the ledger's own files, which must not be opened.
    fn state_of(&self, path: &Path) -> Option<FileState> {
        let Ok(metadata) = path.metadata() else { return Some(FileState::default()) };
        (!self.own_files.include(path, &metadata)).then(|| FileState::from_metadata(&metadata))
    }

    fn accept(&mut self, adapter: &'static dyn Adapter, source: Source, main: FileState) {
        let companions = FileState::of_all(&source.watched_beside(adapter.format().storage));
        self.found.push(Found {
            adapter,
            path: stored_name(&source.path).into_owned(),
            source,
            size: main.size,
            signatures: Signatures { main: main.signature, companions: companions.signature },
            written_at: main.written_at.max(companions.written_at),
        });
    }

    /// Takes the sources that a named file is a companion of.
    fn owners_of(&mut self, file: &Path, adapters: &[&'static dyn Adapter]) -> Presence {
        let Ok(file) = dunce::canonicalize(file) else { return Presence::Absent };
        let mut sources = 0;
        for sibling in
            WalkDir::new(file.parent().unwrap_or(&file)).min_depth(1).max_depth(1).into_iter().flatten()
        {
            let Some(main) = self.state_of(sibling.path()) else { continue };
            let candidate = Candidate::found(sibling.path());
            let recognised =
                adapters.iter().find_map(|&adapter| Some((adapter, adapter.recognise(&candidate)?)));
            if let Some((adapter, source)) = recognised
                && (source.path == file || source.watched_beside(adapter.format().storage).contains(&file))
                && !self.plan.exclude.is_match(&source.path)
            {
                self.accept(adapter, source, main);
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
fn stored_name(path: &Path) -> Cow<'_, str> {
    if let Some(name) = path.to_str() {
        return name.into();
    }
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    let name = chunks.fold(String::new(), |mut name, chunk| {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().escape_ascii().map(char::from));
        name
    });
    name.into()
}
