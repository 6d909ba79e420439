//! The models of a suite, from a `trawl.toml` or from the configurations under a folder.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use clap::{Parser, ValueEnum};
use serde::Deserialize;
use trawl_checker::{Problem, Result, Verdict};

use super::runner::{Ending, Job};
use super::{Outcome, sweep};
use crate::args::{Cli, Command, Test};

const MANIFEST: &str = "trawl.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    flags: String,
    #[serde(default)]
    model: Vec<Model>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    name: Option<String>,
    spec: PathBuf,
    config: Option<PathBuf>,
    #[serde(default)]
    constants: BTreeMap<String, Constant>,
    #[serde(default)]
    flags: String,
    expect: Option<Verdict>,
    violated: Option<String>,
    distinct: Option<u64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an integer, a Boolean, or a TLA+ expression in a string")]
enum Constant {
    Integer(i64),
    Boolean(bool),
    Expression(String),
}

pub struct Expectation {
    verdict: Verdict,
    violated: Option<String>,
    distinct: Option<u64>,
}

impl Expectation {
    pub(super) fn judge(&self, ending: &Ending) -> Outcome {
        let (result, verdict) = (&ending.result, ending.verdict());
        // A crash, a full disk or a signal is nothing that a model can be expected to give.
        let is_of_model = !matches!(ending.status, None | Some(2 | 153)) && result["stopped_by"] != "signal";
        let matches = verdict == self.verdict
            && self
                .violated
                .iter()
                .all(|name| result["violated"] == **name || result["why"][0]["subject"] == **name)
            && self.distinct.iter().all(|&count| result["distinct"] == count);
        match verdict {
            _ if matches && is_of_model => Outcome::AsExpected,
            Verdict::Stopped => Outcome::Undecided,
            _ => Outcome::Failed,
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.verdict.name())?;
        self.violated.iter().try_for_each(|name| write!(f, " {name}"))?;
        self.distinct.iter().try_for_each(|count| write!(f, " with {count} states"))
    }
}

#[derive(Default)]
pub struct Suite {
    /// The folder from which its paths start.
    pub root: PathBuf,
    pub jobs: Vec<Job>,
    /// One for each job.
    pub expectations: Vec<Expectation>,
}

impl Suite {
    pub fn find(test: &Test) -> Result<Self> {
        let path = test.path.strip_prefix(".").unwrap_or(&test.path);
        let root = if test.path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let manifest = if test.path.is_dir() { path.join(MANIFEST) } else { path.into() };
        let Manifest { flags, model: models } = match manifest.extension().and_then(|end| end.to_str()) {
            _ if test.path.is_dir() && !manifest.exists() => {
                Manifest { flags: String::new(), model: models_under(root)? }
            }
            Some("toml") => toml::from_str(&read(&manifest)?).map_err(|cause| {
                Problem::usage(format!("{}: {}", manifest.display(), cause.to_string().trim_end()))
            })?,
            Some("cfg") => Manifest { flags: String::new(), model: vec![model_of(root, path)?] },
            _ => {
                return Err(Problem::usage(format!(
                    "{} is no folder, .toml file or .cfg file",
                    path.display()
                )));
            }
        };
        let (mut suite, mut taken) = (Self { root: root.into(), ..Self::default() }, HashSet::new());
        for model in &models {
            let title = model.name.clone().unwrap_or_else(|| {
                model.config.as_ref().unwrap_or(&model.spec).with_extension("").display().to_string()
            });
            let refuse =
                |why: String| Problem::usage(format!("{}: the model {title}: {why}", manifest.display()));
            let arguments = model.arguments(test, &flags).map_err(refuse)?;
            let check = checked(&arguments, test).map_err(refuse)?;
            let verdict = model.expect.unwrap_or(Verdict::Ok);
            if model.violated.is_some() && !verdict.is_violation() {
                return Err(refuse(
                    "`violated` needs a violation to expect, as in expect = \"invariant\"".into(),
                ));
            }
            for case in sweep::cases(&check.sweeps)? {
                let named =
                    [if model.name.is_none() { &check.model.constants[..] } else { &[] }, &case].concat();
                let name = format!("{title} {}", sweep::name(&named)).trim_end().to_owned();
                let mut names =
                    (1..).map(|number| if number == 1 { name.clone() } else { format!("{name} ({number})") });
                let name = names.find(|name| taken.insert(name.clone())).expect("there is no end of numbers");
                if test.only.is_empty() || test.only.iter().any(|part| name.contains(part)) {
                    let (dir, arguments) = (dir_of(&name), sweep::arguments(&arguments, &case));
                    suite.jobs.push(Job {
                        name,
                        dir,
                        arguments,
                        max_time: check.resources.max_time.or(test.resources.max_time),
                    });
                    suite.expectations.push(Expectation {
                        verdict,
                        violated: model.violated.clone(),
                        distinct: model.distinct,
                    });
                }
            }
        }
        if suite.jobs.is_empty() {
            let which = if models.is_empty() { "no model" } else { "no model that --only names" };
            return Err(Problem::usage(format!("there is {which} in {}", test.path.display())));
        }
        Ok(suite)
    }
}

