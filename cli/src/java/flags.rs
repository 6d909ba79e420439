//! TLC's flags.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use trawl_checker::{DotStyle, Dump, DumpFormat, Options, Replay, Request, Simulation, Strategy, Variation};

use super::jvm::Jvm;
use super::properties;
use super::trace_files::Format;

pub const USAGE: &str = "Usage: java tlc2.TLC [-help] [-option] inputfile
Options: -config F, -workers N|auto, -deadlock, -continue, -tool, -coverage M, -inv EXPR, -invlevel N,
-postCondition M!Op, -lncheck default|final|off, -maxSetSize N, -seed N, -dump [dot[,options]] F,
-dumpTrace FORMAT F, -loadTrace FORMAT F, -metadir D, -checkpoint M, -recover D, -cleanup, -userFile F,
-nowarning, -suppressMessages C,.., -messagesAsErrors C,.., -simulate|-generate [num=N,file=P], -depth N,
-aril N, -dfid N";

#[derive(Default)]
pub struct Flags {
    pub request: Request,
    pub options: Options,
    pub voice: Voice,
    pub metadir: Option<PathBuf>,
    pub recover: Option<PathBuf>,
    pub cleanup: bool,
    pub user_file: Option<PathBuf>,
    /// The start of the name of each simulated walk's file.
    pub walk_files: Option<String>,
    pub trace_files: Vec<(Format, PathBuf)>,
    /// Only printed: trawl has one fingerprint function.
    pub fp: u8,
}

/// How and when to speak.
#[derive(Clone, Default)]
pub struct Voice {
    pub tool: bool,
    pub no_warnings: bool,
    pub suppressed: Vec<u32>,
    pub as_errors: Vec<u32>,
    pub coverage_every: Option<Duration>,
    pub progress_every: Duration,
    pub width: usize,
    pub strategy: Strategy,
    /// A simulation's seed, and what is added to it.
    pub seed: (i64, i64),
}

/// The words that are left.
struct Words<'a>(std::iter::Peekable<std::slice::Iter<'a, String>>);

impl<'a> Words<'a> {
    fn text(&mut self, flag: &str) -> Result<&'a str, String> {
        self.0.next().map(String::as_str).ok_or(format!("{flag} needs a value"))
    }

    fn number<T: FromStr>(&mut self, flag: &str) -> Result<T, String> {
        number(flag, self.text(flag)?)
    }

    fn minutes(&mut self, flag: &str) -> Result<Duration, String> {
        Ok(Duration::from_secs(60 * u64::from(self.number::<u32>(flag)?)))
    }

    fn codes(&mut self, flag: &str) -> Result<Vec<u32>, String> {
        self.text(flag)?.split(',').map(|code| number(flag, code.trim())).collect()
    }
}

pub fn number<T: FromStr>(flag: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{flag} needs a number in its range, and not {text}"))
}

/// Flags that TLC takes in any case.
const ANY_CASE: &[&str] = &[
    "-dumpTrace",
    "-loadTrace",
    "-postCondition",
    "-noTE",
    "-noTEBin",
    "-noGenerateSpecTE",
    "-noGenerateSpecTEBin",
];

