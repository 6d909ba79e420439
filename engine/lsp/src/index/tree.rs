//! Indexes the modules of a file from their syntax tree.

use std::ops::Range;

use trawl_syntax::{FileId, NodeKind, SyntaxNode, SyntaxTree, TokenKind, canonical, parse_file};

use super::{Context, Import, Index, Reach, Sort, Symbol};

pub fn add(index: &mut Index, text: &str) {
    let tree = parse_file(text, FileId::default());
    let (mut pending, mut walk) = (vec![tree.root()], Walk { index, text, tree: &tree, awaited: Vec::new() });
    while let Some(node) = pending.pop() {
        match node.kind() {
            NodeKind::Name => walk.declaration(node),
            NodeKind::Reference => walk.reference(node),
            NodeKind::Error => walk.skipped(node),
            _ => None,
        };
        let first = pending.len();
        pending.extend(node.children());
        pending[first..].reverse();
    }
}

struct Walk<'a> {
    index: &'a mut Index,
    text: &'a str,
    tree: &'a SyntaxTree,
    /// The symbols that RECURSIVE has declared and that are not yet defined.
    awaited: Vec<usize>,
}

fn child(node: SyntaxNode, kind: NodeKind) -> Option<SyntaxNode> {
    node.children().find(|child| child.kind() == kind)
}

fn around<'a>(node: SyntaxNode<'a>, kinds: &[NodeKind]) -> Option<SyntaxNode<'a>> {
    node.ancestors().skip(1).find(|outer| kinds.contains(&outer.kind()))
}

/// The module, LET or proof that holds a unit, and who can name what the unit declares.
fn holder(unit: SyntaxNode) -> Option<(SyntaxNode, Reach)> {
    let holder = around(unit, &[NodeKind::Module, NodeKind::Let, NodeKind::Proof])?;
    Some(match (holder.kind(), unit.parent()?.kind()) {
        (NodeKind::Module, NodeKind::Local) => (holder, Reach::Local),
        (NodeKind::Module, _) => (holder, Reach::Exported),
        _ => (holder, Reach::Inner),
    })
}

