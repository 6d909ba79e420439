//! What the checker keeps in a run directory beside the search's own files. Each blob is JSON in an LZ4 frame.

use std::fs;
use std::io::{self, BufReader, BufWriter};
use std::marker::PhantomData;
use std::path::Path;

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use trawl_explore::RunDir;

use crate::copy::ModelCopy;
use crate::format::{Stores, model, result};
use crate::problem::{Problem, Result};
use crate::report::{RunResult, Summary};
use crate::verdict::Kind;

/// A named blob that holds a `W` in the stored form `S`.
pub struct Blob<W, S>(&'static str, PhantomData<(W, S)>);

pub const MODEL: Blob<ModelCopy, model::Model> = Blob("model", PhantomData);
/// A run that has it is finished.
pub const RESULT: Blob<RunResult, result::RunResult> = Blob("result", PhantomData);
/// The end of an attempt that kept its checkpoint, until the next attempt.
pub const ERROR: Blob<RunResult, result::RunResult> = Blob("error", PhantomData);
/// The result's verdict and counts alone, since a trace can be long.
pub const SUMMARY: Blob<Summary, result::Summary> = Blob("summary", PhantomData);
/// A digest of the program and the model, and the record of outside inputs as JSON.
pub const BASIS: Blob<(String, String), (String, String)> = Blob("basis", PhantomData);

impl<W, S: Stores<W> + Serialize + DeserializeOwned> Blob<W, S> {
    /// Compresses as it goes, so that a long trace is never in memory as text.
    pub fn put(&self, dir: &RunDir, value: &W) -> Result<()> {
        let encode = || -> io::Result<_> {
            let mut out = BufWriter::new(FrameEncoder::new(Vec::new()));
            serde_json::to_writer(&mut out, &S::store(value))?;
            Ok(out.into_inner()?.finish()?)
        };
        Ok(dir.put(self.0, &encode().map_err(|cause| Problem::io("store the run in", dir.path(), cause))?)?)
    }

    /// Takes no lock, so it also reads a run that is going on.
    pub fn get(&self, dir: &Path) -> Result<Option<W>> {
        let read = |bytes: Vec<u8>| decode::<S>(BufReader::new(FrameDecoder::new(&bytes[..])), dir);
        Ok(RunDir::peek(dir, self.0)?.map(read).transpose()?.map(S::open))
    }

    pub fn is_in(&self, dir: &Path) -> bool {
        RunDir::holds(dir, self.0)
    }

    pub fn discard(&self, dir: &RunDir) -> Result<()> {
        Ok(dir.discard(self.0)?)
    }

    pub fn is_from_newer_release(&self, dir: &RunDir) -> Option<Box<Problem>> {
        dir.get(self.0)
            .err()
            .filter(|error| matches!(error, trawl_storage::Error::NewerFormat { .. }))
            .map(Into::into)
    }
}

/// Values may nest as deeply as the evaluator lets them, and `json` has passed a checksum.
pub fn decode<T: DeserializeOwned>(json: impl io::Read, origin: &Path) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_reader(json);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|cause| Problem::io("read the run in", origin, cause))
}

/// The run's copy of its model, or why there is none.
pub fn model_in(dir: &Path) -> Result<ModelCopy> {
    MODEL.get(dir)?.ok_or_else(|| no_run(dir))
}

/// Whether the directory has a checkpoint and no result. Only such a run has anything to lose.
pub fn is_unfinished(dir: &RunDir) -> Result<bool> {
    Ok(dir.has_checkpoint()? && !RESULT.is_in(dir.path()))
}

pub fn no_run(dir: &Path) -> Box<Problem> {
    if holds_files(dir) {
        let text = format!("the copy of the model in {} is missing", dir.display());
        return Problem::new(Kind::Storage, text).with_help("start over with `trawl check --fresh`");
    }
    Problem::usage(format!("{} holds no run", dir.display())).with_help("`trawl runs` lists the runs here")
}

/// Whether any of a run's files is in `dir`.
pub fn holds_files(dir: &Path) -> bool {
    let mut paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_of_run =
        |end: &std::ffi::OsStr| end.as_encoded_bytes().starts_with(b"trawl") && end != "trawl-lock";
    paths.any(|path| path.extension().is_some_and(is_of_run))
}
