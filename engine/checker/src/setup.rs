//! What a run checks, in words: its configuration, as the request has varied it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trawl_syntax::config::{self, Config, Role};
use trawl_syntax::{FileId, embedded_config};
use xxhash_rust::xxh3::Xxh3;

use crate::copy::ModelCopy;
use crate::request::{Request, Strategy};

/// A model's files, and the settings that are in force.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// The root module's file.
    pub spec: PathBuf,
    /// The configuration's, if there is one.
    pub config: Option<PathBuf>,
    /// Of the contents of all the model's files.
    pub digest: String,
    /// Those of the configuration that the request leaves, then the request's.
    pub settings: Vec<Setting>,
}

/// An entry of a configuration, or a flag that varies a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// Such as `constant`, `override`, `init`, `invariant` or `symmetry`.
    pub kind: String,
    /// What a constant or an override sets.
    pub name: Option<String>,
    /// As it was written.
    pub value: String,
    /// Whether the request gave it, and not the configuration.
    pub flag: bool,
}

impl Setting {
    fn new(kind: &str, name: Option<&str>, value: impl ToString, flag: bool) -> Self {
        Self { kind: kind.into(), name: name.map(Into::into), value: value.to_string(), flag }
    }
}

/// `N = 3`, `Int <- 1..9` or `invariant x > 0`.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => {
                write!(f, "{name} {} {}", if self.kind == "override" { "<-" } else { "=" }, self.value)
            }
            None => write!(f, "{} {}", self.kind.replace('_', " "), self.value),
        }
    }
}

impl Setup {
    pub(crate) fn of(copy: &ModelCopy) -> Self {
        let (given, mut settings, mut digest) = (requested(copy), configured(copy), Xxh3::new());
        let is_given = |kind: &str| given.iter().any(|each| each.kind == kind);
        settings.retain(|each| match each.kind.as_str() {
            "constant" | "override" => !given.iter().any(|other| other.name == each.name),
            "init" | "next" => !is_given(&each.kind) && !is_given("specification"),
            "specification" => !(is_given(&each.kind) || is_given("init") && is_given("next")),
            "deadlock" => !is_given(&each.kind),
            _ => true,
        });
        // Of two flags for one name, the later counts.
        for setting in given {
            settings.retain(|each| each.name.is_none() || each.name != setting.name);
            settings.push(setting);
        }
        copy.files.iter().for_each(|file| digest.update(&file.bytes));
        let Request { spec, config, .. } = copy.request.clone();
        Self { spec, config, digest: format!("{:032x}", digest.digest128()), settings }
    }

    /// A request for the same states and steps.
    pub(crate) fn request(&self) -> Request {
        let mut request = Request { config: self.config.clone(), ..Request::new(&self.spec) };
        for Setting { kind, name, value, .. } in self.settings.iter().filter(|each| each.flag).cloned() {
            let variation = &mut request.variation;
            match (kind.as_str(), name) {
                ("constant", Some(name)) => variation.constants.push((name, value)),
                ("override", Some(name)) => variation.overrides.push((name, value)),
                ("specification", _) => variation.specification = Some(value),
                ("init", _) => variation.init = Some(value),
                ("next", _) => variation.next = Some(value),
                ("include", _) => request.include.push(value.into()),
                ("class_path", _) => request.class_path.push(value.into()),
                ("java_overrides", _) => request.ignore_java_overrides = true,
                _ => {}
            }
        }
        request
    }
}

