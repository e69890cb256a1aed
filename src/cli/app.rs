//! The flags, the environment and the config, settled once for whichever command runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokledger_adapters::Home;

use super::options::{Global, ReportOptions};
use super::question::Question;
use super::render::{Format, Page, Report};
use super::words::counted;
use super::{capture, messages, sample, to_stdout};
use crate::config::{Config, IN_MEMORY, expand_home};
use crate::scan::{Plan, Summary};
use crate::{Ledger, Query, Settings};

pub struct App {
    pub settings: Settings,
    /// Where the config is, or would be.
    pub config_path: Option<PathBuf>,
    /// As the user asked for it. Most commands write a table otherwise.
    pub format: Option<Format>,
    /// Those of a CSV. Empty for all.
    pub columns: Vec<String>,
    /// The file that `--ledger` names, unless it is the user's usual one.
    other_ledger: Option<PathBuf>,
    /// Holds the sample's files until the command ends.
    sample: Option<TempDir>,
}

/// What a command does with the user's config.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConfigUse {
    Reads,
    /// So the file need not exist yet.
    Edits,
    /// So a fault in the file must not stop it.
    Ignores,
}

impl App {
    pub fn new(global: Global, usage: ConfigUse) -> Result<Self> {
        let mut settings = Settings::without_config()?;
        let must_exist = global.config.is_some() && usage == ConfigUse::Reads;
        let config_path = global
            .config
            .map(|path| expand_home(&path))
            .or_else(|| Settings::config_path().filter(|_| !global.sample));
        let sample = global.sample.then(sample::unpack).transpose().context("cannot unpack the sample")?;
        let of_sample = sample.as_ref().map(|sample| sample.path().join(sample::CONFIG));
        let is_read = |path: &&PathBuf| usage != ConfigUse::Ignores && (must_exist || path.exists());
        if let Some(path) = config_path.as_ref().or(of_sample.as_ref()).filter(is_read) {
            settings = settings.config(path)?;
        }

        let homes: Vec<_> = global.home.iter().map(|home| expand_home(home)).collect();
        for home in &homes {
            ensure!(
                home.is_dir(),
                "--home {} is not a folder; name the one that holds .cline, .claude and the like",
                home.display()
            );
        }
        if !homes.is_empty() {
            settings.homes = homes.into_iter().map(Home::at).collect();
        }
        if let Some(sample) = &sample {
            settings.homes = vec![Home::at(sample.path().to_owned())];
            settings.fixed_now = settings.fixed_now.or(Some(sample::NOW_MILLIS));
            settings = settings.root(sample.path().join(sample::FEED)).ledger(IN_MEMORY);
        }
        let named = global.ledger.map(|path| expand_home(&path));
        let other_ledger =
            named.clone().filter(|path| path != Path::new(IN_MEMORY) && !is_ledger(&settings, path));
        if let Some(path) = named {
            settings = settings.ledger(path);
        }
        let format = if global.json { Some(Format::Json) } else { global.format };
        let columns = global.columns;
        let format = format.or((!columns.is_empty()).then_some(Format::Csv));
        ensure!(columns.is_empty() || format == Some(Format::Csv), "--columns goes with --format csv");
        Ok(Self { settings, config_path, format, columns, other_ledger, sample })
    }

    /// For a ledger that was named so that the user's own is found in any environment.
    pub fn with_own_ledger(self) -> Self {
        Self { other_ledger: None, ..self }
    }

    pub fn config(&self) -> &Config {
        &self.settings.config
    }

    pub fn is_sample(&self) -> bool {
        self.sample.is_some()
    }

    pub fn is_ledger(&self, file: &Path) -> bool {
        is_ledger(&self.settings, file)
    }

    fn open(&self, settings: Settings) -> Result<Ledger> {
        let ledger = Ledger::open(settings)?;
        if self.sample.is_some() {
            sample::add_bills(&ledger)?;
        }
        Ok(ledger)
    }

    /// For a command that reads the ledger. A mistyped name would look like one without usage, so it says
    /// when it makes the file.
    pub fn ledger(&self, settings: Settings) -> Result<Ledger> {
        let new = self.other_ledger.as_ref().filter(|path| !path.exists());
        let ledger = self.open(settings)?;
        if let Some(path) = new {
            messages::warning(&format!(
                "{} did not exist, so a new, empty ledger was created there",
                path.display()
            ));
        }
        Ok(ledger)
    }

