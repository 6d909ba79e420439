//! The commands that need a spec and no run.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use serde_json::{Value, json};
use trawl_checker::{Choice, Depth, Message, Problem, Request, Result, Translation, TranslatorOptions};

use crate::args::{Emit, Eval, Init, Parse, Translate};
use crate::show::{self, NOTABLE, diagnostic, inert, json, shell_word};

pub fn init(init: Init, json: bool) -> Result<u8> {
    let request = init.modules.request(&init.spec);
    let draft = trawl_checker::draft_config(&request)?;
    let path = init.config.clone().unwrap_or_else(|| request.spec.with_extension("cfg"));
    let file = if init.force { File::create(&path) } else { File::create_new(&path) };
    file.and_then(|mut file| file.write_all(draft.text.as_bytes())).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Problem::usage(format!("{} exists already", path.display()))
            .with_help("add --force to replace it"),
        _ => Problem::io("write", &path, cause),
    })?;
    if json {
        json::print(
            &json!({"ok": true, "config": path.to_string_lossy(), "holes": draft.holes, "choices": draft.choices, "candidates": draft.candidates}),
        );
        return Ok(0);
    }
    show::line(format_args!("Wrote {}.", inert(path.display())));
    for Choice { keyword, chosen, others } in &draft.choices {
        let (has_others, others) = (!others.is_empty(), others.join(", "));
        show::line(match chosen {
            Some(name) => format!("{NOTABLE}Chose {keyword} {name}{NOTABLE:#}; it could also be: {others}."),
            None if has_others => {
                format!("{NOTABLE}Replace ??? after {keyword}{NOTABLE:#}; it could be: {others}.")
            }
            None => format!(
                "{NOTABLE}Replace ??? after {keyword}{NOTABLE:#}; the spec has no definition that fits."
            ),
        });
    }
    if !draft.holes.is_empty() {
        show::line(format_args!("Replace ??? with a value for: {}.", draft.holes.join(", ")));
    }
    if !draft.candidates.is_empty() {
        show::line(format_args!("Uncomment what is to be checked, of: {}.", draft.candidates.join(", ")));
    }
    let config = init.config.map(|path| format!(" --config {}", shell_word(&path))).unwrap_or_default();
    show::line(format_args!("Then: trawl check {}{config}", shell_word(&request.spec)));
    Ok(0)
}

fn emit_ir(parse: &Parse, json: bool) -> Result<u8> {
    let [spec] = &parse.specs[..] else { return Err(Problem::usage("--emit takes one spec")) };
    let request = parse.modules.request(spec);
    let request = Request { config: parse.config.clone().or(request.config), ..request };
    let text = trawl_checker::ir_text(&request, &super::without_progress())?;
    if json {
        json::print(&json!({"ok": true, "verdict": "ok", "error": null, "ir": text}));
    } else {
        show::line(inert(text.trim_end()));
    }
    Ok(0)
}

pub fn parse(parse: Parse, json: bool) -> Result<u8> {
    if let Some(Emit::Ir) = parse.emit {
        return emit_ir(&parse, json);
    }
    let (mut status, mut all) = (0, Vec::<Message>::new());
    for spec in &parse.specs {
        let outcome = trawl_checker::parse(&parse.modules.request(spec), Depth::Levels).outcome;
        let is_clean = outcome.is_ok();
        let messages = outcome.unwrap_or_else(|problem| {
            status = problem.kind.exit_code();
            [vec![problem.message], problem.others].concat()
        });
        messages.iter().for_each(diagnostic::message);
        all.extend(messages);
        if is_clean && !json {
            show::line(format_args!("{}: no errors", inert(spec.display())));
        }
    }
    if json {
        json::print(&json!({
            "ok": status == 0,
            "verdict": if status == 0 { "ok" } else { "error" },
            "error": all.iter().find(|message| !message.is_warning).map(Message::to_string),
            "diagnostics": all.iter().map(json::message).collect::<Value>(),
        }));
    }
    Ok(status)
}

pub fn translate(translate: Translate, json: bool) -> Result<u8> {
    let spec = Request::new(&translate.spec).spec;
    // A configuration that exists is the user's own.
    let mut options =
        TranslatorOptions { write_config: !spec.with_extension("cfg").exists(), ..Default::default() };
    let mut flags = translate.options.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        options.apply_flag(flag, &mut flags).map_err(Problem::usage)?;
    }
    let translation = Translation::of(&spec, &options)?;
    translation.warnings.iter().for_each(diagnostic::message);
    let changed = if translate.check { !translation.is_up_to_date() } else { translation.changes_file() };
    let mut written = if translate.stdout || translate.check { Vec::new() } else { translation.write()? };
    written.retain(|path| changed || *path != spec);
    let is_stale = translate.check && changed;
    if json {
        let text = translate.stdout.then(|| translation.text());
        json::print(
            &json!({"ok": !is_stale, "changed": changed, "written": json::paths(&written), "text": text}),
        );
    } else if translate.stdout {
        show::raw_out(|out| out.write_all(translation.text().as_bytes()));
    } else {
        if is_stale || !changed {
            let state = if is_stale { "out of date" } else { "up to date" };
            show::line(format_args!("The translation in {} is {state}.", inert(spec.display())));
        }
        written.iter().for_each(|path| show::line(format_args!("Wrote {}.", inert(path.display()))));
    }
    Ok(is_stale.into())
}

/// What an expression may use when there is no spec.
const STANDARD: &str =
    "---- MODULE Standard ----\nEXTENDS Integers, Sequences, FiniteSets, Bags, TLC\n====\n";

pub fn eval(eval: Eval, json: bool) -> Result<u8> {
    let scratch;
    let (spec, expressions) = match &eval.words[..] {
        [spec] if spec.ends_with(".tla") => return Err(Problem::usage("give an expression after the spec")),
        [spec, expressions @ ..] if spec.ends_with(".tla") => (spec.into(), expressions),
        expressions => {
            scratch =
                tempfile::tempdir().map_err(|cause| Problem::io("write to", &std::env::temp_dir(), cause))?;
            let spec = scratch.path().join("Standard.tla");
            fs::write(&spec, STANDARD).map_err(|cause| Problem::io("write", &spec, cause))?;
            (spec, expressions)
        }
    };
    let mut request = eval.model.request(&spec);
    request.config.take_if(|config| eval.model.config.is_none() && !Path::exists(config));
    let values = trawl_checker::evaluate(&request, expressions, &super::without_progress())?;
    if json {
        let each = |(name, value): &(String, trawl_checker::Value)| json!({"name": name, "value": value.to_json(), "text": value.to_string()});
        let last = values.last().map(|(_, value)| value.to_json());
        json::print(
            &json!({"ok": true, "value": last, "values": values.iter().map(each).collect::<Value>()}),
        );
    } else {
        values.iter().for_each(|(_, value)| show::line(inert(value.pretty(100, 0))));
    }
    Ok(0)
}
