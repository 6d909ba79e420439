//! Tests of the real binary, as its users run it. They need neither Java nor the public corpus.

mod check;
#[cfg(feature = "cluster")]
mod cluster;
mod ctl;
mod differential;
mod dump;
mod editor;
mod engines;
mod explain;
mod formats;
mod imports;
mod ir;
mod java;
mod kept;
mod library;
mod limits;
mod lsp;
mod manual;
mod modules;
mod packed;
mod page;
mod pluscal;
mod provers;
mod resume;
mod saved;
mod searches;
mod settings;
mod specs;
mod step;
mod suites;
mod support;
mod syntax;
mod temporal;
#[cfg(feature = "cluster")]
mod traffic;
mod verdicts;
