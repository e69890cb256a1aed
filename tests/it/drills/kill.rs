//! `kill -9` at any moment. `src/ledger/open/tests.rs` does the same to a migration.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Instant;

use fastrand::Rng;
use serde_json::json;

use super::{add_history, open_world, rounds};
use crate::cases::files_below;
use crate::support::{World, assert_has};

const KILLS: u32 = 4;

/// Kills the command once in each part of its run, on a new ledger each time, and calls `check`.
fn kill_at_random(world: &World, args: &[&str], random: &mut Rng, check: impl Fn()) {
    let started = Instant::now();
    world.stdout(args);
    let (mut whole_run, mut kills) = (started.elapsed(), 0);
    while kills < KILLS {
        for file in files_below(&world.outside("")) {
            if file.file_name().unwrap().to_str().unwrap().starts_with("ledger.db") {
                fs::remove_file(file).unwrap();
            }
        }
        let mut victim = world.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(f64::from(kills) + random.f64()) / KILLS);
        victim.kill().unwrap();
        if victim.wait().unwrap().signal().is_some() {
            kills += 1;
            check();
        } else {
            whole_run = whole_run.mul_f64(0.8);
        }
    }
}

#[test]
fn the_run_after_a_killed_scan_gives_the_exact_totals() {
    let world = open_world();
    let expected = add_history(&world);
    for mut random in rounds() {
        kill_at_random(&world, &["scan"], &mut random, || assert_has(&world.totals(), expected.clone()));
    }
}

#[test]
fn a_killed_merge_took_all_or_nothing_and_the_next_gives_the_exact_totals() {
    let (other, world) = (open_world(), World::new());
    let expected = add_history(&other);
    let observations = other.json(&["scan"])["observations"]["added"].take();
    let (file, before) = (other.ledger(), fs::read(other.ledger()).unwrap());
    let merge = ["merge", file.to_str().unwrap()];
    for mut random in rounds() {
        kill_at_random(&world, &merge, &mut random, || {
            let added = world.json(&merge)["observations"]["added"].take();
            assert!([&json!(0), &observations].contains(&&added), "{added} of {observations}");
            assert_has(&world.totals(), expected.clone());
        });
    }
    assert!(fs::read(&file).unwrap() == before);
}
