//! A local ledger of what coding agents cost, and how often their edits apply.
//!
//! Data flows one way: `tokledger_adapters` → [`scan`] → [`ledger`] (with [`resolve`]) →
//! [`report`] (with [`pricing`]) → [`render`]. `docs/architecture.md` has the tour.

mod atomic;
mod cli;
mod config;
mod fixture;
mod gate;
mod ledger;
mod pricing;
mod render;
mod report;
mod resolve;
mod scan;

fn main() -> std::process::ExitCode {
    cli::run()
}