impl<'a> Walk<'a> {
    fn name(&self, node: SyntaxNode) -> &'a str {
        canonical(&self.text[node.span().range()])
    }

    /// From `start` over the blanks after a node, which is where an unfinished one goes on.
    fn scope(&self, start: usize, node: SyntaxNode) -> Range<usize> {
        let mut end = node.span().end as usize;
        while let Some(token) = self.tree.token_at(end).filter(|token| token.is_trivia()) {
            end = token.span().end as usize;
        }
        start..end
    }

    fn declaration(&mut self, node: SyntaxNode) -> Option<()> {
        use NodeKind::*;
        let (name, span, parent) = (self.name(node), node.span().range(), node.parent()?);
        let outer = parent.parent()?;
        let unit = |sort, unit, extent| holder(unit).map(|(holder, reach)| (sort, reach, extent, holder));
        let inner = |extent, holder| Some((Sort::Parameter, Reach::Inner, extent, holder));
        let (sort, reach, extent, holder) = match (parent.kind(), outer.kind()) {
            (Module, _) => Some((Sort::Module, Reach::Inner, parent, parent)),
            (Variables, _) => unit(Sort::Variable, parent, node),
            (Declaration, Constants) => unit(Sort::Constant, outer, parent),
            (Declaration, Recursive) => unit(Sort::Operator, outer, parent),
            (Declaration, New) => {
                let step = around(outer, &[Theorem, ProofStep])?;
                let suffices = self.text[step.span().start as usize..span.start].contains("SUFFICES");
                inner(outer, if suffices { step.parent()? } else { step })
            }
            (Declaration, _) => inner(parent, outer),
            (Definition | FunctionDefinition, _) => {
                let module = child(parent, Instance).and_then(|instance| child(instance, Reference));
                let sort = module.map_or(Sort::Operator, |module| Sort::Instance(self.name(module).into()));
                unit(sort, parent, parent)
            }
            (Assumption | Theorem, _) => unit(Sort::Fact, parent, parent),
            (ProofStep, _) if !name.ends_with('>') => unit(Sort::Fact, parent, parent),
            (Bound | NameTuple, _) => {
                let bound = around(node, &[Bound])?;
                let binder = bound.parent()?;
                inner(bound, if binder.kind() == ProofStep { binder.parent()? } else { binder })
            }
            (Lambda, _) => inner(node, parent),
            _ => None,
        }?;
        // In `{e : x \in S}` the name is used before it is bound.
        let is_early = sort == Sort::Parameter && holder.kind() == SetMap || sort == Sort::Module;
        let scope = self.scope(if is_early { holder.span().start as usize } else { span.start }, holder);
        self.index.mention(
            name,
            span.clone(),
            if sort == Sort::Module { Context::Module } else { Context::Scope },
        );

        let symbols = &mut self.index.symbols;
        let is_awaited = |&at: &usize| symbols[at].name == name && symbols[at].scope.end == scope.end;
        if let Some(at) = self.awaited.iter().position(is_awaited) {
            let declared = &mut symbols[self.awaited.swap_remove(at)];
            (declared.span, declared.extent, declared.reach) = (span, extent.span().range(), reach);
            return Some(());
        }
        self.awaited.extend((outer.kind() == Recursive).then_some(symbols.len()));
        symbols.push(Symbol {
            name: name.to_owned(),
            sort,
            reach,
            span,
            extent: extent.span().range(),
            scope,
        });
        Some(())
    }

    fn reference(&mut self, node: SyntaxNode) -> Option<()> {
        let (mut name, parent) = (self.name(node), node.parent()?);
        let is_first = parent.span().start == node.span().start;
        let context = match parent.kind() {
            NodeKind::Extends | NodeKind::Instance => {
                self.import(node, parent);
                Context::Module
            }
            NodeKind::CitedModule => Context::Module,
            NodeKind::Substitution if is_first => {
                Context::Within(self.name(child(parent.parent()?, NodeKind::Reference)?).to_owned())
            }
            NodeKind::Prefix if is_first && name == "-" => {
                name = "-.";
                Context::Scope
            }
            kind => {
                let part = if kind == NodeKind::Call && is_first { parent } else { node };
                let path = part.parent().filter(|path| path.kind() == NodeKind::Path);
                let starts = path.into_iter().flat_map(SyntaxNode::children).map(|part| part.span().start);
                let before = starts.take_while(|&start| start < part.span().start).last();
                before.map_or(Context::Scope, |start| Context::Member(start as usize))
            }
        };
        self.index.mention(name, node.span().range(), context);
        Some(())
    }

    /// The names that the parser passed over after an error still count, or a rename would miss them.
    fn skipped(&mut self, node: SyntaxNode) -> Option<()> {
        for token in node.tokens().filter(|token| token.kind() == TokenKind::Identifier) {
            let span = token.span().range();
            let is_field =
                self.text[..span.start].strip_suffix('.').is_some_and(|before| !before.ends_with('.'))
                    || self.text[span.end..].trim_start().starts_with("|->");
            if !is_field && token.parent().kind() == NodeKind::Error {
                self.index.mention(&self.text[span.clone()], span, Context::Scope);
            }
        }
        Some(())
    }

    fn import(&mut self, name: SyntaxNode, unit: SyntaxNode) -> Option<()> {
        let ((holder, reach), span) = (holder(unit)?, name.span().range());
        let replaced = unit.children().filter_map(|substitution| substitution.children().next());
        let is_named = unit.parent()?.kind() == NodeKind::Definition;
        self.index.imports.push(Import {
            module: self.name(name).to_owned(),
            scope: if is_named { 0..0 } else { self.scope(unit.span().end as usize, holder) },
            span,
            reach,
            substituted: (unit.kind() == NodeKind::Instance)
                .then(|| replaced.map(|name| self.name(name).to_owned()).collect()),
        });
        Some(())
    }
}
