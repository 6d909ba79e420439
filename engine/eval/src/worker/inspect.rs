//! What is evaluated outside a search: postconditions, and expressions over a trace.

use std::sync::atomic::{AtomicU64, Ordering};

use trawl_interp::{POSSIBLE_REGISTER, Register};
use trawl_ir::{NodeId, Role, Root};
use trawl_model::DefId;
use trawl_value::{During, Failed, Failure, FailureKind, Res, State, Value};

use super::Worker;
use crate::Outcome;
use crate::description::action_record;

/// One state of a trace, as a record, with the action that led to it.
pub type TraceState = (Value, Option<u32>);

impl Worker<'_> {
    fn require(&mut self, check: &Root) -> Outcome<()> {
        match self.machine.test(check.node) {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.false_postcondition(check)),
            Err(Failed) => Err(Box::new(self.machine.take_failure(During::Postcondition).named(&check.name))),
        }
    }

    fn false_postcondition(&self, check: &Root) -> Box<Failure> {
        let message = format!("Postcondition {} is false.", check.name);
        Box::new(
            Failure::new(FailureKind::Postcondition, message, self.model.code[check.node].span)
                .named(&check.name),
        )
    }

    /// Evaluates the configuration's `_PERIODIC`.
    pub fn check_periodic(&mut self) -> Outcome<()> {
        self.model.roots(Role::Periodic).iter().try_for_each(|check| self.require(check))
    }

    /// Whether there is anything to check at the end.
    pub fn has_postconditions(&self) -> bool {
        !self.model.roots(Role::Postcondition).is_empty() || !self.model.possible_counts.is_empty()
    }

    /// `back_to` is the step that a lasso returns to, and the action that leads there.
    pub fn check_postconditions(
        &mut self,
        trace: &[TraceState],
        back_to: Option<(usize, Option<u32>)>,
    ) -> Outcome<()> {
        let model = self.model;
        let numbered = |at: usize| Value::Tuple(vec![Value::Int(at as i32 + 1), trace[at].0.clone()]);
        let edges = (1..trace.len())
            .map(|to| (to - 1, to, trace[to].1))
            .chain(back_to.map(|(to, action)| (trace.len() - 1, to, action)));
        let edges = edges.filter_map(|(from, to, action)| {
            let instance = model.instance_of(action?) as usize;
            let action = action_record(&model.actions()[instance].label, &model.locations[instance]);
            Some(Value::Tuple(vec![numbered(from), action, numbered(to)]))
        });
        let fields = [("action", edges.collect()), ("state", (0..trace.len()).map(numbered).collect())];
        self.machine.env.context.counterexample =
            Some(Value::Record(fields.map(|(name, all)| (name.to_owned(), Value::Set(all))).into()));
        let possible = || model.roots(Role::Possible).iter().zip(&model.possible_counts);
        let count =
            |hits: &AtomicU64| Value::Int(hits.load(Ordering::Relaxed).try_into().unwrap_or(i32::MAX));
        let counts =
            Value::Record(possible().map(|(check, hits)| (check.name.clone(), count(hits))).collect());
        if !model.possible_counts.is_empty() {
            let (machine, register) = (&mut self.machine, Register::Named(POSSIBLE_REGISTER.to_owned()));
            let stored = machine.import(&counts).and_then(|counts| machine.set_register(register, counts));
            stored.map_err(|Failed| machine.take_failure(During::Postcondition))?;
        }
        model.roots(Role::Postcondition).iter().try_for_each(|check| self.require(check))?;
        let Some((missed, _)) = possible().find(|(_, hits)| hits.load(Ordering::Relaxed) == 0) else {
            return Ok(());
        };
        self.machine.print(counts.to_string());
        Err(self.false_postcondition(missed))
    }

    /// A pooled state as owned values. They are paid for until the pool is emptied.
    pub fn describe(&mut self, state: u32) -> Outcome<State> {
        let values = self.machine.env.pool.state(state).to_vec();
        self.machine.allow_export(&values).map_err(|Failed| self.machine.take_failure(During::Setup))?;
        let values = values.into_iter().map(|value| self.machine.export(value));
        Ok(self.model.code.module.variables.iter().cloned().zip(values).collect())
    }

    /// One variable of that, by its position.
    pub fn value_at(&mut self, state: u32, variable: usize) -> Outcome<Value> {
        let value = self.machine.env.pool.state(state)[variable];
        self.machine.allow_export(&[value]).map_err(|Failed| self.machine.take_failure(During::Setup))?;
        Ok(self.machine.export(value))
    }

    /// A number that is the same for two variables only if their values are written alike.
    pub fn identity_of(&self, state: u32, variable: usize) -> u128 {
        let value = self.machine.env.pool.state(state)[variable];
        value.hash().wide() ^ u128::from(value.flags() & trawl_value::EMPTY_RECORD)
    }

    /// Pools a state that is given by its variables' values.
    pub fn adopt(&mut self, state: &State) -> Outcome<u32> {
        let machine = &mut self.machine;
        let values = self.model.code.module.variables.iter().map(|name| {
            match state.iter().find(|(given, _)| given == name) {
                Some((_, value)) => machine.import(value),
                None => Err(machine.fail(format!("The state has no value for the variable {name}."))),
            }
        });
        let values = values.collect::<Res<Vec<_>>>().map_err(|Failed| machine.take_failure(During::Init))?;
        let end = machine.arena.mark();
        machine.env.pool.push(&values, 1, end);
        Ok(self.pooled() - 1)
    }

    fn value_of(&mut self, node: NodeId, step: Option<(u32, u32)>) -> Outcome<Value> {
        if let Some((from, to)) = step {
            self.set_current(from);
            self.set_next(Some(to));
        }
        let value = self.machine.eval(node).map_err(|Failed| self.machine.take_failure(During::Setup))?;
        Ok(self.machine.export(value))
    }

    /// One of the extra definitions, on a step or as a constant.
    pub fn evaluate(&mut self, def: DefId, step: Option<(u32, u32)>) -> Outcome<Value> {
        let at = self.model.extra.iter().position(|&known| known == def);
        let at = at.ok_or_else(|| Failure::error("The definition was not compiled."))?;
        self.value_of(self.model.roots(Role::Extra)[at].node, step)
    }

    /// The elements that the node of a range's root has in a pooled state.
    pub fn range_in(&mut self, node: NodeId, state: u32) -> Outcome<Vec<Value>> {
        self.set_current(state);
        let machine = &mut self.machine;
        let mut list = || -> Res<Vec<Value>> {
            let set = machine.eval(node)?;
            let elements = machine.elements(set)?.to_vec();
            elements.into_iter().map(|each| machine.explicit(each).map(|each| machine.export(each))).collect()
        };
        list().map_err(|Failed| self.machine.take_failure(During::Temporal))
    }

    /// The first state of a step, as the ALIAS shows it.
    pub fn aliased(&mut self, from: u32, to: u32) -> Outcome<State> {
        let ([alias], written) = (self.model.roots(Role::Alias), &self.model.alias_fields) else {
            return self.describe(from);
        };
        match self.value_of(alias.node, Some((from, to))) {
            Ok(Value::Record(mut fields)) => {
                fields.sort_by_key(|(name, _)| written.iter().position(|each| each == name));
                Ok(fields)
            }
            Ok(_) => self.describe(from),
            Err(failure) if failure.is_shortage() => Err(failure),
            Err(failure) => {
                Ok([self.describe(from)?, vec![("_ALIASEvalError".to_owned(), Value::Str(failure.message))]]
                    .concat())
            }
        }
    }
}
