//! The file that all workers add to, with its frame.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::format::{DotStyle, Dump, DumpFormat, dot_escape};

const GRAPHML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="level" for="node" attr.name="level" attr.type="long"/>
<key id="action" for="edge" attr.name="label" attr.type="string"/>
<graph edgedefault="directed">
"#;

/// Graphviz joins the ranks that share a state, so a long one is written in pieces of this many.
const RANK_PIECE: usize = 4096;

/// The text of some states of one level, and of edges.
#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    pub level: u64,
    /// Each state's id, and where its text starts.
    pub states: Vec<(i64, usize)>,
}

pub struct GraphFile {
    pub format: DumpFormat,
    /// How many edges have asked for their arguments to be worked out.
    pub named_edges: AtomicU64,
    contents: Mutex<Contents>,
}

struct Contents {
    out: BufWriter<File>,
    failed: Option<io::Error>,
    states: u64,
    /// The names of the actions that have a colour.
    coloured: Vec<String>,
    /// The latest level and some of its states.
    rank: (u64, Vec<i64>),
}

/// A number in Graphviz's scheme `paired12`.
fn colour_at(position: usize) -> usize {
    (position + 1) % 12 + 1
}

impl GraphFile {
    pub fn create(dump: &Dump) -> io::Result<Self> {
        let head = match dump.format {
            DumpFormat::Dot(DotStyle { like_tlc: true, .. }) => {
                "strict digraph DiskGraph {\nnode [shape=box,style=rounded]\nedge [colorscheme=\"paired12\"]\n\
                 nodesep=0.35;\nsubgraph cluster_graph {\ncolor=\"white\";\n"
            }
            DumpFormat::Dot(_) => {
                "digraph States {\nnode [shape=box,style=rounded]\nedge [colorscheme=\"paired12\"]\n"
            }
            DumpFormat::GraphMl => GRAPHML,
            DumpFormat::JsonLines | DumpFormat::States => "",
        };
        let mut out = BufWriter::new(File::create(&dump.path)?);
        let failed = out.write_all(head.as_bytes()).err();
        let contents = Contents { out, failed, states: 0, coloured: Vec::new(), rank: (0, Vec::new()) };
        Ok(Self { format: dump.format, named_edges: AtomicU64::new(0), contents: Mutex::new(contents) })
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first failure ends the writing, and is reported by [`Self::finish`].
    pub fn fail(&self, cause: io::Error) {
        self.contents().failed.get_or_insert(cause);
    }

    pub fn add(&self, block: &Block) {
        let mut contents = self.contents();
        if contents.failed.is_none() {
            contents.failed = contents.add(self.format, block).err();
        }
    }

    pub fn colour(&self, action: &str) -> usize {
        let coloured = &mut self.contents().coloured;
        colour_at(coloured.iter().position(|name| name == action).unwrap_or_else(|| {
            coloured.push(action.to_owned());
            coloured.len() - 1
        }))
    }

    pub fn finish(&self) -> io::Result<()> {
        let mut contents = self.contents();
        contents.failed.take().map_or_else(|| contents.write_end(self.format), Err)
    }
}

impl Contents {
    fn add(&mut self, format: DumpFormat, block: &Block) -> io::Result<()> {
        let mut written = 0;
        for &(id, start) in &block.states {
            self.states += 1;
            match format {
                DumpFormat::States => {
                    self.out.write_all(&block.text[std::mem::replace(&mut written, start)..start])?;
                    writeln!(self.out, "State {}:", self.states)?;
                }
                DumpFormat::Dot(style) if style.like_tlc => self.rank(id, block.level)?,
                _ => {}
            }
        }
        self.out.write_all(&block.text[written..])
    }

    fn rank(&mut self, id: i64, level: u64) -> io::Result<()> {
        if level != self.rank.0 {
            self.write_rank()?;
            self.rank = (level, Vec::new());
        } else if self.rank.1.len() == RANK_PIECE {
            self.write_rank()?;
            self.rank.1.truncate(1);
        }
        self.rank.1.push(id);
        Ok(())
    }

    fn write_rank(&mut self) -> io::Result<()> {
        let ids: String = self.rank.1.iter().map(|id| format!("{id};")).collect();
        if ids.is_empty() { Ok(()) } else { writeln!(self.out, "{{rank = same; {ids}}}") }
    }

    fn write_end(&mut self, format: DumpFormat) -> io::Result<()> {
        match format {
            DumpFormat::GraphMl => writeln!(self.out, "</graph>\n</graphml>")?,
            DumpFormat::Dot(style) => {
                if style.like_tlc {
                    self.write_rank()?;
                    writeln!(self.out, "}}")?;
                }
                if style.colours {
                    writeln!(
                        self.out,
                        "subgraph cluster_legend {{graph[style=bold];label = \"Next State Actions\""
                    )?;
                    writeln!(self.out, "node [colorscheme=\"paired12\",style=filled]")?;
                    for (position, name) in self.coloured.iter().enumerate() {
                        let colour = colour_at(position);
                        writeln!(self.out, r#""{}" [fillcolor={colour}]"#, dot_escape(name))?;
                    }
                    writeln!(self.out, "}}")?;
                }
                writeln!(self.out, "}}")?;
            }
            DumpFormat::JsonLines | DumpFormat::States => {}
        }
        self.out.flush()
    }
}
