//! Reads one source: as little of it as its checkpoint and the known contents allow.

use std::any::{Any, TypeId};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::digest::{self, HashingReader};
use super::log::BUFFER_BYTES;
use super::{Digest, Input, Limits, LogCursor, ReadError, decode, open_regular, parts, read_whole};
use crate::xxh3::xxh3_128;
use crate::{Adapter, Key, Sink, Source, Storage, Zone};

/// How far a source has been read. It is valid only for the parser version that made it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub content: SourceContent,
    /// Where a log can be resumed.
    pub cursor: Option<LogCursor>,
    /// A log parser's state, or a database's watermark, as JSON.
    pub state: Option<String>,
}

/// Stands for all that a reading depends on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SourceContent {
    /// The size and digest of the main file. A database has neither.
    pub length: u64,
    pub digest: Digest,
    /// Of the source's label too.
    pub companions_digest: i64,
    /// What the reading looked for in an index and did not find.
    pub awaited: Option<String>,
}

impl SourceContent {
    fn has_bytes_of(&self, other: &Self) -> bool {
        (self.digest, self.companions_digest) == (other.digest, other.companions_digest)
    }
}

#[expect(clippy::large_enum_variant, reason = "nearly every one is the large variant")]
pub enum Reading {
    /// Its date changed and its content did not.
    Unchanged,
    /// The same content has been read at another path: that at this place in `same_size`.
    Duplicate(usize),
    /// `resumed` says that `sink` holds only what came after the earlier checkpoint.
    Read { sink: Sink, checkpoint: Checkpoint, resumed: bool },
}

type ParsedIndex = Option<Arc<dyn Any + Send + Sync>>;

/// Serves all the threads of one scan.
pub struct Reader {
    pub(super) limits: Limits,
    zone: Zone,
    indexes: Mutex<HashMap<(PathBuf, TypeId), ParsedIndex>>,
}

impl Reader {
    pub fn new(limits: Limits) -> Self {
        Self { limits, zone: Zone::default(), indexes: Mutex::default() }
    }

    /// Reads local times in `zone`, in place of UTC.
    pub fn in_zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// `same_size` lists what this adapter has already read in files as long as this one.
    pub fn read(
        &self,
        adapter: &dyn Adapter,
        source: &Source,
        previous: Option<&Checkpoint>,
        same_size: &[SourceContent],
    ) -> Result<Reading, ReadError> {
        let storage = adapter.format().storage;
        let companions = self.read_companions(source)?;
        let mut start =
            SourceContent { companions_digest: companions_digest(source, &companions), ..<_>::default() };
        let mut previous =
            previous.filter(|previous| previous.content.companions_digest == start.companions_digest);

        let mut bytes = Vec::new();
        // A log is hashed while it is parsed, unless it could be a copy.
        let hashed = match storage {
            Storage::Document => {
                bytes = read_whole(&source.path, self.limits)?;
                Some((bytes.len() as u64, digest::of_document(&bytes)))
            }
            Storage::Log if !same_size.is_empty() => Some(hash_log(&source.path)?),
            Storage::Log | Storage::Database => None,
        };
        if let Some(hashed) = hashed {
            (start.length, start.digest) = hashed;
            let is_same =
                |known: &SourceContent| known.has_bytes_of(&start) && !self.may_know_more(source, known);
            if previous.is_some_and(|previous| previous.content.has_bytes_of(&start)) {
                return Ok(Reading::Unchanged);
            } else if let Some(index) = same_size.iter().position(is_same).filter(|_| start.length > 0) {
                return Ok(Reading::Duplicate(index));
            }
        }

        let modified = chrono::DateTime::<chrono::Utc>::from(source.path.metadata()?.modified()?);
        let document = &decode(&bytes);
        loop {
            let mut sink = Sink::new(modified.timestamp_millis()).in_zone(&self.zone);
            let mut input = Input {
                reader: self,
                source,
                document,
                companions: &companions,
                previous,
                next: Checkpoint { content: start.clone(), ..Checkpoint::default() },
                awaited: OnceCell::new(),
                previous_holds: true,
                resumed: false,
            };
            let outcome = adapter.read(&mut input, &mut sink);
            // A log that was replaced shows it only after the attempt to resume it.
            if input.resumed && storage == Storage::Log && (outcome.is_err() || !input.previous_holds) {
                previous = None;
                continue;
            }
            outcome?;
            let is_same = previous.is_some_and(|previous| previous.content.has_bytes_of(&input.next.content));
            if is_same && storage == Storage::Log {
                return Ok(Reading::Unchanged);
            }
            sink.finish();
            let read_before = previous.filter(|_| input.resumed);
            input.next.content.awaited =
                read_before.and_then(|previous| previous.content.awaited.clone()).or(input.awaited.take());
            return Ok(Reading::Read { sink, checkpoint: input.next, resumed: input.resumed });
        }
    }

    /// Whether the source's indexes may list what the reading of `content` missed in them.
    pub fn may_know_more(&self, source: &Source, content: &SourceContent) -> bool {
        struct Text(String);
        let mut texts =
            source.indexes.iter().filter_map(|path| self.index(path, |text| Some(Text(text.to_owned()))));
        content.awaited.as_ref().is_some_and(|awaited| texts.any(|text| text.0.contains(awaited)))
    }

    fn read_companions(&self, source: &Source) -> Result<Vec<Option<String>>, ReadError> {
        let read = |path: &PathBuf| match read_whole(path, self.limits) {
            Ok(bytes) => Ok(Some(decode(&bytes).into_owned())),
            Err(ReadError::Unreadable(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io::Error::other(format!("it needs {}, and {error}", path.display())).into()),
        };
        source.companions.iter().map(read).collect()
    }

    pub(super) fn index<T: Any + Send + Sync>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<Arc<T>> {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let parsed = indexes
            .entry((path.to_owned(), TypeId::of::<T>()))
            .or_insert_with(|| Some(Arc::new(parse(&decode(&read_whole(path, self.limits).ok()?))?)));
        parsed.clone()?.downcast().ok()
    }
}

fn companions_digest(source: &Source, companions: &[Option<String>]) -> i64 {
    let parts = source.folders.iter().flat_map(|folder| parts::entries(folder));
    let names = parts.map(|part| part.file_name().map(|name| xxh3_128(name.as_encoded_bytes())));
    let texts = companions.iter().map(|text| text.as_ref().map(|text| xxh3_128(text.as_bytes())));
    let digests: Vec<_> = texts.chain(names).collect();
    Key::of(&[&source.label, &format_args!("{digests:x?}")]).tag()
}

fn hash_log(path: &Path) -> io::Result<(u64, Digest)> {
    let mut file = HashingReader::new(open_regular(path)?, None);
    io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, &mut file), &mut io::sink())?;
    Ok((file.length, file.digest()))
}
