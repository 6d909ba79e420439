//! Runs ahead over levels that are too narrow to pay for a pass over the disk each.
//!
//! Candidates are expanded at once, unless they are predicted to be old, and all are then settled in one batch.
//! A level is exact if all before it are, no new state before it was held back, and each of its new states has a
//! new parent. The search keeps the exact levels and drops the rest. An old state that was expanded there has
//! added only old states, so all that remains of it is its count of successors, which is taken back.
//!
//! Invariant: nothing leaves a run ahead before it is settled. It takes no checkpoint and shows no count, and a
//! fault only ends it. The fault's level is then expanded in the ordinary way, and meets it again if it is real.

mod pace;
mod validate;

use std::sync::Arc;
use std::time::{Duration, Instant};

use trawl_storage::{LogEnds, Verdicts, lock};

use self::pace::{Pace, RunResult};
use self::validate::Chunks;
use super::Driver;
use crate::bfs::frontier::Remaining;
use crate::bfs::prediction::{Prediction, Predictor};
use crate::error::{Halt, SearchResult};
use crate::model::{Model, Worker};
use crate::outcome::Phase;
use crate::stats::SearchStats;

/// The counts of actions that all marks of a run may hold together, within a factor of ten.
const MARKED_COUNTS: u64 = 1 << 12;

/// What one run ahead leaves for the next.
pub(super) struct RunAhead {
    predictor: Predictor,
    pace: Pace,
    /// A level that must be expanded in the ordinary way.
    barrier: u64,
}

impl RunAhead {
    pub fn new(actions: u32) -> Self {
        Self { predictor: Predictor::new(actions), pace: Pace::default(), barrier: 0 }
    }

    /// Notes how long an ordinary round took.
    pub fn note_round(&mut self, time: Duration) {
        self.pace.level_time += time;
    }
}

/// The start of a level, which the search can go back to.
struct Mark {
    frontier: Remaining,
    logs: LogEnds,
    /// The number of the next candidate.
    number: u64,
    expanded: u64,
    generated: Vec<u64>,
    time: Instant,
}

/// One run ahead.
struct Run {
    prediction: Arc<Prediction>,
    /// The counts at its start.
    settled: SearchStats,
    marks: Vec<Mark>,
    /// Present from the lookup until the seen set takes them.
    verdicts: Option<Verdicts>,
}