/// A name may hold any character, so a hash tells apart those that are spelled alike here.
fn dir_of(name: &str) -> PathBuf {
    let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    match plain == name && name.len() <= 100 {
        true => super::test_runs().join(name),
        false => super::test_runs()
            .join(format!("{plain:.100}-{:08x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32)),
    }
}

impl Model {
    fn arguments(&self, test: &Test, common: &str) -> std::result::Result<Vec<OsString>, String> {
        let flag = |name: &str, path: &Path| OsString::from_iter([name.as_ref(), path.as_os_str()]);
        let mut words = vec!["check".into()];
        for path in &test.modules.include {
            words.push(flag("--include=", &std::path::absolute(path).map_err(|cause| cause.to_string())?));
        }
        let resources = &test.resources;
        let switches = [
            (test.modules.ignore_java_overrides, "--ignore-java-overrides"),
            (test.allow_exec, "--allow-exec"),
            (resources.profile, "--profile"),
        ];
        words.extend(switches.iter().filter(|(is_on, _)| *is_on).map(|(_, name)| name.into()));
        words.extend(
            resources.engine.to_possible_value().map(|name| format!("--engine={}", name.get_name()).into()),
        );
        words.extend(
            resources
                .checkpoint_every
                .map(|every| format!("--checkpoint-every={}", humantime::format_duration(every)).into()),
        );
        for flags in [common, &self.flags] {
            words.extend(
                shlex::split(flags).ok_or("its flags have an unclosed quote")?.into_iter().map(Into::into),
            );
        }
        words.extend(self.config.as_ref().map(|path| flag("--config=", path)));
        for (name, constant) in &self.constants {
            words.push(match constant {
                Constant::Integer(number) => format!("--const={name}={number}").into(),
                Constant::Boolean(truth) => {
                    format!("--const={name}={}", truth.to_string().to_uppercase()).into()
                }
                Constant::Expression(text) => format!("--const={name}={text}").into(),
            });
        }
        Ok([words, vec!["--".into(), self.spec.clone().into()]].concat())
    }
}

/// The command, unless it is wrong or asks for what is not a suite's to decide.
fn checked(arguments: &[OsString], test: &Test) -> std::result::Result<Box<crate::args::Check>, String> {
    let parsed = Cli::try_parse_from(["trawl".into()].iter().chain(arguments))
        .map_err(|error| crate::args::reason(&error))?;
    let Command::Check(check) = parsed.command else { unreachable!("the first word is `check`") };
    let refused = [
        (check.model.allow_exec && !test.allow_exec, "--allow-exec"),
        (check.resources.workers > 0, "--workers"),
        (check.resources.memory.is_some(), "--memory"),
        (check.fresh, "--fresh"),
        (check.html.is_some(), "--html"),
    ];
    if let Some((_, flag)) = refused.iter().find(|(is_given, _)| *is_given) {
        return Err(format!("{flag} is a flag for `trawl test` itself"));
    }
    if check.dump.is_some() || check.keeping.dir.is_some() || check.cluster.hosts.is_some() {
        return Err("a model of a suite takes none of --dump, --dir and --hosts".into());
    }
    Ok(check)
}

fn read(path: &Path) -> Result<String> {
    let bytes =
        fs::read(path).map_err(|cause| Problem::usage(format!("cannot read {}: {cause}", path.display())))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

fn models_under(root: &Path) -> Result<Vec<Model>> {
    let (start, mut models) = (Path::new(".").join(root), Vec::new());
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for entry in walkdir::WalkDir::new(&start).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|cause| Problem::usage(cause.to_string()))?;
        if has_extension(entry.path(), "cfg") && !entry.file_type().is_dir() {
            models
                .push(model_of(root, &root.join(entry.path().strip_prefix(&start).expect("it lies there")))?);
        }
    }
    Ok(models)
}

/// A configuration's model, with what its comments `\* spec: ...` and `\* expect: ...` say.
fn model_of(root: &Path, path: &Path) -> Result<Model> {
    let text = read(path)?;
    let comment = |key: &str| {
        let mut comments = text.split(['\r', '\n']).filter_map(|line| line.split_once("\\*"));
        comments.find_map(|(_, comment)| Some(comment.trim().strip_prefix(key)?.trim()))
    };
    let config = path.strip_prefix(root).unwrap_or(path).to_owned();
    let spec = config.with_file_name(comment("spec:").map_or_else(|| spec_beside(path), Into::into));
    let mut model = Model { spec, config: Some(config), ..Model::default() };
    if let Some(expected) = comment("expect:") {
        let (verdict, name) = expected.split_once(char::is_whitespace).unwrap_or((expected, ""));
        let verdict = Verdict::deserialize(serde_json::Value::from(verdict));
        model.expect = Some(
            verdict
                .map_err(|cause| Problem::usage(format!("{}: after `expect:`, {cause}", path.display())))?,
        );
        model.violated = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    }
    Ok(model)
}

/// The spec whose name is the longest start of the configuration's, or else the only one in the folder.
/// If there is neither, the check of that model says which file it missed.
fn spec_beside(config: &Path) -> OsString {
    let folder = Path::new(".").join(config.with_file_name(""));
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let specs: Vec<_> = files.filter(|path| has_extension(path, "tla")).collect();
    let stem = |path: &Path| path.file_stem().unwrap_or_default().as_encoded_bytes().to_vec();
    let named =
        specs.iter().filter(|spec| stem(config).starts_with(&stem(spec))).max_by_key(|spec| stem(spec).len());
    let found = named.or(specs.first().filter(|_| specs.len() == 1)).cloned();
    found.unwrap_or_else(|| config.with_extension("tla")).file_name().unwrap_or_default().into()
}
