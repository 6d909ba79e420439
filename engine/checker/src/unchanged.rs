//! Whether a finished run's result is still the answer.
//!
//! The model is loaded afresh, so a file that now hides a library module, or a new Java override, counts as
//! any edit does. Beside the result lie a digest of the program, the request and the files, and the record of
//! what the spec read from outside. A run that cannot be repeated leaves neither, and is never skipped.

use std::fs::File;
use std::io::{self, Read};

use trawl_explore::RunDir;
use trawl_interp::{SavedInputs, find_operator};
use trawl_ir::{Effects, Operator};
use trawl_model::{Checks, ExprId, ExprKind};
use xxhash_rust::xxh3::Xxh3;

use crate::options::Options;
use crate::reachable;
use crate::report::Report;
use crate::session::Session;
use crate::setup::Setup;
use crate::store::{BASIS, RESULT};
use crate::tla::TlaModel;
use crate::verdict::Verdict;

/// Notes what the result of this run rests on. Without the note, the model is just checked again.
pub fn record(session: &Session, dir: &RunDir, model: &TlaModel, options: &Options) {
    if options.skip_unchanged
        && is_repeatable(session)
        && let (Ok(digest), Ok(inputs)) =
            (digest(session, options), serde_json::to_string(&model.compiled().inputs()))
    {
        let _ = BASIS.put(dir, &(digest, inputs));
    }
}

/// The answer in `dir`, if a new run of `session` would give it again.
pub fn result(session: &Session, dir: &RunDir, options: &Options) -> Option<Report> {
    let (then, inputs) = BASIS.get(dir.path()).ok()??;
    let is_same = then == digest(session, options).ok()?
        && serde_json::from_str::<SavedInputs>(&inputs).ok()?.are_unchanged();
    let report = is_same.then(|| RESULT.get(dir.path()))?.ok()??.report;
    let is_answer = report.verdict() == Verdict::Ok || report.verdict().is_violation();
    is_answer.then_some(Report { unchanged: true, setup: Some(Setup::of(&session.copy)), ..report })
}

/// The program holds the built-in modules too.
fn digest(session: &Session, options: &Options) -> io::Result<String> {
    let (mut hasher, mut program, mut block) =
        (Xxh3::new(), File::open(std::env::current_exe()?)?, vec![0; 1 << 16]);
    while let length @ 1.. = program.read(&mut block)? {
        hasher.update(&block[..length]);
    }
    hasher.update(format!("{:?}", (&session.copy.request, options.engine, options.profile)).as_bytes());
    for file in &session.copy.files {
        hasher.update(format!("{:?}", (&file.path, file.bytes.len())).as_bytes());
        hasher.update(&file.bytes);
    }
    Ok(format!("{:032x}", hasher.digest128()))
}

/// Whether the model keeps away from the clock, the search's own figures and unseeded random draws.
/// The text is asked, since the IR no longer shows what went into a constant.
fn is_repeatable(session: &Session) -> bool {
    let program = &*session.program;
    let Checks {
        specification,
        init,
        next,
        invariants,
        properties,
        constraints,
        action_constraints,
        symmetry,
        view,
        alias,
        postconditions,
        possible,
        periodic,
        check_deadlock: _,
    } = &program.checks;
    let lists = [invariants, properties, constraints, action_constraints, postconditions, possible];
    let defs = [specification, init, next, symmetry, view, alias]
        .into_iter()
        .flatten()
        .chain(lists.into_iter().flatten());
    let roots = defs.map(|&def| program[def].body).chain(program.assumptions.iter().copied());
    let is_seeded = session.copy.request.variation.seed.is_some();
    let varies = |kind: &ExprKind| {
        let (ExprKind::Call(def, _) | ExprKind::Operator(def)) = kind else { return false };
        let is_level =
            |&key: &ExprId| matches!(program[key].kind, ExprKind::Str(text) if program[text] == "level");
        let def = &program[*def];
        match find_operator(&def.module, &def.name, def.params.len()) {
            Some(Operator::Builtin(builtin)) => match builtin.name {
                "JavaTime" => true,
                "TLCGet" => !kind.children().first().is_some_and(is_level),
                _ => {
                    builtin.effects.has(Effects::REGISTERS)
                        || builtin.effects.has(Effects::RANDOM) && !is_seeded
                }
            },
            // It can reach any definition.
            Some(Operator::Definition) => true,
            _ => false,
        }
    };
    periodic.is_none() && !reachable::from(program, roots).any(varies)
}
