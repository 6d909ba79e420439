//! A module, from its bytes to the flat program.
#![no_main]

libfuzzer_sys::fuzz_target!(|module: &[u8]| trawl_fuzz::load(module, b""));
