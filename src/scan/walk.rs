//! Lists the files below one root, for any number of threads.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::GlobSet;
use tokledger_adapters::Adapter;
use walkdir::{DirEntry, WalkDir};

use super::Presence;
use super::cores::lock;

/// Large, and never an agent's store.
const SKIPPED_FOLDERS: [&str; 2] = [".git", "node_modules"];

/// A thread takes this many files at a time, so that it seldom waits for another.
const BATCH: usize = 32;

type Entry = Result<DirEntry, walkdir::Error>;

pub(super) struct Walk<'a> {
    pub root: &'a Path,
    pub adapters: &'a [&'static dyn Adapter],
    files: Mutex<Box<dyn Iterator<Item = Entry> + Send + 'a>>,
    sources: AtomicUsize,
    without_sources: Mutex<Presence>,
}

impl<'a> Walk<'a> {
    /// `real` is `root` without links.
    pub fn new(
        root: &'a Path,
        real: &Path,
        depth: usize,
        adapters: &'a [&'static dyn Adapter],
        exclude: &'a GlobSet,
    ) -> Self {
        let entries = WalkDir::new(real).max_depth(depth).follow_links(true).into_iter();
        let top = real.to_owned();
        let is_excluded = move |path: &Path| {
            let as_named = || path.strip_prefix(&top).is_ok_and(|below| exclude.is_match(root.join(below)));
            !exclude.is_empty() && (exclude.is_match(path) || as_named())
        };
        let presence = if is_excluded(real) { Presence::Excluded } else { Presence::Empty };
        // Folders that link to one another can be reached in far more ways than there are links.
        let mut linked = HashSet::new();
        let mut is_first_visit = move |entry: &DirEntry| {
            !(entry.path_is_symlink() && entry.file_type().is_dir())
                || entry.path().canonicalize().is_ok_and(|folder| linked.insert(folder))
        };
        let is_searched = move |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_wanted = adapters.iter().any(|adapter| !adapter.passes_over(&name, entry.depth()));
            (entry.depth() == 0 || (is_wanted && !SKIPPED_FOLDERS.contains(&&*name)))
                && !is_excluded(entry.path())
                && is_first_visit(entry)
        };
        let is_folder = |entry: &Entry| entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
        let files = entries.filter_entry(is_searched).filter(move |entry| !is_folder(entry));
        Self { adapters, files: Mutex::new(Box::new(files.fuse())), ..Self::ended(root, presence) }
    }

    pub fn ended(root: &'a Path, presence: Presence) -> Self {
        Self {
            root,
            adapters: &[],
            files: Mutex::new(Box::new(std::iter::empty())),
            sources: AtomicUsize::new(0),
            without_sources: Mutex::new(presence),
        }
    }

    /// Those that no other thread takes.
    pub fn files(&self) -> impl Iterator<Item = Entry> {
        let batch = || Vec::from_iter(lock(&self.files).by_ref().take(BATCH));
        std::iter::repeat_with(batch).take_while(|batch| !batch.is_empty()).flatten()
    }

    pub fn count_source(&self) {
        self.sources.fetch_add(1, Ordering::Relaxed);
    }

    /// What the root is, unless it has sources.
    pub fn note(&self, presence: Presence) {
        *lock(&self.without_sources) = presence;
    }

    pub fn presence(&self) -> Presence {
        match self.sources.load(Ordering::Relaxed) {
            0 => *lock(&self.without_sources),
            sources => Presence::Sources(sources),
        }
    }
}
