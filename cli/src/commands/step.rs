//! `trawl step`: a walk by hand, with commands from a terminal or a pipe.

mod editor;

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value as Json, json};
use trawl_checker::{
    Message, NextState, Problem, Reason, Result, Saved, Stepper, Trace, changes, state_json,
};

use self::editor::Editor;
use crate::args::{Model, step_of_run};
use crate::show::trace::{Detail, Layout, change_text};
use crate::show::{self, BAD, DIM, diagnostic, inert, result, why};

#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The root module
    spec: PathBuf,
    #[command(flatten)]
    model: Model,
    /// Start from a state of a saved trace, counted from 1
    #[arg(long, value_name = "RUN:STEP", value_parser = step_of_run)]
    from: Option<(PathBuf, usize)>,
    /// Seed the random operators
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

const HELP: &str = "\
Commands:
  list             List the enabled actions, or the initial states
  take N | ACTION  Take one, by its number, its name or its name and arguments; `take` may be left out
  back [N]         Take back one step, or N
  state            Show the current state
  trace            Show the walk so far
  eval EXPR        Evaluate an expression, or define Name == EXPR; primes speak of the last step
  why [EXPR]       Say why an action is disabled or a predicate is false; alone, ask of every action
  from RUN:STEP    Start from a state of a saved trace
  save FILE        Write the walk, for `trawl trace`, `trawl report`, --from and --replay
  help, quit";

/// So many choices are shown unasked.
const SHOWN: usize = 20;

struct Walk<'s> {
    stepper: &'s mut Stepper,
    /// With `--json`: what each command gave.
    replies: Option<Vec<Json>>,
}

pub fn step(arguments: Arguments, json: bool) -> Result<u8> {
    let mut request = arguments.model.request(&arguments.spec);
    request.variation.seed = arguments.seed;
    Stepper::run(&request, &super::without_progress(), |stepper| {
        let mut walk = Walk { stepper, replies: json.then(Vec::new) };
        match &arguments.from {
            Some((run, states)) => walk.start_from(run, *states)?,
            None if walk.stepper.choices().all.len() == 1 => walk.stepper.take(0),
            None => {}
        }
        walk.arrive("", Detail::States);
        if io::stdin().is_terminal() {
            walk.converse()?
        } else {
            walk.follow_script()?
        }
        if let Some(replies) = walk.replies {
            let report = walk.stepper.report();
            show::json::report_with(&report, &report.trace, json!({"replies": replies}));
        }
        Ok(0)
    })
}

fn unreadable(cause: impl std::fmt::Display) -> Box<Problem> {
    Problem::usage(format!("cannot read a command: {cause}"))
}

