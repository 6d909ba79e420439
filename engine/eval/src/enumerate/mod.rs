//! Initial states and assumptions. Checking an inductive invariant is mostly this.
//!
//! A long enumeration gets native code, threads and early tests. None of them changes the solutions, their order,
//! or the error that ends them: those are the interpreter's.

mod output;
mod plan;
mod search;
mod threads;
mod walk;

use std::ops::ControlFlow;

use output::{Output, Sink};
use plan::Plan;
use search::{Search, with_machine};
use trawl_interp::{Engine, Machine};
use trawl_ir::{NodeId, Op, Quantifier, Role, Shape};
use trawl_value::{During, Failed, Failure, FailureKind, Hash};

use crate::Outcome;
use crate::compiled::Compiled;

/// Thousands of steps after which an assumption is worth compiling.
const ASSUMPTION_FUEL: u64 = 200;
/// The memory of a thread that checks an assumption.
const ASSUMPTION_BYTES: usize = 2 << 20;
/// An initial predicate of more disjuncts than this is planned as a whole.
const MOST_DISJUNCTS: usize = 16;

impl Compiled {
    /// Gives `sink` the initial states as chunks, repeats included, until it breaks. The caller has reserved
    /// `memory` bytes for that.
    pub fn initial_states(
        &self,
        memory: usize,
        sink: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Outcome<()> {
        let [init] = self.roots(Role::Init) else { return Ok(()) };
        let disjuncts = match &self.code[init.node].op {
            Op::Or(all)
                if all.len() <= MOST_DISJUNCTS
                    && all.iter().all(|&each| {
                        self.code.is_pure(each) && self.code[each].shape == Shape::Generates
                    }) =>
            {
                &all[..]
            }
            _ => std::slice::from_ref(&init.node),
        };
        let mut given = 0;
        if self.can_plan(init.node) {
            let mut counting = |chunk: output::Chunk| {
                given += chunk.states;
                sink(&chunk.bytes)
            };
            let mut walks = disjuncts.iter().map(|&node| {
                let plan = with_machine(self, 0, |machine| Plan::of_initial(machine, node));
                threads::walk(&Search::new(self, plan, false), memory, false, &mut counting)
            });
            match walks.find(|flow| *flow != Ok(false)) {
                // The interpreter can put a conjunct off, and needs less memory than several threads.
                Some(Err(failure)) if Machine::may_postpone(&failure) || failure.outgrew_budget => {}
                ending => return ending.transpose().map(drop),
            }
        }
        self.interpret_initial(init.node, memory, given, &mut |chunk| sink(&chunk.bytes))
    }

    /// A plan evaluates definitions again, and counts nothing for the profile.
    fn can_plan(&self, node: NodeId) -> bool {
        let (code, settings) = (&self.code, self.settings());
        let keeps_draws = |node: &trawl_ir::Node| matches!(node.op, Op::Lazy(_, body) if !code.is_pure(body));
        settings.engine != Engine::Plain
            && !settings.profile
            && !code.footprint(node).effects.are_ordered()
            && (code.is_pure(node)
                || !(code.has_latent_effects() || code.module.nodes().iter().any(keeps_draws)))
    }

    /// Gives the sink all but the first `skipped` initial states.
    fn interpret_initial(&self, node: NodeId, memory: usize, skipped: u64, sink: Sink<'_>) -> Outcome<()> {
        let mut output = Output::new(false);
        output.skipped = skipped;
        with_machine(self, memory, |machine| {
            let flow = machine.solve(node, &mut |machine| output.add(machine, sink));
            if flow != Ok(true) && output.flush(sink) {
                return Ok(());
            }
            flow.map(drop).map_err(|Failed| machine.take_failure(During::Init))
        })
    }

    /// Fails at the first assumption that is false.
    pub fn check_assumptions(&self) -> Outcome<()> {
        with_machine(self, 2 * ASSUMPTION_BYTES, |machine| {
            machine.env.context.draws = Hash::default();
            for root in self.roots(Role::Assumption) {
                if !self.holds(machine, root.node)? {
                    let message = format!("Assumption {} is false.", root.name);
                    return Err(Box::new(Failure::new(
                        FailureKind::Assumption,
                        message,
                        self.code[root.node].span,
                    )));
                }
                #[allow(unsafe_code)]
                // SAFETY: no value is held.
                unsafe {
                    machine.truncate(0)
                };
            }
            Ok(())
        })
    }

    fn holds(&self, machine: &mut Machine<'_>, node: NodeId) -> Outcome<bool> {
        let may_restart = self.can_plan(node) && self.code.is_pure(node);
        machine.limits.fuel = if may_restart { ASSUMPTION_FUEL } else { u64::MAX };
        let holds = machine.test(node);
        if std::mem::replace(&mut machine.limits.fuel, u64::MAX) > 0 {
            return holds.map_err(|Failed| machine.take_failure(During::Assumption));
        }
        let mut inner = node;
        while let Op::Memo(memo) = &self.code[inner].op {
            inner = memo.body;
        }
        if let Op::And(all) = &self.code[inner].op {
            return all
                .iter()
                .map(|&each| self.holds(machine, each))
                .find(|holds| *holds != Ok(true))
                .unwrap_or(Ok(true));
        }
        let wanted = matches!(&self.code[inner].op, Op::Loop(each) if each.quantifier == Quantifier::Exists);
        let search = Search::new(self, Plan::of_witnesses(machine, node, wanted), true);
        let wanted_bytes = ASSUMPTION_BYTES * self.settings().workers;
        let memory = self.shared.budget.reserve_up_to("Checking an assumption", wanted_bytes);
        match threads::walk(&search, memory.bytes(), true, &mut |_| ControlFlow::Break(())) {
            Ok(is_found) => Ok(is_found == wanted),
            Err(failure) if !failure.outgrew_budget => Err(Box::new(failure.during(During::Assumption))),
            Err(_) => machine.test(node).map_err(|Failed| machine.take_failure(During::Assumption)),
        }
    }
}
