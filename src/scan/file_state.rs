//! What can be told of a file without opening it.

use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::FxHasher;

/// The step of the coarsest clock that dates files, which is FAT's.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// The default is that of a missing file.
#[derive(Clone, Copy, Default)]
pub(super) struct FileState {
    pub size: u64,
    /// A digest of its size and date.
    pub signature: i64,
    /// In epoch microseconds.
    pub written_at: i64,
}

impl FileState {
    pub fn of(path: &Path) -> Self {
        path.metadata().map_or_else(|_| Self::default(), |metadata| Self::from_metadata(&metadata))
    }

    pub fn from_metadata(metadata: &Metadata) -> Self {
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let modified = metadata.modified().map(since_epoch).unwrap_or_default();
        Self {
            size: metadata.len(),
            signature: signature(metadata.len(), modified, since_epoch(SystemTime::now())),
            written_at: modified.as_micros().try_into().unwrap_or(i64::MAX),
        }
    }

    pub fn of_all(paths: &[PathBuf]) -> Self {
        let (mut all, mut signatures) = (Self::default(), FxHasher::default());
        for file in paths.iter().map(|path| Self::of(path)) {
            file.signature.hash(&mut signatures);
            all.written_at = all.written_at.max(file.written_at);
        }
        Self { signature: signatures.finish().cast_signed(), ..all }
    }
}

/// Where dates are whole seconds, a fresh file can change again and keep its date. So its signature
/// changes once the tick is over, which has it opened once more.
fn signature(size: u64, modified: Duration, now: Duration) -> i64 {
    let is_unsettled = modified.subsec_nanos() == 0 && now.saturating_sub(modified) <= COARSE_TICK;
    let mut hasher = FxHasher::default();
    (size, modified, is_unsettled).hash(&mut hasher);
    hasher.finish().cast_signed()
}

/// The ledger's files, under any name. Closing one of them would drop SQLite's POSIX locks on it.
#[derive(Clone)]
pub(super) struct OwnFiles(Vec<Identity>);

impl OwnFiles {
    pub fn of(ledger: Option<&Path>) -> Self {
        let with_suffix = |path: &Path, suffix| {
            let mut name = path.to_owned();
            name.as_mut_os_string().push(suffix);
            name
        };
        let files = ledger
            .iter()
            .flat_map(|path| ["", "-wal", "-shm", "-journal"].map(|suffix| with_suffix(path, suffix)));
        Self(files.filter_map(|path| Some(identity(&path, &path.metadata().ok()?))).collect())
    }

    pub fn include(&self, path: &Path, metadata: &Metadata) -> bool {
        self.0.contains(&identity(path, metadata))
    }
}

#[cfg(unix)]
type Identity = (u64, u64);
#[cfg(not(unix))]
type Identity = PathBuf;

#[cfg(unix)]
fn identity(_: &Path, metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Locks there belong to a handle, so a second name does no harm.
#[cfg(not(unix))]
fn identity(path: &Path, _: &Metadata) -> Identity {
    dunce::simplified(path).to_owned()
}

#[test]
fn a_date_in_whole_seconds_is_trusted_only_once_its_tick_is_over() {
    let at = |modified, now| signature(1, Duration::from_millis(modified), Duration::from_millis(now));
    assert_ne!(at(5000, 5400), at(5000, 9000));
    assert_eq!(at(5000, 9000), at(5000, 99_000));
    assert_eq!(at(5001, 5400), at(5001, 9000));
}
