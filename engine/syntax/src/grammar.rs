//! Runs the grammar, and says where and why it gives up.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use tree_sitter::{Language, LogType, ParseOptions, ParseState, Parser, Tree};

use crate::prepare::Prepared;
use crate::token::{Kind, Lexer};
use crate::{Diagnostic, FileId, Span};

/// Each further error costs another parse, so large texts get fewer.
const MAX_ERRORS: usize = 10;
const REPARSE_BYTES: usize = 2 << 20;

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

fn attempt(text: &str) -> Option<Tree> {
    run(&mut Parser::new(), text, &mut |state| state.has_error()).filter(|tree| !tree.root_node().has_error())
}

/// After an error, blanks the definition that holds it and looks for the next.
pub(crate) fn parse(prepared: &Prepared, original: &str, file: FileId) -> Result<Tree, Vec<Diagnostic>> {
    if let Some(tree) = attempt(&prepared.text) {
        return Ok(tree);
    }
    let (mut text, mut errors, mut blanked) = (prepared.text.clone(), Vec::new(), 0);
    loop {
        let stop = first_stop(&text);
        let after = text.split_inclusive('\n').take(stop.row).map(str::len).sum::<usize>() + stop.column;
        let at = text.len() - text.get(after..).unwrap_or("").trim_start().len();
        if after < blanked {
            return Err(errors);
        }
        errors.push(explain(stop.state, &original[..prepared.end], file, prepared.start(at)));
        let (start, end) = (
            unit_starts(&text).take_while(|&start| start < after).last(),
            unit_starts(&text).find(|&start| start >= at),
        );
        let (Some(start), Some(end)) = (start, end) else { return Err(errors) };
        let blank: String =
            text[start..end].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        text.replace_range(start..end, &blank);
        blanked = end;
        if errors.len() == MAX_ERRORS || errors.len() * text.len() > REPARSE_BYTES || attempt(&text).is_some()
        {
            return Err(errors);
        }
    }
}

/// The offsets of the lines that surely start a definition or end the module.
fn unit_starts(text: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices('\n').map(|(at, _)| at + 1);
    starts.filter(|&at| {
        text[at..].lines().next().is_some_and(|line| line.starts_with(['x', '=']) && line.contains("=="))
    })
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

fn explain(state: u16, text: &str, file: FileId, at: usize) -> Diagnostic {
    let at = text.floor_char_boundary(at);
    let Ok(Some(token)) = Lexer::new(text, file, at).next() else {
        let last = Span::new(file, text.floor_char_boundary(text.len().saturating_sub(1))..text.len());
        let help = expected(state)
            .unwrap_or_else(|| "close each bracket, and end a module with a line of `====`".to_owned());
        return Diagnostic::error("the text ends too soon", last).with_help(help);
    };
    let message = match token.text.chars().next() {
        Some(char::REPLACEMENT_CHARACTER) => "these bytes are not UTF-8".to_owned(),
        Some(c) if !c.is_ascii_graphic() => {
            format!("unexpected character `{}` (U+{:04X})", c.escape_debug(), u32::from(c))
        }
        Some('=') if token.kind == Kind::Rule => "unexpected end of the module".to_owned(),
        _ => format!("unexpected `{:.40}`", token.text),
    };
    let help = match token.text {
        _ if text[..at].trim_end().ends_with("!=") => Some("\"not equal\" is written `#` or `/=`".to_owned()),
        _ if text[..at].trim_end().ends_with("==") && expected(state).is_none() => {
            Some("equality is written `=`".to_owned())
        }
        "==" | "≜" => {
            Some("if a definition starts here, the one before it is unfinished; equality is `=`".to_owned())
        }
        _ => expected(state),
    };
    let help = help.or_else(|| {
        (token.column == 0 && token.kind == Kind::Identifier || token.kind == Kind::Rule).then(|| {
            "look for an unclosed bracket, or a missing THEN, ELSE or IN, before this; a definition is `Name == ...`".to_owned()
        })
    });
    Diagnostic { help, ..Diagnostic::error(message, token.span) }
}

/// What could have stood there, if that is short enough to help.
fn expected(state: u16) -> Option<String> {
    let names: BTreeSet<_> = language().lookahead_iterator(state)?.iter_names().collect();
    if names.contains("IF") && !names.contains("THEOREM") {
        return Some("expected an expression".to_owned());
    }
    let tokens = names.iter().filter_map(|&name| match name {
        "identifier" => Some("a name".to_owned()),
        "\\*" | "(*" => None,
        _ if !name.is_ascii() || name.starts_with(|c: char| c == '_' || c.is_lowercase()) => None,
        _ => Some(format!("`{name}`")),
    });
    let tokens: Vec<_> = tokens.collect();
    (1..=5).contains(&tokens.len()).then(|| format!("expected {}", tokens.join(" or ")))
}
