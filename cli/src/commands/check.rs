//! The commands that search a model: `check`, `simulate` and `resume`, and `deal` before a resumption.

use std::path::{Path, PathBuf};

use serde_json::json;
use trawl_checker::runs::{self, RUNS};
use trawl_checker::{
    DotStyle, Dump, DumpFormat, Kind, Message, Options, Problem, Replay, Report, Request, Result, Roster,
    Simulation, Start, Strategy, Verdict,
};

use super::walks::WalkFiles;
use crate::args::{Check, Cluster, Deal, InBatch, Keeping, ProgressStyle, ResourceArgs, Resume, Simulate};
use crate::show::{self, diagnostic, result, shell_word};

impl Check {
    pub fn request(&self) -> Result<Request> {
        let mut request = self.additions.request(&self.model, &self.spec)?;
        request.variation.keep_going = self.keep_going;
        request.keep_states = self.keep_states;
        request.variation.replay = self.replay.as_deref().map(Replay::read).transpose()?;
        request.variation.strategy = self.depth_first.map_or(Strategy::Exhaustive, Strategy::DepthFirst);
        Ok(request)
    }
}

pub fn check(mut check: Check, json: bool) -> Result<u8> {
    if !check.sweeps.is_empty() && check.in_batch.is_none() {
        return super::batch::sweep(&check, json);
    }
    let (request, skip_unchanged) = (check.request()?, check.in_batch.is_some());
    let (dump, cluster) = (check.dump.map(dump).transpose()?, check.cluster.roster(&mut check.resources)?);
    let is_fresh = check.in_batch.map_or(check.fresh, |mode| mode == InBatch::Fresh);
    let start = if is_fresh { Start::Fresh } else { Start::ResumeOrBegin };
    let dir = check.keeping.dir.clone().or_else(|| check.cluster.default_dir(&request));
    let mut report = check.resources.apply(|options| {
        trawl_checker::check(
            &request,
            dir.as_deref(),
            start,
            &Options { dump, cluster, skip_unchanged, ..options },
        )
    });
    suggest_init(&mut report, &request, check.model.config.as_deref());
    let status = check.cluster.show(&report, &check.resources, json, check.keeping.coverage);
    check.keeping.prune();
    Ok(status)
}

pub fn simulate(simulate: &Simulate, json: bool) -> Result<u8> {
    let mut request = simulate.additions.request(&simulate.model, &simulate.spec)?;
    let (depth, walks) = (simulate.depth.into(), simulate.walks);
    request.variation.strategy =
        Strategy::Simulation(Simulation { depth, walks, rejection_is_deadlock: false });
    let dir = simulate.keeping.dir.as_deref();
    let files = simulate.itf.as_deref().map(|dir| WalkFiles::create(dir, &request.spec)).transpose()?;
    let mut report = simulate.resources.apply(|options| {
        let options = files.iter().fold(options, |options, files| files.listen_to(options));
        trawl_checker::check(&request, dir, Start::ResumeOrBegin, &options)
    });
    if let Some(Err(problem)) = files.map(|files| files.finish(&report.trace)) {
        if report.problem.is_none() { &mut report.problem } else { &mut report.afterwards }
            .get_or_insert(problem);
    }
    suggest_init(&mut report, &request, simulate.model.config.as_deref());
    let status = result::report(&report, &simulate.resources, json, simulate.keeping.coverage);
    simulate.keeping.prune();
    Ok(status)
}

fn suggest_init(report: &mut Report, request: &Request, named_config: Option<&Path>) {
    if let Some(problem) = report.problem.as_mut().filter(|problem| problem.kind == Kind::ConfigSyntax)
        && named_config.is_none()
        && request.config.as_ref().is_some_and(|config| !config.exists())
    {
        let spec = shell_word(&request.spec);
        problem.message.help = Some(format!(
            "`trawl init {spec}` writes one, and --config names another; --spec, --init, --next, --invariant and --property need none"
        ));
    }
}

