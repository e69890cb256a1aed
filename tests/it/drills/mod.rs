//! What must hold when something goes wrong: a process dies, a disk fills, a file is damaged.
//!
//! `TOKLEDGER_DRILL_ROUNDS=100` repeats the seeded drills with that many seeds, in place of one.

mod concurrency;
mod damaged_ledger;
mod extremes;
mod full_disk;
mod kill;
mod mangled;
mod privacy;
mod rewrite;
mod windows_editors;

use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cases::{Case, sum_of};
use crate::support::{Run, World};

/// Only a hang takes this long, even on a busy machine.
const HANG_SECONDS: u32 = 300;

fn rounds() -> impl Iterator<Item = Rng> {
    let rounds = std::env::var("TOKLEDGER_DRILL_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..rounds).inspect(|seed| println!("seed {seed}")).map(Rng::with_seed)
}

/// It searches its whole home, for any format.
fn open_world() -> World {
    let world = World::new();
    world.config("roots = ['~']");
    world
}

/// Logs, documents and databases, with copies, twins and covering totals. Gives their totals.
fn add_history(world: &World) -> Value {
    let cases =
        ["cline/headless", "codex/resume_fork", "hermes/resume-subagent", "opencode/fork"].map(Case::named);
    cases.iter().for_each(|case| drop(case.copy_to(world, "history")));
    sum_of(&cases)
}

/// A line of a `*.tokledger.jsonl`.
fn feed_line(agent: &str, id: u64, input: u64) -> Value {
    json!({"agent": agent, "session": "s", "id": id, "time": "2026-10-06T09:00:00Z", "input": input, "output": 1})
}

/// Runs the binary after the shell commands in `limits`. A panic on any thread, an abort and a hang
/// fail the test, whatever it expects.
#[track_caller]
fn run_within(world: &World, limits: &str, args: &[&str]) -> Run {
    let plain = world.command(args);
    let mut shell = Command::new("/bin/sh");
    shell.arg("-ec").arg(format!("{limits}\ntimeout -s KILL {HANG_SECONDS} \"$0\" \"$@\" || exit"));
    shell.arg(plain.get_program()).args(args).current_dir(world.home()).env_clear();
    shell.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = Run::of(shell.env("PATH", std::env::var_os("PATH").unwrap()));
    assert!(
        run.code <= 2 && !run.stderr.contains("panicked"),
        "{args:?} exited {}: {}",
        run.code,
        run.stderr
    );
    run
}

/// With 256 MiB for its heap and stacks.
#[track_caller]
fn run_capped(world: &World, args: &[&str]) -> Run {
    run_within(world, "ulimit -d 262144", args)
}

/// Asserts that a command could not run, and that its message has all these words.
#[track_caller]
fn assert_refused(run: &Run, words: &[&str]) {
    assert!(run.code == 2 && words.iter().all(|words| run.stderr.contains(words)), "{words:?}: {run:?}");
}
