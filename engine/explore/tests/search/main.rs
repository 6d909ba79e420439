//! The search, on models written in Rust.

mod ahead;
mod ctl;
mod endings;
mod exploring;
mod fake_disk;
mod faults;
mod hosts;
mod kept;
mod liveness;
mod memory;
mod simple;
mod toy;

use tempfile::TempDir;
use toy::{Bad, Toy};
use trawl_explore::{Ending, Error, Hooks, Options, Outcome, RunDir, Tuning, search};

/// In memory where the system has such a place, since a spill syncs many small files.
fn scratch() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn options(toy: &Toy, workers: usize, tuning: Tuning) -> Options {
    Options { workers, tuning, stop: toy.stop.clone(), memory: 4 << 30, ..Options::default() }
}

/// Sizes with which a few thousand states fill many files and spill many times.
fn cramped(defer: Option<bool>) -> Tuning {
    Tuning {
        table_states: Some(400),
        defer,
        candidates: Some(700),
        chunk_states: Some(40),
        buffer_bytes: Some(2048),
        ..Tuning::default()
    }
}

fn tunings() -> [Tuning; 4] {
    [Tuning::default(), cramped(Some(true)), cramped(Some(false)), cramped(None)]
}

fn run_in(dir: &TempDir, toy: &Toy, options: &Options) -> Result<Outcome<Bad>, Error> {
    search(toy, &RunDir::open(dir.path())?, options, Hooks::default())
}

fn run(toy: &Toy, options: &Options) -> Outcome<Bad> {
    run_in(&scratch(), toy, options).unwrap()
}

/// Stops and resumes a search, each time with the options of `vary`, until it ends. Counts the stops.
fn run_in_pieces(
    toy: &Toy,
    seed: u64,
    most: i64,
    vary: impl Fn(&mut fastrand::Rng) -> Options,
) -> (Outcome<Bad>, u32) {
    let (dir, mut random) = (scratch(), fastrand::Rng::with_seed(seed));
    for stops in 0.. {
        toy.light_fuse(random.i64(1..most + i64::from(stops) * 20));
        let outcome = run_in(&dir, toy, &vary(&mut random)).unwrap();
        if outcome.ending != Ending::Stopped {
            toy.light_fuse(0);
            return (outcome, stops);
        }
    }
    unreachable!()
}
