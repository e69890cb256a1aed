use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, ensure};
use tokledger_adapters::{Edit, Reason, Usage};

use super::options::ReportOptions;
use super::question::Question;
use super::render::{self, Fields, Format, Value, fields};
use super::{App, Status, focus, to_stdout};
use crate::Dimension;
use crate::config::{Zone, expand_home};
use crate::error::NO_THREAD;
use crate::ledger::Stored;
use crate::pricing::Price;
use crate::query::calendar::timestamp;
use crate::query::{Group, tokens_at_least};
use crate::resolve::Record;

/// Rows go to the writer in batches of at least this many.
const BATCH: usize = 512;

/// Written after the columns of the first release.
const LATER_DIMENSIONS: [Dimension; 7] = [
    Dimension::Branch,
    Dimension::Version,
    Dimension::Billing,
    Dimension::Biller,
    Dimension::Person,
    Dimension::Team,
    Dimension::Family,
];

/// Every resolved record with its key, as JSON Lines, CSV or Parquet; or charges in FOCUS
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tokledger export --since 2026-10 > usage.jsonl\n  tokledger export --what edits --format csv\n  tokledger export --format parquet --output usage.parquet\n  tokledger export --what focus --since 2026-10 --until 2026-10 > focus.csv"
)]
pub struct Args {
    /// Which records
    #[arg(long, default_value = "usage")]
    what: What,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With --what focus: give BilledCost and EffectiveCost our dollars, instead of 0
    #[arg(long)]
    as_billed: bool,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    Usage,
    Edits,
    Focus,
}

pub fn run(app: &App, args: &Args) -> Result<Status> {
    let (is_focus, options) = (args.what == What::Focus, &args.report);
    let format = app.format.unwrap_or(if is_focus { Format::Csv } else { Format::Json });
    let output = &Output::new(app, format, args.output.as_deref())?;
    ensure!(is_focus || !args.as_billed, "--as-billed is for --what focus");
    let has_layout = !options.by.is_empty() || options.sort.is_some() || options.top.is_some();
    ensure!(
        !has_layout,
        "export lists every record, session by session, so it takes no --by, --sort or --top"
    );
    let mut query = options.query(&[]);
    // FOCUS has its days in UTC, and a range in another zone would cut two of them.
    query.zone = query.zone.or(is_focus.then(Zone::default));
    app.ask(query, options, |question| {
        question.warn_of_assumption()?;
        let pricer = question.snapshot.pricer;
        match args.what {
            What::Usage => {
                super::prices::note_old_catalogue(question);
                write(question, output, "usage", &usage_fields(), |record| pricer.price(&record.claim))
            }
            What::Edits => write(question, output, "edit attempts", &edit_fields(), |_| None),
            What::Focus => focus::write(question, output, args.as_billed),
        }
    })
}

/// Where records go, and how.
pub struct Output {
    format: Format,
    columns: Vec<String>,
    file: Option<PathBuf>,
}

impl Output {
    fn new(app: &App, format: Format, file: Option<&Path>) -> Result<Self> {
        ensure!(
            matches!(format, Format::Json | Format::Csv | Format::Parquet),
            "export writes JSON Lines, or CSV with --format csv, or Parquet with --format parquet"
        );
        ensure!(
            cfg!(feature = "parquet") || format != Format::Parquet,
            super::built_without("Parquet writer")
        );
        let file = file.filter(|file| *file != Path::new("-")).map(expand_home);
        ensure!(
            format != Format::Parquet || file.is_some() || !io::stdout().is_terminal(),
            "Parquet is not for a terminal; add --output FILE"
        );
        if let Some(file) = &file {
            let name = file.display();
            ensure!(!app.is_ledger(file), "{name} is the ledger itself; name another file");
            ensure!(
                file.is_file() || !file.exists(),
                "{name} is not a file; give the name that the export should have"
            );
        }
        Ok(Self { format, columns: app.columns.clone(), file })
    }

    /// An error among the records ends them. A file is replaced only by a whole export.
    pub fn write<R>(&self, fields: &Fields<R>, records: impl Iterator<Item = Result<R>>) -> Result<()> {
        let mut fault = Ok(());
        let Some(file) = &self.file else {
            let records = records.map_while(|record| record.map_err(|error| fault = Err(error)).ok());
            return to_stdout(|out| render::write_records(fields, records, self.format, &self.columns, out))
                .and(fault);
        };
        let write = |draft: &Path| {
            let records = records.map_while(|record| record.map_err(|error| fault = Err(error)).ok());
            let mut out = BufWriter::new(File::create(draft)?);
            render::write_records(fields, records, self.format, &self.columns, &mut out)
                .and_then(|()| out.flush())?;
            fault
        };
        crate::atomic::replace(file, write).with_context(|| format!("cannot write {}", file.display()))
    }
}

/// A resolved record, as `export` writes it and a fixture expects it.
pub struct Exported<'a, T> {
    pub group: &'a Group,
    pub record: Record<T>,
    pub price: Option<Price>,
}

