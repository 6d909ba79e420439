//! Runs each model on several processes over the loopback interface, with kills if asked.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::Args;

use crate::bench::{Bench, TIMED_ROWS};
use crate::case::Case;
use crate::measure::{self, Measurement};

#[derive(Args)]
pub struct Options {
    /// Processes, each with --workers workers
    #[arg(long, default_value_t = 2)]
    hosts: usize,
    /// Also run one such process alone, and give the speed-up against it. The ceiling is what the machine gives
    /// to as many processes that are not connected
    #[arg(long)]
    compare: bool,
    /// Begin the run in one process, stop it after this long, and deal it out
    #[arg(long, value_name = "TIME")]
    deal_after: Option<String>,
    /// First kill a random process this often, with a checkpoint every 100 ms
    #[arg(long, default_value_t = 0)]
    kills: u32,
    /// The longest time from a start to its kill, in seconds
    #[arg(long, default_value_t = 1.0)]
    longest: f64,
}

pub fn run(bench: &Bench, options: &Options) -> Result<()> {
    let cases = bench.answered_cases(TIMED_ROWS)?;
    println!(
        "| Model | States | Time | Peak memory | Bytes sent/state | Resumed at | One process | Speed-up | Ceiling |"
    );
    println!("|---|{}", "---:|".repeat(8));
    let mut failed = 0;
    for case in &cases {
        let row = options.row(bench, case).unwrap_or_else(|error| {
            failed += 1;
            format!("failed: {error:#}")
        });
        println!("| {} | {row} |", case.id);
    }
    ensure!(failed == 0, "{failed} rows failed");
    Ok(())
}

impl Options {
    fn row(&self, bench: &Bench, case: &Case) -> Result<String> {
        let (scratch, mut random) = (bench.scratch()?, fastrand::Rng::with_seed(bench.seed));
        self.deal_after.iter().try_for_each(|time| self.begin_alone(bench, case, scratch.path(), time))?;
        for _ in 0..self.kills {
            self.kill_one(bench, case, scratch.path(), &mut random)?;
        }
        let runs = side_by_side(self.commands(bench, case, scratch.path())?, scratch.path())?;
        runs.iter().try_for_each(|run| case.judge(&run.answer))?;
        let peak = ByteSize(runs.iter().map(|run| run.peak_memory).max().unwrap_or_default());
        ensure!(bench.memory.is_none_or(|memory| peak <= memory), "a host used {peak}");
        let (answer, seconds) = (&runs[0].answer, longest(&runs));
        let sent = answer.sent as f64 / answer.distinct.max(1) as f64;
        let mut row =
            format!("{} | {seconds:.2} s | {peak} | {sent:.1} | {} |", answer.distinct, answer.resumed_at);
        if self.compare {
            let apart = |count: usize| -> Result<f64> {
                let check =
                    |index| bench.trawl()?.check(case, &scratch.path().join(format!("{index}-of-{count}")));
                let runs = side_by_side((0..count).map(check).collect::<Result<_>>()?, scratch.path())?;
                runs.iter().try_for_each(|run| case.judge(&run.answer))?;
                Ok(longest(&runs))
            };
            let alone = apart(1)?;
            let ceiling = self.hosts as f64 * alone / apart(self.hosts)?;
            row += &format!(" {alone:.2} s | {:.2} | {ceiling:.2}", alone / seconds);
        }
        Ok(row)
    }

    fn begin_alone(&self, bench: &Bench, case: &Case, scratch: &Path, time: &str) -> Result<()> {
        let (trawl, dir) = (bench.trawl()?, scratch.join("first"));
        let verdict =
            measure::trawl(trawl.check(case, &dir)?.args(["--max-time", time]), &dir)?.answer.verdict;
        ensure!(verdict == "stopped", "the run did not stop but ended with {verdict}");
        let to = (0..self.hosts).map(|index| scratch.join(index.to_string()));
        let dealt = Command::new(&trawl.program).arg("deal").arg(&dir).arg("--to").args(to).output()?;
        ensure!(dealt.status.success(), "{}", String::from_utf8_lossy(&dealt.stderr));
        Ok(())
    }

    /// One command for each host, on ports that are free now.
    fn commands(&self, bench: &Bench, case: &Case, scratch: &Path) -> Result<Vec<Command>> {
        let listeners =
            (0..self.hosts).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
        let lines = listeners.iter().map(|listener| Ok(format!("{}\n", listener.local_addr()?)));
        let (hosts, secret) = (scratch.join("hosts"), scratch.join("secret"));
        fs::write(&hosts, lines.collect::<Result<String>>()?)?;
        fs::write(&secret, format!("{:032x}", fastrand::u128(..)))?;
        fs::set_permissions(&secret, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        let command = |index: usize| {
            let mut command = bench.trawl()?.check(case, &scratch.join(index.to_string()))?;
            command.arg("--hosts").arg(&hosts).arg("--secret-file").arg(&secret);
            command.args(["--host-index", &index.to_string()]);
            Ok(command)
        };
        (0..self.hosts).map(command).collect()
    }

    fn kill_one(&self, bench: &Bench, case: &Case, scratch: &Path, random: &mut fastrand::Rng) -> Result<()> {
        let mut children = Vec::new();
        for mut command in self.commands(bench, case, scratch)? {
            command.args(["--checkpoint-every", "100ms", "--join-time", "3s"]);
            children.push(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        }
        thread::sleep(Duration::from_secs_f64(self.longest * random.f64()));
        let mut victim = children.swap_remove(random.usize(..self.hosts));
        victim.kill().and_then(|()| victim.wait())?;
        children.iter_mut().try_for_each(|child| {
            let status = child.wait()?;
            (status.code() == Some(3))
                .then_some(())
                .with_context(|| format!("after a kill, a host ended with {status}"))
        })
    }
}

fn side_by_side(commands: Vec<Command>, scratch: &Path) -> Result<Vec<Measurement>> {
    thread::scope(|scope| {
        let start = |mut command| scope.spawn(move || measure::trawl(&mut command, scratch));
        let runs: Vec<_> = commands.into_iter().map(start).collect();
        runs.into_iter().map(|run| run.join().ok().context("a thread has panicked")?).collect()
    })
}

fn longest(runs: &[Measurement]) -> f64 {
    runs.iter().map(|run| run.seconds).fold(0.0, f64::max)
}
