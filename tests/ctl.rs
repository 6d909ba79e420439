//! `trawl ctl`.

use serde_json::json;

use crate::support::{FAILS, Project};

const KRIPKE: &str = r#"{
    "Atoms": ["a", "b", "c", "d"],
    "States": {"s1": ["a"], "s2": ["a", "b"], "s3": ["b", "c"], "s4": ["b", "c", "d"], "s5": ["b"], "s6": ["c"], "s7": ["d"]},
    "Starts": ["s1"],
    "Trans": {"s1": ["s2"], "s2": ["s3", "s4"], "s3": ["s4"], "s4": ["s7"], "s5": ["s6"], "s6": ["s5", "s7"], "s7": ["s5"]}
}"#;

#[test]
fn a_kripke_structure_lists_the_states_that_satisfy() {
    let project = Project::new();
    project.write("k.json", &format!("\u{feff}{}", KRIPKE.replace('\n', "\r\n")));
    let satisfying = |formula, status| {
        project.trawl(&format!("ctl k.json '{formula}' --json"), status).json()["satisfying"].clone()
    };
    assert_eq!(satisfying("EX a", 0), json!(["s1"]));
    assert_eq!(satisfying("E a U b", 0), json!(["s1", "s2", "s3", "s4", "s5"]));
    assert_eq!(satisfying("EG a", 13), json!([]));
    project.trawl("ctl k.json 'AG NOT d'", 13).prints(&["no start state", "Counterexample: s1 -> s2 -> s4"]);
    project.trawl("ctl k.json 'EF z'", 2).says("\"z\"");
    project.trawl("ctl k.json 'EF (a'", 2).says("column");
    project.write("k.json", &KRIPKE.replace(r#"["s1"]"#, r#"["s9"]"#));
    project.trawl("ctl k.json a", 150).says("s9");
}

#[test]
fn a_spec_gives_its_state_predicates_as_atoms() {
    let project = Project::counting(FAILS);
    project.trawl("ctl Count.tla 'EF ~Small'", 0).prints(&[
        "every start state",
        "16 reachable states",
        "witness",
        "x = 2",
    ]);
    project.trawl("trace --eval 'x + 1'", 0).prints(&["witness", "x + 1 = 3"]);
    let json = project.trawl("ctl Count.tla 'AG EF Small' --json", 13).json();
    assert_eq!(
        (&json["holds_in_any"], &json["distinct"], &json["trace"][2]["state"]["x"]),
        (&json!(false), &json!(16), &json!(2))
    );
    project.trawl("ctl Count.tla 'EF IncY'", 2).says("not a state predicate");
}
