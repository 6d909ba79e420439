//! The `trawl` command. It parses and prints; `trawl_checker` decides.

mod args;
mod commands;
mod java;
mod page;
mod show;
mod signals;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use trawl_checker::{Problem, Report};

use crate::args::{Cli, Command};

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let name = words.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    let dispatch = || match (name, words.get(1)) {
        (Some("java" | "trawl-java"), _) => java::run(&words[1..]),
        // Clap would take a `--` or a `--json` that is meant for the tool.
        (_, Some(first)) if first == "java" => java::run(&words[2..]),
        _ => run(&words),
    };
    // Values are printed by recursion. If there is no such stack, a command that needs one says why.
    let status = trawl_checker::on_large_stack(|| Ok(dispatch())).unwrap_or_else(|_| dispatch());
    ExitCode::from(show::finish(status))
}

fn run(words: &[OsString]) -> u8 {
    let Cli { command, json } = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() && words.iter().any(|word| word == "--json") {
                show::json::report(&Problem::usage(args::reason(&error)).into());
            }
            return error.exit_code() as u8;
        }
    };
    let outcome = match command {
        Command::Check(check) => commands::check::check(*check, json),
        Command::Test(test) => commands::batch::test(&test, json),
        Command::Simulate(simulate) => commands::check::simulate(&simulate, json),
        Command::Resume(resume) => commands::check::resume(*resume, json),
        Command::Query(query) => commands::query::query(&query, json),
        Command::Deal(deal) => commands::check::deal(&deal, json),
        Command::Report(report) => commands::runs::report(report, json),
        Command::Ctl(ctl) => commands::ctl::ctl(*ctl, json),
        Command::Init(init) => commands::spec::init(init, json),
        Command::Parse(parse) => commands::spec::parse(parse, json),
        Command::Translate(translate) => commands::spec::translate(translate, json),
        Command::Eval(eval) => commands::spec::eval(eval, json),
        Command::Trace(trace) => commands::trace::trace(trace, json),
        Command::Step(step) => commands::step::step(step, json),
        Command::Status(status) => commands::runs::status(status, json),
        Command::Runs => commands::runs::list(json),
        Command::Clean(clean) => commands::runs::clean(clean, json),
        Command::Export(export) => commands::runs::export(export, json),
        Command::Prove(prove) => commands::provers::prove(prove, json),
        Command::Apalache(apalache) => commands::provers::apalache(apalache, json),
        Command::Java { arguments } => {
            Ok(java::run(&arguments.into_iter().map(Into::into).collect::<Vec<_>>()))
        }
        Command::Lsp { .. } => commands::lsp::lsp(),
        Command::Completions { shell } => commands::manual::completions(shell),
        Command::Man { dir } => commands::manual::man(&dir),
    };
    outcome.unwrap_or_else(|problem| {
        show::diagnostic::problem(&problem);
        let report = Report::from(problem);
        if json {
            show::json::report(&report);
        }
        report.exit_code()
    })
}
