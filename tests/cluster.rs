//! Several processes on the loopback interface.

use std::fs::{self, Permissions};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::formats::format_1;
use crate::support::{FAILS, Finished, PASSES, Project, TRAWL};

fn write_secret(project: &Project, name: &str, text: &str) {
    project.write(name, text);
    fs::set_permissions(project.path(name), Permissions::from_mode(0o600)).unwrap();
}

/// Writes the file `hosts` with free ports, and the secret.
fn enlist(project: &Project, hosts: usize) -> Vec<String> {
    let listeners: Vec<_> = (0..hosts).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let addresses: Vec<_> =
        listeners.iter().map(|listener| listener.local_addr().unwrap().to_string()).collect();
    project.write("hosts", &format!("\u{feff}# The hosts\r\n{}", addresses.join("\r\n")));
    write_secret(project, "secret", "a secret that is long enough\n");
    addresses
}

fn on_host(line: &str, index: usize) -> String {
    let secret = if line.contains("--secret-file") { "" } else { " --secret-file secret" };
    format!("{line} --hosts hosts --host-index {index}{secret} --memory 256MiB")
        .replace('%', &index.to_string())
}

fn spawn(project: &Project, line: &str, index: usize) -> Child {
    project.command(TRAWL, &on_host(line, index).split(' ').collect::<Vec<_>>()).spawn().unwrap()
}

fn wait(child: Child, status: i32) -> Finished {
    let run = Finished::from(child.wait_with_output().unwrap());
    assert_eq!(run.status, Some(status), "{run}");
    run
}

fn run_all(project: &Project, hosts: usize, line: &str, status: i32) -> Vec<Finished> {
    enlist(project, hosts);
    let children: Vec<_> = (0..hosts).map(|index| spawn(project, line, index)).collect();
    children.into_iter().map(|child| wait(child, status)).collect()
}

#[test]
fn all_hosts_give_one_machines_answer() {
    for run in run_all(&Project::counting(PASSES), 3, "check Count --json", 0) {
        assert_eq!((run.json()["distinct"].as_u64(), run.json()["depth"].as_u64()), (Some(16), Some(7)));
    }
    let runs = run_all(&Project::counting(FAILS), 2, "check Count", 12);
    runs[0].prints(&["Invariant Small is violated", "State 3: IncX(1)"]);
    assert_eq!(runs[1].stdout, "");
}

/// Three counters in one action. Only the host that takes the step `Odd` learns that `x` need not be a record.
const GRID: &str = r"---- MODULE Grid ----
EXTENDS Naturals
VARIABLES x, y, z, odd
Init == x = [n |-> 0] /\ y = 0 /\ z = 0 /\ odd = FALSE
X == x.n < 11 /\ x' = [x EXCEPT !.n = @ + 1] /\ UNCHANGED <<y, z, odd>>
Y == y < 11 /\ y' = y + 1 /\ UNCHANGED <<x, z, odd>>
Z == z < 11 /\ z' = z + 1 /\ UNCHANGED <<x, y, odd>>
Odd == x.n + y + z = 0 /\ x' = 0 /\ odd' = TRUE /\ UNCHANGED <<y, z>>
Next == (~odd /\ (X \/ Y \/ Z)) \/ Odd
Even == ~odd
====
";

#[test]
fn hosts_that_pack_states_differently_lose_no_side_of_a_diamond() {
    let project = Project::new();
    project.write("Grid.tla", GRID);
    project.write("Grid.cfg", "INIT Init NEXT Next CONSTRAINT Even CHECK_DEADLOCK FALSE");
    for run in run_all(&project, 2, "check Grid --json --engine native-at-once", 0) {
        assert_eq!(run.json()["distinct"], 12 * 12 * 12);
    }
}

/// One parent's successors are more than a round may hold.
const HEAVY: &str = r"---- MODULE Heavy ----
EXTENDS Naturals
VARIABLES n, load
Init == n = 0 /\ load = [i \in 1..100000 |-> 7001 * i]
Next == \E k \in 1..100 : n = 0 /\ n' = k /\ UNCHANGED load
====
";

