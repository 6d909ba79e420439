//! A file with an algorithm, translated for writing and then loaded as it was.
#![no_main]

use trawl_syntax::pluscal::{Options, translate};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match translate(text, Default::default(), &Options { add_labels: true, ..Options::default() }) {
        Ok(translation) => drop(translation.config(None)),
        Err(error) => assert!(error.span.is_none_or(|span| text.get(span.range()).is_some())),
    }
    trawl_fuzz::load(text.as_bytes(), b"");
});
