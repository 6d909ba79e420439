//! The stored model: `model.trawl`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::convert::{Hex, Stores, record, variants};
use super::value::State;

record!(Model for crate::copy::ModelCopy {
    "request" => request: Request,
    "base" => base: PathBuf,
    "files" => files: Vec<File>,
    "seed" => seed: u64,
    "texts" => texts: Vec<String>,
    #[serde(default = "first_format")] "format" => format: u32,
    #[serde(default)] "memory" => memory: Option<u64>,
    #[serde(default)] "start_time" => start_time: Option<u64>,
});

fn first_format() -> u32 {
    1
}

record!(File for trawl_model::Input {
    "path" => path: PathBuf,
    "bytes" => bytes: Hex,
});

record!(Request for crate::request::Request {
    "spec" => spec: PathBuf,
    "config" => config: Option<PathBuf>,
    "include" => include: Vec<PathBuf>,
    "class_path" => class_path: Vec<PathBuf>,
    "ignore_java_overrides" => ignore_java_overrides: bool,
    "allow_exec" => allow_exec: bool,
    "max_set_size" => max_set_size: Option<usize>,
    #[serde(default)] "tlc_action_names" => tlc_action_names: bool,
    #[serde(default)] "keep_states" => keep_states: bool,
    "variation" => variation: Variation,
    .. tlc_refusals, tool_properties
});

// A hash of this text is in the name of a default run directory, so the order of the keys is fixed too.
record!(Variation for crate::request::Variation {
    "constants" => constants: Vec<(String, String)>,
    "overrides" => overrides: Vec<(String, String)>,
    "invariants" => invariants: Vec<String>,
    "constraints" => constraints: Vec<String>,
    "postconditions" => postconditions: Vec<(String, String)>,
    "no_deadlock" => no_deadlock: bool,
    "keep_going" => keep_going: bool,
    "newest_first" => newest_first: bool,
    "no_liveness" => no_liveness: bool,
    "symmetry_with_liveness" => kept_symmetry_with_liveness: bool,
    "no_cdot" => no_cdot: bool,
    "seed" => seed: Option<u64>,
    "properties" => properties: BTreeMap<String, String>,
    "from" => from: Option<State>,
    "replay" => replay: Option<Replay>,
    "ctl" => ctl: Option<String>,
    "strategy" => strategy: Strategy,
    #[serde(default, skip_serializing_if = "Option::is_none")] "specification" => specification: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")] "init" => init: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")] "next" => next: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] "temporal" => temporal_properties: Vec<String>,
});

record!(Replay for crate::request::Replay {
    "states" => states: Vec<serde_json::Map<String, serde_json::Value>>,
    "open_ended" => open_ended: bool,
});

variants!(Strategy for crate::request::Strategy {
    "exhaustive" => Exhaustive,
    "depth_first" => DepthFirst(depth: u32),
    "simulation" => Simulation(simulation: Simulation),
});

record!(Simulation for crate::request::Simulation {
    "depth" => depth: u64,
    "walks" => walks: Option<u64>,
    "rejection_is_deadlock" => rejection_is_deadlock: bool,
});
