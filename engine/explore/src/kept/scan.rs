//! Asks a question of every kept state, on all workers.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{panic, thread};

use crossbeam_channel::RecvTimeoutError;
use trawl_storage::{Block, Log, Reader, lock};

use super::block::{self, Origins, Unpacked};
use super::states::{KeptState, KeptStates, failure};
use crate::error::{Error, FOREIGN, Halt, SearchResult};
use crate::memory::MemoryPlan;
use crate::model::{Fault, Model, Worker};
use crate::options::Options;
use crate::pool::load;

/// What a scan finds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether the model's checks of a state pass. As in a search, states that a constraint rejects count too.
    Invariants,
    /// Which distinct states satisfy the model's first state atom.
    Atom {
        /// How many of them to name.
        listed: usize,
    },
}

/// Gives a kept chunk in the scanning model's own encoding, or `None` if it can be loaded as it is.
pub type Translate<'a, F> = dyn Fn(&[u8]) -> Result<Option<Vec<u8>>, F> + Sync + 'a;

/// A scan's callbacks.
pub struct ScanHooks<'a, F> {
    /// Called for each chunk, on a thread that can evaluate. A fault is the scan's error.
    pub translate: &'a Translate<'a, F>,
    /// Is told, on the caller's thread, how many distinct states have been scanned.
    pub progress: &'a mut dyn FnMut(u64),
}

/// The end of a scan.
pub struct Scan<F> {
    /// The distinct states that it has looked at. That is all of them, unless it met a fault or was stopped.
    pub states: u64,
    /// How many of them satisfy the atom.
    pub matches: u64,
    /// The least of those.
    pub listed: BTreeSet<KeptState>,
    /// A fault of the least level that has one. An error comes after a violation, as in a search.
    pub fault: Option<(F, KeptState)>,
    /// The stop flag was set, so the other fields say nothing.
    pub is_stopped: bool,
    /// The threads that it had.
    pub workers: usize,
}

struct Scanner<'a, M: Model> {
    model: &'a M,
    log: &'a Log,
    question: Question,
    translate: &'a Translate<'a, M::Fault>,
    stop: &'a AtomicBool,
    /// The offset of the next block, which is `None` once no more are wanted.
    cursor: Mutex<(Option<u64>, Reader)>,
    /// The level of the best fault so far.
    last_level: AtomicU64,
    scan: Mutex<Scan<M::Fault>>,
}

impl KeptStates {
    /// Scans the states with `model`, of which only the checks or the atom are evaluated. Of the options it heeds
    /// the workers, the memory and the stop flag.
    pub fn scan<M: Model>(
        &self,
        model: &M,
        question: Question,
        options: &Options,
        ScanHooks { translate, progress }: ScanHooks<'_, M::Fault>,
    ) -> Result<Scan<M::Fault>, Error> {
        let (plan, log) = (&MemoryPlan::new(model, options, false, None)?, self.stored.states());
        let shares: Vec<_> = (1..plan.workers).map_while(|_| plan.reserve_worker().ok()).collect();
        let workers = shares.len() + 1;
        let scanner = &Scanner {
            model,
            log,
            question,
            translate,
            stop: &options.stop,
            cursor: Mutex::new((Some(0), Reader::in_order())),
            last_level: u64::MAX.into(),
            scan: Mutex::new(Scan {
                states: 0,
                matches: 0,
                listed: BTreeSet::new(),
                fault: None,
                is_stopped: false,
                workers,
            }),
        };
        let worked = thread::scope(|scope| {
            let (working, done) = crossbeam_channel::bounded::<()>(0);
            let mut spawned = (0..workers).map(|index| {
                let (builder, working) =
                    (thread::Builder::new().name(format!("worker {index}")), working.clone());
                builder.stack_size(model.needs().stack.max(2 << 20)).spawn_scoped(scope, move || {
                    let _working = working;
                    scanner.work(index, plan.worker_memory).inspect_err(|_| lock(&scanner.cursor).0 = None)
                })
            });
            let first = spawned.next().transpose().map_err(Error::Thread)?;
            let threads: Vec<_> = first.into_iter().chain(spawned.map_while(Result::ok)).collect();
            drop(working);
            while done.recv_timeout(options.progress_every) == Err(RecvTimeoutError::Timeout) {
                let states = lock(&scanner.scan).states;
                progress(states);
            }
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        });
        let mut scan = lock(&scanner.scan);
        let (listed, fault) = (std::mem::take(&mut scan.listed), scan.fault.take());
        let scan = Scan { listed, fault, is_stopped: options.stop.load(Relaxed), ..*scan };
        if !scan.is_stopped {
            worked.map_err(failure)?;
            assert!(
                scan.fault.is_some() || scan.states == self.stored.stats.distinct,
                "a scan meets every state"
            );
        }
        Ok(scan)
    }
}

