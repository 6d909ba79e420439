//! The language server under a real client, headless Neovim, which `scripts/setup --tests` installs.

use crate::support::{Finished, Project, TRAWL, repository};

const LIMITS: &str =
    "---- MODULE Limits ----\nCONSTANT Most\n\\* One more than fits.\nBeyond == Most\n====\n";

const CLOCK: &str = r"---- MODULE Clock ----
EXTENDS Naturals, Limits
VARIABLE hour
Init == hour = 0
Tick == hour' = hour + 1
Spec == Init /\ [][Tick]_hour
Safe == /\ hour \in Nat
        /\ (* 𝕏 *) hour < Beyond
====
";

fn drive(scenario: &str, config: &str) {
    let project = Project::new();
    project.write("my specs/Limits.tla", LIMITS);
    project.write("my specs/Clock.tla", CLOCK);
    project.write("my specs/Clock.cfg", config);
    let script = format!("luafile {}", repository().join("tests/lsp/neovim.lua").display());
    let mut nvim = project.command("nvim", &["--headless", "--clean", "-n", "-c", &script]);
    nvim.env("TRAWL", TRAWL).env("SCENARIO", scenario);
    nvim.envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, project.path("nvim"))));
    let run = Finished::from(nvim.output().expect("Neovim is installed; run scripts/setup --tests"));
    assert!(run.status == Some(0) && run.stdout.contains("passed"), "{run}");
}

#[test]
fn neovim_edits_jumps_and_checks() {
    drive("edit", "SPECIFICATION Spec INVARIANT Safe CONSTANT Most = 3");
}

#[test]
fn neovim_stops_and_resumes_and_checks_on_save() {
    drive("stop", "SPECIFICATION Spec CONSTANT Most = 3");
}
