//! The order of conjuncts means nothing: one that reads a variable before it has a value is put off until it has.
//!
//! That happens only where TLC reports an error, so what TLC accepts keeps its order and its counts.

use std::rc::Rc;

use trawl_ir::{NodeId, Op, Quantifier};
use trawl_value::{Failed, Failure, Val};

use super::Machine;
use super::generate::{Flow, Rest};

/// The advice for a variable that is read too early, by which that failure is known.
pub(super) const ASSIGN_FIRST: &str =
    "Give it a value in some conjunct, with `=` or `\\in` and the variable alone on the left.";
/// How many values one ENABLED tries for the variables that its action leaves free.
const MOST_GUESSES: u32 = 2048;
/// Each conjunct that is followed into its branches at least doubles the work, so only the first few that wait are.
const MOST_SPLITS: usize = 4;

pub(super) type Slots<'h> = Rc<[Option<Val<'h>>]>;

/// A conjunct that has been put off.
pub(super) struct Conjunct<'h> {
    pub node: NodeId,
    /// As they were in its place. Their values live as long as the loops around it, and so as long as it.
    pub slots: Slots<'h>,
    pub failure: Box<Failure>,
    /// The outermost disjunction or `\E` of which it is in one alternative.
    pub choice: Option<NodeId>,
    /// How many variables had no value then. It is worth another try once fewer have none.
    unassigned: u32,
    is_under_way: bool,
}

/// What the innermost ENABLED has done about free variables.
#[derive(Default)]
pub(super) struct Query {
    pub guesses_left: u32,
    /// Why it cannot be false: some branch could not be decided.
    pub undecided: Option<Box<Failure>>,
}

#[derive(Default)]
pub(super) struct Postponed<'h> {
    /// A stack, for all the formulas that are being solved.
    pub conjuncts: Vec<Conjunct<'h>>,
    pub query: Query,
}

impl Postponed<'_> {
    #[inline]
    pub fn len(&self) -> u32 {
        self.conjuncts.len() as u32
    }

    /// Returns the query around the new one.
    pub fn open_query(&mut self) -> Query {
        std::mem::replace(&mut self.query, Query { guesses_left: MOST_GUESSES, undecided: None })
    }

    pub fn close_query(&mut self, outer: Query) -> Option<Box<Failure>> {
        std::mem::replace(&mut self.query, outer).undecided
    }
}

impl<'h> Machine<'h> {
    /// Whether a conjunct that fails so may succeed once more variables have values.
    pub fn may_postpone(failure: &Failure) -> bool {
        failure.help.as_deref() == Some(ASSIGN_FIRST) || failure.is_unenumerable()
    }

    /// The conjunct has failed. Runs the rest without it, if it may yet succeed.
    #[cold]
    pub(super) fn postpone(&mut self, node: NodeId, rest: Rest<'_, 'h>) -> Flow {
        let (solver, is_pick) = (self.env.solver, matches!(self.node(node).op, Op::Pick(..)));
        // A variable's set need not be finite if another conjunct gives it its value.
        let waits = |failure: &mut Box<Failure>| {
            solver.postpones
                && solver.unassigned > 0
                && Self::may_postpone(failure)
                && (is_pick || !failure.is_unenumerable())
        };
        // Effects must not run twice.
        let is_repeatable = !self.env.code.footprint(node).effects.are_ordered();
        let Some(failure) = self.failure.take_if(|failure| is_repeatable && waits(failure)) else {
            // The conjuncts before this one will see the same failure, which is not theirs.
            self.env.solver.postpones = false;
            return Err(Failed);
        };
        // In ENABLED, a part that reads no free variable may decide the whole.
        if solver.weight == 0
            && let Op::And(ref all) = self.node(node).op
            && !self.is_followed(node)
        {
            return self.conjoin(all, rest);
        }
        let (slots, unassigned) = (self.env.slots[..].into(), solver.unassigned);
        self.env.postponed.conjuncts.push(Conjunct {
            node,
            slots,
            failure,
            choice: None,
            unassigned,
            is_under_way: false,
        });
        let earlier = self.env.postponed.query.undecided.take();
        let mut flow = rest(self);
        self.env.postponed.conjuncts.pop();
        if flow == Ok(false) && self.env.postponed.query.undecided.is_some() && !self.is_followed(node) {
            flow = self.decide_by_branches(node, rest);
        }
        let undecided = &mut self.env.postponed.query.undecided;
        *undecided = undecided.take().or(earlier);
        flow
    }

