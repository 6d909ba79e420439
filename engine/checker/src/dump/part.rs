//! One worker's part of the graph, as text. States share most of their values, so the text of each is kept.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use trawl_eval::{Outcome, Worker};
use trawl_explore::{Edge, Observer};
use trawl_ir::Role;
use trawl_value::{Failure, State, Value};

use super::file::{Block, GraphFile};
use super::format::{DotStyle, DumpFormat, dot_escape, xml_escape};
use crate::explain::Namer;
use crate::session::Session;
use crate::state::state_text;
use crate::tla::TlaModel;
use crate::trace::label;

/// A block goes to the file once it has this many bytes.
const BLOCK_BYTES: usize = 64 << 10;
/// What a kept text costs besides its letters.
const ENTRY_BYTES: usize = 128;
const COLUMNS: usize = 80;
/// The search does not keep the arguments that depend on the state, and working them out costs a hundred times what
/// writing the edge does. No graph with more such edges can be looked at.
pub const MOST_NAMED_EDGES: u64 = 50_000;

pub struct Part<'a> {
    model: &'a TlaModel,
    file: Arc<GraphFile>,
    reader: Worker<'a>,
    namer: Namer<'a>,
    block: Block,
    /// The text of the state at hand.
    label: String,
    /// By variable and value.
    texts: HashMap<(usize, u128), String>,
    /// The bytes of those, and the most that they may have.
    kept: (usize, usize),
    /// By action: what an edge has after its two ids.
    endings: HashMap<u32, String>,
}

impl<'a> Part<'a> {
    pub fn new(session: &'a Session, model: &'a TlaModel, file: Arc<GraphFile>, bytes: usize) -> Self {
        let (reader, (block, label, texts, endings)) =
            (Worker::new(model.compiled(), bytes / 4), Default::default());
        Self {
            model,
            file,
            reader,
            namer: Namer::new(session, model),
            block,
            label,
            texts,
            kept: (0, bytes / 2),
            endings,
        }
    }

    /// Makes a state's text the label.
    fn describe(&mut self, chunk: &[u8], level: u64) -> Outcome<()> {
        let (compiled, format) = (self.model.compiled(), self.file.format);
        self.reader.truncate(0);
        let loaded = self.reader.load(chunk, level);
        let state = loaded
            .map_err(|lack| lack.unwrap_or_else(|| Failure::error("A state cannot be read.").into()))?
            .start;
        self.label.clear();
        if matches!(format, DumpFormat::Dot(_)) && !compiled.roots(Role::Alias).is_empty() {
            if compiled.needs_history(|role| role == Role::Alias) {
                self.reader.context().history = vec![Value::Record(self.reader.describe(state)?)];
            }
            self.label = dot_escape(&state_text(&self.reader.aliased(state, state)?, COLUMNS));
            return Ok(());
        }
        let names = &compiled.code().module.variables;
        for (at, name) in names.iter().enumerate() {
            let key = (at, self.reader.identity_of(state, at));
            if let Some(text) = self.texts.get(&key) {
                self.label += text;
                continue;
            }
            let text = variable_text(format, (at, names.len()), name, &self.reader.value_at(state, at)?);
            self.label += &text;
            self.kept.0 += text.capacity() + ENTRY_BYTES;
            self.texts.insert(key, text);
            if self.kept.0 > self.kept.1 {
                self.texts.clear();
                self.kept.0 = 0;
            }
        }
        Ok(())
    }

