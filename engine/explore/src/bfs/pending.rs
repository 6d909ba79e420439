//! The chunks that wait to hear from the owners of their keys which of their states are new.

use std::collections::{BTreeMap, VecDeque};

use trawl_storage::Key;
use trawl_storage::format::{OpenKeys, PendingChunk, Ticket};

use super::mail::{Answer, Question, Reference, Subject, owner};

/// A chunk about which questions have been asked.
pub(super) struct Inquiry {
    chunk: PendingChunk,
    /// How many answers about single states are missing.
    open: usize,
    /// Its level is being expanded, so the questions are about its tickets and not its keys.
    is_due: bool,
}

impl Inquiry {
    /// Returns the questions too, each with its host. `level` is the one that is being expanded.
    pub fn new(chunk: PendingChunk, number: u64, level: u64, hosts: usize) -> (Self, Vec<(usize, Question)>) {
        let (is_due, mut open, mut questions) = (chunk.level <= level, 0, Vec::new());
        assert!(!is_due || chunk.open.is_empty(), "a level ends only once all its keys have answers");
        let mut ask = |host, question, subject, states| {
            let reference = Reference { chunk: number, question };
            questions.push((host, Question { reference, level: chunk.level, subject }));
            open += states;
        };
        for (at, ticket) in (0..).zip(&chunk.selection.tickets).filter(|_| is_due) {
            let count = ticket.states().len();
            ask(ticket.host, at, Subject::Ticket { first: ticket.first, count: count as u32 }, count);
        }
        for (at, OpenKeys { states, keys, actions }) in (0..).zip(&chunk.open) {
            if let Some(first) = keys.first_chunk() {
                let subject = Subject::Keys(keys.clone().into(), actions.clone());
                ask(owner(Key::from_bytes(first), hosts), at, subject, states.len());
            }
        }
        (Self { chunk, open, is_due }, questions)
    }

    /// About the memory that it and its questions take.
    pub fn bytes(&self) -> usize {
        self.chunk.states.len() + self.open * if self.is_due { 4 } else { 48 }
    }

    fn hear(&mut self, host: usize, Answer { reference, new, ticket }: Answer) -> Option<()> {
        let (PendingChunk { selection, open, .. }, count) = (&mut self.chunk, new.count() as usize);
        let states = if self.is_due {
            selection.tickets.get(reference.question as usize)?.states()
        } else {
            let open = open.get_mut(reference.question as usize).filter(|open| open.states.len() >= count)?;
            open.keys.drain(..count * Key::BYTES);
            open.actions.drain(..count);
            open.states.drain(..count).collect()
        };
        selection.live.retain(&states, &new);
        let taken = || new.indices().map(|at| states[at as usize]);
        selection.tickets.extend(ticket.map(|first| Ticket::new(host, first, taken())));
        self.open = self.open.checked_sub(count)?;
        Some(())
    }

    fn finish(mut self) -> PendingChunk {
        self.chunk.open.clear();
        if self.is_due {
            self.chunk.selection.tickets.clear();
        }
        self.chunk
    }
}

#[derive(Default)]
pub(super) struct Pending {
    waiting: BTreeMap<u64, Inquiry>,
    /// They have all their answers.
    pub ready: VecDeque<PendingChunk>,
}

impl Pending {
    pub fn add(&mut self, number: u64, inquiry: Inquiry) {
        if inquiry.open == 0 {
            self.ready.push_back(inquiry.finish());
        } else {
            self.waiting.insert(number, inquiry);
        }
    }

    /// `None` if no such thing was asked.
    pub fn hear(&mut self, host: usize, answer: Answer) -> Option<()> {
        let number = answer.reference.chunk;
        let mut inquiry = self.waiting.remove(&number)?;
        inquiry.hear(host, answer)?;
        self.add(number, inquiry);
        Some(())
    }

    pub fn chunks(&self) -> impl Iterator<Item = &PendingChunk> {
        self.ready.iter().chain(self.waiting.values().map(|inquiry| &inquiry.chunk))
    }
}
