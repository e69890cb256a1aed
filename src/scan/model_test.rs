//! Seeded sequences of what happens to files and ledgers, against a plain model of the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use tokledger_adapters::Usage;

use super::{Plan, scan};
use crate::config::Config;
use crate::ledger::LedgerFile;
use crate::ledger::tests::NoSummaries;

/// 2026-10-06T09:00:00Z.
const T0: i64 = 1_791_277_200_000;
const PROJECT: &str = "/work/shop";
const SESSIONS: [&str; 4] = ["feed", "claude", "cline", "gemini"];

/// A session, and the number of a request in it. The input count tells them apart.
type Request = (&'static str, usize);

/// One copy of one session, in a folder of its own.
#[derive(Clone)]
struct Copy {
    session: &'static str,
    outputs: Vec<u64>,
    has_companion: bool,
    /// The step of its last change.
    written: u64,
    /// Cline dates the whole document, and a later date is a later revision.
    revision: i64,
}

impl Copy {
    fn path(&self) -> &'static str {
        match self.session {
            "feed" => "runs.tokledger.jsonl",
            "claude" => ".claude/projects/shop/claude.jsonl",
            "cline" => "cline/cline.messages.json",
            _ => ".gemini/tmp/shop/chats/session-1.jsonl",
        }
    }

    fn companion(&self) -> Option<(&'static str, String)> {
        match self.session {
            "cline" => Some(("cline/cline.json", json!({"cwd": PROJECT}).to_string())),
            "gemini" => Some((".gemini/tmp/shop/.project_root", PROJECT.to_owned())),
            _ => None,
        }
    }

    fn text(&self) -> String {
        let iso = |millis| chrono::DateTime::from_timestamp_millis(millis).unwrap().to_rfc3339();
        let records = (0..).zip(&self.outputs).map(|(number, output)| {
            let (id, millis, input) = (format!("request{number:08}"), T0 + 1000 * number, 1000 + number as u64);
            match self.session {
                "feed" => json!({"agent": "yee", "session": "feed", "id": id, "time": millis, "input": input, "output": output}),
                "claude" => json!({"type": "assistant", "sessionId": "claude", "requestId": id, "timestamp": iso(millis),
                    "message": {"id": id, "model": "m", "stop_reason": "end_turn", "usage": {"input_tokens": input,
                        "output_tokens": output, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}}}),
                "cline" => json!({"id": id, "role": "assistant", "ts": millis, "content": [], "metrics":
                    {"inputTokens": input, "outputTokens": output, "cacheReadTokens": 0, "cacheWriteTokens": 0}}),
                _ => json!({"id": id, "timestamp": iso(millis), "type": "gemini", "model": "m", "tokens": {"input": input,
                    "output": output, "cached": 0, "thoughts": 0, "tool": 0, "total": input + output}}),
            }
        });
        let header = json!({"sessionId": "gemini", "projectHash": "0a1b", "startTime": iso(T0)});
        match self.session {
            "cline" => json!({"version": 1, "agent": "lead", "sessionId": "cline", "updated_at": iso(T0 + self.revision),
                "messages": records.collect::<Vec<_>>()})
            .to_string(),
            session => {
                (session == "gemini").then_some(header).into_iter().chain(records).map(|line| format!("{line}\n")).collect()
            }
        }
    }
}

/// All that a ledger knows. Two of them merge by union.
#[derive(Clone, Default)]
struct Model {
    /// Each output that was read, with the revision that it was read in.
    seen: BTreeSet<(Request, i64, u64)>,
    /// Each output that a copy has had, by the name of its folder.
    said: BTreeSet<(Request, u64, u64)>,
    /// When a file went from one output to another.
    corrections: BTreeSet<(u64, Request, u64, u64)>,
    labels: BTreeSet<(Request, String)>,
    with_project: BTreeSet<Request>,
}

impl Model {
    fn merge(&mut self, other: &Self) {
        self.seen.extend(&other.seen);
        self.said.extend(&other.said);
        self.corrections.extend(&other.corrections);
        self.labels.extend(other.labels.clone());
        self.with_project.extend(&other.with_project);
    }

    fn forget(&mut self, session: &str) {
        self.seen.retain(|(request, ..)| request.0 != session);
        self.said.retain(|(request, ..)| request.0 != session);
        self.corrections.retain(|(_, request, ..)| request.0 != session);
        self.labels.retain(|(request, _)| request.0 != session);
        self.with_project.retain(|request| request.0 != session);
    }