/// `own` has the fields that are particular to one kind of record.
fn record_fields<'a, T>(own: Fields<Exported<'a, T>>) -> Fields<Exported<'a, T>> {
    let shared = fields![row: Exported<'a, T> =>
        "key": Value::Shown(&row.record.claim.key),
        "time": timestamp(row.record.claim.time.millis),
        "time_precision": row.record.claim.time.precision.name(),
        "agent": &row.group.context().agent,
        "client": row.group.context().client.as_ref(),
        "writer_version": row.group.context().writer_version.as_ref(),
        "machine": &row.record.provenance.machine,
        "session": &row.group.context().session,
        "parent_session": row.group.context().parent_session.as_ref(),
        "turn": Value::shown(row.record.claim.turn.as_ref()),
        "project": row.group.project.as_ref(),
        "provider": row.group.context().provider.as_ref(),
        "model": row.group.context().model.as_ref(),
        "purpose": row.group.context().purpose.name(),
    ];
    let add = |fields: Fields<Exported<'a, T>>, dimension: Dimension| {
        fields.with(dimension.name(), move |row| dimension.of(row.group).into())
    };
    let fields = LATER_DIMENSIONS.into_iter().fold(shared.and(own), add);
    fields.with("biller_assumed", |row| row.group.is_biller_assumed.into())
}

/// Amounts are strings, so that no reader rounds them.
pub fn usage_fields<'a>() -> Fields<Exported<'a, Usage>> {
    record_fields(fields![row: Exported<'a, Usage> =>
        "service_tier": row.group.context().service_tier.as_ref(),
        "requests": row.record.claim.fact.requests,
        "tokens.input": row.record.claim.fact.tokens.input,
        "tokens.input_uncached": row.record.claim.fact.tokens.input_uncached,
        "tokens.cache_read": row.record.claim.fact.tokens.cache_read,
        "tokens.cache_write": row.record.claim.fact.tokens.cache_write,
        "tokens.cache_write_1h": row.record.claim.fact.tokens.cache_write_1h,
        "tokens.output": row.record.claim.fact.tokens.output,
        "tokens.reasoning": row.record.claim.fact.tokens.reasoning,
        "tokens.total": row.record.claim.fact.tokens.total(),
        "cost.nano_usd": Value::shown(row.price.as_ref().map(|price| &price.nano_usd)),
        "cost.basis": row.price.map(|price| price.basis.name()),
        // What the agent stored, whether or not it is the amount that counts.
        "cost.recorded_nano_usd": Value::shown(row.record.claim.fact.cost.as_ref().map(|cost| &cost.nano_usd)),
        "tool_calls": row.record.claim.fact.tools.count,
        "lower_bound": row.record.claim.fact.lower_bound,
        "conflict": row.record.conflict,
    ])
    .and(fields![row: Exported<'a, Usage> =>
        "tokens.at_least": tokens_at_least(&row.record.claim.fact.tokens),
        "cost.list_nano_usd": Value::shown(row.price.as_ref().map(|price| &price.list_nano_usd)),
        "region": row.group.context().region.as_ref(),
        // Few agents store them, so none is not known to be zero.
        "searches": Some(row.record.claim.fact.searches).filter(|count| *count > 0),
        "premium_requests": Some(f64::from(row.record.claim.fact.premium_thousandths) / 1e3).filter(|count| *count > 0.0),
    ])
}

pub fn edit_fields<'a>() -> Fields<Exported<'a, Edit>> {
    record_fields(fields![row: Exported<'a, Edit> =>
        "tool": &row.record.claim.fact.tool,
        "paths": &row.record.claim.fact.paths,
        "outcome": row.record.claim.fact.outcome.name(),
        "reason": row.record.claim.fact.reason.map(Reason::name),
        "partial": row.record.claim.fact.partial,
        "after_truncated_read": row.record.claim.fact.after_truncated_read,
    ])
}

/// Reading and writing take about as long as each other, so each gets a core.
fn write<'a, T: Stored + Send>(
    question: &Question<'a>,
    output: &Output,
    kind: &str,
    fields: &Fields<Exported<'a, T>>,
    price: impl Fn(&Record<T>) -> Option<Price>,
) -> Result<Status> {
    let (sender, batches) = mpsc::sync_channel::<Vec<Result<Exported<T>>>>(2);
    let read = |sender: mpsc::SyncSender<_>| {
        let (mut batch, mut is_empty) = (Vec::new(), true);
        let exported = |(group, record)| Ok(Exported { group, price: price(&record), record });
        for session in question.selection.by_session::<T>() {
            match session {
                Ok(records) => batch.extend(records.into_iter().map(exported)),
                Err(error) => batch.push(Err(error.into())),
            }
            is_empty &= batch.is_empty();
            // The writer has stopped, and says why.
            if batch.len() >= BATCH && sender.send(std::mem::take(&mut batch)).is_err() {
                return false;
            }
        }
        let _ = sender.send(batch);
        is_empty
    };
    let is_empty = thread::scope(|scope| {
        let writer = thread::Builder::new()
            .spawn_scoped(scope, move || output.write(fields, batches.iter().flatten()))
            .context(NO_THREAD)?;
        let is_empty = read(sender);
        writer.join().unwrap_or_else(|panic| resume_unwind(panic)).map(|()| is_empty)
    })?;
    if is_empty {
        question.explain_empty(kind)?;
    }
    Ok(Status::Done)
}