impl Walk<'_> {
    /// A command that fails ends the script, since those after it would speak of another state.
    fn follow_script(&mut self) -> Result<()> {
        for line in io::stdin().lock().lines() {
            let line = line.map_err(unreadable)?;
            let line = line.trim_start_matches('\u{feff}').trim();
            if self.replies.is_none() && !line.is_empty() {
                show::line(format_args!("{DIM}> {}{DIM:#}", inert(line)));
            }
            if !self.obey(line)? {
                break;
            }
        }
        Ok(())
    }

    fn converse(&mut self) -> Result<()> {
        show::note(format_args!("{DIM}Type a number to take a step, or `help`.{DIM:#}"));
        let commands =
            "list take back state trace eval why from save help quit".split(' ').map(str::to_owned);
        let mut editor = Editor::new(commands.chain(self.stepper.names()).collect()).map_err(unreadable)?;
        let prompt = |stepper: &Stepper| format!("{}> ", stepper.trace().steps.len());
        while let Some(line) = editor.read(&prompt(self.stepper)).map_err(unreadable)? {
            match self.obey(line.trim()) {
                Ok(true) => {}
                Ok(false) => break,
                Err(problem) => diagnostic::problem(&problem),
            }
        }
        Ok(())
    }

    /// Returns whether to go on.
    fn obey(&mut self, line: &str) -> Result<bool> {
        let (word, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        let length = self.stepper.trace().steps.len();
        match (word, rest) {
            _ if line.is_empty() || line.starts_with("\\*") => {}
            ("quit" | "exit", "") => return Ok(false),
            ("help" | "?", "") => self.reply(line, || json!({"help": HELP}), |out| writeln!(out, "{HELP}")),
            ("list" | "actions", "") => self.show(line, None, usize::MAX),
            ("state", "") => self.arrive(line, Detail::States),
            ("trace", "") => {
                let trace = self.stepper.trace().clone();
                self.reply(
                    line,
                    || json!({"step": length}),
                    |out| show::trace::write(out, &trace, Layout::default()),
                );
            }
            ("back", _) if let Ok(steps) = if rest.is_empty() { Ok(1) } else { rest.parse::<usize>() } => {
                let kept = length.checked_sub(steps);
                self.stepper.truncate(kept.ok_or_else(|| {
                    Problem::usage(format!("the walk has only {}", show::counted(length as u64, "state")))
                })?);
                self.arrive(line, Detail::States);
            }
            ("why", _) => self.why(line, Some(rest).filter(|rest| !rest.is_empty()))?,
            ("take" | "eval" | "from" | "save", "") => {
                return Err(Problem::usage(format!("`{word}` needs an argument"))
                    .with_help("`help` lists the commands"));
            }
            ("from", _) => {
                let (run, states) = step_of_run(rest).map_err(Problem::usage)?;
                self.start_from(&run, states)?;
                self.arrive(line, Detail::States);
            }
            ("save", _) => {
                // A slip must not cost a spec.
                if Path::new(rest).exists() && Saved::open(rest.as_ref()).is_err() {
                    return Err(Problem::usage(format!("{rest} exists, and is no saved trace")));
                }
                self.stepper.save(rest.as_ref())?;
                let hint = format!("Saved. To see it: trawl trace {}", show::shell_word(rest.as_ref()));
                self.reply(line, || json!({"file": rest}), |out| writeln!(out, "{hint}"));
            }
            ("take", _) => self.take(line, rest)?,
            ("eval", _) => self.evaluate(line, rest)?,
            _ if line.parse::<usize>().is_ok()
                || self.stepper.is_action(line.split('(').next().unwrap_or(line)) =>
            {
                self.take(line, line)?
            }
            _ => self.evaluate(line, line)?,
        }
        Ok(true)
    }

    fn reply(
        &mut self,
        command: &str,
        json: impl FnOnce() -> Json,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) {
        match &mut self.replies {
            Some(replies) => replies.push(show::json::merge([json!({"command": command}), json()])),
            None => show::out(text),
        }
    }

    fn start_from(&mut self, run: &Path, states: usize) -> Result<()> {
        if !self.stepper.start_from(Saved::open(run)?.counterexample()?, states)? {
            let text =
                "the steps that lead there were not found in this model, so the walk begins at that state";
            diagnostic::message(&Message::warning(text));
        }
        Ok(())
    }

    fn take(&mut self, command: &str, wanted: &str) -> Result<()> {
        let (all, bare) = (&self.stepper.choices().all, |text: &str| text.replace(char::is_whitespace, ""));
        let is_wanted = |&at: &usize| {
            let is_named = |action: &trawl_checker::Action| {
                action.name == wanted || bare(&action.label()) == bare(wanted)
            };
            wanted.parse() == Ok(at + 1) || all[at].action.as_ref().is_some_and(is_named)
        };
        match Vec::from_iter((0..all.len()).filter(is_wanted))[..] {
            [only] => self.stepper.take(only),
            [] if wanted.parse::<usize>().is_ok() => {
                return Err(
                    Problem::usage(format!("there is no choice {wanted}")).with_help("`list` shows them")
                );
            }
            [] => {
                return Err(Problem::usage(format!("{wanted} is not enabled"))
                    .with_help(format!("try `why {wanted}`")));
            }
            ref several => {
                let numbers =
                    Vec::from_iter(several.iter().take(SHOWN).map(|at| (at + 1).to_string())).join(", ");
                return Err(Problem::usage(format!("{wanted} has several steps"))
                    .with_help(format!("take one of {numbers}")));
            }
        }
        self.arrive(command, Detail::Changes);
        Ok(())
    }

    fn evaluate(&mut self, command: &str, text: &str) -> Result<()> {
        let value = self.stepper.evaluate(text)?;
        self.reply(
            command,
            || json!({"value": value.to_json()}),
            |out| writeln!(out, "{}", inert(value.pretty(100, 0))),
        );
        Ok(())
    }

    fn why(&mut self, command: &str, text: Option<&str>) -> Result<()> {
        let (reasons, trace) = (self.stepper.why(text)?, self.stepper.trace().clone());
        self.reply(
            command,
            || json!({"why": why::json(&reasons)}),
            |out| match text {
                _ if !reasons.is_empty() => why::write(out, &reasons, &trace),
                Some(text) => {
                    writeln!(out, "Nothing was found that blocks {} or makes it false.", inert(text))
                }
                None => writeln!(out, "No action was found blocked."),
            },
        );
        Ok(())
    }

    fn arrive(&mut self, command: &str, detail: Detail) {
        self.show(command, Some(detail), SHOWN);
    }

    /// Shows the choices and, with a `detail`, first the last state and what is wrong with it.
    fn show(&mut self, command: &str, detail: Option<Detail>, most: usize) {
        let (stepper, mut replies) = (&*self.stepper, self.replies.as_mut());
        let (trace, choices) = (stepper.trace(), stepper.choices());
        let is_stuck = choices.all.is_empty() && choices.problem.is_none() && !trace.steps.is_empty();
        let problems =
            stepper.violation().filter(|_| detail.is_some()).into_iter().chain(choices.problem.as_deref());
        let problems: Vec<(&Problem, Vec<Reason>)> =
            problems.map(|problem| (problem, stepper.explain(problem))).collect();
        let guards = if is_stuck { stepper.why(None).unwrap_or_default() } else { Vec::new() };
        if let Some(replies) = &mut replies {
            let choice = |each: &NextState| {
                let action = each.action.as_ref().map(|action| action.label());
                json!({"action": action, "state": state_json(&each.state), "admitted": each.is_admitted})
            };
            let reasons =
                Vec::from_iter(problems.iter().flat_map(|(_, reasons)| reasons).chain(&guards).cloned());
            return replies.push(json!({
                "command": command,
                "step": trace.steps.len(),
                "choices": choices.all.iter().map(choice).collect::<Json>(),
                "has_more": choices.has_more,
                "diagnostics": problems.iter().map(|(problem, _)| show::json::message(&problem.message)).collect::<Json>(),
                "why": why::json(&reasons),
            }));
        }
        show::out(|out| {
            detail.map_or(Ok(()), |detail| {
                show::trace::last_step(out, trace, Layout { detail, source: false })
            })?;
            for (problem, reasons) in &problems {
                result::finding(out, problem, &Trace::default(), Layout::default())?;
                why::write(out, reasons, trace)?;
            }
            if is_stuck {
                writeln!(out, "{BAD}No action is enabled.{BAD:#}")?;
                return why::write(out, &guards, trace);
            }
            write_choices(out, stepper, most)
        });
    }
}

