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
    Quorum Relation SVG SequencesExt Statistics UndirectedGraphs VectorClocks
};

/// Libraries of theorems. No proof is checked, so they hold only their imports and definitions.
const PROOF_MODULES: &[(&str, &str)] = modules! { "library/proofs":
    BagsTheorems FiniteSetTheorems FiniteSetsExtTheorems FoldsTheorems FunctionTheorems GraphTheorems
    NaturalsInduction QuorumTheorems SequenceTheorems SequencesExtTheorems TLAPS WellFoundedInduction
};

pub(crate) fn text(module: &str) -> Option<&'static str> {
    MODULES.iter().chain(PROOF_MODULES).find(|(name, _)| *name == module).map(|(_, text)| *text)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().chain(PROOF_MODULES).map(|(name, _)| *name)
}

pub(crate) fn is_for_proofs(module: &str) -> bool {
    PROOF_MODULES.iter().any(|(name, _)| *name == module)
}

/// The built-in module that defines a name.
pub(crate) fn provider(name: &str) -> Option<&'static str> {
    let defines = |line: &str| {
        let Some((head, _)) = line.split_once(" ==") else { return false };
        match head.split(' ').collect::<Vec<_>>()[..] {
            [left, symbol, _] if !left.contains('(') => symbol == name,
            _ => head.split(['(', ' ']).next() == Some(name),
        }
    };
    MODULES.iter().find(|(_, text)| text.lines().any(defines)).map(|(module, _)| *module)
}
