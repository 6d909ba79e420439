//! A request, loaded: the program, and how to compile it and put its results into words.

use std::sync::Arc;

use trawl_budget::Budget;
use trawl_explore::Model;
use trawl_explore::ctl::Query;
use trawl_interp::{Output, Settings};
use trawl_model::{DefId, Disk, Files, Level, Meaning, Override, Program};

use crate::copy::ModelCopy;
use crate::message::{Message, Place};
use crate::options::{Event, Options};
use crate::problem::{Problem, Result};
use crate::request::{Request, Strategy};
use crate::tla::{Fault, TlaModel};

/// About what is resident before anything is loaded.
const PROGRAM_BYTES: u64 = 24 << 20;

pub struct Session {
    pub program: Arc<Program>,
    pub copy: ModelCopy,
    /// The one account of memory that all of the work draws on.
    pub budget: Arc<Budget>,
    /// One for each of the expressions that it was loaded with.
    pub expressions: Vec<DefId>,
    /// The request's CTL formula, and the definitions of its atoms.
    pub ctl: Option<(Query, Vec<DefId>)>,
}

impl Session {
    /// Loads from disk, for a new run.
    pub fn load(request: &Request, expressions: &[String], options: &Options) -> Result<Self> {
        // The loader reads the configuration first, but a mistyped spec is the likelier cause.
        let config = request.config.clone().filter(|_| request.spec.exists());
        Self::load_from(&Request { config, ..request.clone() }, Arc::new(Disk), false, expressions, options)
    }

    /// Loads the copy that a run kept, so that the run's states can be read.
    pub fn reload(copy: &ModelCopy, expressions: &[String], options: &Options) -> Result<Self> {
        let session = Self::load_from(
            &copy.request,
            Arc::new(copy.snapshot()),
            copy.format == 1,
            expressions,
            options,
        )?;
        let start_time = copy.start_time.or(session.copy.start_time);
        Ok(Self { copy: ModelCopy { start_time, memory: options.memory, ..copy.clone() }, ..session })
    }

    fn load_from(
        request: &Request,
        files: Arc<dyn Files>,
        format_1: bool,
        expressions: &[String],
        options: &Options,
    ) -> Result<Self> {
        let budget = Budget::new(crate::resources::fitting_memory(options.memory, |text| options.warn(text)));
        if budget.limit() < PROGRAM_BYTES {
            let given = budget.limit() >> 20;
            let text =
                format!("{given} MiB of memory is too little for any model; 64 MiB would do for a small one");
            return Err(Problem::usage(text));
        }
        let variation = &request.variation;
        let behaviour = [&variation.specification, &variation.init, &variation.next];
        let added = [&variation.invariants, &variation.constraints, &variation.temporal_properties];
        let definitions =
            behaviour.into_iter().flatten().chain(added.into_iter().flatten()).chain(expressions);
        let asked = trawl_model::Request {
            definitions: definitions.cloned().collect(),
            adds_property: !variation.temporal_properties.is_empty(),
            files,
            format_1,
            budget: budget.clone(),
            ..for_loader(request)
        };
        let loaded = trawl_model::load(&asked);
        options
            .tell(Event::Parsed(loaded.as_ref().map_or_else(|error| &*error.order, |loaded| &loaded.order)));
        let trawl_model::Loaded { mut program, warnings, definitions, imported, inputs, .. } = loaded?;
        Message::list(&program.sources, &warnings).iter().for_each(|each| options.tell(Event::Warning(each)));

        let mut definitions = definitions.into_iter();
        let [specification, init, next] =
            behaviour.map(|given| given.as_ref().and_then(|_| definitions.next()));
        let [invariants, constraints, properties] =
            added.map(|given| Vec::from_iter(definitions.by_ref().take(given.len())));
        let checks = &mut program.checks;
        if specification.is_some() || init.is_some() && next.is_some() {
            (checks.specification, checks.init, checks.next) = (specification, None, None);
        }
        (checks.init, checks.next) = (init.or(checks.init), next.or(checks.next));
        program.checks.invariants.extend(invariants);
        program.checks.properties.extend(properties);
        program.checks.postconditions.extend(imported);
        for constraint in constraints {
            match program.level(program[constraint].body, &mut |_| Level::Constant) {
                Level::Action => program.checks.action_constraints.push(constraint),
                _ => program.checks.constraints.push(constraint),
            }
        }
        let query = variation.ctl.as_deref().map(crate::ctl::query).transpose()?;
        let atoms = query.as_ref().map(|query| crate::ctl::aim_at(&mut program, query)).transpose()?;
        let mut stored = request.clone();
        let is_named = |(name, _): &(String, String)| program.texts.contains(&format!("-D{name}"));
        stored.variation.properties.extend(request.tool_properties.clone().into_iter().filter(is_named));
        let copy = ModelCopy {
            request: stored,
            base: std::env::current_dir().unwrap_or_default(),
            files: inputs,
            seed: variation.seed.unwrap_or_else(|| fastrand::u64(..)),
            start_time: Some(Settings::default().start_time),
            texts: program.texts.clone(),
            format: trawl_storage::FORMAT,
            memory: options.memory,
        };
        Ok(Self {
            program: Arc::new(program),
            copy,
            budget,
            expressions: definitions.collect(),
            ctl: query.zip(atoms),
        })
    }

