//! A CTL formula on the first line, and a Kripke structure after it.
#![no_main]

use trawl_explore::ctl::{Kripke, Query};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (formula, structure) = text.split_once('\n').unwrap_or((text, ""));
    if let (Ok(query), Ok(kripke)) = (Query::parse(formula), Kripke::from_json(structure)) {
        let _ = kripke.check(&query);
    }
});
