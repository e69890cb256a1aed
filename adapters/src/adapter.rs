//! What every adapter provides.

use std::path::PathBuf;

use crate::input::Input;
use crate::{Allowlist, Candidate, Home, ReadError, Root, Sink};

/// A reader for one format of one product.
pub trait Adapter: Sync {
    fn format(&self) -> &'static Format;

    /// Where this format is kept for `home`, in every operating system's layout.
    fn roots(&self, home: &Home) -> Vec<Root>;

    /// Whether a file or folder of this name, `depth` levels below a root, need not be looked at. It spares
    /// a scan the many files that some stores keep beside their sources.
    fn passes_over(&self, _name: &str, _depth: usize) -> bool {
        false
    }

    /// Whether `file` is the main file of a source. `scan PATH` offers every file to every adapter,
    /// so the answer must not depend on the root, and no two adapters may accept one file.
    fn recognise(&self, file: &Candidate) -> Option<Source>;

    /// How to get a source, for a product that leaves none in its roots.
    fn advice(&self) -> Option<&'static str> {
        None
    }

    /// An error sets the whole source aside; a bad record is a diagnostic in `sink` instead.
    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError>;

    /// What `fixture redact` keeps of this format: all that `recognise` and `read` look at.
    fn allowlist(&self) -> &'static Allowlist;

    fn usage_of_edit(&self) -> UsageOfEdit {
        UsageOfEdit::Before
    }
}

/// Where a format has the usage of the reply that made an edit attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsageOfEdit {
    /// At the attempt's time and position, or else the last before it.
    Before,
    /// There, or else the first after it.
    After,
    /// At its position, whatever the time.
    SamePosition,
    /// Neither time nor position tells.
    Unknown,
}

/// A product, which may write several formats.
#[derive(Debug)]
pub struct Agent {
    /// The value of `--agent`.
    pub id: &'static str,
    pub name: &'static str,
    /// What its files cannot tell, as a phrase that completes "It never stores …".
    pub never_stored: &'static str,
}

#[derive(Debug)]
pub struct Format {
    pub agent: &'static Agent,
    /// Unique among all formats. It is stored in every claim, so it never changes once released.
    pub id: &'static str,
    /// Raising it reads the surviving sources again, and their new claims supersede the old.
    pub parser: u32,
    pub storage: Storage,
    /// What a position in such a source counts: "line", "message", "row".
    pub unit: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Rewritten whole, and so read whole.
    Document,
    /// Lines, streamed. A name that ends in `.zst` is decompressed on the way.
    Log,
    /// SQLite. It is never hashed: the adapter keeps a watermark in its rows.
    Database,
}

/// A file and the others that give it meaning.
#[derive(Debug, Clone, Default)]
pub struct Source {
    pub path: PathBuf,
    /// Read whole with it, if they exist. A change in one of them makes the source changed.
    pub companions: Vec<PathBuf>,
    /// Folders of files that never change once written. A new file in one makes the source changed.
    pub folders: Vec<PathBuf>,
    /// Indexes that many sources share. They add context. A change in them has a source read again only
    /// if it looked for something there in vain.
    pub indexes: Vec<PathBuf>,
    /// What the path adds to the keys, such as a session id found only in a folder's name. Equal
    /// content under another label is not a duplicate.
    pub label: String,
}

impl Source {
    pub(crate) fn of(file: &Candidate) -> Self {
        Self { path: file.path().to_owned(), ..Self::default() }
    }

    /// The files besides `path` whose size or date tells that the source has changed.
    pub fn watched_beside(&self, storage: Storage) -> Vec<PathBuf> {
        let log = (storage == Storage::Database).then(|| crate::input::side_file(&self.path, "-wal"));
        log.into_iter().chain(self.companions.iter().chain(&self.folders).cloned()).collect()
    }
}