    pub fn meaning(&self) -> Meaning {
        self.program.meaning_with(self.ctl.as_ref().map_or(&[], |(_, atoms)| atoms))
    }

    pub fn checks_deadlock(&self) -> bool {
        !self.copy.request.variation.no_deadlock && self.program.checks.check_deadlock.unwrap_or(true)
    }

    pub fn settings(&self, options: &Options) -> Settings {
        let (request, defaults) = (&self.copy.request, Settings::default());
        let (program, listener) = (self.program.clone(), options.listener.clone());
        let output = move |output| match output {
            Output::Print(line) => listener(Event::Print(&line)),
            Output::Warning { code, message, span } => listener(Event::Warning(&Message {
                code: Some(code),
                place: span.map(|span| Place::new(&program.sources, span)),
                ..Message::warning(message)
            })),
        };
        Settings {
            seed: self.copy.seed,
            start_time: self.copy.start_time.unwrap_or(defaults.start_time),
            engine: options.engine,
            max_set_size: request.max_set_size.unwrap_or(defaults.max_set_size),
            memory: self.budget.limit(),
            budget: Some(self.budget.clone()),
            text_order: (self.copy.texts != self.program.texts).then(|| self.copy.texts.clone()),
            allow_exec: request.allow_exec,
            allow_cdot: !request.variation.no_cdot,
            tlc_refusals: request.tlc_refusals,
            properties: request
                .tool_properties
                .clone()
                .into_iter()
                .chain(request.variation.properties.clone())
                .collect(),
            workers: if options.workers == 0 { crate::resources::cores() } else { options.workers },
            check_deadlock: self.checks_deadlock(),
            simulation_depth: match request.variation.strategy {
                Strategy::Simulation(simulation) => Some(simulation.depth),
                _ => None,
            },
            // A walk compares no states.
            use_symmetry: !matches!(request.variation.strategy, Strategy::Simulation(_)),
            list_symmetry: self.copy.format == 1,
            inner_actions: self.copy.format > 1 && !request.tlc_action_names,
            format_1_atoms: self.copy.format == 1,
            ranges: Default::default(),
            profile: options.profile,
            output: Arc::new(output),
            interrupt: options.stop.clone(),
        }
    }

    pub fn compile(&self, settings: Settings) -> Result<TlaModel> {
        let atoms = self.ctl.as_ref().map(|(_, atoms)| &atoms[..]);
        TlaModel::compile(&self.program, settings, &self.expressions, atoms)
            .map_err(|fault| self.problem(&fault))
    }

    /// Why this request's search leaves liveness out, if it does.
    pub fn why_no_liveness(&self) -> Option<&'static str> {
        self.copy.request.variation.no_liveness.then_some("liveness checking is turned off")
    }

    /// Compiles the model. A cycle among orbits need not be a behaviour, so liveness is checked without the symmetry.
    pub fn compile_for_search(&self, options: &Options) -> Result<TlaModel> {
        let settings = self.settings(options);
        let model = self.compile(settings.clone())?;
        crate::lints::of_symmetry(&self.program, &model)
            .iter()
            .for_each(|each| options.tell(Event::Warning(each)));
        let checks = &self.program.checks;
        if model.liveness().is_none() || self.why_no_liveness().is_some() {
            return Ok(model);
        }
        let warn = |code, text| {
            options.tell(Event::Warning(&Message { code: Some(code), ..Message::warning(text) }))
        };
        if !(checks.constraints.is_empty() && checks.action_constraints.is_empty()) {
            warn(2284, "liveness is checked for the behaviours that stay within the constraints");
        }
        if checks.symmetry.is_none() {
            return Ok(model);
        }
        warn(2279, "SYMMETRY can hide violations of liveness properties, so this run does not use it");
        drop(model);
        self.compile(Settings { use_symmetry: false, ..settings })
    }

    pub fn problem(&self, fault: &Fault) -> Box<Problem> {
        Problem::of_failure(&self.program.sources, &fault.0)
    }

    pub fn place(&self, span: trawl_syntax::Span) -> Place {
        Place::new(&self.program.sources, span)
    }
}

pub fn for_loader(request: &Request) -> trawl_model::Request {
    let replace = |pairs: &[(String, String)], model_values| -> Vec<_> {
        let pairs = pairs.iter().cloned();
        pairs.map(|(name, expression)| Override { name, expression, model_values }).collect()
    };
    let variation = &request.variation;
    trawl_model::Request {
        config: request.config.clone(),
        search: request.include.clone(),
        class_path: request.class_path.clone(),
        ignore_java_overrides: request.ignore_java_overrides,
        imported: variation.postconditions.clone(),
        overrides: [replace(&variation.constants, true), replace(&variation.overrides, false)].concat(),
        ..trawl_model::Request::new(&request.spec)
    }
}
