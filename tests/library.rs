//! Built-in operators that reach outside the model, and values on their way in and out.

use std::fs;

use serde_json::json;

use crate::support::{Finished, Project, TRAWL};

fn with_module(body: &str, config: &str) -> Project {
    let project = Project::new();
    let head =
        "---- MODULE M ----\nEXTENDS Integers, Sequences, SequencesExt, TLC, IOUtils, Json, CSV, Bitwise";
    project.write("M.tla", &format!("{head}\n{body}\n====\n"));
    project.write("M.cfg", config);
    project
}

/// A count to 6, which `check` stops at 3 the first time. `Step` is evaluated in each step.
fn stopping(definitions: &str, config: &str) -> Project {
    let pause = r#"IOExec(<<"sh", "-c", "mkdir stopped 2>/dev/null && kill $PPID && sleep 0.3; true">>)"#;
    let body = format!(
        "VARIABLE x\n{definitions}\nNext == x < 6 /\\ Step /\\ (x = 3 => {pause}.exitValue = 0) /\\ x' = x + 1"
    );
    let init = if definitions.contains("Init ==") { "" } else { "\nInit == x = 0" };
    with_module(&(body + init), &format!("INIT Init NEXT Next CHECK_DEADLOCK FALSE {config}"))
}

#[track_caller]
fn check(project: &Project, variables: &[(&str, &str)], status: i32) -> Finished {
    let arguments = ["check", "M.tla", "--allow-exec", "--workers", "1", "--memory", "200MiB"];
    let output = project.command(TRAWL, &arguments).envs(variables.iter().copied()).output();
    let run = Finished::from(output.unwrap());
    assert_eq!(run.status, Some(status), "{}\n{run}", project.read("M.tla"));
    run
}

#[test]
fn a_resumed_run_depends_on_the_variables_that_it_selects_and_no_others() {
    for selects in [
        r#"Step == IOEnv.SIZE1 # """#,
        r#"Env == IOEnv  Step == x = 1 => Env["SIZE" \o ToString(x)] # """#,
        r#"Get(name) == IF name \in DOMAIN IOEnv THEN IOEnv[name] ELSE "0"  Step == Get("SIZE1") # """#,
        r#"Given == IOEnv @@ [SIZE1 |-> "0"]  Step == Given.SIZE1 # """#,
    ] {
        let project = stopping(selects, "");
        check(&project, &[("SIZE1", "hunter2"), ("JOB", "1")], 3);
        check(&project, &[("SIZE1", "other"), ("JOB", "1")], 151).says("environment variable SIZE1");
        check(&project, &[("JOB", "1")], 151).says("environment variable SIZE1");
        check(&project, &[("SIZE1", "hunter2"), ("JOB", "2"), ("MORE", "")], 0);
    }
}

