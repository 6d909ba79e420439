//! The interpreter, in the service of lowering.

use std::sync::Arc;

use trawl_interp::{Machine, Output, Shared, SpareSlots, builtins};
use trawl_ir::{Builtin, Code, Effects, NodeId, Operator, Shape, Slot};
use trawl_lower::{Attempt, Host, Query};
use trawl_model::DefId;
use trawl_syntax::Span;
use trawl_value::{ConstId, During, Hash, HeapMemory, NewConstant, Res, Val, Value};

use crate::Outcome;

/// Bytes of heap that stay mapped between two constants.
const HEAP: usize = 1 << 20;
/// What the passes may take for each node that lowering has made.
const PASS_BYTES_PER_NODE: usize = 128;

pub struct Folder<'a> {
    shared: &'a Shared,
    memory: HeapMemory,
    slots: SpareSlots,
    /// The code of a search, whose constants and effects are not to be repeated.
    original: Option<&'a Code>,
}

impl<'a> Folder<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let memory = HeapMemory::borrowing(HEAP, 0, &shared.budget, Arc::clone(&shared.settings.interrupt));
        Self { shared, memory, slots: SpareSlots::default(), original: None }
    }

    /// For lowering parts of a program again. `shared` must print nothing.
    pub fn repeating(shared: &'a Shared, original: &'a Code) -> Self {
        Self { original: Some(original), ..Self::new(shared) }
    }

    pub fn run<T>(
        &mut self,
        code: &Code,
        attempt: Attempt,
        run: impl FnOnce(&mut Machine<'_>) -> Res<T>,
    ) -> Outcome<T> {
        let slots = Some(std::mem::take(&mut self.slots));
        let mut machine = Machine::new(code, self.shared, builtins(), &mut self.memory, slots);
        machine.limits.fuel = attempt.fuel;
        machine.env.context.draws = Hash(self.shared.settings.seed, attempt.number);
        let result = run(&mut machine).map_err(|_| machine.take_failure(During::Setup));
        self.slots = machine.into_slots();
        result
    }
}

fn answer<'h>(machine: &mut Machine<'h>, query: Query<'_>) -> Res<Val<'h>> {
    let code = machine.env.code;
    match query {
        Query::Value(node) => machine.eval(node),
        Query::UnlessBranching(node) => {
            let value = machine.eval(node)?;
            if value == Val::TRUE && code[node].shape == Shape::Branches && machine.ways(node)? > 1 {
                return Err(machine.fail("It holds in several ways."));
            }
            Ok(value)
        }
        Query::Elements(node) => {
            let set = machine.eval(node)?;
            machine.elements(set).and_then(|elements| machine.sorted_set(elements))
        }
        Query::Listed { set, most } => {
            let set = code.module.constants.get(set);
            let is_small =
                machine.size_bound(set).map_or(set.is_table() && machine.is_modest(set), |size| size <= most);
            if is_small { machine.explicit(set) } else { Ok(set) }
        }
        Query::SortedSet(items) => machine.sorted_set(items),
        Query::InfiniteSet(kind) => machine.symbolic(kind, &[]),
        Query::Numeral(digits, radix) => {
            machine.numeral(digits, radix)?.ok_or_else(|| machine.fail("This is not a numeral."))
        }
        Query::Import(value) => machine.import(value),
        Query::ModelValue(name) => machine.model_value(name),
    }
}

fn has_closure(value: Val) -> bool {
    value.is_symbolic() && (value.closure().is_some() || value.items().iter().any(|&item| has_closure(item)))
}

impl Host for Folder<'_> {
    fn operator(&self, module: &str, name: &str, arity: usize) -> Option<Operator> {
        // What these do stays within `shared`.
        let is_harmless = matches!(name, "Print" | "PrintT" | "AssertEq" | "TLCGet");
        let effects = Effects::IO | Effects::REGISTERS | Effects::HISTORY | Effects::RANDOM;
        Some(match trawl_interp::find_operator(module, name, arity)? {
            Operator::Builtin(builtin)
                if self.original.is_some() && builtin.effects.has(effects) && !is_harmless =>
            {
                Operator::Unsupported("This operator has an effect, which is not repeated.")
            }
            operator => operator,
        })
    }

    fn specialised(&self, builtin: Builtin, key: Option<&str>) -> Builtin {
        trawl_interp::specialised(builtin, key)
    }

    fn environment_lookup(&self, applies: bool) -> Builtin {
        trawl_interp::environment_lookup(applies)
    }

    fn fold(&mut self, code: &Code, query: Query<'_>, attempt: Attempt) -> Outcome<NewConstant> {
        self.run(code, attempt, |machine| {
            answer(machine, query).and_then(|value| code.module.constants.copy(machine, value))
        })
    }

    fn known_value(&mut self, code: &Code, def: DefId) -> Option<NewConstant> {
        let original = &self.original?.module;
        let value = original.constants.get(*original.definitions.get(&def.0)?);
        // A closure names a node of the original.
        if has_closure(value) {
            return None;
        }
        let mut machine = Machine::new(code, self.shared, builtins(), &mut self.memory, None);
        code.module.constants.copy(&mut machine, value).ok()
    }

    fn export(
        &mut self,
        code: &Code,
        node: NodeId,
        slots: &[(Slot, ConstId)],
        attempt: Attempt,
    ) -> Option<Value> {
        let exported = self.run(code, attempt, |machine| {
            machine.preset(slots);
            machine.eval(node).map(|value| machine.export(value))
        });
        exported.ok()
    }

    fn range(&self, name: &str) -> Option<Vec<Value>> {
        self.shared.settings.ranges.get(name).cloned()
    }

    fn ranges_are_samples(&self) -> bool {
        self.shared.settings.simulation_depth.is_some()
    }

    fn has_format_1_atoms(&self) -> bool {
        self.shared.settings.format_1_atoms
    }

    fn warn(&mut self, code: u32, message: String, span: Span) {
        (self.shared.settings.output)(Output::Warning { code, message, span: Some(span) });
    }

    fn count_memory(&mut self, code: &Code) -> Outcome<()> {
        let more = code.module.nodes().len() * PASS_BYTES_PER_NODE;
        self.shared
            .budget
            .count_resident("Compiling the model", more)
            .map_err(|shortage| Box::new(shortage.into()))
    }
}
