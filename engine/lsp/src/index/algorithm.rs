//! Indexes a PlusCal algorithm, in either syntax, from its tokens. The translator stops at the first error, and
//! expands macros, so its tree will not do.

use std::ops::Range;

use trawl_syntax::{TokenKind, tokens};

use super::{Context, Index, Reach, Sort, Symbol};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "algorithm", "assert", "await", "begin", "call", "define", "do", "either", "else", "elsif", "end", "fair", "goto",
    "if", "macro", "or", "print", "procedure", "process", "return", "skip", "then", "variable", "variables", "when",
    "while", "with",
];

/// A list of names that is being declared.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Variables,
    /// Those of a procedure, which are variables.
    Arguments,
    Parameters,
    /// After a quantifier, up to its colon.
    Bounds,
    With,
}

/// `module_end` is where the scope of the algorithm's own names ends.
pub fn add(index: &mut Index, text: &str, range: Range<usize>, module_end: usize) {
    let tokens = tokens(text, range.clone());
    let word = |at: usize| tokens.get(at).map_or("", |(_, span)| &text[span.clone()]);
    // For each open bracket its token, and for each open list its depth.
    let (mut brackets, mut lists) = (Vec::<usize>::new(), Vec::<(List, usize)>::new());
    let (mut lets, mut colons, mut section) = (0usize, 0usize, index.symbols.len());
    let mut definition: Option<usize> = None;
    index.algorithm = range.clone();
    for (at, (kind, span)) in tokens.iter().enumerate() {
        let (name, before, after) = (word(at), word(at.wrapping_sub(1)), word(at + 1));
        let (depth, list) = (brackets.len(), lists.last().copied());
        let list = list.filter(|&(_, own)| own == depth).map(|(list, _)| list);
        let bracket = brackets.last().map_or("", |&open| word(open));
        let is_name = *kind == TokenKind::Identifier && !KEYWORDS.contains(&name);
        let parameters = (at + 2..tokens.len()).take(if is_name && after == "(" { 64 } else { 0 });
        let defines = matches!(after, "==" | "≜")
            || parameters.into_iter().find(|&at| word(at) == ")").is_some_and(|end| word(end + 1) == "==");

        // A new section ends the definition and the inner names of the one before.
        let starts_section = matches!(name, "macro" | "procedure" | "process" | "define");
        let ends_definition = starts_section || KEYWORDS.contains(&name) || is_name && defines && lets == 0;
        if ends_definition && let Some(open) = definition.take() {
            let last = if word(at - 1) == "}" && name != "end" && !is_name { at - 2 } else { at - 1 };
            index.symbols[open].extent.end = tokens[last].1.end;
        }
        if starts_section || is_name && defines && lets == 0 {
            let inner = index.symbols[section..].iter_mut().filter(|symbol| symbol.reach == Reach::Inner);
            inner.for_each(|symbol| symbol.scope.end = span.start);
            section = index.symbols.len();
        }

        match name {
            "algorithm" if before == "end" => break,
            "}" if brackets.len() == 1 && word(brackets[0].wrapping_sub(2)) == "algorithm" => break,
            "(" | "[" | "{" | "<<" => {
                // After a whole value a brace starts the body, and otherwise a set.
                let is_operand =
                    |kind| matches!(kind, TokenKind::Identifier | TokenKind::Number | TokenKind::String);
                if name == "{"
                    && list == Some(List::Variables)
                    && (matches!(before, ";" | ")" | "]" | "}" | ">>") || is_operand(tokens[at - 1].0))
                {
                    lists.pop();
                }
                brackets.push(at);
            }
            ")" | "]" | "}" | ">>" | "]_" | ">>_" => {
                brackets.pop();
                lists.retain(|&(_, own)| own < depth);
            }
            "variable" | "variables" => lists = vec![(List::Variables, depth)],
            "with" if before != "end" => lists = vec![(List::With, depth + usize::from(after == "("))],
            "\\A" | "\\E" | "∀" | "∃" | "CHOOSE" | "LAMBDA" => {
                lists.push((List::Bounds, depth));
                colons += 1;
            }
            ":" if list == Some(List::Bounds) => (_, colons) = (lists.pop(), colons.saturating_sub(1)),
            "LET" => lets += 1,
            "IN" => lets = lets.saturating_sub(1),
            _ if KEYWORDS.contains(&name) => (lists, colons) = (Vec::new(), 0),
            _ => {}
        }
        let is_field =
            before == "." || matches!(after, "|->" | "↦") || after == ":" && bracket == "[" && colons == 0;
        if !is_name || is_field || before == "algorithm" {
            continue;
        }
        if before == "!" {
            index.mention(name, span.clone(), Context::Member(tokens[at.saturating_sub(2)].1.start));
            continue;
        }
        index.mention(name, span.clone(), Context::Scope);

        let is_known =
            index.symbols.iter().any(|symbol| symbol.name == name && symbol.scope.contains(&span.start));
        let starts_item = matches!(before, "," | ";" | "(" | "variable" | "variables" | "with");
        let starts_statement =
            matches!(before, ";" | "{" | "}" | ")" | "begin" | "do" | "then" | "else" | "either" | "or");
        let is_mapped = bracket == "{" && before == ":" && after == "\\in" && !is_known;
        let (sort, reach) = match list {
            _ if defines && lets > 0 => (Sort::Operator, Reach::Inner),
            _ if defines || before == "procedure" => (Sort::Operator, Reach::Exported),
            _ if before == "macro" => (Sort::Operator, Reach::Local),
            _ if [before, word(at.wrapping_sub(2))] == ["(", "process"] || before == "process" => {
                (Sort::Operator, Reach::Exported)
            }
            Some(List::Variables | List::Arguments) if starts_item => (Sort::Variable, Reach::Exported),
            Some(List::Parameters | List::With) if starts_item => (Sort::Parameter, Reach::Inner),
            Some(List::Bounds) if matches!(before, "," | "\\A" | "\\E" | "∀" | "∃" | "CHOOSE" | "LAMBDA") => {
                (Sort::Parameter, Reach::Inner)
            }
            _ if is_mapped || after == "\\in" && matches!(before, "[" | "{") && !is_known => {
                (Sort::Parameter, Reach::Inner)
            }
            None if after == ":" && starts_statement && !is_known && word(at + 3) != "\\in" => {
                (Sort::Label, Reach::Exported)
            }
            _ => continue,
        };
        if after == "(" && sort == Sort::Operator {
            lists.push((if before == "procedure" { List::Arguments } else { List::Parameters }, depth + 1));
        }
        definition = definition.or((defines && lets == 0).then_some(index.symbols.len()));
        let scope = match reach {
            Reach::Inner if is_mapped => tokens[brackets[depth - 1]].1.start..range.end,
            Reach::Inner => span.start..range.end,
            _ => range.start..module_end,
        };
        // The rest of its line shows a declaration well enough.
        let line = text[span.start..range.end].lines().next().unwrap_or(name);
        let extent = span.start..span.start + line.split("\\*").next().unwrap_or(line).trim_end().len();
        index.symbols.push(Symbol { name: name.to_owned(), sort, reach, span: span.clone(), extent, scope });
    }
}
