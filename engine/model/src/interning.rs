//! Fills the table of texts in TLC's order, which is the order of strings and model values in a set
//! and so decides what CHOOSE picks: the configuration, then tokens as parsed, then strings as analysed.

use indexmap::IndexMap;
use trawl_syntax::ast::Name;
use trawl_syntax::config::{Config, Meaning, ValueKind};
use trawl_syntax::{Imports, Span, Tree};

use crate::graph::Graph;
use crate::spec::Spec;

/// TLC's own library modules differ from ours in their names and imports.
const LIBRARY: &str = include_str!("../library/interned.txt");

/// The parser's own, before any token.
const OPERATORS: &str = "STRING FALSE TRUE BOOLEAN = /= . ' => SUBSET UNION DOMAIN \\ ~> [] <> ENABLED UNCHANGED \
    [ ^ / * - + < > ... .. | || && & $$ $ ?? %% % ## ++ -- ** // ^^ @@ !! := ~ /\\ \\/ <=> # <= =< >= @";

/// Unless told not to write a trace specification, TLC has the root module extend this one.
const IMPLICIT: &str = "_TLCTrace";

/// The configuration's values, and each one's parts after it, in written order.
fn values(config: &Config) -> impl Iterator<Item = &ValueKind> {
    let mut values = Vec::new();
    for constant in config.constants.iter().rev() {
        if let Meaning::Value(arguments, value) = &constant.meaning {
            values.extend(arguments.iter().chain([value]).rev());
        }
    }
    std::iter::from_fn(move || {
        let kind = &values.pop()?.kind;
        if let ValueKind::Set(elements) = kind {
            values.extend(elements.iter().rev());
        }
        Some(kind)
    })
}

pub(crate) fn model_values(config: &Config) -> impl Iterator<Item = &String> {
    values(config).filter_map(|kind| if let ValueKind::ModelValue(name) = kind { Some(name) } else { None })
}

pub(crate) fn config(config: &Config, spec: &mut Spec) {
    for kind in values(config) {
        if let ValueKind::Str(text) | ValueKind::ModelValue(text) = kind {
            spec.texts.insert(text.clone());
        }
    }
}

#[derive(Default)]
struct Outline<'a> {
    imports: Imports,
    words: Vec<&'a str>,
    strings: Vec<&'a str>,
}

fn name(text: &str) -> Name {
    Name { text: text.to_owned(), span: Span::default() }
}

fn in_library(module: &str) -> Option<Outline<'static>> {
    let line = LIBRARY.lines().find_map(|line| line.strip_prefix(module)?.strip_prefix('|'))?;
    let mut lists = line.split('|').map(str::split_whitespace);
    let (extended, instantiated) = (lists.next()?.map(name).collect(), lists.next()?.map(name).collect());
    let imports = Imports { extended, instantiated, nested: Vec::new() };
    Some(Outline { imports, words: lists.next()?.collect(), strings: lists.next()?.collect() })
}

pub(crate) fn modules(root: &String, trees: &IndexMap<String, Tree>, spec: &mut Spec) {
    let sources = &spec.program.sources;
    let outline = |module: &str| match trees.get(module) {
        Some(tree) if !sources.file(tree.root.name.span.file).built_in => Outline {
            imports: tree.imports.clone(),
            words: tree.words.iter().map(|&word| sources.text(word)).collect(),
            strings: tree.strings.iter().map(String::as_str).collect(),
        },
        tree => in_library(module).unwrap_or_else(|| Outline {
            imports: tree.map(|tree| tree.imports.clone()).unwrap_or_default(),
            ..Outline::default()
        }),
    };
    let (mut graph, mut outlines, mut next) = (Graph::default(), IndexMap::new(), Some(name(root)));
    while let Some(Name { text: module, .. }) = next {
        let mut outline = outline(&module);
        outline.imports.extended.extend((module == *root).then(|| name(IMPLICIT)));
        graph.add(&module, std::mem::take(&mut outline.imports));
        outlines.insert(module, outline);
        next = graph.next_unread(root);
    }
    // A root module named like one of the library can close a cycle here. Its strings then come as they are met.
    let analysed = graph.sorted([root]).unwrap_or_default();
    let words = outlines.values().flat_map(|outline| &outline.words);
    let strings = analysed.iter().flat_map(|module| &outlines[module].strings);
    for text in OPERATORS.split_whitespace().chain(words.chain(strings).copied()) {
        if !spec.texts.contains(text) {
            spec.texts.insert(text.to_owned());
        }
    }
}
