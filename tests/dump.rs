//! The state graph as a file.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Project;

#[test]
fn all_workers_write_the_same_graph_as_one() {
    let project = Project::new();
    project.write(
        "Grid.tla",
        r"---- MODULE Grid ----
EXTENDS Naturals
VARIABLES cells, tag
Init == cells = [i \in 1..5 |-> 0] /\ tag = {}
Turn(i) == cells' = [cells EXCEPT ![i] = (@ + 1) % 6] /\ UNCHANGED tag
Next == \E i \in 1..5 : Turn(i)
====",
    );
    project.write("Grid.cfg", "INIT Init NEXT Next");
    let [alone, together] = [1, 2].map(|workers| {
        let run = project.trawl(&format!("check Grid --json --workers {workers} --dump g.jsonl"), 0);
        assert_eq!(run.json()["workers"], workers);
        let mut lines: Vec<_> = project.read("g.jsonl").lines().map(str::to_owned).collect();
        lines.sort();
        lines
    });
    assert!(alone == together);
    let lines: Vec<Value> = alone.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (states, edges): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line["type"] == "state");
    let distinct =
        |lines: &[&Value], key| lines.iter().map(|line| line[key].to_string()).collect::<BTreeSet<_>>();
    assert_eq!((states.len(), distinct(&states, "state").len(), edges.len()), (7776, 7776, 5 * 7776));
    assert!(
        distinct(&states, "id") == distinct(&edges, "from")
            && distinct(&states, "id") == distinct(&edges, "to")
    );
    assert_eq!(distinct(&edges, "action").len(), 5);
}

#[test]
fn rejected_states_are_drawn_on_request() {
    let project = Project::counting("SPECIFICATION Spec CHECK_DEADLOCK FALSE CONSTRAINT Small");
    for (options, yellow, edges) in [("dot", 0, 10), ("dot,constrained", 4, 14)] {
        project.trawl(&format!("java tlc2.TLC -dump {options} g Count"), 0);
        let graph = project.read("g.dot");
        assert_eq!(
            (graph.matches("lightyellow").count(), graph.matches(" -> ").count()),
            (yellow, edges),
            "{graph}"
        );
    }
}

#[test]
fn edges_show_arguments_that_depend_on_the_state() {
    let project = Project::new();
    let actions = r"Take(m) == box' = box \ {m}  Next == \E m \in box : Take(m)";
    project.write(
        "Box.tla",
        &format!("---- MODULE Box ----\nVARIABLE box\nInit == box = {{1, 2}}\n{actions}\n===="),
    );
    project.write("Box.cfg", "INIT Init NEXT Next CHECK_DEADLOCK FALSE");
    project.trawl("check Box --dump g.dot", 0);
    assert_eq!(["Take(1)", "Take(2)"].map(|label| project.read("g.dot").matches(label).count()), [2, 2]);
}
