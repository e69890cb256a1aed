//! Reads sources on every core.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tokledger_adapters::{Checkpoint, Diagnostic, ReadError, Reader, Reading, Sink, SourceContent};

use super::cores::{lock, threads, try_spawn};
use super::discover::Found;
use crate::Result;
use crate::ledger::LedgerFile;

/// The writer commits before it reads a larger source itself.
const MAX_BYTES_UNDER_LOCK: u64 = 256 << 20;

/// Readings wait for the writer in this many places, which bounds their memory and open files. A reading
/// takes one, and more for its claims, so that many small ones fit and a few large.
const PLACES: usize = 128;
const CLAIMS_PER_PLACE: usize = 128;
const MAX_PLACES_OF_ONE: usize = PLACES / 8;

pub(super) struct Task {
    pub found: Found,
    pub previous: Option<Checkpoint>,
    /// Only a new path can be taken for a copy. A known one may have been corrected.
    pub is_new: bool,
    /// Whether its own files, and its indexes, may have changed since `previous`.
    pub files_changed: bool,
    pub indexes_changed: bool,
    pub indexes_signature: i64,
    /// The contexts in which older parsers have left claims of it.
    pub older_contexts: BTreeSet<i64>,
    /// What earlier readings found wrong with it.
    pub faults: Vec<Diagnostic>,
}

pub(super) struct Outcome {
    pub task: Task,
    pub reading: Result<Reading, ReadError>,
    /// The path and content of what a duplicate is a copy of.
    pub original: Option<(String, SourceContent)>,
}

impl Outcome {
    /// Itself, and then a `None` for each further place that it takes.
    fn in_places(self) -> impl Iterator<Item = Option<Self>> {
        let places = if let Ok(Reading::Read { sink, .. }) = &self.reading { places_of(sink) } else { 1 };
        std::iter::once(Some(self)).chain(std::iter::repeat_with(|| None).take(places - 1))
    }
}

fn places_of(sink: &Sink) -> usize {
    let claims = if sink.has_spilled() { usize::MAX } else { sink.held() };
    (1 + claims / CLAIMS_PER_PLACE).min(MAX_PLACES_OF_ONE)
}

/// Sources of one format and one size. Only these can be copies of each other, so one thread takes
/// them in turn, and a copy is never stored before its original.
#[derive(Default)]
pub(super) struct Job {
    tasks: Vec<Task>,
    known_paths: Vec<String>,
    known: Vec<SourceContent>,
}

impl Job {
    pub fn bytes(&self) -> u64 {
        self.tasks.iter().map(|task| task.found.size).sum()
    }

    fn know(&mut self, path: String, content: SourceContent) {
        self.known_paths.push(path);
        self.known.push(content);
    }

    fn outcomes(mut self, reader: &Reader) -> impl Iterator<Item = Outcome> {
        std::mem::take(&mut self.tasks).into_iter().map(move |task| self.read(task, reader))
    }

    fn read(&mut self, mut task: Task, reader: &Reader) -> Outcome {
        let Found { adapter, source, path, .. } = &task.found;
        task.previous
            .take_if(|previous| task.indexes_changed && reader.may_know_more(source, &previous.content));
        let known = if task.is_new { &self.known[..] } else { &[] };
        let reading = match &task.previous {
            Some(_) if !task.files_changed => Ok(Reading::Unchanged),
            previous => reader.read(*adapter, source, previous.as_ref(), known),
        };
        let mut original = None;
        match (&reading, &task.previous) {
            (Ok(Reading::Read { checkpoint, .. }), _) | (Ok(Reading::Unchanged), Some(checkpoint)) => {
                self.know(path.clone(), checkpoint.content.clone());
            }
            (Ok(Reading::Duplicate(index)), _) => {
                original = Some((self.known_paths[*index].clone(), self.known[*index].clone()));
            }
            _ => {}
        }
        Outcome { task, reading, original }
    }
}