fn write_choices(out: &mut dyn Write, stepper: &Stepper, most: usize) -> io::Result<()> {
    let (choices, now) = (stepper.choices(), stepper.trace().steps.last().map(|step| step.state()));
    let row = |(choice, number): (&NextState, u32)| {
        let effect = choice.state.iter().enumerate().flat_map(|(at, (name, value))| match &now {
            Some(now) => {
                changes(name, &now[at].1, value).iter().map(|change| change_text(change, 0)).collect()
            }
            None => vec![format!("{name} = {value}")],
        });
        let effect = Vec::from_iter(effect).join(", ");
        let effect = if effect.is_empty() {
            "nothing".to_owned()
        } else {
            Vec::from_iter(effect.split_whitespace()).join(" ")
        };
        let outside = if choice.is_admitted { "" } else { " (outside the constraints)" };
        let action = choice.action.as_ref().map_or("initial".to_owned(), |action| action.label());
        vec![number.to_string(), why::cut(&action, 50) + outside, why::cut(&effect, 100)]
    };
    let header = ["", "Action", if now.is_some() { "Changes" } else { "State" }];
    writeln!(out, "{}", show::table(&header, &[0], choices.all.iter().zip(1..).take(most).map(row)))?;
    if choices.all.len() > most {
        writeln!(out, "{} more; `list` shows them.", choices.all.len() - most)?;
    } else if choices.has_more {
        writeln!(out, "There are more than can be listed.")?;
    }
    Ok(())
}
