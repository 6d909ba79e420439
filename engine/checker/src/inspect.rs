//! Questions about a spec that need no search.

use std::sync::Arc;

use trawl_model::{Checks, Depth, Level, Order};
use trawl_value::Value;

use crate::session::{Session, for_loader};
use crate::stack::on_large_stack;
use crate::{Message, Options, Problem, Request, Result};

/// What the front end alone says of a spec.
#[derive(Debug)]
pub struct Analysis {
    /// The files and modules that it got to.
    pub order: Order,
    /// Warnings, or the errors with the warnings.
    pub outcome: Result<Vec<Message>>,
    /// Those of the warnings that say that a PlusCal translation is not its algorithm's. What another tool
    /// finds in such a file need not hold of the algorithm.
    pub stale_translations: Vec<Message>,
}

/// Runs the front end alone. The configuration is not read.
pub fn parse(request: &Request, depth: Depth) -> Analysis {
    let (mut order, mut stale_translations) = (Order::default(), Vec::new());
    let outcome = on_large_stack(|| {
        let parsed = trawl_model::parse(&for_loader(request), depth);
        order.clone_from(parsed.as_ref().map_or_else(|error| &*error.order, |parsed| &parsed.order));
        let parsed = parsed?;
        stale_translations = Message::list(&parsed.sources, &parsed.stale_translations);
        Ok(Message::list(&parsed.sources, &parsed.warnings))
    });
    Analysis { order, outcome, stale_translations }
}

/// Loads and compiles a model, and prints its IR after the passes.
pub fn ir_text(request: &Request, options: &Options) -> Result<String> {
    on_large_stack(|| {
        let session = Session::load(request, &[], options)?;
        Ok(session.compile(session.settings(options))?.ir_text())
    })
}

/// Evaluates constant expressions in a model. Each is `Name == e` or bare, and may use the earlier ones.
pub fn evaluate(
    request: &Request,
    expressions: &[String],
    options: &Options,
) -> Result<Vec<(String, Value)>> {
    on_large_stack(|| {
        // Only the constants matter, so a behaviour with no states replaces what the configuration checks.
        let mut session = Session::load(request, &[expressions, &["FALSE".into()]].concat(), options)?;
        let never = session.expressions.pop();
        Arc::make_mut(&mut session.program).checks = Checks { init: never, next: never, ..Checks::default() };
        let model = session.compile(session.settings(options))?;
        let value = |&def: &trawl_model::DefId| {
            let (program, name) = (&session.program, session.program[def].name.clone());
            if program.level(program[def].body, &mut |_| Level::Constant) != Level::Constant {
                let problem =
                    Problem::usage(format!("`{name}` depends on variables, so it has no one value"));
                return Err(problem.with_help("`trawl trace --eval` evaluates it in the states of a trace"));
            }
            Ok((name, model.evaluate(def, None).map_err(|fault| session.problem(&fault))?))
        };
        session.expressions.iter().map(value).collect()
    })
}