#[test]
fn a_spec_that_goes_through_the_environment_depends_on_all_of_it() {
    let project = stopping(r#"Step == \A name \in DOMAIN IOEnv : name # "FORBIDDEN""#, "");
    check(&project, &[], 3);
    check(&project, &[("ANOTHER", "")], 151).says("which environment variables are set");
    check(&project, &[], 0);
}

#[test]
fn a_resumed_run_refuses_data_that_has_changed() {
    for (reads, named) in [
        (r#"N == JsonDeserialize("data")  Step == N > 0"#, "the file data"),
        (r#"Init == x = 0 /\ CSVRecords("./data") = 1  Step == TRUE"#, "the file data"),
        (r#"Step == x = 0 => ndJsonDeserialize("data") # <<>>"#, "the file data"),
        (r#"Step == x = 0 => IOExec(<<"cat", "data">>).exitValue = 0"#, "the file data"),
        (r#"N == IOExec(<<"sh", "-c", "cat dat?">>)  Step == N.exitValue = 0"#, "the command sh"),
        (r#"Init == x = IOExec(<<"sh", "-c", "cat dat?">>).exitValue  Step == TRUE"#, "the command sh"),
        (r#"Step == IOExec(<<"sh", "-c", "cat dat?">>).exitValue = 0"#, "the command sh"),
    ] {
        let project = stopping(reads, "");
        project.write("data", "1");
        check(&project, &[], 3);
        project.write("data", "2");
        check(&project, &[], 151).says(named);
        project.write("data", "1");
        check(&project, &[], 0);
    }
}

#[test]
fn a_file_that_was_missing_must_stay_so() {
    let project = stopping(r#"Step == x = 0 => CSVRecords("later") = 0"#, "");
    check(&project, &[], 3);
    project.write("later", "");
    check(&project, &[], 151).says("the file later");
}

#[test]
fn what_the_spec_writes_itself_does_not_refuse_the_run() {
    let writes = r#"ASSUME CSVRecords("log") = 0 => CSVWrite("step", <<>>, "log")
Step == /\ CSVWrite("%s", <<x>>, "./log")
        /\ IOExec(<<"sh", "-c", "echo 1 >> tally; cat tally">>).exitValue = 0
        /\ ndJsonDeserialize("tally") # <<>>"#;
    let project = stopping(writes, "");
    check(&project, &[], 3);
    check(&project, &[], 0);
    assert_eq!(project.read("log"), "step\n0\n1\n2\n3\n4\n5\n");
}

#[test]
fn registers_and_possible_counts_survive_a_stop() {
    let counts = r#"ASSUME TLCSet(1, 0) /\ TLCSet("s:seen", {})
Step == TLCSet(1, TLCGet(1) + 1) /\ TLCSet("s:seen", TLCGet("s:seen") \cup {x})
Counted == TLCGet(1) = 6 /\ TLCGet("s:seen") = 0..5
Early == x = 1"#;
    let project = stopping(counts, "POSTCONDITION Counted _POSSIBLE Early");
    check(&project, &[], 3);
    check(&project, &[], 0);
}

#[test]
fn a_json_number_is_exact_or_an_error() {
    let project = with_module(r#"ASSUME JsonDeserialize("n.json").n = 100"#, "");
    let with = |number| project.write("n.json", &format!("{{\"a \\\"1.5\": true,\n\"n\": {number}}}"));
    for exact in ["100", "100.0", "1e2", "1000E-1", "0.1e+3"] {
        with(exact);
        check(&project, &[], 0);
    }
    for large in ["4294967396", "2147483648", "-2147483649", "1e10", "18446744073709551716"] {
        with(large);
        // Cut to 32 or 64 bits, some of these would be 100.
        check(&project, &[], 10);
    }
    for inexact in ["100.5", "100.00000000000000000001", "1e-400"] {
        with(inexact);
        check(&project, &[], 75).says("has a fraction");
    }
}

#[test]
fn an_empty_object_is_written_back_as_one() {
    let body = r#"VARIABLE held
Doc == JsonDeserialize("in.json")
ASSUME Doc[1].a = <<>> /\ Doc[1] = Doc[2] /\ ToJson(Doc[1].a) = "{}" /\ ToJson(Doc[1].b) = "[]"
ASSUME TLCSet(1, Doc) /\ JsonSerialize("register.json", TLCGet(1))
Init == held = Doc[1]
Next == JsonSerialize("state.json", held) /\ UNCHANGED held"#;
    let project = with_module(body, "INIT Init NEXT Next");
    let text = r#"[{"a":{},"b":[]},{"a":[],"b":{}}]"#;
    project.write("in.json", text);
    check(&project, &[], 0);
    assert_eq!(project.read("register.json"), text);
    assert_eq!(project.read("state.json"), r#"{"a":{},"b":[]}"#);
}

#[test]
fn an_operand_outside_an_operators_definition_is_an_error() {
    let project = with_module("", "");
    for wrong in ["shiftR(8, -1)", "5 | -2", "(-2) ^^ 5", "(-1) & (-2)", "Not(-1)", r#"atoi("1_0")"#] {
        assert_eq!(project.run(&["eval", "M.tla", "--", wrong]).status, Some(75), "{wrong}");
    }
}

#[test]
fn a_printed_value_can_be_read_back() {
    let keys = ["IF", "TRUE", "STRING", "WF_x", "12", "1a", "_", "", "a b", "Nat", "Int", "Real"];
    let mut values: Vec<_> = keys.iter().map(|key| format!("[k \\in {{\"{key}\"}} |-> -1]")).collect();
    values.push(r#"JsonDeserialize("odd.json")"#.into());
    values.push("<<-2147483647 - 1, (-1 :> {}) @@ (0 :> <<>>), -3..-1>>".into());
    let project = with_module(&format!("Value == <<{}>>", values.join(", ")), "");
    project.write("odd.json", &json!({"é": "\"\\\n\t\r\u{c}", "none": {}}).to_string());
    let printed = project.trawl("eval M.tla Value", 0).stdout;
    let again = format!("---- MODULE Again ----\nEXTENDS M\nASSUME Value =\n{printed}\n====\n");
    project.write("Again.tla", &again);
    project.trawl("check Again.tla --config M.cfg", 0);
}

#[test]
fn a_deep_value_is_shown_cut_short_and_computed_with_whole() {
    let body = r#"VARIABLE list
Nested(depth) == FoldLeft(LAMBDA inner, n : <<inner>>, <<>>, [n \in 1..depth |-> n])
ASSUME Len(ToString(Nested(2000))) = 4 * 2001
ASSUME TLCSet(1, Nested(12000)) /\ TLCGet(1) = Nested(12000)
Init == list = Nested(20000)
Next == UNCHANGED list
Flat == list = <<>>"#;
    let project = with_module(body, "INIT Init NEXT Next INVARIANT Flat");
    for form in ["", "--json"] {
        let run = project.trawl(&format!("check M.tla --workers 1 --memory 1GiB {form}"), 12);
        run.prints(&["<nested too deeply to show>"]);
        assert!(run.stdout.len() < 1 << 20);
    }
    project.trawl("trace", 0).prints(&["<nested too deeply to show>"]);
    project.trawl("eval M.tla ToString(Nested(12000))", 75).says("nested too deeply");
}

#[test]
fn a_command_dies_with_trawl() {
    let orphan = r#"IOExec(<<"sh", "-c", "exec 3> alive; sleep 600 & kill -9 $PPID; wait">>)"#;
    let project = with_module(&format!("ASSUME {orphan}.exitValue = 0"), "");
    assert!(project.command("mkfifo", &["alive"]).status().unwrap().success());
    let mut trawl = project.command(TRAWL, &["check", "M.tla", "--allow-exec"]).spawn().unwrap();
    // The pipe ends only when both the shell and its child are gone.
    assert_eq!(fs::read(project.path("alive")).unwrap(), b"");
    assert_eq!(trawl.wait().unwrap().code(), None);
}

#[test]
fn a_constant_that_reads_the_clock_does_not_refuse_the_run() {
    let project = stopping(
        r#"Began == JavaTime  ASSUME IOExec(<<"sleep", "1">>).exitValue = 0  Step == Began > 0"#,
        "",
    );
    check(&project, &[], 3);
    check(&project, &[], 0);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS refuses so low a limit on address space")]
fn the_budget_fits_a_limit_on_address_space() {
    let project = with_module("VARIABLE x  Init == x = 0  Next == x' = 1 - x", "INIT Init NEXT Next");
    for (option, memory) in [("-v", ""), ("-d", ""), ("-v", "--memory 2GiB")] {
        let line = format!("ulimit {option} 1500000 && exec \"$0\" check M.tla --json {memory}");
        let run = Finished::from(project.command("sh", &["-c", &line, TRAWL]).output().unwrap());
        let json = run.says(if memory.is_empty() { "" } else { "exceeds `ulimit -v`" }).json();
        assert_eq!(json["verdict"], "ok", "{json}");
        assert!(json["memory_budget"].as_u64().unwrap() < 1 << 30);
    }
}

#[test]
fn hosts_that_read_different_values_do_not_search_together() {
    for reads in [
        "Limit == atoi(IOEnv.LIMIT)",
        r#"Limit == IF x < 0 THEN 0 ELSE atoi(IOEnv[IF x < 0 THEN "NONE" ELSE "LIMIT"])"#,
    ] {
        let body = format!("VARIABLE x  {reads}  Init == x = 0  Next == x' = (x + 1) % 40  Inv == x < Limit");
        let project = with_module(&body, "INIT Init NEXT Next INVARIANT Inv");
        let ports = [0, 1].map(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        project.write("hosts", &ports.map(|port| port.local_addr().unwrap().to_string()).join("\n"));
        project.write("secret", "a secret that is long enough\n");
        fs::set_permissions(project.path("secret"), std::os::unix::fs::PermissionsExt::from_mode(0o600))
            .unwrap();
        let hosts = [0, 1].map(|index| {
            let line = format!(
                "check M.tla --hosts hosts --host-index {index} --secret-file secret --memory 256MiB"
            );
            let mut command = project.command(TRAWL, &Vec::from_iter(line.split(' ')));
            command.env("LIMIT", (50 + index).to_string()).spawn().unwrap()
        });
        let runs = hosts.map(|host| Finished::from(host.wait_with_output().unwrap()));
        assert_eq!(runs.each_ref().map(|run| run.status), [Some(151); 2], "{}", runs[0]);
        runs[0].says("environment variable LIMIT");
    }
}

#[test]
fn json_numbers_of_any_size_are_exact() {
    let project = Project::new();
    let body = r#"ASSUME JsonDeserialize("log.json") = <<2^64 + 1, -(2^31) - 1, 15 * 10^29, 0, 2>>"#;
    project.write("M.tla", &format!("---- MODULE M ----\nEXTENDS Integers, Json\n{body}\n====\n"));
    project.write("M.cfg", "");
    project.write("log.json", "[18446744073709551617, -2147483649, 1.5e30, -0.0e-3, 200e-2]");
    project.trawl("check M.tla", 0);
    project.write("log.json", "[1e999999999999999999999]");
    project.trawl("check M.tla", 75).says("trawl's limit");
}

#[test]
fn a_spec_can_read_a_property_that_tunes_the_tools() {
    let project = Project::new();
    let body = r#"ASSUME TLCGet("-Dtlc2.value.Values.width") = "50""#;
    project.write("M.tla", &format!("---- MODULE M ----\nEXTENDS TLC\n{body}\n====\n"));
    project.write("M.cfg", "");
    project.trawl("java -Dtlc2.value.Values.width=50 tlc2.TLC M", 0);
    project.trawl("java -Dtlc2.value.Values.width=60 tlc2.TLC M", 10);
}

#[test]
fn generated_specs_on_integers_and_strings_give_their_known_answers() {
    let project = Project::new();
    for seed in 0..8 {
        let files = trawl_specgen::exact("M", seed);
        project.write("M.tla", &files.module);
        project.write("M.cfg", &files.config);
        for engine in ["plain", "optimised", "native-at-once"] {
            let run =
                project.run(&["check", "M.tla", "--json", "--fresh", "--workers", "1", "--engine", engine]);
            assert_eq!(
                run.status,
                Some(0),
                "{engine} on seed {seed}:\n{}{}{run}",
                files.module,
                files.config
            );
            assert_eq!(run.json()["distinct"], trawl_specgen::EXACT_STATES);
        }
    }
}
