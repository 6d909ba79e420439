//! Definition, references, hover, completion and the outline.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use trawl_syntax::{FileId, KEYWORDS, config};

use crate::document::{Document, is_config, is_module};
use crate::index::{Context, Mention, Reach, Sort, Symbol};
use crate::resolve::{Lookup, Target};
use crate::text::is_word;
use crate::workspace::{Workspace, folder_of};

/// A hover shows this many lines of a definition, and of its comment.
const MOST_LINES: usize = 30;
/// The outline nests no deeper, since clients read it by recursion.
const MOST_LEVELS: usize = 16;

const CONFIG_WORDS: &str = "SPECIFICATION INIT NEXT CONSTANT CONSTANTS INVARIANT INVARIANTS PROPERTY PROPERTIES \
    CONSTRAINT ACTION_CONSTRAINT SYMMETRY VIEW ALIAS POSTCONDITION CHECK_DEADLOCK TRUE FALSE";
const BUILT_IN_WORDS: &str = "TRUE FALSE BOOLEAN STRING";
const ALGORITHM_WORDS: &str = "assert await begin call define either else elsif end fair goto macro print procedure \
    process return self skip then variables while with";

/// A place in a document, at which the user asks.
pub struct Cursor<'a> {
    pub workspace: &'a Workspace,
    pub document: Arc<Document>,
    pub offset: usize,
}

impl Cursor<'_> {
    pub fn target(&self) -> Option<(&Mention, Target)> {
        let mention = self.document.index().mention_at(self.offset)?;
        Some((mention, self.workspace.resolve(&self.document, mention)?))
    }

    pub fn definition(&self) -> Option<Value> {
        let (_, target) = self.target()?;
        target.document.is_file.then(|| target.document.location(&target.symbol().span))
    }

    pub fn references(&self, with_declaration: bool) -> Option<Value> {
        let ((_, target), mut locations) = (self.target()?, Vec::new());
        for (document, mentions) in self.workspace.mentions(&self.document, &target) {
            let is_declaration = |span: &std::ops::Range<usize>| {
                document.path == target.document.path && *span == target.symbol().span
            };
            let spans = mentions.into_iter().map(|at| &document.index().mentions[at].span);
            let spans = spans.filter(|span| with_declaration || !is_declaration(span));
            locations.extend(spans.map(|span| document.location(span)));
        }
        Some(locations.into())
    }

    pub fn hover(&self) -> Option<Value> {
        let (mention, target) = self.target()?;
        let mut parts = vec![fenced("tlaplus", &declaration(&target))];
        parts.extend(comment(&target).map(|comment| fenced("text", &comment)));
        parts.extend(self.values(&target));
        if target.document.path != self.document.path && target.symbol().sort != Sort::Module {
            parts.push(format!("From module `{}`.", target.document.path.file_stem()?.display()));
        }
        let range = self.document.text.range(&mention.span);
        Some(json!({"contents": {"kind": "markdown", "value": parts.join("\n\n")}, "range": range}))
    }

    /// What each configuration nearby sets a constant or a definition to.
    fn values(&self, target: &Target) -> Vec<String> {
        let mut values = Vec::new();
        let paths = self.workspace.files_in(folder_of(&self.document.path), 1);
        for document in
            paths.iter().filter(|path| is_config(path)).filter_map(|path| self.workspace.document(path))
        {
            let text = &document.text.string;
            let entries = config::parse(text, FileId::default(), 0..text.len()).unwrap_or_default().constants;
            for entry in entries.iter().filter(|entry| entry.name.text.ends_with(&target.symbol().name)) {
                let mention = document.index().mention_at(entry.name.span.end as usize);
                if mention.and_then(|mention| self.workspace.resolve(&document, mention)).as_ref()
                    == Some(target)
                {
                    let file = document.path.file_name().unwrap_or_default().display();
                    values.push(fenced("tlaplus", &format!("{}  \\* in {file}", &text[entry.span.range()])));
                }
            }
        }
        values
    }

    pub fn completion(&self) -> Value {
        let (index, text) = (self.document.index(), &self.document.text.string);
        let before = text[..self.offset].trim_end_matches(is_word);
        let item =
            |label: &str, kind: u8, detail: &str| json!({"label": label, "kind": kind, "detail": detail});
        let in_list = before.trim_end_matches(|c: char| is_word(c) || c == ',' || c == ' ' || c == '\t');
        let list = before[in_list.len()..].trim();
        if list.ends_with("INSTANCE")
            || list.starts_with("EXTENDS") && (list == "EXTENDS" || list.ends_with(','))
        {
            let files = self.workspace.neighbours(folder_of(&self.document.path));
            let own = files.iter().filter(|path| is_module(path) && **path != self.document.path);
            let own = own.filter_map(|path| path.file_stem()?.to_str());
            let built_in = trawl_model::library_names().map(|name| item(name, 9, "built in"));
            return own.map(|name| item(name, 9, "module")).chain(built_in).collect();
        }
        let (context, words) = match before.strip_suffix('!') {
            Some(path) => {
                // Steps back over the arguments in `I(a, b)!`.
                let mut depth = 0;
                let owner = path.trim_end_matches(|c| {
                    depth += i32::from(c == ')') - i32::from(c == '(');
                    depth > 0 || c == '('
                });
                (Context::Member(owner.trim_end_matches(is_word).len()), "")
            }
            None if is_config(&self.document.path) => (Context::Spec, CONFIG_WORDS),
            None if index.algorithm.contains(&self.offset) => (Context::Scope, ALGORITHM_WORDS),
            None => (Context::Scope, BUILT_IN_WORDS),
        };
        let lookup = Lookup { workspace: self.workspace, name: None };
        let (mut found, mut seen) =
            (lookup.find(&self.document, self.offset.saturating_sub(1), &context), HashSet::new());
        found.retain(|target| {
            let Symbol { name, span, .. } = target.symbol();
            let is_being_typed = target.document.path == self.document.path && span.start == before.len();
            name.starts_with(is_word) && !is_being_typed && seen.insert(name.clone())
        });
        let symbols = found.iter().map(|target| {
            let first_line = source(&target.document, target.symbol()).lines().next().unwrap_or_default();
            let head = first_line.split("==").next().unwrap_or_default().trim();
            item(&target.symbol().name, protocol_kinds(&target.symbol().sort).0, &format!("{head:.100}"))
        });
        let keywords = KEYWORDS.iter().copied().filter(|_| matches!(context, Context::Scope));
        symbols.chain(words.split_whitespace().chain(keywords).map(|word| item(word, 14, ""))).collect()
    }
}

