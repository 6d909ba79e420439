//! Tests of the real binary, as its users run it. They need neither Java nor the public corpus.

mod check;
mod ctl;
mod java;
mod pluscal;
mod provers;
mod resume;
mod saved;
mod specs;
mod support;
