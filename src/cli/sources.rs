use anyhow::Result;

use super::options::ReportOptions;
use super::{App, Status};
use crate::report::sources::sources;
use crate::scan::Summary;

/// For each agent: where it looked, what it found, and what that agent never stores
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tokledger sources\n  tokledger sources --agent cline")]
pub struct Args {
    #[command(flatten)]
    report: ReportOptions,
}

pub fn run(app: &App, args: &Args) -> Result<Status> {
    app.query(&args.report, |query| {
        let unscanned = Summary::default();
        let scan = query.scan.as_ref().unwrap_or(&unscanned);
        app.print(&sources(&query.selection, scan, &args.report.filters.agent)?).map(|()| Status::Done)
    })
}
