//! A first configuration for a spec, from the levels of its definitions and the names that are customary.

use std::fmt::Write;

use serde::Serialize;
use trawl_model::{Depth, Level, Parsed, Symbol};

use crate::problem::{Problem, Result};
use crate::request::Request;
use crate::session::for_loader;
use crate::stack::on_large_stack;
use crate::verdict::Kind;

/// A first configuration for a spec.
#[derive(Debug)]
pub struct Draft {
    /// The file's text.
    pub text: String,
    /// The constants that it leaves for the user to fill in.
    pub holes: Vec<String>,
    /// Where another definition might have been meant.
    pub choices: Vec<Choice>,
    /// The invariants and properties that it lists only as comments.
    pub candidates: Vec<String>,
}

/// A definition that a [`Draft`] names by a guess.
#[derive(Debug, Serialize)]
pub struct Choice {
    /// `SPECIFICATION`, `INIT` or `NEXT`.
    pub keyword: &'static str,
    /// What the draft names, or `None` if nothing has a customary name.
    pub chosen: Option<String>,
    /// What else would fit.
    pub others: Vec<String>,
}

/// Drafts a configuration.
pub fn draft_config(request: &Request) -> Result<Draft> {
    on_large_stack(|| Ok(draft(&trawl_model::parse(&for_loader(request), Depth::Levels)?)))
}

/// Completes the behaviour of a request that has no configuration: with `Spec`, or else `Init` and `Next`.
pub fn complete_behaviour(request: &mut Request) -> Result<()> {
    let variation = &request.variation;
    if variation.specification.is_some() || variation.init.is_some() && variation.next.is_some() {
        return Ok(());
    }
    let spec = on_large_stack(|| Ok(trawl_model::parse(&for_loader(request), Depth::Names)?))?;
    let defined = |name: &str| spec.definitions.iter().any(|each| each.name == name).then(|| name.to_owned());
    let variation = &mut request.variation;
    variation.specification = defined("Spec");
    if variation.specification.is_none() {
        variation.init = variation.init.take().or(defined("Init"));
        variation.next = variation.next.take().or(defined("Next"));
        if !spec.variables.is_empty() && (variation.init.is_none() || variation.next.is_none()) {
            let text = "there is no configuration, and the spec defines neither Spec nor both Init and Next";
            let problem = Problem::new(Kind::Config(151), text);
            return Err(problem.with_help("name the behaviour with --spec, or with --init and --next"));
        }
    }
    Ok(())
}

fn of_level(spec: &Parsed, level: Level) -> impl Iterator<Item = &String> {
    spec.definitions.iter().filter(move |symbol| symbol.level == level).map(|symbol| &symbol.name)
}

/// The definition that is named `word`, or else the last that has it in its name.
fn choose(spec: &Parsed, keyword: &'static str, level: Level, word: &str) -> Choice {
    let has_word = |name: &&String| name.to_lowercase().contains(&word.to_lowercase());
    let mut others: Vec<_> = of_level(spec, level).filter(has_word).cloned().collect();
    let exact = others.iter().position(|name| name == word);
    let chosen = exact.or(others.iter().rposition(|name| name.contains(word))).map(|at| others.remove(at));
    if chosen.is_none() {
        others = of_level(spec, level).cloned().collect();
    }
    Choice { keyword, chosen, others }
}

fn behaviour(spec: &Parsed) -> Vec<Choice> {
    let specification = choose(spec, "SPECIFICATION", Level::Temporal, "Spec");
    let parts = [choose(spec, "INIT", Level::State, "Init"), choose(spec, "NEXT", Level::Action, "Next")];
    let has_parts = parts.iter().all(|part| part.chosen.is_some());
    match specification.chosen {
        None if spec.variables.is_empty() => Vec::new(),
        None if has_parts || specification.others.is_empty() => parts.into(),
        _ => vec![specification],
    }
}

fn draft(spec: &Parsed) -> Draft {
    let mut text = String::new();
    let mut line = |line: std::fmt::Arguments| writeln!(text, "{line}").unwrap_or_default();

    let mut choices = behaviour(spec);
    if choices.is_empty() {
        line(format_args!("\\* There are no variables: only ASSUMEs are checked."));
    }
    for Choice { keyword, chosen, others } in &choices {
        match chosen {
            Some(name) => line(format_args!("{keyword} {name}")),
            None => line(format_args!("\\* Name the behaviour to check.\n{keyword} ???")),
        }
        others.iter().for_each(|name| line(format_args!("\\* or {keyword} {name}")));
    }

    let mut holes = Vec::new();
    if !spec.constants.is_empty() {
        line(format_args!(
            "\n\\* A value is a number, a \"string\", a model value such as a, or a set: {{a, b}}."
        ));
        line(format_args!("CONSTANTS"));
    }
    for Symbol { name, arity, .. } in &spec.constants {
        if name == "defaultInitValue" {
            line(format_args!("    {name} = {name}"));
            continue;
        }
        line(format_args!("    {name} {} ???", if *arity == 0 { "=" } else { "<-" }));
        holes.push(name.clone());
    }

    let customary =
        |name: &str| ["TypeOK", "TypeOk", "Inv", "Safe", "Correct"].iter().any(|word| name.contains(word));
    line(format_args!(""));
    let mut candidates = Vec::new();
    for name in of_level(spec, Level::State).filter(|name| !name.contains("Init")) {
        if !["vars", "Vars"].iter().any(|word| name.ends_with(word)) {
            line(format_args!("{}INVARIANT {name}", if customary(name) { "" } else { "\\* " }));
            candidates.extend((!customary(name)).then(|| name.clone()));
        }
    }
    let is_chosen = |name: &&String| choices.iter().any(|choice| choice.chosen.as_ref() == Some(*name));
    for name in of_level(spec, Level::Temporal).filter(|name| !is_chosen(name)) {
        line(format_args!("\\* PROPERTY {name}"));
        candidates.push(name.clone());
    }
    choices.retain(|choice| choice.chosen.is_none() || !choice.others.is_empty());
    Draft { text: format!("{}\n", text.trim_end()), holes, choices, candidates }
}