#[test]
fn a_parent_that_is_left_for_an_exchange_is_counted_once() {
    let project = Project::new();
    project.write("Heavy.tla", HEAVY);
    project.write("Heavy.cfg", "INIT Init NEXT Next CHECK_DEADLOCK FALSE");
    for json in run_all(&project, 2, "check Heavy --json", 0).iter().map(Finished::json) {
        assert_eq!((json["distinct"].as_u64(), json["generated"].as_u64()), (Some(101), Some(101)));
    }
}

#[test]
fn liveness_is_checked() {
    let project = Project::counting(&format!("{PASSES} PROPERTY Ends"));
    for run in run_all(&project, 2, "check Count --json", 13) {
        assert_eq!(run.json()["loop"]["stuttering"], true);
    }
}

/// Host 0 prints far more than a pipe holds, so the search cannot finish before the test reads on.
const TALKS: &str = r#"---- MODULE Talks ----
EXTENDS Naturals, TLC
VARIABLES a, b
Init == a = 0 /\ b = 0
Next == /\ PrintT(<<"a line of some length that fills the pipe", a + b>>)
        /\ (a' = (a + 1) % 100 /\ b' = b) \/ (b' = (b + 1) % 100 /\ a' = a)
====
"#;

fn silent(project: &Project, line: &str, index: usize) -> Child {
    let line = on_host(line, index);
    let mut command = project.command(TRAWL, &line.split(' ').collect::<Vec<_>>());
    command.stderr(std::process::Stdio::null()).spawn().unwrap()
}

fn talking(hosts: usize) -> (Project, Vec<String>) {
    let project = Project::new();
    project.write("Talks.tla", TALKS);
    project.write("Talks.cfg", "INIT Init NEXT Next");
    let addresses = enlist(&project, hosts);
    (project, addresses)
}

#[test]
fn a_stopped_run_is_dealt_out_and_resumed() {
    let (project, _) = talking(3);
    let others = [1, 2].map(|index| silent(&project, "check Talks --dir old%", index));
    let first = project.start(&on_host("check Talks --dir old%", 0), "30>>");
    let stopped = first.signal(Signal::TERM);
    assert_eq!(stopped.status, Some(3));
    stopped.prints(&["trawl resume old0", "the same --hosts"]);
    others.into_iter().for_each(|other| drop(wait(other, 3)));
    project.trawl("resume old1", 151).says("host 1 of 3");
    project.trawl("deal old0 old1 --to new0 new1", 2).says("each host");
    assert!(project.command("cp", &["-R", "old0", "copy"]).status().unwrap().success());
    project.trawl("deal old0 old1 copy --to new0 new1", 2).says("of the same host");
    project.trawl("deal old2 old0 old1 --to new0 new1", 0);
    project.trawl("deal old0 old1 old2 --to one", 0);
    enlist(&project, 2);
    let resumed = [0, 1].map(|index| silent(&project, "resume new% --json", index)).map(|host| wait(host, 0));
    for json in resumed.iter().chain([&project.trawl("resume one --json", 0)]).map(Finished::json) {
        assert_eq!((json["distinct"].as_u64(), json["depth"].as_u64()), (Some(10_000), Some(199)));
        assert!(json["resumed_at"].as_u64() > Some(100));
    }
}

#[test]
fn a_run_that_began_on_one_host_is_dealt_out() {
    let (project, _) = talking(3);
    project.write("Talks.tla", &TALKS.replace("====", "Near == a + b < 150\n===="));
    project.start("check Talks --dir alone --invariant Near", "30>>").signal(Signal::TERM);
    project.trawl("deal alone --to new0 new1 new2", 0);
    for host in [0, 1, 2].map(|index| silent(&project, "resume new% --json", index)) {
        let json = wait(host, 12).json();
        assert!(json["resumed_at"].as_u64() > Some(100));
        assert_eq!(json["trace"].as_array().unwrap().len(), 151);
    }
    project.trawl("deal new0 new1 new2 --to again", 2).says("has finished");
}

