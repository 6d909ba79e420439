//! A program made ready to run, and shared by all its workers.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use trawl_budget::Budget;
use trawl_interp::{Engine, Settings, Shared};
use trawl_ir::{ActionInstance, Code, Effects, NodeId, Role, Root, passes};
use trawl_lower::{Attempt, Options, lower};
use trawl_model::{DefId, ExprKind, Program};
use trawl_native::NativeCode;
use trawl_value::{Constants, Failure, Texts, Value};

use crate::Outcome;
use crate::atoms::enabling_atoms;
use crate::description::{action_record, description, location};
use crate::host::Folder;
use crate::packing::Packing;
use crate::profile::Profile;
use crate::symmetry::{Group, Orbits};
use crate::view::commutes;

/// A model's code, and what its workers share while they run it.
pub struct Compiled {
    /// First, since it holds addresses of the code's constants.
    pub(crate) native: OnceLock<NativeCode>,
    pub(crate) code: Code,
    pub(crate) shared: Shared,
    /// What an [`Examiner`](crate::Examiner) has in place of `shared`.
    pub(crate) silent: OnceLock<Shared>,
    pub(crate) roles: Roles,
    /// By root: bit `i` if it reads variable `i`, where the last bit stands for all further ones. `None` if it
    /// must be evaluated even when none of them changed.
    pub(crate) variables_read: Vec<Option<u64>>,
    pub(crate) view: Option<NodeId>,
    pub(crate) group: Option<Group>,
    pub(crate) packing: Option<Packing>,
    /// By step atom: a state atom without which it is false, if it is the step of a fairness condition.
    pub(crate) enabling_atoms: Vec<Option<u32>>,
    /// The order in which the ALIAS's fields are written, if it is written as a record.
    pub(crate) alias_fields: Vec<String>,
    /// The definition of each root of the role [`Role::Extra`].
    pub(crate) extra: Vec<DefId>,
    /// By action instance: the number of its first name. One more entry has the count of all names.
    pub(crate) first_names: Vec<u32>,
    /// By action: its place, as `TLCGet` gives it.
    pub(crate) locations: Vec<Value>,
    /// Each action as `TLCGet("action")` gives it. Empty unless the search is in lockstep.
    pub(crate) action_records: Vec<Value>,
    /// Whether each successor must be checked before the next is made, as TLC does. That shows only where an
    /// action and a check both use registers.
    pub(crate) interleaves: bool,
    pub(crate) profile: Option<Profile>,
    /// How often each root of the role [`Role::Possible`] has held.
    pub(crate) possible_counts: Vec<AtomicU64>,
    /// Once an invariant has failed, a conjunct's truth in a parent can no longer be taken for granted.
    pub(crate) violated: AtomicBool,
}

/// The indices of the roots that are evaluated for state after state.
pub(crate) struct Roles {
    pub actions: Range<usize>,
    pub invariants: Range<usize>,
    pub action_properties: Range<usize>,
    pub constraints: Range<usize>,
    pub action_constraints: Range<usize>,
    pub state_atoms: Range<usize>,
    pub step_atoms: Range<usize>,
}