    /// In a copy where it has read another since.
    fn has_forgotten_an_output_of(&self, earlier: &Self) -> bool {
        let mut forgotten = earlier.said.difference(&self.said);
        forgotten.any(|gone| self.said.iter().any(|own| (own.0, own.1) == (gone.0, gone.1)))
    }

    /// An output counts unless the last correction that names it took it away. Then the latest
    /// revision wins, and then the larger count.
    fn outputs(&self) -> BTreeMap<Request, (u64, bool)> {
        let stands = |&&(request, _, output): &&(Request, i64, u64)| {
            let names_it = |&&(_, other, from, to): &&_| other == request && (from == output || to == output);
            self.corrections.iter().rfind(names_it).is_none_or(|&(.., to)| to == output)
        };
        let figures = |&(request, _, output): &(Request, i64, u64)| {
            (request, (output, self.with_project.contains(&request)))
        };
        self.seen.iter().filter(stands).map(figures).collect()
    }

    fn check(&self, ledger: &LedgerFile, history: &[String]) {
        let (snapshot, mut outputs) = (ledger.snapshot().unwrap(), BTreeMap::new());
        for stored in snapshot.contexts().unwrap() {
            for record in snapshot.records::<Usage>(&stored, &(i64::MIN..i64::MAX)).unwrap() {
                let session =
                    SESSIONS.into_iter().find(|session| *session == stored.context.session).unwrap();
                let tokens = record.claim.fact.tokens;
                let request = (session, tokens.input.unwrap() as usize - 1000);
                let figures = (tokens.output.unwrap(), stored.context.project.is_some());
                assert!(outputs.insert(request, figures).is_none(), "{request:?} twice, after {history:#?}");
                let label = (request, stored.provenance.machine.clone());
                assert!(self.labels.contains(&label), "{label:?}, after {history:#?}");
            }
        }
        assert_eq!(outputs, self.outputs(), "after {history:#?}");
    }
}

struct Run {
    folder: tempfile::TempDir,
    random: fastrand::Rng,
    step: u64,
    /// By the name of its folder, which is the step that made it.
    copies: BTreeMap<u64, Copy>,
    /// What the ledger last read in each folder.
    read: BTreeMap<u64, Copy>,
    label: String,
    ledger: LedgerFile,
    model: Model,
    backups: Vec<(PathBuf, Model)>,
    history: Vec<String>,
}

impl Run {
    fn place(&self, name: u64) -> PathBuf {
        self.folder.path().join("files").join(name.to_string())
    }

    fn write_file(&self, path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        let date = UNIX_EPOCH + Duration::from_millis(T0 as u64 + 1000 * self.step + 1);
        File::options().write(true).open(path).unwrap().set_modified(date).unwrap();
    }

    fn write(&mut self, name: u64, copy: Copy) {
        self.write_file(&self.place(name).join(copy.path()), &copy.text());
        self.copies.insert(name, Copy { written: self.step, ..copy });
    }

    fn scan(&mut self) {
        let mut plan = Plan::new(Vec::new(), &Config::default()).unwrap();
        (plan.paths, plan.machine) = (vec![self.folder.path().join("files")], self.label.clone());
        plan.rehash = self.random.u8(..8) == 0;
        scan(&self.ledger, &plan, &NoSummaries, |_, _| {}).unwrap();
        for (name, copy) in &self.copies {
            let before =
                self.read.insert(*name, copy.clone()).map(|before| before.outputs).unwrap_or_default();
            for (number, &output) in copy.outputs.iter().enumerate() {
                let request = (copy.session, number);
                self.model.seen.insert((request, copy.revision, output));
                self.model.said.insert((request, *name, output));
                let earlier = before.get(number).filter(|earlier| **earlier != output);
                self.model
                    .corrections
                    .extend(earlier.map(|earlier| (copy.written, request, *earlier, output)));
                self.model.with_project.extend(copy.has_companion.then_some(request));
                if !self.model.labels.iter().any(|(labelled, _)| *labelled == request) {
                    self.model.labels.insert((request, self.label.clone()));
                }
            }
        }
    }

    fn back_up(&mut self) {
        let path = self.folder.path().join(format!("{}.db", self.step));
        self.ledger.back_up(&path).unwrap();
        self.backups.push((path, self.model.clone()));
    }

    fn merge(&mut self, backups: &[(PathBuf, Model)]) {
        let mut merge = self.ledger.merge(&self.label).unwrap();
        for (path, model) in backups {
            merge = merge.add(&LedgerFile::copy_of(path).unwrap()).unwrap();
            self.model.merge(model);
        }
        merge.commit().unwrap();
    }

