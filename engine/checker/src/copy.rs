//! A run's own copy of its model.

use std::path::{Path, PathBuf};

use trawl_model::{Disk, Files, Input, Snapshot};

use crate::request::{RUNS, Request, Variation};

/// All that is needed to load a model again, anywhere, and to read the states that it stored.
#[derive(Clone, Debug, Default)]
pub struct ModelCopy {
    pub request: Request,
    /// The working directory, from which the request's paths start.
    pub base: PathBuf,
    pub files: Vec<Input>,
    pub seed: u64,
    /// What `JavaTime` is in a constant: seconds since 1970 when the run began. Format 1 lacks it.
    pub start_time: Option<u64>,
    /// The strings in the order of their ranks, on which fingerprints depend.
    pub texts: Vec<String>,
    /// The format of the release that began the run.
    pub format: u32,
    /// The budget that the user last gave.
    pub memory: Option<u64>,
}

impl ModelCopy {
    pub fn snapshot(&self) -> Snapshot {
        self.files.iter().cloned().collect()
    }

    /// The names of the files whose bytes differ from `other`'s. Where the files lie does not matter.
    pub fn edited_files(&self, other: &Self) -> Vec<String> {
        let same = |a: &Input, b: &Input| a.path.file_name() == b.path.file_name() && a.bytes == b.bytes;
        let only_in = |these: &Self, those: &Self| -> Vec<String> {
            let missing =
                these.files.iter().filter(|file| !those.files.iter().any(|other| same(file, other)));
            missing.filter_map(|file| Some(file.path.file_name()?.display().to_string())).collect()
        };
        let mut names = [only_in(self, other), only_in(other, self)].concat();
        names.sort();
        names.dedup();
        let roles = |model: &Self| {
            let Request { spec, config, .. } = &model.request;
            [Some(spec), config.as_ref()].map(|path| Some(path?.file_name()?.to_owned()))
        };
        if names.is_empty() && roles(self) != roles(other) {
            names.push("the choice of spec or configuration".into());
        }
        names
    }

    /// Whether `wanted` varies the model as this run does. A request that names no seed is content with any.
    pub fn is_varied_as(&self, wanted: &Variation) -> bool {
        let ours = &self.request.variation;
        let (seed, kept_symmetry_with_liveness) =
            (wanted.seed.or(ours.seed), ours.kept_symmetry_with_liveness);
        *ours == Variation { seed, kept_symmetry_with_liveness, ..wanted.clone() }
    }

    /// The files that are still there but have other contents now. A project that was moved as a
    /// whole is looked for beside `dir`.
    pub fn outdated(&self, dir: &Path) -> Vec<PathBuf> {
        let project = dir.parent().filter(|runs| runs.ends_with(RUNS)).and_then(Path::parent);
        let base = project.filter(|project| project.join(&self.request.spec).exists()).unwrap_or(&self.base);
        let changed = |file: &&Input| Disk.read(&base.join(&file.path)).is_ok_and(|now| now != file.bytes);
        self.files.iter().filter(changed).map(|file| file.path.clone()).collect()
    }
}
