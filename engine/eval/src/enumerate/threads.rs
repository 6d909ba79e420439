//! Walks one plan on several threads, and keeps the order of its solutions.
//!
//! Each thread walks the conjuncts above the split by itself, and claims each block there that none has claimed.
//! A claim puts a channel in a queue, so the queue has the blocks' order.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};

use trawl_budget::Budget;
use trawl_interp::{Island, Machine};
use trawl_value::{During, Failed, Failure, Res};

use super::output::{Chunk, Output, Sink};
use super::search::{Search, machine, memory};
use super::walk::{Claim, Visitor, Walk};
use crate::Outcome;

/// What each thread needs at least, with its stack and the chunks that wait.
const THREAD_BYTES: usize = 2 << 20;
/// How many blocks a thread may be ahead of the first unfinished one, and how many chunks may wait in each.
const BLOCKS_AHEAD: usize = 16;
const CHUNKS_AHEAD: usize = 4;

type Block = Receiver<Outcome<Chunk>>;

/// Walks a plan from the calling thread, and goes on in others once it proves long. Returns whether the sink broke.
pub fn walk(search: &Search<'_>, bytes: usize, is_query: bool, sink: Sink<'_>) -> Outcome<bool> {
    let (model, mut memory) = (search.model, memory(search.model, bytes));
    let is_pure = search.plan.conjuncts.iter().all(|each| model.code.is_pure(each.node));
    let threads = if is_pure { model.settings().workers.min(bytes / THREAD_BYTES) } else { 1 };
    let (mut machine, output) = (machine(model, &mut memory), Output::new(is_query));
    let share = (threads > 1).then(|| bytes / threads / 2);
    let mut alone = Alone { search, output, sink, visits: 0, share, handed_over: None };
    machine.env.islands = search.islands();
    let flow = Walk::new(&search.plan, &search.facts, &mut alone).run(&mut machine);
    let Alone { mut output, sink, handed_over, .. } = alone;
    if (flow == Ok(true) && handed_over.is_none()) || output.flush(sink) {
        return Ok(true);
    }
    flow.map_err(|Failed| machine.take_failure(During::Init))?;
    drop(machine);
    drop(memory);
    handed_over.map_or(Ok(false), |next| together(search, (threads, bytes / threads), next, is_query, sink))
}

/// The walk of the calling thread.
struct Alone<'a, 'h> {
    search: &'h Search<'h>,
    output: Output,
    sink: Sink<'a>,
    visits: u32,
    /// The bytes of heap within which other threads could do the same, if there may be any.
    share: Option<usize>,
    /// The first block that it has left to them.
    handed_over: Option<Vec<u64>>,
}

impl<'h> Visitor<'h> for Alone<'_, 'h> {
    fn visit(&mut self, islands: &mut &'h [Island]) -> bool {
        self.search.visit(&mut self.visits, islands);
        false
    }

    fn claim(&mut self, machine: &Machine<'h>, path: &[u64]) -> Claim {
        // Each thread has its own copy of a set that has to be written out.
        let fits = |share| machine.arena.above(trawl_value::Mark::BOTTOM) <= share;
        if self.share.is_some_and(fits) && self.search.is_hot() {
            self.handed_over = Some(path.to_vec());
            return Claim::Stop;
        }
        Claim::Granted
    }

    fn found(&mut self, machine: &mut Machine<'h>) -> Res<bool> {
        self.output.add(machine, self.sink)
    }
}

fn together(
    search: &Search<'_>,
    (threads, bytes): (usize, usize),
    next: Vec<u64>,
    is_query: bool,
    sink: Sink<'_>,
) -> Outcome<bool> {
    let (next, is_over) = (&Mutex::new(next), &AtomicBool::new(false));
    let budget = &*search.model.shared.budget;
    std::thread::scope(|scope| {
        let (queue, blocks) = sync_channel::<Block>(threads * BLOCKS_AHEAD);
        let start = |_: &usize| {
            let (queue, output) = (queue.clone(), Output::new(is_query));
            let thread = std::thread::Builder::new().stack_size(search.model.settings().thread_stack());
            let helper = Helper { search, next, is_over, queue, block: None, output, visits: 0 };
            thread.spawn_scoped(scope, move || helper.run(bytes / 2)).is_ok()
        };
        if (0..threads).filter(start).count() == 0 {
            return Err(Box::new(Failure {
                outgrew_budget: true,
                ..Failure::error("No thread can be started.")
            }));
        }
        drop(queue);
        let mut chunks = blocks.iter().flatten();
        let ending = loop {
            match waiting(budget, || chunks.next()).transpose().map(|chunk| chunk.map(&mut *sink)) {
                Ok(Some(ControlFlow::Continue(()))) => {}
                ending => break ending.map(|flow| flow.is_some()),
            }
        };
        is_over.store(true, Relaxed);
        ending
    })
}

/// A thread that waits must not keep others from borrowing memory.
fn waiting<T>(budget: &Budget, wait: impl FnOnce() -> T) -> T {
    let _blocked = budget.blocked();
    wait()
}

struct Helper<'h> {
    search: &'h Search<'h>,
    /// The first block that has not been claimed.
    next: &'h Mutex<Vec<u64>>,
    is_over: &'h AtomicBool,
    queue: SyncSender<Block>,
    /// Where the solutions of the block at hand go.
    block: Option<SyncSender<Outcome<Chunk>>>,
    output: Output,
    visits: u32,
}

impl Helper<'_> {
    fn run(self, bytes: usize) {
        let (search, mut memory) = (self.search, memory(self.search.model, bytes));
        let (mut helper, mut machine) = (self, machine(search.model, &mut memory));
        machine.env.islands = search.islands();
        if Walk::new(&search.plan, &search.facts, &mut helper).run(&mut machine).is_err() {
            // Outside a block, every thread meets this error, after all blocks that come before it.
            let _blocked = search.model.shared.budget.blocked();
            if let Some(block) = helper.block.take().or_else(|| helper.open_block()) {
                helper.output.flush(&mut sender(search, &block));
                drop(block.send(Err(machine.take_failure(During::Init))));
            }
        }
    }

    fn open_block(&self) -> Option<SyncSender<Outcome<Chunk>>> {
        let (sender, receiver) = sync_channel(CHUNKS_AHEAD);
        self.queue.send(receiver).ok().map(|()| sender)
    }
}

fn sender(search: &Search<'_>, block: &SyncSender<Outcome<Chunk>>) -> impl FnMut(Chunk) -> ControlFlow<()> {
    |chunk| match waiting(&search.model.shared.budget, || block.send(Ok(chunk))) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    }
}

impl<'h> Visitor<'h> for Helper<'h> {
    fn visit(&mut self, islands: &mut &'h [Island]) -> bool {
        self.search.visit(&mut self.visits, islands);
        self.is_over.load(Relaxed)
    }

    fn claim(&mut self, _: &Machine<'h>, path: &[u64]) -> Claim {
        let _blocked = self.search.model.shared.budget.blocked();
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        if path < &next[..] {
            return Claim::Taken;
        }
        path.clone_into(&mut next);
        next.push(0);
        self.block = self.open_block();
        if self.block.is_some() { Claim::Granted } else { Claim::Stop }
    }

    fn release(&mut self) {
        if let Some(block) = self.block.take() {
            self.output.flush(&mut sender(self.search, &block));
        }
    }

    fn found(&mut self, machine: &mut Machine<'h>) -> Res<bool> {
        let block = self.block.as_ref().expect("every solution lies in a block");
        self.output.add(machine, &mut sender(self.search, block))
    }
}
