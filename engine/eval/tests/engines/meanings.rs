//! Initial states against the plain interpreter's, and actions, ENABLED and large sets against brute force.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use trawl_eval::{Compiled, Outcome, Worker};
use trawl_interp::{Engine, Settings};
use trawl_specgen::Files;
use trawl_value::FailureKind;

use crate::{WORKER_MEMORY, compile, expand, initial_states, load, on_large_stack, seeds};

const ENGINES: [Engine; 2] = [Engine::Plain, Engine::NativeAtOnce];

/// The fingerprints of the initial states in their order, and the error that ends them.
fn enumerated(files: &Files, engine: Engine, workers: usize) -> (Vec<u128>, Option<String>) {
    let model =
        Compiled::new(&load(files), Settings { engine, workers, ..Settings::default() }, &[], None).unwrap();
    let (mut reader, mut all) = (Worker::new(&model, WORKER_MEMORY), Vec::new());
    let outcome = model.initial_states(8 << 20, &mut |chunk| {
        all.extend(reader.load(chunk, 1).unwrap().map(|state| reader.fingerprint(state).unwrap()));
        reader.truncate(0);
        ControlFlow::Continue(())
    });
    (all, outcome.err().map(|failure| format!("{:?} {:?} {}", failure.kind, failure.span, failure.message)))
}

#[test]
fn initial_states_keep_their_order_and_their_error() {
    on_large_stack(|| {
        let (mut states, mut errors) = (0, 0);
        for seed in seeds(100) {
            let files = trawl_specgen::inductive("M", seed);
            let expected = enumerated(&files, Engine::Plain, 1);
            let found = enumerated(&files, Engine::NativeAtOnce, 1 + seed as usize % 3);
            assert_eq!(
                (found.0.len(), &found.1),
                (expected.0.len(), &expected.1),
                "seed {seed}:\n{}",
                files.module
            );
            assert!(found.0 == expected.0, "the order differs on seed {seed}:\n{}", files.module);
            (states, errors) = (states + found.0.len(), errors + usize::from(found.1.is_some()));
        }
        assert!(states > 5000 && errors > 10, "{states} states, {errors} errors");
    });
}

#[test]
fn threads_divide_every_form_of_set() {
    on_large_stack(|| {
        for init in [
            r"x \in SUBSET (1..13) /\ Cardinality(x) % 5 = 1 /\ y = 0",
            r"y \in 4..5 /\ x \in kSubset(y, 1..16) /\ 3 \in x",
            r"y = 7 /\ x \in Permutations(1..y) /\ x[2] < x[5]",
            r"y \in BOOLEAN /\ x \in [1..5 -> 0..5] /\ x[4] = x[1]",
            r"y = 0 /\ x \in {f \in [1..6 -> 0..6] : f[1] + f[6] = 2} /\ 5 \div (6 - x[2] + 2 - x[1]) >= 0",
            // The interpreter takes over, since it can put a conjunct off.
            r"x \in 1..5000 /\ (x = 4000 => y > 0) /\ y \in 0..1",
        ] {
            let module = format!(
                "---- MODULE M ----\nEXTENDS Integers, FiniteSets, FiniteSetsExt, TLC\nVARIABLES x, y\nInit == {init}\n===="
            );
            let files = Files { module, config: "INIT Init".to_owned() };
            let expected = enumerated(&files, Engine::Plain, 1);
            assert!(
                expected.0.len() > 1000 && expected == enumerated(&files, Engine::NativeAtOnce, 3),
                "{init}"
            );
        }
    });
}

/// Whether the invariants hold in each initial state.
fn checked(files: &Files, engine: Engine) -> Vec<Outcome<()>> {
    let model = compile(&load(files), engine).unwrap();
    let mut worker = Worker::new(&model, WORKER_MEMORY);
    let check = |chunk: &Vec<u8>| {
        let state = worker.load(chunk, 1).unwrap().start;
        worker.check_initial(state)
    };
    initial_states(&model).unwrap().iter().map(check).collect()
}

/// The successors of each initial state.
fn steps(files: &Files, engine: Engine) -> Vec<Outcome<BTreeSet<u128>>> {
    let model = compile(&load(files), engine).unwrap();
    let mut worker = Worker::new(&model, WORKER_MEMORY);
    let successors = |chunk: &Vec<u8>| {
        let (all, outcome) = expand(&mut worker, chunk, 0..model.actions().len());
        outcome.map(|()| all.iter().map(|next| next.fingerprint).collect())
    };
    initial_states(&model).unwrap().iter().map(successors).collect()
}

#[test]
fn actions_and_enabled_have_their_meaning() {
    on_large_stack(|| {
        let (mut decided, mut undecided) = (0, 0);
        for (seed, engine) in seeds(60).zip(ENGINES.into_iter().cycle()) {
            let files = |config: &str| trawl_specgen::actions("M", seed, &format!("INIT Init {config}"));
            let case = format!("{engine:?} on seed {seed}:\n{}", files("").module);
            assert_eq!(
                steps(&files("NEXT Action"), engine),
                steps(&files("NEXT Brute"), Engine::Plain),
                "{case}"
            );
            assert_eq!(checked(&files("INVARIANT Enabled"), engine), vec![Ok(()); 9], "{case}");
            for outcome in checked(&files("INVARIANT EnabledFree"), engine) {
                // That no value of a free variable will do cannot be shown, and is an error.
                assert!(
                    outcome.as_ref().err().is_none_or(|failure| failure.kind != FailureKind::Invariant),
                    "{case}"
                );
                *if outcome.is_ok() { &mut decided } else { &mut undecided } += 1;
            }
        }
        assert!(decided > 5 * undecided, "{decided} decided, {undecided} not");
    });
}

#[test]
fn large_sets_are_asked_and_not_built() {
    on_large_stack(|| {
        for (seed, engine) in seeds(100).zip(ENGINES.into_iter().cycle()) {
            let files = trawl_specgen::memberships("M", seed);
            assert_eq!(
                checked(&files, engine),
                vec![Ok(()); 7],
                "{engine:?} on seed {seed}:\n{}",
                files.module
            );
        }
    });
}
