//! Runs the disk-backed search on a model that is written in Rust: two jugs, and the fewest
//! moves that leave a given amount in the larger one.
//!
//! `cargo run --release --example rust_model`

use std::ops::{ControlFlow, Range};

use trawl_explore::{Ending, Fault, Hooks, Model, Needs, Options, RunDir, Successor, Worker, search};
use xxhash_rust::xxh3::xxh3_128;

const SIZES: [u8; 2] = [3, 5];
const WANTED: u8 = 4;
const MOVES: [&str; 6] =
    ["fill small", "fill big", "empty small", "empty big", "small into big", "big into small"];

/// What each jug holds. A chunk is these pairs, one after another.
type Jugs = [u8; 2];

fn after(mut jugs: Jugs, action: u32) -> Jugs {
    let (this, other) = (action as usize % 2, 1 - action as usize % 2);
    match action / 2 {
        0 => jugs[this] = SIZES[this],
        1 => jugs[this] = 0,
        _ => {
            let poured = jugs[this].min(SIZES[other] - jugs[other]);
            (jugs[this], jugs[other]) = (jugs[this] - poured, jugs[other] + poured);
        }
    }
    jugs
}

/// The puzzle is solved by violating the invariant that it is not.
#[derive(Clone)]
struct Solved;

impl Fault for Solved {
    fn rank(&self) -> u32 {
        0
    }

    fn is_violation(&self) -> bool {
        true
    }
}

struct Puzzle;

impl Model for Puzzle {
    type Fault = Solved;
    type Worker<'a> = Pourer;

    fn needs(&self) -> Needs {
        Needs { stack: 1 << 20, ..Needs::default() }
    }

    fn actions(&self) -> u32 {
        MOVES.len() as u32
    }

    fn initial_states(&self, _: usize, sink: &mut dyn FnMut(&[u8]) -> ControlFlow<()>) -> Result<(), Solved> {
        let _ = sink(&[0, 0]);
        Ok(())
    }

    fn worker(&self, _index: usize, _memory: usize) -> Pourer {
        Pourer::default()
    }
}

#[derive(Default)]
struct Pourer {
    pool: Vec<Jugs>,
    chunk: Vec<u8>,
}

impl Worker for Pourer {
    type Fault = Solved;

    fn pooled(&self) -> u32 {
        self.pool.len() as u32
    }

    fn truncate(&mut self, states: u32) {
        self.pool.truncate(states as usize);
    }

    fn load(&mut self, chunk: &[u8], _level: u64) -> Option<Range<u32>> {
        let (first, (states, [])) = (self.pooled(), chunk.as_chunks()) else { return None };
        self.pool.extend(states);
        Some(first..self.pooled())
    }

    fn save(&mut self, _chunk: usize, state: u32) -> usize {
        self.chunk.extend(self.pool[state as usize]);
        self.chunk.len()
    }

    fn finish_chunk(&mut self, _chunk: usize, out: &mut Vec<u8>) {
        out.append(&mut self.chunk);
    }

    fn fingerprint(&mut self, state: u32) -> Result<u128, Solved> {
        Ok(xxh3_128(&self.pool[state as usize]))
    }

    fn admits_initial(&mut self, _state: u32) -> Result<bool, Solved> {
        Ok(true)
    }

    fn expand(&mut self, state: u32, out: &mut Vec<Successor>) -> Result<(), Solved> {
        for action in 0..Puzzle.actions() {
            let next = self.pooled();
            self.pool.push(after(self.pool[state as usize], action));
            let fingerprint = self.fingerprint(next)?;
            out.push(Successor { fingerprint, state: next, action, weight: 1, admitted: true });
        }
        Ok(())
    }

    fn check_initial(&mut self, state: u32) -> Result<(), Solved> {
        self.check_state(state)
    }

    fn check_state(&mut self, state: u32) -> Result<(), Solved> {
        if self.pool[state as usize][1] == WANTED { Err(Solved) } else { Ok(()) }
    }

    fn check_step(&mut self, _from: u32, _to: u32) -> Result<(), Solved> {
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // With a directory that lasts, the same call goes on from the last checkpoint.
    let scratch = tempfile::tempdir()?;
    let options = Options { workers: 2, memory: 64 << 20, ..Options::default() };
    let outcome = search(&Puzzle, &RunDir::open(scratch.path())?, &options, Hooks::default())?;
    let Ending::Fault { trace, .. } = outcome.ending else { return Err("there is no solution".into()) };
    for step in trace.steps {
        println!("{:?}  {}", step.state, step.action.map_or("start", |action| MOVES[action as usize]));
    }
    Ok(())
}