/// The first release logged lineage in place of links, and stopped with whole states in its inboxes.
#[test]
fn a_cluster_of_format_1_goes_on_with_or_without_dealing() {
    for (run, status) in [("passing", 0), ("violating", 12)] {
        let project = format_1();
        project.trawl(&format!("deal {run}-host0 {run}-host1 --to new0 new1 new2"), 0);
        project.trawl("deal new0 new1 new2 --to one", 0);
        let mut runs = run_all(&project, 2, &format!("resume {run}-host% --json"), status);
        runs.extend(run_all(&project, 3, "resume new% --json", status));
        runs.push(project.trawl("resume one --json", status));
        for json in runs.iter().map(Finished::json) {
            assert!(json["resumed_at"].as_u64() > Some(100));
            match status {
                0 => assert_eq!((json["distinct"].as_u64(), json["depth"].as_u64()), (Some(2640), Some(40))),
                _ => assert_eq!(json["trace"].as_array().unwrap().len(), 22),
            }
        }
    }
}

#[test]
fn a_frozen_host_is_named_and_holds_up_no_stop() {
    let (project, addresses) = talking(2);
    let mut other = silent(&project, "check Talks", 1);
    let first = project.start(&on_host("check Talks --json", 0), "30>>");
    kill_process(Pid::from_child(&other), Signal::STOP).unwrap();
    let stopped = first.signal(Signal::TERM);
    other.kill().and_then(|()| other.wait()).unwrap();
    assert_eq!(stopped.status, Some(3));
    stopped.prints(&[&format!("host 1 ({}) is lost: it did not answer the stop", addresses[1])]);
}

#[test]
fn a_host_listens_where_it_is_told_and_says_for_whom_it_waits() {
    let project = Project::counting(PASSES);
    let addresses = enlist(&project, 2);
    let line = format!("{} --listen {}", on_host("check Count", 0), addresses[0]);
    project.write("own", &format!("127.0.0.1:1\n{}\n", addresses[1]));
    let awaited = format!("waiting for host 1 ({}) to join", addresses[1]);
    let _first = project.start(&line.replace("--hosts hosts", "--hosts own"), &awaited);
    assert_eq!(wait(spawn(&project, "check Count --json --listen 127.0.0.1", 1), 0).json()["distinct"], 16);
}

#[test]
fn a_dead_host_is_named_and_junk_is_not_fatal() {
    let (project, addresses) = talking(2);
    let other = silent(&project, "check Talks --json", 1);
    let first = project.start(&on_host("check Talks", 0), "30>>");
    TcpStream::connect(&addresses[1]).unwrap().write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    first.signal(Signal::KILL);
    let error = wait(other, 3).json()["error"].to_string();
    assert!(error.contains(&format!("host 0 ({}) is lost", addresses[0])), "{error}");
    for host in [0, 1].map(|index| silent(&project, "resume --json", index)) {
        assert_eq!(wait(host, 0).json()["distinct"], 10_000);
    }
}

#[test]
fn strangers_and_absentees_are_named() {
    let project = Project::counting(PASSES);
    enlist(&project, 2);
    write_secret(&project, "wrong", "another secret of some length");
    let first = spawn(&project, "check Count", 0);
    wait(spawn(&project, "check Count --secret-file wrong", 1), 2).says("refused this host's secret");
    wait(spawn(&project, "check Count --no-deadlock", 1), 151).says("host 0").says("another model");
    wait(first, 151).says("not a host with this run's secret").says("host 1");
    wait(spawn(&project, "check Count --join-time 100ms", 1), 3).says("host 0").says("did not join");
}

#[test]
fn a_bad_roster_is_refused_with_its_place() {
    let project = Project::counting(PASSES);
    enlist(&project, 2);
    project.trawl(&on_host("check Count", 2), 2).says("no host 2");
    project.write("secret", "short");
    project.trawl(&on_host("check Count", 0), 2).says("shorter than");
    project.write("hosts", "127.0.0.1:7000\n127.0.0.1\n");
    project.trawl(&on_host("check Count", 0), 2).says("hosts:2: expected host:port");
}
