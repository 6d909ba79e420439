//! The values that `--sweep` gives its constants.

use std::ffi::OsString;

use trawl_checker::{Problem, Result};

use super::runner::with_flags;

const MOST_CASES: usize = 10_000;

/// A value for each swept constant.
pub type Case = Vec<(String, String)>;

/// Every combination, the last constant varying fastest. Without sweeps there is one, which sets nothing.
pub fn cases(sweeps: &[(String, String)]) -> Result<Vec<Case>> {
    let mut cases = vec![Case::new()];
    for (name, list) in sweeps {
        let refuse = |why: &str| Problem::usage(format!("--sweep {name}={list} {why}"));
        let mut values = Vec::new();
        for item in items(list) {
            let bounds = item
                .split_once("..")
                .and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
            match bounds {
                Some((low, high)) if low > high => return Err(refuse("has an empty range")),
                Some::<(i64, i64)>((low, high)) => {
                    values.extend((low..=high).take(MOST_CASES + 1).map(|each| each.to_string()))
                }
                None if item.is_empty() => return Err(refuse("lacks a value beside a comma")),
                None => values.push(item.to_owned()),
            }
        }
        let mut seen = std::collections::HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        if cases[0].iter().any(|(earlier, _)| earlier == name) {
            return Err(refuse("names a constant that is swept already"));
        } else if cases.len() * values.len() > MOST_CASES {
            return Err(refuse(&format!("makes more than {MOST_CASES} models")));
        }
        let extended = |case: &Case| {
            Vec::from_iter(values.iter().map(|value| [&case[..], &[(name.clone(), value.clone())]].concat()))
        };
        cases = cases.iter().flat_map(extended).collect();
    }
    Ok(cases)
}

/// Splits at the commas that are outside brackets and strings.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted, mut before) = (0, false, ' ');
    let is_separator = move |letter: char| {
        let mut is_used = true;
        match (before, letter) {
            ('\\', _) if is_quoted => {}
            (_, '"') => is_quoted = !is_quoted,
            _ if is_quoted => is_used = false,
            (_, '(' | '[' | '{' | '⟨') | ('<', '<') => depth += 1,
            (_, ')' | ']' | '}' | '⟩') | ('>', '>') => depth -= 1,
            _ => is_used = false,
        }
        before = if is_used { ' ' } else { letter };
        letter == ',' && depth == 0 && !is_quoted
    };
    list.split(is_separator).map(str::trim)
}

pub fn name(case: &Case) -> String {
    Vec::from_iter(case.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
}

pub fn arguments(arguments: &[OsString], case: &Case) -> Vec<OsString> {
    with_flags(arguments, case.iter().map(|(name, value)| format!("--const={name}={value}")))
}

#[test]
fn a_list_is_split_outside_brackets_and_strings() {
    let list = r#"1..3, {a, b},<<<<1, 2>>, 3>>, "x,\",", [k |-> <<1>>, l |-> 2]"#;
    assert_eq!(
        Vec::from_iter(items(list)),
        ["1..3", "{a, b}", "<<<<1, 2>>, 3>>", r#""x,\",""#, "[k |-> <<1>>, l |-> 2]"]
    );
}