    /// For a command whose job is to change the ledger.
    pub fn writable_ledger(&self) -> Result<Ledger> {
        let ledger = self.open(self.settings.clone())?;
        ensure!(
            !ledger.file.is_read_only(),
            "the ledger {} is read-only; make it writable, or name another with --ledger",
            self.settings.ledger_path()?.display()
        );
        Ok(ledger)
    }

    pub fn scan(&self, ledger: &mut Ledger, plan: &Plan) -> Result<Summary> {
        let (mut bar, path) = (messages::Progress::new(), self.settings.ledger_path()?);
        let summary = ledger.scan_by(plan, |done, total| bar.show(done, total));
        summary.with_context(|| format!("cannot update the ledger {}", path.display()))
    }

    /// The scan that comes before another job. `None` for a ledger that is never scanned into.
    pub fn catch_up(&self, ledger: &mut Ledger) -> Result<Option<Summary>> {
        if !ledger.scans_allowed()? {
            return Ok(None);
        }
        let scan = self.scan(ledger, &self.settings.plan()?)?;
        messages::findings(scan.findings.iter().filter(|finding| finding.is_new));
        let [usage, edits] =
            [scan.changes.usage.added, scan.changes.edits.added].map(|added| added.max(0).unsigned_abs());
        if ledger.file.is_read_only() {
            if scan.files().read > 0 {
                messages::warning("the ledger is read-only, so what was new is reported but not kept");
            }
        } else if let Some(path) = self.other_ledger.as_ref().filter(|_| usage + edits > 0) {
            messages::warning(&format!(
                "this scanned first, and added your own usage to {}: {} and {} from this machine. --no-scan only \
                 reads a ledger, and `tokledger scan --never --ledger FILE` keeps every scan out of it",
                path.display(),
                counted(usage, "observation"),
                counted(edits, "edit attempt")
            ));
        }
        Ok(Some(scan))
    }

    /// Scans unless told not to, and has `answer` answer the query.
    pub fn ask<T>(
        &self,
        query: Query,
        options: &ReportOptions,
        answer: impl FnOnce(&Question) -> Result<T>,
    ) -> Result<T> {
        let mut ledger = self.ledger_for(&query, options)?;
        let scan = if options.no_scan { None } else { self.catch_up(&mut ledger)? };
        self.answer(&mut ledger, scan, query, answer)
    }

    pub fn ledger_for(&self, query: &Query, options: &ReportOptions) -> Result<Ledger> {
        // A wrong date is refused before anything is made or scanned.
        query.filter(&self.settings, self.settings.now())?;
        let mut settings = self.settings.clone();
        settings.cost_source = options.cost;
        self.ledger(settings)
    }

    pub fn answer<T>(
        &self,
        ledger: &mut Ledger,
        scan: Option<Summary>,
        query: Query,
        answer: impl FnOnce(&Question) -> Result<T>,
    ) -> Result<T> {
        let scans_allowed = scan.is_some() || ledger.scans_allowed()?;
        let (mut snapshot, mut query) = (ledger.snapshot()?, query);
        if query.is_as_closed {
            snapshot.read_as_closed(&mut query)?;
        }
        let answered = answer(&Question { scan, scans_allowed, ..Question::new(self, &snapshot, query)? });
        // A command that is about to end need not wait for these to be freed.
        let groups = std::mem::take(&mut snapshot.groups);
        let _ = std::thread::Builder::new().spawn(|| drop(groups));
        answered
    }

    pub fn print<R>(&self, report: &Report<R>, page: impl FnOnce() -> Page) -> Result<()> {
        let write = |mut out: &mut dyn Write| match self.format.unwrap_or(Format::Table) {
            Format::Csv => report.write_csv(&self.columns, &mut out),
            format => report.write(page, format, &mut out),
        };
        if !capture::is_on() {
            return to_stdout(|out| write(out));
        }
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        capture::add(|held| held.result.append(&mut bytes));
        Ok(())
    }
}

fn is_ledger(settings: &Settings, file: &Path) -> bool {
    let real = |path: &Path| dunce::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    settings.ledger_path().is_ok_and(|ledger| real(ledger) == real(file))
}