impl Keeping {
    fn prune(&self) {
        self.prune_but(1);
    }

    /// Leaves at least the `latest` results.
    pub fn prune_but(&self, latest: usize) {
        if self.dir.is_none()
            && let Err(problem) = runs::prune_results(RUNS.as_ref(), self.keep.get().max(latest))
        {
            diagnostic::message(&Message::warning(problem.to_string()));
        }
    }
}

impl Cluster {
    /// Host 0 speaks for all, so the others show no progress unless they are asked to.
    fn roster(&self, resources: &mut ResourceArgs) -> Result<Option<Roster>> {
        let (Some(hosts), Some(index), Some(secret)) = (&self.hosts, self.host_index, &self.secret_file)
        else {
            return Ok(None);
        };
        if index > 0 && resources.progress == ProgressStyle::Auto {
            resources.progress = ProgressStyle::None;
        }
        let listening = |roster| self.listen.iter().map(String::as_str).fold(roster, Roster::listening_at);
        Ok(Roster::read(hosts, index, secret, self.join_time).map(listening).map(Some)?)
    }

    /// Hosts may share a file system.
    fn default_dir(&self, request: &Request) -> Option<PathBuf> {
        let mut dir = runs::default_dir(request).into_os_string();
        dir.push(format!("-host{}", self.host_index?));
        Some(dir.into())
    }

    fn show(&self, report: &Report, resources: &ResourceArgs, json: bool, with_coverage: bool) -> u8 {
        let is_common = report.verdict() == Verdict::Ok || report.verdict().is_violation();
        if self.host_index > Some(0) && is_common && !json {
            return report.exit_code();
        }
        let status = result::report(report, resources, json, with_coverage);
        if self.host_index.is_some() && report.resumable && !json {
            show::line("Do so on every host, with the same --hosts, --host-index and --secret-file.");
        }
        status
    }
}

fn dump(path: PathBuf) -> Result<Dump> {
    let format = match path.extension().and_then(|extension| extension.to_str()) {
        Some("dot" | "gv") => DumpFormat::Dot(DotStyle { action_labels: true, ..DotStyle::default() }),
        Some("graphml") => DumpFormat::GraphMl,
        Some("jsonl" | "ndjson" | "json") => DumpFormat::JsonLines,
        _ => return Err(Problem::usage("--dump takes a file that ends in .dot, .graphml or .jsonl")),
    };
    Ok(Dump { path, format })
}

pub fn resume(mut resume: Resume, json: bool) -> Result<u8> {
    let suffix = resume.cluster.host_index.map(|index| format!("-host{index}")).unwrap_or_default();
    let is_own = |dir: &PathBuf| !runs::is_finished(dir) && dir.to_string_lossy().ends_with(&suffix);
    let unfinished = || runs::list(RUNS.as_ref()).into_iter().find(is_own);
    let dir = super::named_or_latest(resume.dir.or(resume.named_dir).or_else(unfinished))?;
    let (cluster, max_set_size) = (resume.cluster.roster(&mut resume.resources)?, resume.max_set_size);
    let report = resume
        .resources
        .apply(|options| trawl_checker::resume(&dir, &Options { cluster, max_set_size, ..options }));
    Ok(resume.cluster.show(&report, &resume.resources, json, resume.coverage))
}

pub fn deal(deal: &Deal, json: bool) -> Result<u8> {
    let (memory, stop) = (deal.memory.map(|size| size.as_u64()), crate::signals::stop_flag());
    trawl_checker::deal(&deal.from, &deal.to, &Options { memory, stop, ..super::without_progress() })?;
    if json {
        show::json::print(&json!({"ok": true, "dirs": show::json::paths(&deal.to)}));
    } else {
        deal.to
            .iter()
            .zip(0..)
            .for_each(|(dir, host): (_, u32)| show::line(format_args!("Host {host}: {}", shell_word(dir))));
    }
    Ok(0)
}