impl<M: Model> Scanner<'_, M> {
    fn work(&self, index: usize, memory: usize) -> SearchResult<()> {
        let mut worker = self.model.worker(index, memory);
        while let Some((level, block)) = self.next()? {
            let Unpacked { origins, chunk } = block::unpack(self.log, &block)?;
            let chunk = (self.translate)(&chunk).map_err(|fault| Halt::of(&fault))?.unwrap_or(chunk);
            let states = load(&mut worker, &chunk, level)?;
            let indices = match origins {
                Origins::Queued { live, .. } => live,
                Origins::Rejected(steps) => (0..steps.len() as u32).collect(),
            };
            if indices.last().is_some_and(|last| *last as usize >= states.len()) {
                return Err(FOREIGN.into());
            }
            let (name, mut matching) = (|index| KeptState { level, offset: block.offset, index }, Vec::new());
            for index in indices {
                let (state, mut bits) = (states.start + index, [0]);
                let answered = match self.question {
                    Question::Invariants if level == 1 => worker.check_initial(state),
                    Question::Invariants => worker.check_state(state),
                    Question::Atom { .. } => worker.state_atoms(state, &mut bits),
                };
                match answered {
                    Ok(()) if bits == [0] => {}
                    Ok(()) => matching.push(index),
                    Err(_) if self.stop.load(Relaxed) => return Ok(()),
                    Err(fault) => self.offer(fault, name(index)),
                }
            }
            // This returns what the evaluator has borrowed, which others may be waiting for.
            worker.truncate(0);
            let scan = &mut *lock(&self.scan);
            scan.states += u64::from(block.items);
            scan.matches += matching.len() as u64;
            if let Question::Atom { listed } = self.question {
                scan.listed.extend(matching.into_iter().take(listed).map(name));
                while scan.listed.len() > listed {
                    scan.listed.pop_last();
                }
            }
        }
        Ok(())
    }

    /// The next block that bears on the answer, and its level.
    fn next(&self) -> SearchResult<Option<(u64, Block)>> {
        let (next, reader) = &mut *lock(&self.cursor);
        while let Some(offset) =
            next.filter(|offset| *offset < self.log.end().offset && !self.stop.load(Relaxed))
        {
            let block = self.log.read(offset, reader)?;
            let head = block::head(self.log, &block)?;
            *next = Some(block.end());
            match (head.level <= self.last_level.load(Relaxed), head.is_rejected) {
                (true, false) => return Ok(Some((head.level, block))),
                (true, true) if self.question == Question::Invariants => {
                    return Ok(Some((head.level, block)));
                }
                // A level's distinct states follow all states of the levels before it.
                (false, false) => *next = None,
                (_, true) => {}
            }
        }
        Ok(None)
    }

    #[cold]
    fn offer(&self, fault: M::Fault, state: KeptState) {
        let precedence =
            |fault: &M::Fault, state: KeptState| (state.level, fault.is_error(), fault.rank(), state);
        let best = &mut lock(&self.scan).fault;
        if best.as_ref().is_none_or(|(known, at)| precedence(&fault, state) < precedence(known, *at)) {
            *best = Some((fault, state));
            self.last_level.store(state.level, Relaxed);
        }
    }
}
