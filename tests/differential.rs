//! Whole searches of generated protocols: each engine with shortcuts must give the plain engine's result.
//! `TRAWL_SEEDS=A..B` takes the place of the test's own seeds.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use trawl_specgen::Protocol;

use crate::support::Project;

fn seeds() -> Option<std::ops::Range<u64>> {
    let given = std::env::var("TRAWL_SEEDS").ok()?;
    given.split_once("..").map(|(first, end)| first.parse().unwrap()..end.parse().unwrap())
}

fn check(project: &Project, protocol: &Protocol, engine: &str, workers: &str) -> Value {
    let mut arguments = vec!["check", "M.tla", "--json", "--coverage", "--fresh", "--memory", "256MiB"];
    arguments.extend(["--engine", engine, "--workers", workers]);
    arguments.extend(protocol.keeps_going.then_some("--continue"));
    project.run(&arguments).json()
}

/// What must agree. The counts of a search that was cut short depend on its order, and with several workers so does
/// the action that finds a state first.
fn summary(result: &Value, is_in_order: bool) -> Value {
    let mut summary =
        json!({"verdict": result["verdict"], "trace": result["trace"].as_array().map(Vec::len)});
    if is_in_order {
        summary["violated"] = result["violated"].clone();
    }
    if result["verdict"] == "ok" || (result["queue"] == 0 && result["violations"] != 0) {
        for key in ["distinct", "generated", "depth", "violations"] {
            summary[key] = result[key].clone();
        }
        let rows = result["coverage"].as_array().unwrap().iter();
        let row =
            |row: &Value| json!([row["action"], row["generated"], is_in_order.then_some(&row["distinct"])]);
        summary["coverage"] = rows.map(row).collect();
    }
    summary
}

#[test]
fn shortcuts_change_no_result() {
    let (mut verdicts, mut states) = (BTreeSet::new(), 0);
    for seed in seeds().unwrap_or(0..40) {
        let (project, protocol) = (Project::new(), trawl_specgen::protocol("M", seed));
        let files = &protocol.files;
        project.write("M.tla", &files.module);
        project.write("M.cfg", &files.config);
        let plain = check(&project, &protocol, "plain", "1");
        assert!(plain["distinct"] != 0, "seed {seed}: {}\n{}", plain["error"], files.module);
        let workers = if protocol.depends_on_order { "1" } else { "2" };
        for (engine, workers) in [("native", "1"), ("native-at-once", workers)] {
            let (found, is_in_order) = (check(&project, &protocol, engine, workers), workers == "1");
            assert_eq!(
                summary(&found, is_in_order),
                summary(&plain, is_in_order),
                "{engine} with {workers} workers on seed {seed}:\n{}{}",
                files.module,
                files.config
            );
        }
        verdicts.insert(plain["verdict"].to_string());
        states += plain["distinct"].as_u64().unwrap();
    }
    assert!(seeds().is_some() || (verdicts.len() >= 4 && states > 30_000), "{states} states; {verdicts:?}");
}
