//! The grammar's concrete tree to ours: modules, declarations and definitions.

mod chain;
mod expr;
mod proof;

use std::cell::{Cell, RefCell};

use tree_sitter::Node;

use crate::ast::*;
use crate::operators::canonical;
use crate::prepare::Prepared;
use crate::{Diagnostic, FileId, MAX_NESTING, Span, deeper, grammar};

/// A parsed module.
#[derive(Clone, Debug)]
pub struct Tree {
    pub root: Module,
    /// Its tokens other than strings, in written order.
    pub words: Vec<Span>,
    /// The contents of its strings, in the order in which SANY analyses them.
    pub strings: Vec<String>,
    /// The offset at which it ends.
    pub end: usize,
    pub imports: Imports,
    pub warnings: Vec<Diagnostic>,
}

/// The modules that are named anywhere in a module, in written order.
#[derive(Clone, Debug, Default)]
pub struct Imports {
    pub extended: Vec<Name>,
    pub instantiated: Vec<Name>,
    /// Those that are written inside it.
    pub nested: Vec<String>,
}

/// Parses the module whose header starts at `start`. A failure gives at least one error, then any warnings.
pub fn parse_module(text: &str, file: FileId, start: usize) -> Result<Tree, Vec<Diagnostic>> {
    convert(Prepared::module(text, file, start), text, file)
}

/// Parses a whole text that is either `Name == e` or a bare expression, which then gets its text for a name.
/// The expression may also be what can be given as an argument: an operator's symbol or a LAMBDA.
pub fn parse_definition(text: &str, file: FileId) -> Result<Definition, Vec<Diagnostic>> {
    let span = Span::new(file, 0..text.len());
    let parse =
        |opening| convert(Prepared::fragment(text, file, opening), text, file).map(|tree| tree.root.units);
    let is_definition =
        text.split_once("==").is_some_and(|(head, _)| !head.contains("LET") && !head.contains('"'));
    match <[Unit; 1]>::try_from(parse(if is_definition { "" } else { "INSTANCE M WITH x <-" })?) {
        Ok([Unit::Definition(definition)]) => Ok(definition),
        Ok([Unit::Instance { mut instance, .. }]) if instance.substitutions.len() == 1 => {
            let name = Name { text: text.trim().to_owned(), span };
            let body = Body::Operator(instance.substitutions.remove(0).1);
            Ok(Definition { local: false, name, params: Vec::new(), body, span })
        }
        _ => Err(vec![Diagnostic::error("expected one expression or one definition", span)]),
    }
}

fn convert(prepared: Result<Prepared>, text: &str, file: FileId) -> Result<Tree, Vec<Diagnostic>> {
    let prepared = prepared.map_err(|error| vec![error])?;
    let failure = |errors: Vec<Diagnostic>| [errors, prepared.warnings.clone()].concat();
    let tree = grammar::parse(&prepared, text, file).map_err(failure)?;
    let (depth, imports, strings, errors) = Default::default();
    let converter = Converter { prepared: &prepared, text, file, depth, imports, strings, errors };
    let root = Parts::of(tree.root_node()).next().and_then(|module| converter.module(module));
    let (mut imports, mut strings, errors) =
        (converter.imports.take(), converter.strings.take(), converter.errors.take());
    imports.instantiated.sort_by_key(|name| name.span);
    strings.sort_by_key(|&(at, _)| at);
    let strings = strings.into_iter().map(|(_, string)| string).collect();
    match root {
        Ok(root) if errors.is_empty() => Ok(Tree {
            root,
            words: prepared.words,
            strings,
            end: prepared.end,
            imports,
            warnings: prepared.warnings,
        }),
        _ => Err(failure(errors.into_iter().chain(root.err()).collect())),
    }
}

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

struct Converter<'a> {
    prepared: &'a Prepared,
    text: &'a str,
    file: FileId,
    depth: Cell<usize>,
    imports: RefCell<Imports>,
    /// Each with the offset by which it is ordered.
    strings: RefCell<Vec<(u32, String)>>,
    /// One for each unit of a module that is at fault.
    errors: RefCell<Vec<Diagnostic>>,
}

/// The named children of a node that carry meaning, taken from the front.
struct Parts<'t>(std::vec::IntoIter<Node<'t>>);

const PUNCTUATION: &[&str] = &[
    "def_eq",
    "set_in",
    "gets",
    "all_map_to",
    "maps_to",
    "langle_bracket",
    "rangle_bracket",
    "rangle_bracket_sub",
    "case_box",
    "case_arrow",
    "label_as",
    "bullet_conj",
    "bullet_disj",
    "header_line",
    "single_line",
    "double_line",
    "extramodular_text",
];

impl<'t> Parts<'t> {
    fn of(node: Node<'t>) -> Self {
        let mut cursor = node.walk();
        let parts =
            node.children(&mut cursor).filter(|part| part.is_named() && !PUNCTUATION.contains(&part.kind()));
        Self(parts.collect::<Vec<_>>().into_iter())
    }

    fn next(&mut self) -> Result<Node<'t>> {
        self.0.next().ok_or_else(malformed)
    }

    fn last(&mut self) -> Result<Node<'t>> {
        self.0.next_back().ok_or_else(malformed)
    }

    fn next_if(&mut self, kind: &str) -> Option<Node<'t>> {
        self.0.as_slice().first().filter(|part| part.kind() == kind)?;
        self.0.next()
    }

    fn each<T>(self, convert: impl FnMut(Node<'t>) -> Result<T>) -> Result<Vec<T>> {
        self.0.map(convert).collect()
    }
}

