//! The files of `simulate --itf`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use trawl_checker::{Event, Options, Problem, Result, Trace};

use crate::show::itf;

#[derive(Clone)]
pub struct WalkFiles {
    dir: PathBuf,
    spec: PathBuf,
    failure: Arc<OnceLock<Box<Problem>>>,
}

impl WalkFiles {
    pub fn create(dir: &Path, spec: &Path) -> Result<Self> {
        fs::create_dir_all(dir).map_err(|cause| Problem::io("create", dir, cause))?;
        Ok(Self { dir: dir.into(), spec: spec.into(), failure: Arc::default() })
    }

    /// The same options, under which each walk is written. A failure to write stops the run.
    pub fn listen_to(&self, options: Options) -> Options {
        let (files, listener, stop) = (self.clone(), options.listener.clone(), options.stop.clone());
        let listener = Arc::new(move |event: Event| match event {
            Event::Walk(number, trace) => {
                if let Err(problem) = files.write(&format!("walk-{number}"), trace) {
                    files.failure.get_or_init(|| problem);
                    stop.store(true, Ordering::SeqCst);
                }
            }
            _ => listener(event),
        });
        Options { listener, tell_walks: true, ..options }
    }

    /// Writes the counterexample, if there is one.
    pub fn finish(self, trace: &Trace) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)?;
        if trace.steps.is_empty() { Ok(()) } else { self.write("counterexample", trace) }
    }

    fn write(&self, name: &str, trace: &Trace) -> Result<()> {
        let path = self.dir.join(format!("{name}.itf.json"));
        let write =
            |mut out: BufWriter<File>| itf::write(&mut out, trace, &self.spec).and_then(|()| out.flush());
        File::create(&path)
            .map(BufWriter::new)
            .and_then(write)
            .map_err(|cause| Problem::io("write", &path, cause))
    }
}
