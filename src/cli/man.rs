use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Status};
use crate::config::expand_home;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokledger man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder for the pages; it is made if need be
    dir: PathBuf,
}

pub fn run(args: &Args) -> Result<Status> {
    let dir = &expand_home(&args.dir);
    fs::create_dir_all(dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), dir))
        .with_context(|| format!("cannot write man pages to {}; name a writable folder", dir.display()))?;
    Ok(Status::Done)
}