    fn forget(&mut self, session: &str) {
        let mut contexts = self.ledger.snapshot().unwrap().contexts().unwrap();
        contexts.retain(|stored| stored.context.session == session);
        self.ledger.forget(&contexts, &(i64::MIN..i64::MAX)).unwrap();
        self.model.forget(session);
        self.read.retain(|_, copy| copy.session != session);
        self.model.check(&self.ledger, &self.history);
        self.scan();
    }

    fn act(&mut self) {
        self.step += 1;
        let (name, mut copy) = self.random.choice(self.copies.clone()).unwrap();
        // So few counts that corrections are often taken back.
        let output = 300 * self.random.u64(1..=3);
        let actions = [
            "append",
            "correct",
            "correct",
            "correct",
            "correct",
            "companion",
            "copy",
            "copy",
            "rename",
            "delete",
            "relabel",
            "scan",
            "scan",
            "scan",
            "scan",
            "scan",
            "back up",
            "merge",
            "merge",
            "forget",
        ];
        let action = self.random.choice(actions).unwrap();
        self.history
            .push(format!("{}: {action} {name}, {} {:?}, {output}", self.step, copy.session, copy.outputs));
        match action {
            "append" => {
                copy.outputs.push(output);
                copy.revision += i64::from(copy.session == "cline");
                self.write(name, copy);
            }
            "correct" => {
                *self.random.choice(&mut copy.outputs).unwrap() = output;
                self.write(name, copy);
            }
            "companion" => {
                if let Some((path, text)) = copy.companion().filter(|_| !copy.has_companion) {
                    self.write_file(&self.place(name).join(path), &text);
                    // Gemini's is an index, which many sessions share, and dates none of them.
                    let written = if copy.session == "cline" { self.step } else { copy.written };
                    self.copies.insert(name, Copy { has_companion: true, written, ..copy });
                }
            }
            "copy" => self.write(self.step, Copy { has_companion: false, ..copy }),
            "rename" => {
                fs::rename(self.place(name), self.place(self.step)).unwrap();
                self.copies.remove(&name);
                self.copies.insert(self.step, copy);
            }
            "delete" if self.copies.len() > 1 => {
                fs::remove_dir_all(self.place(name)).unwrap();
                self.copies.remove(&name);
            }
            "relabel" => self.label = self.random.lowercase().to_string(),
            "back up" => self.back_up(),
            "merge" => {
                // A backup keeps one source for each claim, so a forgotten output may or may not come back as a copy's past.
                let backup = self.random.choice(self.backups.clone());
                if let Some(backup) =
                    backup.filter(|(_, model)| !self.model.has_forgotten_an_output_of(model))
                {
                    self.merge(&[backup]);
                }
            }
            "forget" => self.forget(copy.session),
            _ => self.scan(),
        }
        self.model.check(&self.ledger, &self.history);
    }
}

#[test]
fn every_figure_is_what_the_model_says() {
    let runs = std::env::var("TOKLEDGER_MODEL_RUNS").map_or(40, |runs| runs.parse().unwrap());
    // Few seeds merge an own backup between a `forget`, a new label and a correction, as the last does.
    for seed in (0..runs).chain([636]) {
        let mut run = Run {
            folder: tempfile::tempdir().unwrap(),
            random: fastrand::Rng::with_seed(seed),
            step: 0,
            copies: BTreeMap::new(),
            read: BTreeMap::new(),
            label: "m".to_owned(),
            ledger: LedgerFile::in_memory().unwrap(),
            model: Model::default(),
            backups: Vec::new(),
            history: vec![format!("seed {seed}")],
        };
        let session = SESSIONS[seed as usize % SESSIONS.len()];
        for session in [session, session, run.random.choice(SESSIONS).unwrap()] {
            run.step += 1;
            run.write(
                run.step,
                Copy { session, outputs: vec![900], has_companion: false, written: 0, revision: 0 },
            );
        }
        (0..50).for_each(|_| run.act());

        // The ledger as it was at any times, merged in any order, and one or several at a time.
        run.step += 1;
        run.back_up();
        (run.ledger, run.model) = (LedgerFile::in_memory().unwrap(), Model::default());
        run.random.shuffle(&mut run.backups);
        for backups in run.backups.clone().chunks(run.random.usize(1..=3)) {
            run.history.extend(backups.iter().map(|(path, _)| format!("merge {} anew", path.display())));
            run.merge(backups);
            run.model.check(&run.ledger, &run.history);
        }
    }
}