    /// `look` is how Graphviz draws it, if that is not the usual way.
    fn write_state(&mut self, id: i64, chunk: &[u8], level: u64, look: Option<&str>) -> io::Result<()> {
        self.describe(chunk, level).map_err(|failure| io::Error::other(failure.message))?;
        let (out, label) = (&mut self.block.text, &self.label);
        match (self.file.format, look) {
            (DumpFormat::States, _) => writeln!(out, "{label}\n"),
            (DumpFormat::JsonLines, _) => {
                writeln!(out, r#"{{"type":"state","id":"{id}","level":{level},"state":{{{label}}}}}"#)
            }
            (DumpFormat::GraphMl, _) => writeln!(
                out,
                r#"<node id="{id}"><data key="label">{label}</data><data key="level">{level}</data></node>"#
            ),
            (DumpFormat::Dot(_), Some(look)) => writeln!(out, r#"{id} [label="{label}",{look}]"#),
            (DumpFormat::Dot(_), None) => writeln!(out, r#"{id} [label="{label}",tooltip="{label}"];"#),
        }
    }

    /// Whether to work out the arguments of an edge of this action.
    fn names(&self, action: u32) -> bool {
        let (format, count) = (self.file.format, &self.file.named_edges);
        self.model.compiled().known_arguments(action).is_none()
            && !matches!(format, DumpFormat::States | DumpFormat::Dot(DotStyle { action_labels: false, .. }))
            && count.load(Relaxed) <= MOST_NAMED_EDGES
            && count.fetch_add(1, Relaxed) < MOST_NAMED_EDGES
    }

    /// `arguments` are those of this one step, if they have been worked out.
    fn write_edge(&mut self, [from, to]: [i64; 2], action: u32, arguments: Option<State>) -> io::Result<()> {
        let (model, file, out) = (self.model, &self.file, &mut self.block.text);
        let ending_with = |arguments: &State| {
            let name = &model.action(action).name;
            edge_ending(file, name, &label(name, arguments))
        };
        let own = arguments.as_ref().map(ending_with);
        let ending = own.as_ref().unwrap_or_else(|| {
            let known = || ending_with(model.compiled().known_arguments(action).unwrap_or(&State::new()));
            self.endings.entry(action).or_insert_with(known)
        });
        match file.format {
            DumpFormat::States => Ok(()),
            DumpFormat::JsonLines => writeln!(out, r#"{{"type":"edge","from":"{from}","to":"{to}{ending}"#),
            DumpFormat::GraphMl => writeln!(out, r#"<edge source="{from}" target="{to}{ending}"#),
            DumpFormat::Dot(_) => writeln!(out, "{from} -> {to}{ending}"),
        }
    }

    fn conclude(&mut self, written: io::Result<()>) {
        match written {
            Err(cause) => self.file.fail(cause),
            Ok(()) if self.block.text.len() >= BLOCK_BYTES => self.flush(),
            Ok(()) => {}
        }
    }
}

/// A variable's share of a state's text, with what comes between it and the one before.
fn variable_text(format: DumpFormat, (at, count): (usize, usize), name: &str, value: &Value) -> String {
    let line = || {
        let start = if at > 0 {
            "\n/\\ "
        } else if count > 1 {
            "/\\ "
        } else {
            ""
        };
        format!("{start}{name} = {}", value.pretty(COLUMNS, 0))
    };
    match format {
        DumpFormat::States => line(),
        DumpFormat::GraphMl => xml_escape(&line()),
        DumpFormat::Dot(_) => dot_escape(&line()),
        DumpFormat::JsonLines => {
            format!("{}{}:{}", if at > 0 { "," } else { "" }, serde_json::Value::from(name), value.to_json())
        }
    }
}

/// What an edge has after the digits of its second id.
fn edge_ending(file: &GraphFile, action: &str, label: &str) -> String {
    match file.format {
        DumpFormat::States => String::new(),
        DumpFormat::JsonLines => format!(r#"","action":{}}}"#, serde_json::Value::from(label)),
        DumpFormat::GraphMl => format!(r#""><data key="action">{}</data></edge>"#, xml_escape(label)),
        DumpFormat::Dot(style) => {
            let label = if style.action_labels { dot_escape(label) } else { String::new() };
            let colour = if style.colours { file.colour(action).to_string() } else { "black".into() };
            format!(r#" [label="{label}",color="{colour}",fontcolor="{colour}"];"#)
        }
    }
}

impl Observer for Part<'_> {
    fn state(&mut self, fingerprint: u128, state: &[u8], level: u64) {
        if level != self.block.level {
            self.flush();
            self.block.level = level;
        }
        self.block.states.push((fingerprint as i64, self.block.text.len()));
        let written =
            self.write_state(fingerprint as i64, state, level, (level == 1).then_some("style = filled"));
        self.conclude(written);
    }

    fn edge(&mut self, from: u128, to: u128, action: u32, _: bool) {
        let written = self.write_edge([from as i64, to as i64], action, None);
        self.conclude(written);
    }

    fn wants_rejected(&self) -> bool {
        matches!(self.file.format, DumpFormat::Dot(style) if style.constrained)
    }

    fn step(&mut self, edge: Edge, ends: &mut dyn FnMut() -> [Vec<u8>; 2]) {
        if !edge.admitted {
            let look = Some("style = filled, fillcolor=lightyellow");
            let written = self.write_state(edge.to as i64, &ends()[1], edge.level, look);
            self.conclude(written);
        }
        let arguments = self.names(edge.action).then(|| {
            let [from, to] = ends();
            self.namer.arguments(edge.action, (&from, &to), edge.level - 1)
        });
        let written = self.write_edge([edge.from as i64, edge.to as i64], edge.action, arguments);
        self.conclude(written);
    }

    fn flush(&mut self) {
        if !self.block.text.is_empty() {
            self.file.add(&self.block);
            self.block.text.clear();
            self.block.text.shrink_to(2 * BLOCK_BYTES);
            self.block.states.clear();
        }
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
