use anyhow::Result;

pub use super::options::ReportOptions as Args;
use super::{App, Status};
use crate::report::spend::{Unit, spend};

pub fn run(app: &App, args: &Args, unit: Unit) -> Result<Status> {
    let layout = args.usage_layout()?;
    app.query(args, |query| {
        let report = spend(&query.selection, unit, &layout)?;
        if report.totals.observations == 0 {
            query.explain_empty("usage")?;
        }
        app.print(&report).map(|()| Status::Done)
    })
}