pub fn parse(jvm: &Jvm, words: &[String]) -> Result<Flags, String> {
    let (mut flags, mut variation) = (Flags::default(), Variation::default());
    let (mut spec, mut config, mut max_set_size) = (None, None, None);
    (flags.options.workers, flags.options.warn_of_idle_actions) = (1, false);
    let (mut seed, mut aril, mut depth) = (None, 0, 100);
    let mut words = Words(words.iter().peekable());
    while let Some(word) = words.0.next() {
        let flag =
            ANY_CASE.iter().find(|flag| flag.eq_ignore_ascii_case(word)).map_or(word.as_str(), |flag| flag);
        match flag {
            "-config" => config = Some(words.text(flag)?),
            "-workers" => {
                flags.options.workers = match words.text(flag)? {
                    count if count.eq_ignore_ascii_case("auto") => 0,
                    count => number::<std::num::NonZeroU16>(flag, count)?.get().into(),
                }
            }
            "-deadlock" => variation.no_deadlock = true,
            "-continue" => variation.keep_going = true,
            "-tool" => flags.voice.tool = true,
            "-nowarning" => flags.voice.no_warnings = true,
            "-suppressMessages" => flags.voice.suppressed.extend(words.codes(flag)?),
            "-messagesAsErrors" => flags.voice.as_errors.extend(words.codes(flag)?),
            "-coverage" => (flags.voice.coverage_every, flags.options.profile) = (Some(words.minutes(flag)?), true),
            "-checkpoint" => {
                // More often than asked costs little, and loses less.
                let (asked, usual) = (words.minutes(flag)?, Options::default().checkpoint_every);
                flags.options.checkpoint_every = usual.filter(|_| !asked.is_zero());
            }
            "-metadir" => flags.metadir = Some(words.text(flag)?.into()),
            "-recover" => flags.recover = Some(words.text(flag)?.into()),
            "-cleanup" => flags.cleanup = true,
            "-userFile" => flags.user_file = Some(words.text(flag)?.into()),
            "-seed" => seed = Some(words.number::<i64>(flag)?),
            "-aril" => aril = words.number(flag)?,
            "-depth" => depth = u64::try_from(words.number::<i64>(flag)?).unwrap_or(u64::MAX),
            "-dfid" => variation.strategy = Strategy::DepthFirst(words.number(flag)?),
            "-simulate" | "-generate" => {
                let given = words.0.next_if(|next| ["num=", "file=", "stats=", "sched="].iter().any(|key| next.starts_with(key)));
                variation.strategy = Strategy::Simulation(simulation(jvm, given.map_or("", String::as_str), &mut flags)?);
            }
            "-maxSetSize" => max_set_size = Some(words.number::<std::num::NonZeroUsize>(flag)?.get()),
            "-inv" => variation.invariants.push(words.text(flag)?.into()),
            "-invlevel" => variation.invariants.push(format!(
                "_InvLevel == LET _T == INSTANCE TLC _N == INSTANCE Naturals IN _N!<(_T!TLCGet(\"level\"), {})",
                words.number::<u32>(flag)?
            )),
            "-postCondition" => {
                let (module, name) = words.text(flag)?.split_once('!').ok_or("-postCondition needs Module!Operator")?;
                variation.postconditions.push((module.into(), name.into()));
            }
            "-lncheck" => match words.text(flag)?.to_lowercase().as_str() {
                "default" | "seq" => {}
                "final" | "seqfinal" => flags.options.early_liveness = false,
                "off" => variation.no_liveness = true,
                other => return Err(format!("-lncheck has no strategy {other}")),
            },
            "-dump" => flags.options.dump = Some(dump(jvm, &mut words)?),
            "-dumpTrace" => flags.trace_files.push((Format::named(words.text(flag)?)?, words.text(flag)?.into())),
            "-loadTrace" => {
                let (format, file) = (words.text(flag)?.to_lowercase(), Path::new(words.text(flag)?));
                match format.as_str() {
                    "tlc" if file.is_file() && !super::real::is_json(file) => return Err(jvm.hand_over("TLC's own binary traces")),
                    "json" | "tlc" => {}
                    _ => return Err("-loadTrace reads the formats json and tlc".into()),
                }
                let replay = Replay::read(file).map_err(|problem| problem.to_string())?;
                variation.replay = Some(Replay { open_ended: true, ..replay });
            }
            "-fp" => flags.fp = words.number(flag)?,
            // These tune TLC's storage or its printing.
            "-fpmem" | "-fpbits" => drop(words.number::<f64>(flag)?),
            "-teSpecOutDir" => drop(words.text(flag)?),
            "-modelcheck" | "-gzip" | "-difftrace" | "-terse" | "-debug" => {}
            "-noTE" | "-noTEBin" | "-noGenerateSpecTE" | "-noGenerateSpecTEBin" => {}
            "-view" | "-debugger" | "-generateSpecTE" => {
                return Err(jvm.hand_over(&format!("the option {flag}")));
            }
            _ if flag.starts_with('-') => return Err(format!("unrecognized option: {flag}")),
            _ => {
                if let Some(first) = spec.replace(flag) {
                    return Err(format!("more than one input files: {first} and {flag}"));
                }
            }
        }
    }
    if flags.voice.no_warnings && !flags.voice.suppressed.is_empty() {
        return Err("-nowarning and -suppressMessages exclude each other".into());
    }
    // It is printed before the run begins.
    let seed = seed.or_else(|| flags.recover.is_none().then(|| fastrand::i64(..)));
    variation.seed = seed.map(|seed| seed.wrapping_add(aril) as u64);
    if let Strategy::Simulation(simulation) = &mut variation.strategy {
        // TLC's count is for each worker.
        let workers = if flags.options.workers == 0 { trawl_checker::cores() } else { flags.options.workers };
        simulation.walks = simulation.walks.map(|walks| walks.saturating_mul(workers as u64));
        simulation.depth = depth;
    }
    (flags.voice.strategy, flags.voice.seed) = (variation.strategy, (seed.unwrap_or_default(), aril));
    let request = jvm.request(spec.ok_or("Missing input TLA+ module.")?);
    let config = config.map(|name| find_config(name, &request)).or(request.config.clone());
    flags.request = Request { config, max_set_size, variation, ..request };
    flags.options.first_found = flags.options.workers == 1;
    properties::apply(jvm, &mut flags)?;
    Ok(flags)
}

