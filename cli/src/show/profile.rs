//! A profile for people.

use trawl_checker::{ExpressionCost, Place, Profile, VariableValues};

use super::{count, table};

const LISTED: usize = 20;
const EXCERPT: usize = 48;

pub fn values(variable: &VariableValues) -> String {
    format!("{}{}", if variable.is_exact { "" } else { "about " }, count(variable.distinct))
}

/// The start of an expression's text.
pub fn excerpt(place: &Place) -> String {
    let length = if place.end_line == place.line { place.end_column as usize } else { usize::MAX };
    let line = place.source.lines().next().unwrap_or_default();
    line.chars().take(length).skip(place.column as usize - 1).take(EXCERPT).collect()
}

/// The expressions with the most operations of their own, each with its share of all.
pub fn costliest(profile: &Profile) -> impl Iterator<Item = (ExpressionCost, String)> {
    let mut all = profile.expressions.clone();
    all.sort_by_key(|each| (each.place.to_string(), each.place.end_line, each.place.end_column));
    all.dedup_by(|next, kept| {
        let is_same = next.place == kept.place;
        if is_same {
            kept.evaluations += next.evaluations;
            kept.own_cost += next.own_cost;
        }
        is_same
    });
    all.sort_by_key(|each| std::cmp::Reverse(each.own_cost));
    let total = all.iter().map(|each| each.own_cost as f64).sum::<f64>();
    all.into_iter().take(LISTED).filter(|each| each.own_cost > 0).map(move |each| {
        let share = format!("{:.1}%", 100.0 * each.own_cost as f64 / total);
        (each, share)
    })
}

pub fn tables(profile: &Profile) -> String {
    let mut variables: Vec<_> = profile.variables.iter().collect();
    variables.sort_by_key(|variable| std::cmp::Reverse(variable.distinct));
    let variables = variables.into_iter().map(|variable| vec![variable.name.clone(), values(variable)]);
    let expressions = costliest(profile).map(|(each, share)| {
        vec![share, count(each.evaluations), each.place.to_string(), excerpt(&each.place)]
    });
    let variables = table(&["Variable", "Distinct values"], &[1], variables);
    format!("{variables}\n\n{}", table(&["Cost", "Evaluations", "Place", "Expression"], &[0, 1], expressions))
}