/// The protocol's `CompletionItemKind` and `SymbolKind`.
fn protocol_kinds(sort: &Sort) -> (u8, u8) {
    match sort {
        Sort::Module => (9, 2),
        Sort::Instance(_) => (9, 3),
        Sort::Constant => (21, 14),
        Sort::Variable | Sort::Parameter => (6, 13),
        Sort::Operator => (3, 12),
        Sort::Fact => (18, 17),
        Sort::Label => (23, 24),
    }
}

fn source<'a>(document: &'a Document, symbol: &Symbol) -> &'a str {
    &document.text.string[symbol.extent.clone()]
}

fn declaration(target: &Target) -> String {
    let (symbol, text) = (target.symbol(), &target.document.text);
    let source = source(&target.document, symbol);
    match symbol.sort {
        Sort::Module => format!("MODULE {}", symbol.name),
        Sort::Constant => format!("CONSTANT {source}"),
        Sort::Variable => format!("VARIABLE {source}"),
        // The library's text has this body for an operator that is built in.
        _ if !target.document.is_file => source.trim_end_matches(" == CHOOSE x : TRUE").to_owned(),
        _ => {
            let line = text.line(text.line_of(symbol.extent.start));
            let indent = " ".repeat(text.string[line.start..symbol.extent.start].chars().count());
            source.replace(&format!("\n{indent}"), "\n")
        }
    }
}

/// The comment after a declaration on its line, or else that on the lines just above it.
fn comment(target: &Target) -> Option<String> {
    let (symbol, text) = (target.symbol(), &target.document.text);
    (symbol.sort != Sort::Parameter).then_some(())?;
    let after = text.string[symbol.extent.end..].lines().next().unwrap_or_default();
    let after = after.trim_start_matches([',', ';', ' ', '\t']);
    let mut lines = vec![after];
    if !after.starts_with("\\*") && !after.starts_with("(*") {
        lines.clear();
        let mut depth = 0;
        for line in
            (0..text.line_of(symbol.extent.start)).rev().map(|line| text.string[text.line(line)].trim())
        {
            let is_inside = depth > 0 || line.ends_with("*)");
            depth += line.matches("*)").count() as isize - line.matches("(*").count() as isize;
            if !(line.starts_with("\\*") || is_inside && (depth > 0 || line.starts_with("(*"))) {
                break;
            }
            lines.push(line);
        }
    }
    fn bare(line: &str) -> &str {
        let line = line.strip_prefix("\\*").or(line.strip_prefix("(*")).unwrap_or(line).trim_end();
        line.strip_suffix("*)").unwrap_or(line).trim_matches('*').trim()
    }
    let comment = lines.into_iter().rev().map(bare).collect::<Vec<_>>().join("\n");
    let is_prose = !trawl_syntax::pluscal::has_algorithm(&comment) && !comment.contains(" TRANSLATION");
    (is_prose && !comment.trim().is_empty()).then(|| comment.trim().to_owned())
}

/// Markdown that shows a text as it is, whatever it holds.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let mut lines: Vec<_> = text.lines().take(MOST_LINES + 1).collect();
    if let Some(last) = lines.get_mut(MOST_LINES) {
        *last = "...";
    }
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// Modules, declarations and definitions, nested as they are written. Of a translated algorithm, only its own.
pub fn outline(document: &Document) -> Value {
    let index = document.index();
    let is_own = |symbol: &Symbol| index.algorithm.contains(&symbol.span.start);
    let of_algorithm: HashSet<_> =
        index.symbols.iter().filter(|symbol| is_own(symbol)).map(|it| &it.name).collect();
    let is_shown = |symbol: &&Symbol| {
        let is_copy = symbol.reach != Reach::Inner && !is_own(symbol) && of_algorithm.contains(&symbol.name);
        symbol.sort != Sort::Parameter && !is_copy
    };
    let mut symbols: Vec<_> = index.symbols.iter().filter(is_shown).collect();
    symbols.sort_by_key(|symbol| symbol.extent.start);
    nest(document, &symbols, MOST_LEVELS)
}

fn nest(document: &Document, mut symbols: &[&Symbol], levels: usize) -> Value {
    let mut entries = Vec::new();
    while let [symbol, rest @ ..] = symbols
        && levels > 0
    {
        let is_inside = |inner: &&&Symbol| {
            inner.extent.end <= symbol.extent.end && !matches!(symbol.sort, Sort::Variable | Sort::Label)
        };
        let (inside, later) = rest.split_at(rest.iter().take_while(is_inside).count());
        entries.push(json!({
            "name": symbol.name,
            "kind": protocol_kinds(&symbol.sort).1,
            "range": document.text.range(&(symbol.extent.start..symbol.extent.end.max(symbol.span.end))),
            "selectionRange": document.text.range(&symbol.span),
            "children": nest(document, inside, levels - 1),
        }));
        symbols = later;
    }
    entries.into()
}
