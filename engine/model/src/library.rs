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

pub(crate) fn text(module: &str) -> Option<&'static str> {
    MODULES.iter().find(|(name, _)| *name == module).map(|(_, text)| *text)
}