impl<M: Model> Driver<'_, '_, '_, M> {
    /// At the start of a level: runs ahead, if that is likely to pay, to the start of the same or a later one.
    pub(super) fn run_ahead(&mut self) -> SearchResult<bool> {
        let (search, states) = (self.search, &self.search.states);
        let Some(ahead) = &mut self.ahead else { return Ok(false) };
        let level_time = std::mem::take(&mut ahead.pace.level_time);
        if !states.seen().is_spilled() {
            return Ok(false);
        }
        let (level, width) = (states.frontier.level(), states.frontier.outlook(0).1);
        let (tuning, mut seen) = (&search.setup.options.tuning, states.seen_mut());
        let is_forced = tuning.run_ahead == Some(true);
        let is_resting = !is_forced && ahead.pace.is_resting(lock(&search.monitor.stats).distinct);
        seen.set_defer(if is_resting { tuning.defer } else { Some(true) });
        let batch_cost = seen.batch_cost();
        let pays = is_forced || (!is_resting && level_time < 2 * batch_cost);
        if !pays || level == ahead.barrier || !seen.can_run_ahead(width) {
            return Ok(false);
        }
        let (room, prediction) = (seen.begin_ahead()?, Arc::new(ahead.predictor.predict()));
        drop(seen);
        let settled = lock(&search.monitor.stats).clone();
        search.monitor.show_only(Some(settled.clone()));
        states.begin_ahead(prediction.clone());
        let mut run = Run { prediction, settled, marks: vec![self.mark()], verdicts: None };
        let ran = self.expand_ahead(&mut run, room, batch_cost).and_then(|has_failed| {
            search.monitor.set_phase(Phase::Settling);
            self.settle_ahead(&mut run, batch_cost).map(|()| has_failed)
        });
        let ended = self.end_ahead(run, !matches!(ran, Ok(false)));
        search.monitor.set_phase(Phase::Expanding);
        ended.and(ran).map(|_| true)
    }

    fn mark(&self) -> Mark {
        let states = &self.search.states;
        let (frontier, logs, number) =
            (states.frontier.remaining(), states.store.ends(), states.seen().logged());
        let stats = lock(&self.search.monitor.stats);
        let generated = stats.actions.iter().map(|counts| counts.generated).collect();
        Mark { frontier, logs, number, expanded: stats.expanded, generated, time: Instant::now() }
    }

    /// Expands level after level, and says whether it had to give up inside one.
    fn expand_ahead(&mut self, run: &mut Run, room: u64, batch_cost: Duration) -> SearchResult<bool> {
        let (search, states, control) = (self.search, &self.search.states, &self.search.control);
        let (first, queue) = (run.marks[0].number, states.store.queue.chunks());
        let Some(RunAhead { pace, barrier, .. }) = &self.ahead else { return Ok(false) };
        let (mut limit, barrier) = (pace.limit(batch_cost, run.marks[0].frontier.states), *barrier);
        // The queue keeps every chunk until the end, and should not outgrow the pages.
        let last_offset = queue.end().offset + (states.store.disk_bytes().0 / 2).max(64 << 20);
        // Marks grow further apart, so that going back to one loses a fixed share of the work.
        let spacing = (MARKED_COUNTS / u64::from(search.setup.model.actions().max(1))).clamp(1, 32);
        loop {
            while !states.frontier.is_empty() {
                self.threads.round(&mut self.worker);
                if (control.unpause() && control.is_halted()) || states.store.is_nearly_full() {
                    return Err(Halt::Interrupted);
                }
                control.unless_stopped()?;
                if states.has_failed_ahead() {
                    self.set_barrier(states.frontier.level());
                    return Ok(true);
                }
            }
            states.frontier.clear_slots();
            let (level, has_states) = states.frontier.advance(queue)?;
            let (number, width) = (states.seen().logged(), states.frontier.outlook(0).1);
            let marked = run.marks.last().map_or(first, |mark| mark.number);
            let is_due = control.is_checkpoint_due();
            let ends = limit.is_reached(width, is_due)
                || (is_due && search.setup.options.tuning.checkpoint_states.is_some())
                || !has_states
                || level == barrier
                || number - first + room / 16 + 4 * width > room
                || queue.end().offset > last_offset;
            if ends || (number - marked) * spacing > marked - first {
                run.marks.push(self.mark());
            }
            if ends {
                return Ok(false);
            }
        }
    }

    fn set_barrier(&mut self, level: u64) {
        self.ahead.iter_mut().for_each(|ahead| ahead.barrier = level);
    }

    /// Settles the candidates, and leaves the marks and the counts at the last exact level.
    fn settle_ahead(&mut self, run: &mut Run, batch_cost: Duration) -> SearchResult<()> {
        let (search, states, stop) = (self.search, &self.search.states, &self.search.control.stop);
        let Run { prediction, settled, marks, verdicts } = run;
        if marks.len() == 1 {
            return Ok(());
        }
        let (began, queued) =
            (Instant::now(), states.store.queue.chunks().end().items - marks[0].frontier.queued);
        let found = &*verdicts.insert(states.seen().look_up(stop)?.ok_or(Halt::Interrupted)?);
        let by_tag = found.by_tag().to_vec();
        let held = (0..).zip(&by_tag).filter(|(tag, _)| prediction.holds_back(*tag));
        let missed = held.filter_map(|(_, counts)| counts.first_new).min();
        let is_whole = missed.is_none();
        marks.retain(|mark| missed.is_none_or(|missed| mark.number <= missed));

        let chunks = |marks: &[Mark]| {
            let offsets = marks[0].frontier.chunks.end..marks[marks.len() - 1].frontier.chunks.end;
            Chunks { search, verdicts: found, offsets }
        };
        let has_old = !is_whole || by_tag.iter().map(|counts| counts.new).sum::<u64>() < queued;
        if has_old && let Some(level) = chunks(marks).last_exact_level()? {
            marks.retain(|mark| mark.frontier.level <= level);
            self.set_barrier(level);
        }
        let (first, last) = (&marks[0], &marks[marks.len() - 1]);
        let mut stats = SearchStats { expanded: last.expanded, ..settled.clone() };
        for (counts, generated) in stats.actions.iter_mut().zip(&last.generated) {
            stats.generated += generated - std::mem::replace(&mut counts.generated, *generated);
        }
        let is_counted =
            match chunks(marks).count(&mut self.worker.evaluator, &mut stats, last.frontier.level) {
                Err(halt) if halt.is_harmless() => false,
                counted => counted.map(|()| true)?,
            };
        self.worker.evaluator.truncate(0);

        let (expanded, kept_time) = (last.expanded - first.expanded, last.time - first.time);
        let useful = kept_time.mul_f64((stats.expanded - first.expanded) as f64 / expanded.max(1) as f64);
        let mut result = RunResult { began: first.time, useful, is_whole, distinct: 0, settling: began };
        if marks.len() == 1 || !is_counted {
            self.set_barrier(first.frontier.level);
        } else if let Some(found) = verdicts.take() {
            let kept = states.seen_mut().keep_ahead(found, last.number, stop)?.ok_or(Halt::Interrupted)?;
            for (tag, counts) in kept.iter().enumerate() {
                stats.actions[prediction.action(tag)].distinct += counts.new;
            }
            result.distinct = stats.distinct - settled.distinct;
            assert_eq!(
                kept.iter().map(|counts| counts.new).sum::<u64>(),
                result.distinct,
                "all new are queued"
            );
            *settled = stats;
        }
        if let Some(RunAhead { predictor, pace, .. }) = &mut self.ahead {
            let states_per_second = queued as f64 / (began - result.began).as_secs_f64();
            predictor.learn(prediction, &by_tag, (states_per_second * batch_cost.as_secs_f64() / 4.0) as u64);
            pace.learn(&result, batch_cost, settled.distinct);
        }
        Ok(())
    }

    /// Goes back to the last mark if the seen set has kept the levels up to it, and else to the first.
    fn end_ahead(&mut self, mut run: Run, has_unlogged_keys: bool) -> SearchResult<()> {
        let (search, states) = (self.search, &self.search.states);
        let mut seen = states.seen_mut();
        if seen.is_ahead() {
            seen.drop_ahead(run.verdicts)?;
            run.marks.truncate(1);
        }
        if has_unlogged_keys {
            seen.forget_recent()?;
        }
        let mark = run.marks.pop().expect("the first mark always stays");
        self.own.is_exhausted = mark.frontier.chunks.is_empty();
        states.end_ahead(mark.frontier, mark.logs)?;
        *lock(&search.monitor.stats) = run.settled;
        lock(&search.monitor.status).spilled = seen.spilled();
        search.monitor.show_only(None);
        Ok(())
    }
}
