//! The modules that are part of trawl.

macro_rules! modules {
    ($($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!("../library/", stringify!($name), ".tla")))),*]
    };
}

/// Each is the file `library/<name>.tla`. A native operator has the body `CHOOSE x : TRUE`.
const MODULES: &[(&str, &str)] = modules! {
    Bags FiniteSets Integers Json Naturals Randomization Reals RealTime Sequences TLC TLCExt Toolbox
};

const PROOF_MODULES: &[(&str, &str)] = modules! { TLAPS };

pub(crate) fn text(module: &str) -> Option<&'static str> {
    MODULES.iter().chain(PROOF_MODULES).find(|(name, _)| *name == module).map(|(_, text)| *text)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().chain(PROOF_MODULES).map(|(name, _)| *name)
}

/// Whether this is a library of theorems, of which only the name and the imports are built in.
pub(crate) fn is_for_proofs(module: &str) -> bool {
    PROOF_MODULES.iter().any(|(name, _)| *name == module)
}

/// The standard module that defines a name.
pub(crate) fn provider(name: &str) -> Option<&'static str> {
    let defines = |line: &str| {
        let head: Vec<_> = line.split_once(" ==").map_or(Vec::new(), |(head, _)| head.split(' ').collect());
        line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['(', ' ']))
            && (head.len() != 3 || line.contains('('))
            || head.len() == 3 && head[1] == name
    };
    let standard = ["Naturals", "Integers", "Sequences", "FiniteSets", "TLC", "Bags"];
    standard.into_iter().find(|module| text(module).is_some_and(|text| text.lines().any(defines)))
}

/// What TLC has interned before it reads anything.
pub(crate) fn interned_first() -> impl Iterator<Item = &'static str> {
    [""; 0].into_iter()
}
