//! Tests of the real binary, as its users run it. They need neither Java nor the public corpus.

mod specs;
mod support;