fn configured(copy: &ModelCopy) -> Vec<Setting> {
    let Some(file) = copy.files.iter().find(|file| Some(&file.path) == copy.request.config.as_ref()) else {
        return Vec::new();
    };
    let text = String::from_utf8_lossy(&file.bytes).trim_start_matches('\u{feff}').replace('\r', "\n");
    let range = match file.path.extension().is_some_and(|extension| extension == "tla") {
        true => embedded_config(&text, &file.path.file_stem().unwrap_or_default().to_string_lossy())
            .unwrap_or(0..0),
        false => 0..text.len(),
    };
    let Config { names, constants, check_deadlock, .. } =
        config::parse(&text, FileId::default(), range).unwrap_or_default();
    let mut settings = Vec::new();
    for constant in &constants {
        let entry = Vec::from_iter(
            text[constant.span.range()].lines().map(str::trim).filter(|line| !line.is_empty()),
        )
        .join(" ");
        let splits =
            [("constant", "="), ("override", "<-")].map(|(kind, sign)| Some((entry.split_once(sign)?, kind)));
        let first = splits.into_iter().flatten().min_by_key(|((name, _), _)| name.len());
        settings.extend(
            first.map(|((name, value), kind)| Setting::new(kind, Some(name.trim()), value.trim(), false)),
        );
    }
    settings.extend(names.iter().map(|(role, name)| Setting::new(kind_of(*role), None, &name.text, false)));
    settings
        .extend((check_deadlock == Some(false)).then(|| Setting::new("deadlock", None, "allowed", false)));
    settings
}

fn kind_of(role: Role) -> &'static str {
    match role {
        Role::Specification => "specification",
        Role::Init => "init",
        Role::Next => "next",
        Role::Symmetry => "symmetry",
        Role::View => "view",
        Role::Alias => "alias",
        Role::Periodic => "periodic",
        Role::Reward => "reward",
        Role::Invariant => "invariant",
        Role::Property => "property",
        Role::Constraint => "constraint",
        Role::ActionConstraint => "action_constraint",
        Role::Postcondition => "postcondition",
        Role::Possible => "possible",
    }
}

fn requested(copy: &ModelCopy) -> Vec<Setting> {
    let (request, variation) = (&copy.request, &copy.request.variation);
    let mut settings = Vec::new();
    for (kind, pairs) in [("constant", &variation.constants), ("override", &variation.overrides)] {
        settings.extend(pairs.iter().map(|(name, value)| Setting::new(kind, Some(name), value, true)));
    }
    let mut add = |kind, values: &[String]| {
        settings.extend(values.iter().map(|value| Setting::new(kind, None, value, true)))
    };
    let when = |is_so: bool, value: &str| Vec::from_iter(is_so.then(|| value.to_owned()));
    let paths = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
    add("specification", variation.specification.as_slice());
    add("init", variation.init.as_slice());
    add("next", variation.next.as_slice());
    add("invariant", &variation.invariants);
    add("property", &variation.temporal_properties);
    add("ctl", variation.ctl.as_slice());
    add("constraint", &variation.constraints);
    add(
        "postcondition",
        &Vec::from_iter(variation.postconditions.iter().map(|(module, name)| format!("{module}!{name}"))),
    );
    add("deadlock", &when(variation.no_deadlock, "allowed"));
    add("liveness", &when(variation.no_liveness, "not checked"));
    add("search", &when(variation.keep_going, "past violations"));
    add("search", &when(variation.newest_first, "of the newest state first"));
    add("search", &when(variation.from.is_some(), "from a state of a saved trace"));
    add("search", &when(variation.replay.is_some(), "along a saved trace"));
    match variation.strategy {
        Strategy::Exhaustive => {}
        Strategy::DepthFirst(depth) => add("search", &[format!("depth first, to {depth} states")]),
        Strategy::Simulation(walks) => add("search", &[format!("by random walks of {} steps", walks.depth)]),
    }
    add("seed", variation.seed.map(|seed| seed.to_string()).as_slice());
    // A JVM is given properties that are none of the spec's business, such as a proxy's password.
    let is_read = |key: &str| {
        copy.files.iter().any(|file| String::from_utf8_lossy(&file.bytes).contains(&format!("\"-D{key}\"")))
    };
    let properties = variation.properties.iter().filter(|(key, _)| is_read(key));
    add("java_property", &Vec::from_iter(properties.map(|(key, value)| format!("{key}={value}"))));
    add("java_overrides", &when(request.ignore_java_overrides, "ignored"));
    add("include", &paths(&request.include));
    add("class_path", &paths(&request.class_path));
    settings
}