    /// ENABLED is undecided with this test put off as a whole. Each of its branches may have a false guard.
    fn decide_by_branches(&mut self, mut node: NodeId, rest: Rest<'_, 'h>) -> Flow {
        while let Op::Memo(ref memo) = self.node(node).op {
            node = memo.body;
        }
        let has_parts = match self.node(node).op {
            Op::And(_) | Op::Or(_) | Op::If(..) | Op::Let(..) | Op::Bind(..) | Op::Counted(..) => true,
            Op::Loop(ref each) => each.quantifier == Quantifier::Exists,
            _ => false,
        };
        if !has_parts || !self.env.code.is_pure(node) || self.waiting().count() >= MOST_SPLITS {
            return Ok(false);
        }
        let (solver, fresh) = (self.env.solver, Query { undecided: None, ..self.env.postponed.query });
        let whole = std::mem::replace(&mut self.env.postponed.query, fresh);
        // The rest may enter this node again, and bind its slots anew.
        let flow = self.generate_parts(node, &mut |this| {
            let slots = this.env.slots[..].into();
            this.with_slots(&slots, |this, _| rest(this))
        });
        self.env.postponed.query.guesses_left = whole.guesses_left;
        if flow.is_err() && self.is_undefined() {
            (self.env.solver, self.env.postponed.query) = (solver, whole);
            return Ok(false);
        }
        flow
    }

    /// The conjuncts of the formula at hand that have yet to hold.
    pub(super) fn waiting(&self) -> impl Iterator<Item = (usize, &Conjunct<'h>)> {
        let all = self.env.postponed.conjuncts.iter().enumerate();
        all.skip(self.env.solver.first_postponed as usize).filter(|(_, each)| !each.is_under_way)
    }

    /// At the end of a formula: calls `found` for each solution of the conjuncts that were put off.
    pub(super) fn settle(&mut self, found: Rest<'_, 'h>) -> Flow {
        self.check_stack()?;
        let unassigned = self.env.solver.unassigned;
        let Some((at, conjunct)) = self.waiting().find(|(_, each)| unassigned < each.unassigned) else {
            let Some((_, stuck)) = self.waiting().next() else { return found(self) };
            let failure = stuck.failure.clone();
            return if self.env.solver.weight == 0 {
                self.guess(failure, found)
            } else {
                Err(self.raise(*failure))
            };
        };
        let (node, slots, mut choice) = (conjunct.node, conjunct.slots.clone(), conjunct.choice);
        self.env.postponed.conjuncts[at].is_under_way = true;
        let flow = self.with_slots(&slots, |this, present| {
            let flow = this.generate(node, &mut |this| {
                let flow = this.with_slots(present, |this, _| this.settle(found));
                flow.inspect_err(|Failed| (this.env.solver.postpones, choice) = (false, None))
            });
            match choice
                .filter(|&choice| flow.is_err() && this.is_undefined() && this.env.code.is_pure(choice))
            {
                // If an earlier alternative holds, this state is its solution, and the error is never reached.
                Some(choice) => this.test(choice).map(|_| {
                    this.env.solver.postpones = true;
                    false
                }),
                None => flow,
            }
        });
        self.env.postponed.conjuncts[at].is_under_way = false;
        flow
    }

    /// Runs something with these values in all slots but the variables'. It is also given those that they replace.
    pub(super) fn with_slots<T>(
        &mut self,
        slots: &Slots<'h>,
        run: impl FnOnce(&mut Self, &Slots<'h>) -> T,
    ) -> T {
        let present: Slots = self.env.slots[..].into();
        self.restore(slots);
        let result = run(self, &present);
        self.restore(&present);
        result
    }

    fn restore(&mut self, slots: &[Option<Val<'h>>]) {
        let (variables, (start, end)) = (2 * self.env.pool.width, self.env.solver.bank);
        for range in [variables..start as usize, variables.max(end as usize)..slots.len()] {
            if !range.is_empty() {
                self.env.slots[range.clone()].copy_from_slice(&slots[range]);
            }
        }
    }
}
