//! What a JVM's heap limit and `-D` properties mean to TLC.

use std::time::Duration;

use clap::ValueEnum;

use super::flags::{Flags, number};
use super::jvm::Jvm;

/// The least budget that any model can run in. A JVM's heap limit may be lower, as it is not all of its memory.
const LEAST_MEMORY: u64 = 64 << 20;

const QUEUE: &str = "tlc2.tool.queue.IStateQueue";

/// Properties that change TLC's answer, and that trawl does not implement.
const REFUSED: &[&str] = &[
    "tlc2.overrides.TLCOverrides",
    "tlc2.tool.impl.Tool.probabilistic",
    "tlc2.tool.impl.ModelConfig.nosymmetry",
    "tlc2.tool.impl.SpecProcessor.vetoed",
    "tlc2.tool.impl.SpecProcessor.allowCyclicRedefinitions",
    "tlc2.tool.Simulator.rl",
    "tlc2.tool.Simulator.rlaction",
    "tlc2.output.MP.warning2error",
];

pub fn apply(jvm: &Jvm, flags: &mut Flags) -> Result<(), String> {
    if let Some(key) = REFUSED.iter().find(|key| jvm.property(key).is_some_and(|value| value != "false")) {
        return Err(jvm.hand_over(&format!("the property {key}")));
    }
    let value = |key| jvm.property(key).map(|text| number::<u64>(key, text)).transpose();
    let variation = &mut flags.request.variation;
    variation.newest_first = match jvm.property(QUEUE) {
        Some("StateDeque") => true,
        None | Some("DiskStateQueue" | "MemStateQueue" | "DiskByteArrayQueue") => false,
        Some(other) => return Err(jvm.hand_over(&format!("{QUEUE}={other}"))),
    };
    variation.no_cdot = !jvm.is_set("tlc2.tool.impl.Tool.cdot");
    // A checkpoint must fit a command that differs only in how it tunes the tools.
    let is_own = |key: &String| {
        ["tlc2.", "TLA-Library", "java.", "trawl."].iter().all(|start| !key.starts_with(start))
    };
    (variation.properties, flags.request.tool_properties) =
        jvm.properties.clone().into_iter().partition(|(key, _)| is_own(key));
    if jvm.property("tlc2.TLC.stopAfter") != Some("-1") {
        flags.options.max_time = value("tlc2.TLC.stopAfter")?.map(Duration::from_secs);
    }
    flags.options.memory = jvm.heap.map(|heap| heap.max(LEAST_MEMORY));
    if let Ok(name) = std::env::var("TRAWL_ENGINE") {
        let engine = crate::args::Engine::from_str(&name, false);
        flags.options.engine = engine.map_err(|_| format!("TRAWL_ENGINE names no engine: {name}"))?.into();
    }
    flags.voice.progress_every = Duration::from_secs(value("tlc2.TLC.progressInterval")?.unwrap_or(60));
    flags.voice.width = value("tlc2.value.Values.width")?.unwrap_or(80) as usize;
    Ok(())
}
