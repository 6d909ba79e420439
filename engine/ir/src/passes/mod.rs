//! Passes over a module. Each keeps its meaning, and adds new nodes rather than changing old ones.
//!
//! To add one, write a `fn(&mut Code)` in a file of its own, list it in [`pipeline`], and give it a snapshot in
//! this crate's `tests/passes.rs`.

mod equations;
mod filters;
mod lazies;
mod memoise;
mod probes;
mod rewrite;
mod sweep;
mod tail_calls;

pub use tail_calls::mark_tail_calls;

use crate::code::Code;
use crate::verify::VerifyError;

/// A named transformation.
#[derive(Clone, Copy)]
pub struct Pass {
    /// For messages.
    pub name: &'static str,
    /// Applies it.
    pub run: fn(&mut Code),
}

/// The passes that follow lowering, in order. With `optimise` they add caches, and with `profile` counters.
pub fn pipeline(optimise: bool, profile: bool) -> Vec<Pass> {
    let sweep = Pass { name: "sweep", run: sweep::run };
    let analyse = Pass { name: "analyse", run: |code| code.analysis.complete(&code.module) };
    let all = [
        (true, analyse),
        (true, Pass { name: "orient-equations", run: equations::run }),
        (true, Pass { name: "defer-filters", run: filters::run }),
        (optimise, Pass { name: "inline-lazies", run: lazies::run }),
        (true, Pass { name: "tail-calls", run: tail_calls::run }),
        (optimise, Pass { name: "memoise", run: memoise::run }),
        (profile, Pass { name: "probes", run: probes::run }),
        (true, sweep),
    ];
    all.into_iter().filter_map(|(is_wanted, pass)| is_wanted.then_some(pass)).collect()
}

/// Runs passes, and with `verify` checks the module after each.
pub fn run(code: &mut Code, passes: &[Pass], verify: bool) -> Result<(), VerifyError> {
    passes.iter().try_for_each(|pass| {
        (pass.run)(code);
        if verify {
            code.verify().map_err(|error| VerifyError(format!("after {}: {error}", pass.name)))
        } else {
            Ok(())
        }
    })
}