pub(super) fn group(ledger: &LedgerFile, mut tasks: Vec<Task>) -> Result<Vec<Job>> {
    tasks.sort_by(|left, right| (left.is_new, &left.found.path).cmp(&(right.is_new, &right.found.path)));
    let changing: HashSet<_> =
        tasks.iter().filter(|task| !task.is_new).map(|task| task.found.path.clone()).collect();
    let (mut jobs, mut with_new_paths) = (BTreeMap::<(u64, &str), Job>::new(), BTreeMap::new());
    for task in tasks {
        let format = task.found.adapter.format();
        with_new_paths.extend(task.is_new.then_some((format.id, format)));
        // Nearly every job has one task, and a vector would start with room for four.
        let alone = || Job { tasks: Vec::with_capacity(1), ..Job::default() };
        jobs.entry((task.found.size, format.id)).or_insert_with(alone).tasks.push(task);
    }
    for format in with_new_paths.into_values() {
        for (path, content) in ledger.known_contents(format)? {
            if let Some(job) =
                jobs.get_mut(&(content.length, format.id)).filter(|_| !changing.contains(&path))
            {
                job.know(path, content);
            }
        }
    }
    Ok(jobs.into_values().collect())
}

/// Gives `consume` the outcomes of `jobs`, which are in order of size. Other threads take the largest.
pub(super) fn run<T>(jobs: Vec<Job>, reader: Reader, consume: impl FnOnce(Outcomes) -> T) -> T {
    let others = threads(jobs.len()) - 1;
    let (jobs, reader) = (&Mutex::new(VecDeque::from(jobs)), &reader);
    let (sender, receiver) = mpsc::sync_channel(PLACES);
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, others) {
            try_spawn(scope, move || {
                let largest = std::iter::from_fn(|| lock(jobs).pop_back());
                let outcomes = largest.flat_map(|job| job.outcomes(reader));
                outcomes.flat_map(Outcome::in_places).try_for_each(|place| sender.send(place).ok());
            });
        }
        consume(Outcomes { receiver, jobs, reader, own: Box::new(std::iter::empty()) })
    })
}

/// The writer's side. With nothing to write it reads the smallest sources itself, so each core has
/// one thread, and that thread always has work.
pub(super) struct Outcomes<'a> {
    receiver: Receiver<Option<Outcome>>,
    jobs: &'a Mutex<VecDeque<Job>>,
    reader: &'a Reader,
    own: Box<dyn Iterator<Item = Outcome> + 'a>,
}

impl Outcomes<'_> {
    pub fn next(&mut self) -> Option<Outcome> {
        self.at_hand(u64::MAX).or_else(|| self.receiver.iter().flatten().next())
    }

    /// For a writer that holds the ledger's lock: `None` at `deadline`, or in place of a long reading.
    pub fn next_before(&mut self, deadline: Instant) -> Option<Outcome> {
        let left = deadline.checked_duration_since(Instant::now())?;
        self.at_hand(MAX_BYTES_UNDER_LOCK).or_else(|| {
            let patience = if self.is_dealt() { left } else { Duration::ZERO };
            std::iter::from_fn(|| self.receiver.recv_timeout(patience).ok()).flatten().next()
        })
    }

    fn is_dealt(&self) -> bool {
        lock(self.jobs).is_empty()
    }

    fn at_hand(&mut self, max_bytes: u64) -> Option<Outcome> {
        self.receiver.try_iter().flatten().next().or_else(|| self.own.next()).or_else(|| {
            let smallest = lock(self.jobs).pop_front_if(|job| job.tasks[0].found.size <= max_bytes)?;
            self.own = Box::new(smallest.outcomes(self.reader));
            self.own.next()
        })
    }
}

#[test]
fn a_long_log_takes_many_places_though_few_of_its_claims_are_in_memory() {
    use tokledger_adapters::{Candidate, Limits, adapters};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.tokledger.jsonl");
    for (lines, places) in [(1, 1), (300, 3), (4000, MAX_PLACES_OF_ONE), (4100, MAX_PLACES_OF_ONE)] {
        let line =
            |id| format!(r#"{{"agent":"ci","session":"s","id":{id},"time":1790000000,"input":9}}"#) + "\n";
        std::fs::write(&path, String::from_iter((0..lines).map(line))).unwrap();
        let file = Candidate::found(&path);
        let (adapter, source) = adapters().find_map(|it| Some((it, it.recognise(&file)?))).unwrap();
        let reader = Reader::new(Limits { max_document_mib: 1, max_line_mib: 1 });
        let Ok(Reading::Read { sink, .. }) = reader.read(adapter, &source, None, &[]) else { panic!() };
        assert_eq!(places_of(&sink), places);
    }
}
