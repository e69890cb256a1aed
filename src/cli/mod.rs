//! The command line. Each command has a file or a folder, with its flags and the layout of its answer.
//! `app` and `question` are what they all run through; `totals`, `rows`, `chart` and `words` are the
//! pieces of layout that several share.

mod app;
mod backup;
mod bills;
mod blocks;
pub(crate) mod budget;
mod capture;
mod chart;
mod claude_line;
mod clock;
mod close;
mod compare;
mod completions;
mod connect;
pub(crate) mod edits;
mod empty;
mod explain;
pub(crate) mod export;
mod fixture;
mod focus;
mod forget;
mod hook;
mod inside;
mod jobs;
mod limits;
mod machines;
mod man;
mod mcp;
mod merge;
mod messages;
mod options;
mod overview;
mod plans;
mod previous;
mod prices;
mod question;
mod receipt;
mod reconcile;
pub(crate) mod render;
mod rows;
mod sample;
mod scan;
mod screen;
mod sources;
mod spend;
mod statusline;
mod team;
mod timer;
pub(crate) mod totals;
mod trend;
mod turns;
mod waste;
mod watch;
pub(crate) mod words;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use app::{App, ConfigUse};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Dimension;

/// A local ledger of what coding agents cost, and how often their edits apply
///
/// With no command, it shows this month at a glance.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "Examples:\n  tokledger\n  tokledger --last 7d --by project\n  tokledger --sample"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    overview: overview::Args,
    #[command(flatten)]
    global: options::Global,
}

#[derive(Subcommand)]
enum Command {
    /// Spend by month
    #[command(
        after_help = "Examples:\n  tokledger monthly --by agent,model\n  tokledger monthly --since 2026-10 --format html > statement.html"
    )]
    Monthly(spend::Args),
    /// Spend by ISO week
    #[command(after_help = "Example:\n  tokledger weekly --last 8w --by project")]
    Weekly(spend::Args),
    /// Spend by day
    #[command(after_help = "Example:\n  tokledger daily --last 7d --timezone Europe/Berlin")]
    Daily(spend::Args),
    /// Spend by session, subagents included
    #[command(after_help = "Example:\n  tokledger session --since 2026-10 --sort cost --top 10")]
    Session(spend::Args),
    Turns(turns::Args),
    Explain(explain::Args),
    Edits(edits::Args),
    Compare(compare::Args),
    Waste(waste::Args),
    Limits(limits::Args),
    Blocks(blocks::Args),
    Plans(plans::Args),
    Budget(budget::Args),
    Statusline(statusline::Args),
    Sources(sources::Args),
    Prices(prices::Args),
    Scan(scan::Args),
    Timer(timer::Args),
    Hook(hook::Args),
    Connect(connect::Args),
    Mcp(mcp::Args),
    Fixture(fixture::Args),
    Bills(bills::Args),
    Reconcile(reconcile::Args),
    Machines(machines::Args),
    Close(close::Args),
    Export(export::Args),
    Backup(backup::Args),
    Merge(merge::Args),
    Push(team::PushArgs),
    Pull(team::PullArgs),
    Forget(forget::Args),
    Completions(completions::Args),
    Man(man::Args),
}

/// Whether the check that a command was asked for has passed. Most ask for none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Done,
    CheckFailed,
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    let matches = jobs::group_help(Cli::command()).try_get_matches().unwrap_or_else(|error| refuse(&error));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    previous::warn_if_idle(&matches);
    match overview::refuse_misplaced(&matches).and_then(|()| dispatch(cli)) {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::CheckFailed) => ExitCode::from(1),
        Err(error) => {
            messages::error(&error);
            ExitCode::from(2)
        }
    }
}

/// The message quotes the argument at fault, which can be a server's URL.
fn refuse(error: &clap::Error) -> ! {
    let message = error.to_string();
    let hidden = crate::config::without_passwords(&message);
    if !error.use_stderr() || hidden == message {
        error.exit();
    }
    messages::note(&hidden);
    std::process::exit(error.exit_code())
}

fn dispatch(cli: Cli) -> Result<Status> {
    anyhow::ensure!(
        cli.global.format != Some(render::Format::Parquet) || matches!(cli.command, Some(Command::Export(_))),
        "--format parquet is for `export`; this command writes a table, JSON, CSV, Markdown or HTML"
    );
    let config_use = match &cli.command {
        // A hook must answer even if a folder that it names has gone.
        Some(Command::Hook(args)) => return hook::run(&cli.global, args),
        Some(Command::Fixture(_) | Command::Completions(_) | Command::Man(_)) => ConfigUse::Ignores,
        Some(Command::Connect(_) | Command::Mcp(_) | Command::Timer(_)) => ConfigUse::Ignores,
        Some(Command::Prices(args)) if args.edits_config() => ConfigUse::Edits,
        _ => ConfigUse::Reads,
    };
    let app = &App::new(cli.global.clone(), config_use)?;
    let Some(command) = cli.command else { return overview::run(app, &cli.overview) };
    execute(app, &cli.global, command)
}

fn execute(app: &App, global: &options::Global, command: Command) -> Result<Status> {
    match command {
        Command::Monthly(args) => spend::run(app, &args, "monthly", Dimension::Month),
        Command::Weekly(args) => spend::run(app, &args, "weekly", Dimension::Week),
        Command::Daily(args) => spend::run(app, &args, "daily", Dimension::Day),
        Command::Session(args) => spend::run(app, &args, "session", Dimension::Session),
        Command::Turns(args) => turns::run(app, &args),
        Command::Explain(args) => explain::run(app, &args),
        Command::Edits(args) => edits::run(app, &args),
        Command::Compare(args) => compare::run(app, &args),
        Command::Waste(args) => waste::run(app, &args),
        Command::Limits(args) => limits::run(app, &args),
        Command::Blocks(args) => blocks::run(app, &args),
        Command::Plans(args) => plans::run(app, &args),
        Command::Budget(args) => budget::run(app, &args),
        Command::Statusline(args) => statusline::run(app, &args),
        Command::Sources(args) => sources::run(app, &args),
        Command::Prices(args) => prices::run(app, &args),
        Command::Scan(args) => scan::run(app, args),
        Command::Timer(args) => timer::run(global, &args),
        Command::Hook(args) => hook::run(global, &args),
        Command::Connect(args) => connect::run(global, &args),
        Command::Mcp(_) => mcp::run(global),
        Command::Fixture(args) => fixture::run(app, args),
        Command::Bills(args) => bills::run(app, &args),
        Command::Reconcile(args) => reconcile::run(app, &args),
        Command::Machines(args) => machines::run(app, &args),
        Command::Close(args) => close::run(app, &args),
        Command::Export(args) => export::run(app, &args),
        Command::Backup(args) => backup::run(app, &args),
        Command::Merge(args) => merge::run(app, &args),
        Command::Push(args) => team::push(app, &args),
        Command::Pull(args) => team::pull(app, &args),
        Command::Forget(args) => forget::run(app, &args),
        Command::Completions(args) => completions::run(&args),
        Command::Man(args) => man::run(&args),
    }
}

fn built_without(what: &str) -> String {
    format!("this build has no {what}; add `--features full` after `cargo run` or `cargo install`")
}

/// Writes a result. A reader that stops early, as `head` does, is no error and changes no exit code.
fn to_stdout(write: impl FnOnce(&mut io::BufWriter<io::StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| io::Write::flush(&mut out)) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the result"))
        }
        _ => Ok(()),
    }
}