fn simulation(jvm: &Jvm, given: &str, flags: &mut Flags) -> Result<Simulation, String> {
    let mut walks = None;
    for option in given.split(',').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("num", count)) => walks = Some(number("num=", count)?),
            Some(("file", start)) => {
                (flags.walk_files, flags.options.tell_walks) = (Some(start.into()), true)
            }
            _ => return Err(jvm.hand_over(&format!("the simulation option {option}"))),
        }
    }
    if flags.walk_files.is_some() && walks.is_none() {
        return Err("a simulation with file= needs num=".into());
    }
    Ok(Simulation { depth: 0, walks, rejection_is_deadlock: true })
}

/// TLC looks for a configuration where it looks for modules.
fn find_config(name: &str, request: &Request) -> PathBuf {
    let name =
        if name.ends_with(".cfg") || name.ends_with(".tla") { name.into() } else { format!("{name}.cfg") };
    let (here, beside) = (PathBuf::from(&name), request.spec.with_file_name("").join(&name));
    let first = if request.spec.is_absolute() { [beside, here.clone()] } else { [here.clone(), beside] };
    first
        .into_iter()
        .chain(request.include.iter().map(|dir| dir.join(&name)))
        .find(|path| path.exists())
        .unwrap_or(here)
}

fn dump(jvm: &Jvm, words: &mut Words) -> Result<Dump, String> {
    let first = words.text("-dump")?;
    let options: Vec<_> = first.split(',').map(str::to_lowercase).collect();
    let has = |option: &str| options.iter().any(|given| given == option);
    let with_extension =
        |name: &str, end| PathBuf::from(format!("{}{end}", name.strip_suffix(end).unwrap_or(name)));
    if !has("dot") && options.len() == 1 {
        return Ok(Dump { path: with_extension(first, ".dump"), format: DumpFormat::States });
    }
    let known = ["dot", "actionlabels", "colorize", "constrained", "strict"];
    if let Some(option) = options.iter().find(|option| !known.contains(&option.as_str())) {
        return Err(jvm.hand_over(&format!("the -dump option {option}")));
    }
    let style = DotStyle {
        action_labels: has("actionlabels"),
        colours: has("colorize"),
        like_tlc: true,
        constrained: has("constrained"),
    };
    Ok(Dump { path: with_extension(words.text("-dump")?, ".dot"), format: DumpFormat::Dot(style) })
}

impl Flags {
    /// Where TLC keeps its runs.
    pub fn states(&self) -> PathBuf {
        let beside = self.request.spec.parent().filter(|dir| dir.is_absolute()).unwrap_or(Path::new(""));
        self.metadir.clone().unwrap_or_else(|| beside.join("states"))
    }
}
