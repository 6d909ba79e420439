//! Solutions, written into chunks.

use std::ops::ControlFlow;

use trawl_interp::Machine;
use trawl_value::Res;

use crate::chunk::Writer;

/// Initial states are handed over in chunks of about this many bytes.
const CHUNK_BYTES: usize = 8 << 10;

pub struct Chunk {
    pub bytes: Vec<u8>,
    pub states: u64,
}

/// Takes chunks until it breaks.
pub type Sink<'a> = &'a mut dyn FnMut(Chunk) -> ControlFlow<()>;

#[derive(Default)]
pub struct Output {
    writer: Writer,
    states: u64,
    /// Whether only the existence of a solution matters, which is then handed over at once.
    is_query: bool,
    /// How many solutions are still to be passed over.
    pub skipped: u64,
}

impl Output {
    pub fn new(is_query: bool) -> Self {
        Self { is_query, ..Self::default() }
    }

    /// Writes the state in the machine's slots. Returns whether the sink wants no more.
    pub fn add<'h>(&mut self, machine: &mut Machine<'h>, sink: Sink<'_>) -> Res<bool> {
        let mut state = trawl_value::Vals::new();
        for at in 0..if self.is_query { 0 } else { machine.env.pool.width } {
            let value = machine.env.slots[at].ok_or_else(|| machine.incomplete(0))?;
            state.push(machine.explicit(value)?);
        }
        let weight = u64::from(machine.env.solver.weight);
        let passed = weight.min(self.skipped);
        self.skipped -= passed;
        Ok((passed..weight).any(|_| {
            self.states += 1;
            (self.writer.add(machine, &state) >= CHUNK_BYTES || self.is_query) && self.flush(sink)
        }))
    }

    /// Hands over what there is. Returns whether the sink wants no more.
    pub fn flush(&mut self, sink: Sink<'_>) -> bool {
        if self.states == 0 {
            return false;
        }
        let mut bytes = Vec::new();
        self.writer.finish(&mut bytes);
        sink(Chunk { bytes, states: std::mem::take(&mut self.states) }).is_break()
    }
}