impl Compiled {
    /// `extra` are the definitions that may be evaluated on request. With `atoms`, those state
    /// predicates are the state atoms, and temporal properties are left out.
    pub fn new(
        program: &Program,
        settings: Settings,
        extra: &[DefId],
        atoms: Option<&[DefId]>,
    ) -> Outcome<Self> {
        let shared = Shared::new(settings);
        let (settings, folder) = (&shared.settings, Box::new(Folder::new(&shared)));
        let texts = Texts::new(settings.text_order.as_deref().unwrap_or_default(), &program.texts);
        let options = Options {
            allow_cdot: settings.allow_cdot,
            inner_actions: settings.inner_actions,
            tlc_refusals: settings.tlc_refusals,
            use_symmetry: settings.use_symmetry,
            extra,
            atoms,
        };
        let mut code = lower(program, options, Constants::new(Arc::new(texts), &shared.budget), folder)?;
        // The engines that tests compare the others with also check the passes.
        let verify = matches!(settings.engine, Engine::Plain | Engine::NativeAtOnce);
        let takes_shortcuts = settings.engine != Engine::Plain;
        passes::run(&mut code, &passes::pipeline(takes_shortcuts, settings.profile), verify).map_err(
            |error| Failure::error(format!("This is a bug in trawl: the IR is malformed {error}.")),
        )?;

        let module = &code.module;
        let first = |role| module.roots[module.with_role(role)].first().map(|root| root.node);
        let generate = |node, must_list| {
            let attempt = Attempt { fuel: u64::MAX, number: 0 };
            Folder::new(&shared).run(&code, attempt, |machine| Group::generated_by(machine, node, must_list))
        };
        let group = first(Role::Symmetry).map(|node| {
            let group = generate(node, settings.list_symmetry)?;
            // Such a view has to be evaluated in each image of a state.
            let singles_out =
                |view| !commutes(&code, view, &mut Orbits::new(&group, 0), &mut Default::default());
            if group.refiner().is_some() && first(Role::View).is_some_and(singles_out) {
                generate(node, true)
            } else {
                Ok(group)
            }
        });
        let group = group.transpose()?.filter(|group| group.len() > 1);
        shared.inputs.fix_constants();
        let variables_read = module.roots.iter().map(|root| {
            let mask = || {
                code.footprint(root.node).slots().iter().fold(0, |mask, slot| mask | 1u64 << slot.min(&63))
            };
            (takes_shortcuts && code.is_pure(root.node)).then(mask)
        });
        let alias_fields = match program.checks.alias.map(|def| &program[program[def].body].kind) {
            Some(ExprKind::Record(fields)) => fields.iter().map(|field| program[field.0].clone()).collect(),
            _ => Vec::new(),
        };
        let mut first_names = vec![0];
        for (at, action) in module.actions.iter().flatten().enumerate() {
            first_names.push(first_names[at] + action.inner.len().max(1) as u32);
        }
        let mut compiled = Self {
            native: OnceLock::new(),
            silent: OnceLock::new(),
            roles: Roles {
                actions: module.with_role(Role::Action),
                invariants: module.with_role(Role::Invariant),
                action_properties: module.with_role(Role::ActionProperty),
                constraints: module.with_role(Role::Constraint),
                action_constraints: module.with_role(Role::ActionConstraint),
                state_atoms: module.with_role(Role::StateAtom),
                step_atoms: module.with_role(Role::StepAtom),
            },
            variables_read: variables_read.collect(),
            view: first(Role::View),
            packing: Packing::of(&code, &shared.settings, first(Role::View), group.as_ref()),
            enabling_atoms: enabling_atoms(module, takes_shortcuts),
            group,
            alias_fields,
            first_names,
            extra: extra.to_vec(),
            locations: module
                .actions
                .iter()
                .flatten()
                .map(|each| location(program, each.label.span))
                .collect(),
            action_records: Vec::new(),
            interleaves: false,
            profile: settings.profile.then(|| Profile::new(module.probes.len(), module.variables.len())),
            possible_counts: module.with_role(Role::Possible).map(|_| AtomicU64::new(0)).collect(),
            violated: AtomicBool::new(false),
            code,
            shared,
        };
        if program.texts.iter().any(|text| text == "spec") {
            compiled.shared.description.get_or_init(|| description(program, compiled.records()));
        }
        if compiled.needs_lockstep() {
            compiled.action_records = compiled.records();
        }
        let uses_registers = |is_wanted: fn(Role) -> bool| {
            compiled.effects_of(is_wanted).any(|effects| effects.has(Effects::REGISTERS))
        };
        compiled.interleaves = uses_registers(|role| role == Role::Action)
            && uses_registers(|role| role.is_hot() && role != Role::Action);
        Ok(compiled)
    }

    fn records(&self) -> Vec<Value> {
        self.actions().iter().zip(&self.locations).map(|(each, at)| action_record(&each.label, at)).collect()
    }

    /// What it was compiled with.
    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// The account of memory that it draws on.
    pub fn budget(&self) -> &Arc<Budget> {
        &self.shared.budget
    }

    /// The IR, after all passes.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// Its machine code, once there is some.
    pub fn native_code(&self) -> Option<&NativeCode> {
        self.native.get()
    }

    /// The roots that have this role.
    pub fn roots(&self, role: Role) -> &[Root] {
        &self.code.module.roots[self.code.module.with_role(role)]
    }

    /// The actions into which the next-state relation is split.
    pub fn actions(&self) -> &[ActionInstance] {
        self.code.module.actions.as_deref().unwrap_or_default()
    }

    /// Whether different states may share a fingerprint on purpose.
    pub fn merges_states(&self) -> bool {
        self.view.is_some() || self.group.is_some()
    }

    fn effects_of(&self, is_wanted: impl Fn(Role) -> bool) -> impl Iterator<Item = Effects> {
        let roots = self.code.module.roots.iter().filter(move |root| is_wanted(root.role));
        roots.map(|root| self.code.footprint(root.node).effects)
    }

    /// Whether the model uses registers or running totals.
    pub fn needs_lockstep(&self) -> bool {
        self.effects_of(Role::is_hot).any(|effects| effects.are_ordered() && effects.need_search())
    }

    /// Whether a search prints, writes, or reads anything but the model.
    pub fn has_effects(&self) -> bool {
        self.effects_of(|role| role.is_hot() || matches!(role, Role::Init | Role::Assumption))
            .any(Effects::are_ordered)
    }

    /// Whether a root of such a role may ask for the behaviour so far.
    pub fn needs_history(&self, is_wanted: impl Fn(Role) -> bool) -> bool {
        self.effects_of(is_wanted).any(|effects| effects.has(Effects::HISTORY))
    }

    /// The counts for the profile, if they are being kept.
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }
}
