//! Runs the grammar, and says where and why it gives up.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use tree_sitter::{Language, LogType, ParseOptions, ParseState, Parser, Tree};

use crate::prepare::Prepared;
use crate::scan::{Piece, Scanner};
use crate::{Diagnostic, FileId, Span};

fn language() -> Language {
    tree_sitter_tlaplus::LANGUAGE.into()
}

/// The parser's state and position before the token that it could not take.
#[derive(Clone, Copy, Default)]
struct Stop {
    row: usize,
    column: usize,
    state: u16,
}

fn run(parser: &mut Parser, text: &str, give_up: &mut dyn FnMut(&ParseState) -> bool) -> Option<Tree> {
    parser.set_language(&language()).expect("the grammar was generated for this version of tree-sitter");
    let mut progress = |state: &ParseState| give_up(state);
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or(&[]), None, Some(options))
}

pub(crate) fn parse(prepared: &Prepared, original: &str, file: FileId) -> Result<Tree, Diagnostic> {
    match run(&mut Parser::new(), &prepared.text, &mut |state| state.has_error()) {
        Some(tree) if !tree.root_node().has_error() => Ok(tree),
        _ => Err(explain(first_stop(&prepared.text), prepared, original, file)),
    }
}

/// A tree shows what error recovery made of a mistake, often far from it. Only the parser's log has
/// the place at which the last reading of the text failed.
fn first_stop(text: &str) -> Stop {
    let (found, done) = (Rc::new(Cell::new(Stop::default())), Rc::new(Cell::new(false)));
    let (found_here, done_here, mut current) = (found.clone(), done.clone(), Stop::default());
    let mut parser = Parser::new();
    parser.set_logger(Some(Box::new(move |kind, message| {
        if kind == LogType::Lex || done_here.get() {
            return;
        }
        let field = |name| message.split(", ").find_map(|field| field.strip_prefix(name)?.parse().ok());
        if message.starts_with("process version") {
            let [row, column, state] = ["row:", "col:", "state:"].map(|name| field(name).unwrap_or(0));
            current = Stop { row, column, state: state as u16 };
        } else if message.starts_with("detect_error") {
            found_here.set(current);
        } else if message.starts_with("resume version") {
            done_here.set(true);
        }
    })));
    run(&mut parser, text, &mut |_| done.get());
    found.get()
}

fn explain(stop: Stop, prepared: &Prepared, original: &str, file: FileId) -> Diagnostic {
    let line: usize = prepared.text.split_inclusive('\n').take(stop.row).map(str::len).sum();
    let at = original.floor_char_boundary(prepared.original(line + stop.column));
    let mut scanner = Scanner::new(&original[..prepared.end], file, at.min(prepared.end));
    let Ok(Some((piece, mut range))) = scanner.token() else {
        let end = original[..prepared.end].trim_end().len();
        let last = Span::new(file, original.floor_char_boundary(end.saturating_sub(1))..end);
        let error = Diagnostic::error("the text ends too soon", last);
        return error.with_help(expected(stop.state).unwrap_or("a module ends with a line of `====`".into()));
    };
    if piece == Piece::Other && original[range.clone()].starts_with(is_symbol) {
        range.end += scanner.rest().find(|c| !is_symbol(c)).unwrap_or(scanner.rest().len());
    }
    let token: String = original[range.clone()].chars().take(40).collect();
    let message = match token.chars().next() {
        Some(char::REPLACEMENT_CHARACTER) => "these bytes are not UTF-8".to_owned(),
        Some(c) if !c.is_ascii_graphic() => {
            format!("unexpected character `{}` (U+{:04X})", c.escape_debug(), c as u32)
        }
        _ if token.starts_with("====") => "unexpected end of the module".to_owned(),
        _ => format!("unexpected `{token}`"),
    };
    Diagnostic { help: expected(stop.state), ..Diagnostic::error(message, Span::new(file, range)) }
}

fn is_symbol(c: char) -> bool {
    "=<>|-/\\:+*~&@#.".contains(c)
}

/// What could have stood there, if that is short enough to help.
fn expected(state: u16) -> Option<String> {
    let names: BTreeSet<_> = language().lookahead_iterator(state)?.iter_names().collect();
    let what = if names.contains("IF") && !names.contains("==") {
        "an expression".to_owned()
    } else if names.contains("\\cup") || names.contains("THEOREM") {
        return Some("check the brackets and the alignment of `/\\` and `\\/` just before; a definition is written `Name == ...`".to_owned());
    } else {
        let tokens = names.iter().filter_map(|&name| match name {
            "identifier" => Some("a name".to_owned()),
            "\\*" | "(*" => None,
            _ if !name.is_ascii() || name.starts_with(|c: char| c == '_' || c.is_lowercase()) => None,
            _ => Some(format!("`{name}`")),
        });
        Some(tokens.collect::<Vec<_>>()).filter(|tokens| (1..=5).contains(&tokens.len()))?.join(" or ")
    };
    Some(format!("expected {what}"))
}
