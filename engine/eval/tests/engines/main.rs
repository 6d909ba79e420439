//! The shortcuts and the analysis against the plain interpreter, on seeded random specs. They need no Java.

mod differential;
mod footprints;
mod meanings;
mod native;

use std::ops::ControlFlow;
use std::sync::Arc;

use trawl_eval::{Accelerator, Compiled, Expansion, Outcome, Successor, Worker};
use trawl_interp::{Engine, STACK, Settings};
use trawl_model::{Input, Program, Request, Snapshot};
use trawl_specgen::Files;

const WORKER_MEMORY: usize = 4 << 20;

/// `TRAWL_SEEDS=A..B` takes the place of a test's own.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let given = std::env::var("TRAWL_SEEDS").ok();
    let bounds = given.as_deref().and_then(|text| text.split_once(".."));
    bounds.map_or(0..count, |(first, end)| first.parse().unwrap()..end.parse().unwrap())
}

fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

/// The module must be named `M`.
fn load(files: &Files) -> Program {
    let inputs = [("M.tla", &files.module), ("M.cfg", &files.config)];
    let inputs: Snapshot = inputs
        .into_iter()
        .map(|(path, text)| Input { path: path.into(), bytes: text.as_bytes().into() })
        .collect();
    let request = Request { config: Some("M.cfg".into()), files: Arc::new(inputs), ..Request::new("M.tla") };
    trawl_model::load(&request).unwrap_or_else(|error| panic!("{error}\n{}", files.module)).program
}

/// A spec that lowering refuses is an error. One that the passes or Cranelift trip over is a failed test.
fn compile(program: &Program, engine: Engine) -> Outcome<Arc<Compiled>> {
    let compiled = Compiled::new(program, Settings { engine, ..Settings::default() }, &[], None);
    let compiled = Arc::new(
        compiled.inspect_err(|failure| assert!(!failure.message.contains("bug in trawl"), "{failure:?}"))?,
    );
    Accelerator::new(compiled.clone()).unwrap();
    Ok(compiled)
}

/// The initial states, a chunk each.
fn initial_states(model: &Compiled) -> Outcome<Vec<Vec<u8>>> {
    let (mut reader, mut states) = (Worker::new(model, WORKER_MEMORY), Vec::new());
    model.initial_states(WORKER_MEMORY, &mut |chunk| {
        states.extend(reader.load(chunk, 1).unwrap().map(|state| saved(&mut reader, state)));
        ControlFlow::Continue(())
    })?;
    Ok(states)
}

fn saved(worker: &mut Worker<'_>, state: u32) -> Vec<u8> {
    let mut chunk = Vec::new();
    worker.save(0, state);
    worker.finish_chunk(0, &mut chunk);
    chunk
}

/// Makes the chunk's state the only one in the pool, and expands it.
fn expand(
    worker: &mut Worker<'_>,
    chunk: &[u8],
    actions: std::ops::Range<usize>,
) -> (Vec<Successor>, Outcome<()>) {
    worker.truncate(0);
    let (state, mut successors) = (worker.load(chunk, 1).unwrap().start, Vec::new());
    let outcome =
        worker.expand(Expansion { state, actions, first_only: false }, |each| successors.push(each), None);
    (successors, outcome)
}
