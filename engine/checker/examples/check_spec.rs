//! Checks a `.tla` file from Rust.
//!
//! `cargo run --release --example check_spec -- examples/Counters.tla`

use std::process::ExitCode;
use std::sync::Arc;

use trawl_checker::{Event, Options, Request, Start, check, state_text};

fn main() -> ExitCode {
    let Some(spec) = std::env::args_os().nth(1) else {
        eprintln!("usage: check_spec SPEC.tla");
        return ExitCode::from(2);
    };
    let listener = Arc::new(|event: Event| match event {
        Event::Progress(figures) => eprintln!("{} states at depth {}", figures.distinct, figures.depth),
        Event::Warning(message) => eprintln!("warning: {message}"),
        _ => {}
    });
    let options = Options { memory: Some(256 << 20), listener, ..Options::default() };
    let report = check(&Request::new(spec), None, Start::ResumeOrBegin, &options);

    println!("{} after {} distinct states", report.verdict().name(), report.figures.distinct);
    if let Some(problem) = &report.problem {
        println!("{problem}");
    }
    for step in &report.trace.steps {
        let action = report.trace.action(step).map_or("initial".into(), |action| action.label());
        println!("\n{action}\n{}", state_text(&step.state(), 80));
    }
    ExitCode::from(report.exit_code())
}
