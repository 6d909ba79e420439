//! Help for a name that is probably misspelt.

pub(crate) fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let (lower, allowed) = (name.to_lowercase(), (name.len() / 3).min(3));
    let near =
        known.into_iter().filter(|other| other.len().abs_diff(name.len()) <= allowed && other.len() < 100);
    let scored = near.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
    let (_, best) =
        scored.filter(|&(distance, _)| distance <= allowed).min_by_key(|&(distance, _)| distance)?;
    Some(format!("did you mean `{best}`?"))
}