fn malformed() -> Diagnostic {
    Diagnostic::error("the text is not a well-formed module", None)
}

fn keyword(node: Node) -> &'static str {
    node.child(0).map_or("", |first| first.kind())
}

impl Converter<'_> {
    /// The grammar's zero-width tokens around a bulleted list take in white space, which is left out.
    fn span(&self, node: Node) -> Span {
        let text = self.prepared.text.get(node.byte_range()).unwrap_or("");
        let start = node.end_byte() - text.trim_start().len();
        let end = start + text.trim().len();
        let start = self.text.floor_char_boundary(self.prepared.start(start));
        Span::new(self.file, start..self.text.floor_char_boundary(self.prepared.end(end)).max(start))
    }

    fn source(&self, node: Node) -> &str {
        &self.text[self.span(node).range()]
    }

    fn name(&self, node: Node) -> Name {
        let span = self.span(node);
        Name { text: canonical(&self.text[span.range()]).to_owned(), span }
    }

    fn names(&self, parts: Parts) -> Vec<Name> {
        parts.0.map(|node| self.name(node)).collect()
    }

    /// Converts something that lies `levels` further down.
    fn nested<T>(&self, node: Node, levels: usize, convert: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.get();
        if depth + levels > MAX_NESTING {
            let span = self.span(node);
            let end = self.text.ceil_char_boundary(span.start as usize + 1) as u32;
            return Err(Diagnostic::too_deep(Span { end, ..span }));
        }
        self.depth.set(depth + levels);
        let result = deeper(convert);
        self.depth.set(depth);
        result
    }

    fn module(&self, node: Node) -> Result<Module> {
        let mut parts = Parts::of(node);
        let name = self.name(parts.next()?);
        let extends = parts.next_if("extends").map_or(Vec::new(), |list| self.names(Parts::of(list)));
        self.imports.borrow_mut().extended.extend(extends.iter().cloned());
        let units = parts.0.filter_map(|unit| {
            self.unit(unit, false).map_err(|error| self.errors.borrow_mut().push(error)).ok()
        });
        Ok(Module { name, extends, units: units.collect() })
    }

    fn unit(&self, node: Node, local: bool) -> Result<Unit> {
        let mut parts = Parts::of(node);
        Ok(match node.kind() {
            "variable_declaration" => Unit::Variables(self.names(parts)),
            "constant_declaration" => Unit::Constants(parts.each(|part| self.declaration(part))?),
            "recursive_declaration" => Unit::Recursive(parts.each(|part| self.declaration(part))?),
            "local_definition" => self.unit(parts.next()?, true)?,
            "instance" => Unit::Instance { local, instance: self.instance(node)? },
            "assumption" => Unit::Assumption {
                name: parts.next_if("identifier").map(|name| self.name(name)),
                axiom: keyword(node) == "AXIOM",
                body: self.expr(parts.next()?)?,
            },
            "theorem" => Unit::Theorem {
                name: parts.next_if("identifier").map(|name| self.name(name)),
                statement: self.expr(parts.next()?)?,
                proof: self.proof(parts.0.next(), None)?,
            },
            "use_or_hide" => {
                Unit::Use(Facts { hidden: keyword(node) == "HIDE", ..self.facts(parts.next()?)? })
            }
            "module" => {
                let module = self.nested(node, 1, || self.module(node))?;
                self.imports.borrow_mut().nested.push(module.name.text.clone());
                Unit::Module(module)
            }
            _ => Unit::Definition(self.definition(node, parts, local)?),
        })
    }

    fn definition(&self, node: Node, mut parts: Parts, local: bool) -> Result<Definition> {
        let name = node.child_by_field_name("name").ok_or_else(malformed)?;
        let last = parts.last()?;
        let others = parts.0.filter(|part| *part != name);
        let (params, body) = if node.kind() == "function_definition" {
            let bounds = others.map(|bound| self.bound(bound)).collect::<Result<_>>()?;
            (Vec::new(), Body::Function(bounds, self.expr(last)?))
        } else {
            let params = others.map(|param| self.declaration(param)).collect::<Result<_>>()?;
            match last.kind() {
                "instance" => (params, Body::Instance(self.instance(last)?)),
                _ => (params, Body::Operator(self.expr(last)?)),
            }
        };
        Ok(Definition { local, name: self.name(name), params, body, span: self.span(node) })
    }

    fn declaration(&self, node: Node) -> Result<Declaration> {
        let name = self.name(node.child_by_field_name("name").unwrap_or(node));
        let arity = Parts::of(node).0.filter(|part| part.kind() == "placeholder").count() as u32;
        Ok(Declaration { name, arity })
    }

    fn instance(&self, node: Node) -> Result<Instance> {
        let mut parts = Parts::of(node);
        let module = self.name(parts.next()?);
        self.imports.borrow_mut().instantiated.push(module.clone());
        let substitutions = parts.each(|substitution| {
            let mut sides = Parts::of(substitution);
            Ok((self.name(sides.next()?), self.expr(sides.next()?)?))
        })?;
        Ok(Instance { module, substitutions, span: self.span(node) })
    }
}
