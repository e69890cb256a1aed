use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{App, Status, receipt, scan};
use crate::config::expand_home;
use crate::ledger::LedgerFile;

/// Add what other ledgers hold; they are only read, and what is shared counts once
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokledger merge laptop.db desktop.db && tokledger monthly --by machine")]
pub struct Args {
    /// Ledgers or their backups
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(app: &App, args: &Args) -> Result<Status> {
    // `merge *.db` may well include the ledger itself, which adds nothing.
    let files: Vec<_> =
        args.files.iter().map(|file| expand_home(file)).filter(|file| !app.is_ledger(file)).collect();
    for file in &files {
        let has_content = file.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        ensure!(
            has_content,
            "{} is missing, empty or not a file; `tokledger backup` makes one to merge",
            file.display()
        );
    }
    let (ledger, machine) = (app.writable_ledger()?.file, app.config().machine());
    let (mut merge, mut unopened) = (ledger.merge(&machine)?, Ok(()));
    for (index, file) in files.iter().enumerate() {
        let refusal = |others| {
            format!("nothing was taken from {}{}", file.display(), if index > 0 { others } else { "" })
        };
        match LedgerFile::copy_of(file).with_context(|| refusal(" (the files before it were merged)")) {
            Ok(other) => merge = merge.add(&other).with_context(|| refusal(" or the files before it"))?,
            Err(error) => {
                unopened = Err(error);
                break;
            }
        }
    }
    let changes = merge.commit().context("nothing was merged")?;
    unopened?;
    receipt::print(app, "merge", scan::change_fields(), changes, scan::describe(&changes))
}
