//! The ways in: a file to its lossless tree, and a module or a definition to its abstract one.

use trawl_budget::{Budget, Shortage};

use crate::ast::{Body, Definition, Module, Name};
use crate::lower::{self, Imports, Lowering};
use crate::meter::Meter;
use crate::nesting::deeper;
use crate::parser::{self, Extent, Grouping};
use crate::syntax_tree::{NodeKind, SyntaxTree};
use crate::token::{Lexer, TokenKind};
use crate::{Diagnostic, FileId, Span};

/// A parsed module.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The module itself.
    pub root: Module,
    /// Its tokens other than strings, in written order. With `strings` they decide the rank of each string, on
    /// which stored fingerprints depend.
    pub words: Vec<Span>,
    /// The contents of its strings, in the order in which SANY analyses them.
    pub strings: Vec<String>,
    /// The first U+FFFD in a string, which may stand for bytes that could not be decoded.
    pub replacement_character: Option<Span>,
    /// The offset at which it ends.
    pub end: usize,
    /// The modules that it names.
    pub imports: Imports,
    /// What is legal but may not mean what it seems to.
    pub warnings: Vec<Diagnostic>,
}

/// Why a module was not parsed.
#[derive(Clone, Debug)]
pub enum ParseError {
    /// At least one error, then any warnings.
    Syntax(Vec<Diagnostic>),
    /// Its trees do not fit in the budget.
    Memory(Shortage),
}

/// Parses all the modules in a file, however broken they are. The text must be shorter than 4 GiB.
pub fn parse_file(text: &str, file: FileId) -> SyntaxTree {
    parser::parse(text, file, Extent::File, Grouping::ByPrecedence, &mut Meter::new(None))
        .expect("there is no budget to exceed")
}

/// Parses the module whose header starts at `start`. A failure gives at least one error, then any warnings.
pub fn parse_module(text: &str, file: FileId, start: usize) -> Result<Tree, Vec<Diagnostic>> {
    parse_module_within(text, file, start, Grouping::ByPrecedence, &Budget::unlimited()).map_err(|error| {
        match error {
            ParseError::Syntax(errors) => errors,
            ParseError::Memory(shortage) => vec![Diagnostic::error(shortage.to_string(), None)],
        }
    })
}

/// Parses the module whose header starts at `start`, and stops before the process would outgrow `budget`.
pub fn parse_module_within(
    text: &str,
    file: FileId,
    start: usize,
    grouping: Grouping,
    budget: &Budget,
) -> Result<Tree, ParseError> {
    let mut meter = Meter::new(Some(budget));
    let syntax =
        parser::parse(text, file, Extent::Module(start), grouping, &mut meter).map_err(ParseError::Memory)?;
    if !syntax.errors.is_empty() {
        return Err(ParseError::Syntax([syntax.errors, syntax.warnings].concat()));
    }
    let module = syntax.root().children().next().expect("a tree without errors holds a module");
    meter.spend(lower::most_bytes(&syntax, module)).map_err(ParseError::Memory)?;
    let mut lowering = Lowering::new(text);
    let (root, end) = (deeper(|| lowering.module(module)), module.span().end as usize);
    let (imports, strings) = lowering.finish();

    let tokens = module.tokens().filter(|token| !token.is_trivia()).count();
    let replacement_character =
        module.tokens().filter(|token| token.kind() == TokenKind::String).find_map(|token| {
            let at =
                token.span().start as usize + text[token.span().range()].find(char::REPLACEMENT_CHARACTER)?;
            Some(Span::new(file, at..at + char::REPLACEMENT_CHARACTER.len_utf8()))
        });
    let warnings = syntax.warnings.clone();
    drop(syntax);
    meter.spend(tokens * size_of::<Span>()).map_err(ParseError::Memory)?;
    // The lexer's own tokens, which differ from the tree's where the parser splits one such as `\inS`.
    let (mut words, mut lexer) = (Vec::with_capacity(tokens), Lexer::new(&text[..end], file, start));
    while let Ok(Some(token)) = lexer.next() {
        words.extend((token.kind != TokenKind::String).then_some(token.span));
    }
    Ok(Tree { root, words, strings, replacement_character, end, imports, warnings })
}

/// Parses a whole text that is either `Name == e` or a bare expression, which then gets its text for a name.
/// The expression may also be what can be given as an argument: an operator's symbol or a LAMBDA.
pub fn parse_definition(text: &str, file: FileId, grouping: Grouping) -> Result<Definition, Vec<Diagnostic>> {
    parse_fragment(text, file, 0, grouping)
}

/// Likewise for the text from `start` on.
pub(crate) fn parse_fragment(
    text: &str,
    file: FileId,
    start: usize,
    grouping: Grouping,
) -> Result<Definition, Vec<Diagnostic>> {
    let syntax = parser::parse(text, file, Extent::Fragment(start), grouping, &mut Meter::new(None));
    let syntax = syntax.expect("there is no budget to exceed");
    if !syntax.errors.is_empty() {
        return Err([syntax.errors, syntax.warnings].concat());
    }
    let node = syntax.root().children().next().expect("a fragment without errors is not empty");
    let mut lowering = Lowering::new(text);
    if matches!(node.kind(), NodeKind::Definition | NodeKind::FunctionDefinition) {
        return Ok(lowering.definition(node, false));
    }
    let span = Span::new(file, start..text.len());
    let (name, body) =
        (Name { text: text[start..].trim().to_owned(), span }, Body::Operator(lowering.expr(node)));
    Ok(Definition { local: false, name, params: Vec::new(), body, span })
}
