//! The passes from a file's text to the tokens of its translation.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::algorithm::Algorithm;
use super::block::Block;
use super::macros::Scope;
use super::options::{Dialect, Options};
use super::size::WordCount;
use super::{file, generate, identity, labels, parser, rename};
use crate::ast::{Name, Unit};
use crate::{Diagnostic, FileId, MAX_FILE_BYTES, deeper, next_module, parse_module};

/// An algorithm with its macros expanded, all its labels, and no clash of names.
pub(super) struct Built {
    pub algorithm: Algorithm,
    /// Those given, and then the file's own.
    pub options: Options,
    pub added_labels: Vec<Name>,
    /// A comment for each name that was changed.
    pub renamings: Vec<String>,
    /// Where the algorithm starts in the text.
    pub start: usize,
}

/// The names that the module declares above its translation, unless it may import more.
fn declared_names(text: &str, file: FileId, start: usize) -> Option<FxHashSet<String>> {
    let module = parse_module(text, file, next_module(text, 0)?.0).ok()?.root;
    let end = file::markers(text, file).ok()?.map_or(start, |markers| markers.begin.start);
    let standard = ["Naturals", "Integers", "Sequences", "FiniteSets", "TLC"];
    module.extends.iter().all(|name| standard.contains(&&*name.text)).then_some(())?;
    let mut names = Vec::new();
    for unit in module.units {
        match unit {
            Unit::Variables(variables) => names.extend(variables),
            Unit::Constants(all) | Unit::Recursive(all) => names.extend(all.into_iter().map(|one| one.name)),
            Unit::Definition(definition) => names.push(definition.name),
            Unit::Instance { instance, .. } if instance.span.range().start < end => return None,
            _ => {}
        }
    }
    Some(names.into_iter().filter(|name| name.span.range().start < end).map(|name| name.text).collect())
}

fn parse(
    text: &str,
    file: FileId,
    start: usize,
    dialect: Dialect,
    options: &Options,
) -> Result<Algorithm, Diagnostic> {
    let tokens = file::tokens(text, file, start);
    let taken: FxHashSet<_> = tokens.texts().map(str::to_owned).collect();
    let parse_in = |variables, may_be_defined: &dyn Fn(&str) -> bool| {
        let scope = Scope { dialect, variables, may_be_defined, taken: taken.clone(), withs: Vec::new() };
        parser::parse(tokens.clone(), scope, WordCount::up_to(options.max_words))
    };
    let first = parse_in(FxHashSet::default(), &|_| true)?;
    if dialect == Dialect::PcalTrans || !taken.contains("macro") {
        return Ok(first);
    }
    // A macro can use the variables of a process that is written after it, so it takes a second reading.
    let variables = first.variables.iter().chain(first.local_variables());
    let declared = LazyCell::new(|| declared_names(text, file, start));
    parse_in(variables.map(|variable| variable.name.text.clone()).collect(), &|name| {
        first.definitions.as_ref().is_some_and(|definitions| definitions.mentions(name))
            || declared.as_ref().is_none_or(|names| names.contains(name))
    })
}

impl Built {
    pub fn of(text: &str, file: FileId, options: &Options, dialect: Dialect) -> Result<Self, Diagnostic> {
        let options = options.and_those_in(text, file)?;
        let start = file::algorithm_start(text).ok_or_else(|| {
            Diagnostic::error("the file holds no PlusCal algorithm", None).with_help(
                "an algorithm stands in a comment and starts with `--algorithm` or `--fair algorithm`",
            )
        })?;
        deeper(|| {
            let mut algorithm = parse(text, file, start, dialect, &options)?;
            identity::replace_self(&mut algorithm);
            let added_labels = labels::complete(&mut algorithm, &options)?;
            let renamings = rename::separate(&mut algorithm)?;
            Ok(Self { algorithm, options, added_labels, renamings, start })
        })
    }

    /// The translation. Up to version 1.11, pcal.trans declared `pc` after the global variables.
    pub fn block(&self, pc_first: bool) -> Result<Block, Diagnostic> {
        let block = deeper(|| generate::generate(&self.algorithm, &self.renamings, &self.options, pc_first))?;
        if block.size() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            let message = format!("the translation is larger than {limit} MiB, which is trawl's limit");
            return Err(Diagnostic::error(message, self.algorithm.name.span));
        }
        Ok(block)
    }
}
