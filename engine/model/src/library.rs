//! The modules that are part of trawl.

macro_rules! modules {
    ($folder:literal: $($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!("../", $folder, "/", stringify!($name), ".tla")))),*]
    };
}

/// Each is the file `library/<name>.tla`. A native operator has the body `CHOOSE x : TRUE`.
const MODULES: &[(&str, &str)] = modules! { "library":
    Bags FiniteSets Integers Json Naturals Randomization Reals RealTime Sequences TLC TLCExt Toolbox
    _Possible
    BagsExt Bitwise CSV Combinatorics DyadicRationals FiniteSetsExt Folds Functions GraphViz Graphs IOUtils
    Quorum Relation SVG SequencesExt ShiViz Statistics UndirectedGraphs VectorClocks
};

/// Libraries of theorems. No proof is checked, so they hold only their imports and definitions.
const PROOF_MODULES: &[(&str, &str)] = modules! { "library/proofs":
    BagsTheorems FiniteSetTheorems FiniteSetsExtTheorems FoldsTheorems FunctionTheorems GraphTheorems
    NaturalsInduction QuorumTheorems SequenceTheorems SequencesExtTheorems TLAPS WellFoundedInduction
};

/// The source of a built-in module.
pub fn text(module: &str) -> Option<&'static str> {
    MODULES.iter().chain(PROOF_MODULES).find(|(name, _)| *name == module).map(|(_, text)| *text)
}

/// Whether a module is one of TLC's own, which stand first in [`MODULES`].
pub(crate) fn is_standard(module: &str) -> bool {
    MODULES.iter().take_while(|(name, _)| *name != "BagsExt").any(|(name, _)| *name == module)
}

/// Whether any built-in operator attaches to a module of this name.
pub(crate) fn has_module(module: &str) -> bool {
    text(module).is_some() || digests_of(module).next().is_some()
}

/// For each published definition: its module, its name, and the digest of each of its versions.
const DIGESTS: &str = include_str!("../library/digests.txt");

fn digests_of(module: &str) -> impl Iterator<Item = &'static str> {
    DIGESTS.lines().filter_map(move |line| line.strip_prefix(module)?.strip_prefix(' '))
}

pub(crate) fn is_published(module: &str, name: &str, digest: u64) -> bool {
    let versions = digests_of(module).find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    versions.is_some_and(|versions| versions.contains(&format!("{digest:016x}")))
}

/// The module to which a helper's built-in operator attaches. Other modules declare it again rather
/// than import it, since a user's file can take that module's place.
pub(crate) fn home_of_helper(name: &str) -> Option<&'static str> {
    match name {
        "_Range" => Some("Functions"),
        "_Closure" => Some("Relation"),
        _ => None,
    }
}

/// Whether a built-in operator attaches to this name.
pub(crate) fn has_operator(module: &str, name: &str) -> bool {
    let is_native =
        |line: &str| line.ends_with("== CHOOSE x : TRUE") && defines(line.trim_start_matches("LOCAL "), name);
    matches!(
        (module, name),
        ("Bitwise", "And" | "Or" | "Xor")
            | ("Bags", "\\oplus" | "\\ominus")
            | ("Integers", "-.")
            | ("TransitiveClosure", "Warshall")
    ) || text(module).is_some_and(|text| text.lines().any(is_native))
}

/// The names of the built-in modules.
pub fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().chain(PROOF_MODULES).map(|(name, _)| *name)
}

pub(crate) fn is_for_proofs(module: &str) -> bool {
    PROOF_MODULES.iter().any(|(name, _)| *name == module)
}

fn defines(line: &str, name: &str) -> bool {
    let Some((head, _)) = line.split_once(" ==") else { return false };
    match head.split(' ').collect::<Vec<_>>()[..] {
        [left, symbol, _] if !left.contains('(') => symbol == name,
        _ => head.split(['(', ' ']).next() == Some(name),
    }
}

/// The built-in module that defines a name.
pub(crate) fn provider(name: &str) -> Option<&'static str> {
    MODULES.iter().find(|(_, text)| text.lines().any(|line| defines(line, name))).map(|(module, _)| *module)
}
