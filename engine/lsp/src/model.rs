//! A spec with a configuration, and the command lines that concern it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serialize;
use serde_json::{Value, json};
use trawl_syntax::embedded_config;

use crate::document::{is_config, is_module};
use crate::text::uri_of;
use crate::workspace::{Workspace, folder_of};

/// The two files are in one folder. A spec with a CONFIG block and no `.cfg` is its own configuration.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Model {
    pub spec: PathBuf,
    pub config: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Check,
    Simulate,
    Resume,
    Save,
}

/// Ends the name of the run directory of a check on save, which must not discard a longer run's checkpoint.
pub const ON_SAVE: &str = "-on-save";

impl Model {
    pub fn of(workspace: &Workspace, file: &Path) -> Option<Self> {
        let spec =
            if is_config(file) { workspace.spec_of(file)? } else { is_module(file).then_some(file)?.into() };
        let config = file.with_extension("cfg");
        let name = spec.file_stem()?.to_str()?;
        let is_embedded = workspace.document(&config).is_none()
            && workspace
                .document(&spec)
                .is_some_and(|spec| embedded_config(&spec.text.string, name).is_some());
        Some(Self { config: if is_embedded { spec.clone() } else { config }, spec })
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.spec)
    }

    /// The fields by which a notification names it, and more.
    pub fn describe(&self, mut more: Value) -> Value {
        (more["spec"], more["config"]) =
            (uri_of(&self.spec).into(), uri_of(&self.config.with_extension("cfg")).into());
        more
    }

    /// Runs in the spec's folder, so that the editor and a terminal there share their runs.
    pub fn command(&self, program: &Path, subcommand: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder()).args([subcommand, "--json"]).stdin(Stdio::null());
        command
    }

    /// The arguments that name the files.
    pub fn arguments(&self, workspace: &Workspace) -> Vec<OsString> {
        let flag = |flag: &str, value: &Path| OsString::from_iter([flag.as_ref(), value.as_os_str()]);
        let (name, (jars, folders)) =
            (|path: &Path| PathBuf::from(path.file_name().unwrap_or_default()), workspace.includes());
        let includes = folders.iter().chain(&jars).map(|path| flag("--include=", path));
        includes
            .chain([flag("--config=", &name(&self.config)), "--".into(), name(&self.spec).into()])
            .collect()
    }

    pub fn search(&self, program: &Path, workspace: &Workspace, mode: Mode) -> Command {
        let mut command = self.command(program, if mode == Mode::Simulate { "simulate" } else { "check" });
        command.args(&workspace.settings.check_arguments).arg("--progress=json");
        if matches!(mode, Mode::Check | Mode::Save) {
            command.arg("--fresh");
        }
        if mode == Mode::Save {
            let milliseconds = (workspace.settings.check_on_save_seconds * 1000.0).max(1.0) as u32;
            command.arg(format!("--max-time={milliseconds}ms"));
            command.arg(format!(
                "--dir=.trawl/{}{ON_SAVE}",
                self.config.file_stem().unwrap_or_default().display()
            ));
        }
        command.args(self.arguments(workspace));
        command
    }

    /// Its runs as `trawl runs` lists them, the latest first.
    pub fn runs(&self, program: &Path) -> Result<Vec<Value>, String> {
        let listed = ask(self.command(program, "runs"))?;
        let is =
            |path: &Path, name: &Value| name.as_str().is_some_and(|name| self.folder().join(name) == path);
        let is_own = |run: &&Value| is(&self.spec, &run["spec"]) && is(&self.config, &run["config"]);
        Ok(listed["runs"].as_array().into_iter().flatten().filter(is_own).cloned().collect())
    }

    /// The page of `trawl report` for a run, by default the latest.
    pub fn report(&self, program: &Path, dir: Option<&str>) -> Result<Value, String> {
        let dir = dir.map_or_else(
            || self.runs(program).map(|runs| json!(runs.first())["dir"].clone()),
            |dir| Ok(dir.into()),
        )?;
        let dir = dir.as_str().ok_or("this model has not been checked yet")?;
        let page = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
        let mut command = self.command(program, "report");
        command.arg("-o").arg(page.path()).args(["--", dir]);
        ask(command)?;
        Ok(json!({"html": std::fs::read_to_string(page.path()).map_err(|error| error.to_string())?}))
    }
}

/// Runs a short command to its end, and gives its JSON or its error.
pub fn ask(mut command: Command) -> Result<Value, String> {
    let output = command.output().map_err(|error| format!("cannot run trawl: {error}"))?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match answer["error"].as_str() {
        _ if output.status.success() => Ok(answer),
        Some(error) => Err(error.to_owned()),
        None => Err(format!("trawl ended with {}", output.status)),
    }
}
