//! Traces an assignment as [factors](crate::packed::factors): a trie for each part that it writes.
//!
//! What picks the part, such as the keys of an EXCEPT, is read on the action's own path. What gives the part its
//! value is read in the factor's trie, and is forgotten afterwards, so that it does not multiply the paths that follow.

use trawl_ir::{Binary, Deferral, NodeId, Op, Quantifier, Slot, Update};
use trawl_value::Val;

use super::{Origin, Stop, Trace, Traced, Tracer};
use crate::layout::Form;
use crate::packed::edits::name_of;
use crate::packed::shape::domain_of;
use crate::packed::trie::{Edge, NO_PART, Reading, Target};

/// The first assignment of a branch, unless it is factored.
#[derive(Clone, Copy)]
pub struct Site {
    pub assignment: NodeId,
    /// No trace has come this way before.
    pub is_new: bool,
}

/// A part, with its values before and after the step.
#[derive(Clone, Copy)]
struct Write<'h> {
    part: u32,
    old: Val<'h>,
    new: Val<'h>,
}

impl<'h> Tracer<'_, 'h> {
    /// Whether an assignment is traced as factors. From the first that is, so are all on its branch.
    pub(super) fn is_factored(&mut self, assignment: NodeId) -> bool {
        // Branches that are traced as one share their path, and a factor goes with all solutions beyond it.
        if self.is_query || self.merged.is_some() {
            return false;
        } else if self.is_factoring || self.site.is_some() {
            return self.is_factoring;
        }
        let edge = self.tries.edges[self.at as usize];
        if !self.tries.sites.is_factored(assignment) {
            self.site = Some(Site { assignment, is_new: edge.target == Target::Missing });
            return false;
        }
        // A factor of no part tells these paths from those of whole edits, which it cuts off.
        if (edge.target, edge.cell) != (Target::Factor, NO_PART) {
            self.add_factor(NO_PART);
        }
        (self.at, self.is_factoring) = (self.tries.edges[self.at as usize].first + 1, true);
        true
    }

    fn add_factor(&mut self, part: u16) {
        let first = self.tries.allocate(2) as usize;
        self.tries.point(self.at, Target::Factor, first..first + 2).cell = part;
    }

    /// The value that a node gives a next-state variable.
    pub(super) fn factored(&mut self, variable: Slot, node: NodeId) -> Trace<Traced<'h>> {
        let (part, before) = (variable - self.reading.machine.env.pool.width as u32, self.factors.len());
        let (old, value) = (self.slot(part)?.0, self.interpret(node)?);
        let new = self.reading.machine.explicit(value)?;
        self.write(Write { part, old, new }, node)?;
        Ok((value, if self.factors.len() > before { Origin::Factored(part) } else { Origin::Part(part) }))
    }

    /// Branches on what the factors have done to a variable. Its next value then follows from its old one.
    pub(super) fn call_factors(&mut self, variable: u32) -> Trace<()> {
        for at in 0..self.factors.len() {
            let (part, trie) = self.factors[at];
            if self.reading.dictionary.layout[part].variable == variable {
                self.reading.state.fit(self.reading.dictionary);
                let code = self.tries.value(&mut self.reading, trie).ok_or(Stop::Failed)?;
                self.at = self.enter_table(Target::Call, (0, trie), code)?;
            }
        }
        Ok(())
    }

    /// Whether a part is a table, and a value has its domain.
    fn is_table_like(&self, part: u32, value: Val<'h>) -> bool {
        let own = &self.reading.dictionary.layout[part];
        own.form == Form::Table && value.is_table() && domain_of(value) == domain_of(own.blank)
    }

    fn child(&self, table: Write<'h>, at: usize) -> Write<'h> {
        let part = self.reading.dictionary.layout[table.part].children.start + at as u32;
        Write { part, old: table.old.items()[at], new: table.new.items()[at] }
    }

    fn write(&mut self, write: Write<'h>, node: NodeId) -> Trace<()> {
        self.spend()?;
        if !self.is_table_like(write.part, write.new) {
            return self.factor(write, &mut |this| this.eval(node));
        } else if self.is_settled(node) {
            return self.spread(write, (write.new, Origin::Known));
        } else if let Some(body) = self.enter(node)? {
            return self.write(write, body);
        }
        let (code, count) = (self.reading.machine.env.code, write.new.items().len());
        match code[node].op {
            Op::Lazy(_, body) => self.write(write, body),
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                self.write(write, arm)
            }
            Op::Slot(_) | Op::Binary(Binary::Apply, ..) => {
                self.storable(node).and_then(|value| self.spread(write, value))
            }
            Op::Except(function, ref update) => match self.storable(function)? {
                (base, Origin::Part(part)) if part == write.part => self.write_except(write, base, update, 0),
                base => self.factor(write, &mut |this| this.except(base, update, 0)),
            },
            Op::Table(_, ref items) if items.len() == count => {
                (0..count).try_for_each(|at| self.write(self.child(write, at), items[at]))
            }
            Op::Loop(ref each)
                if each.quantifier == Quantifier::Function && each.deferral != Deferral::Always =>
            {
                self.known(each.domain)?;
                (0..count).try_for_each(|at| {
                    self.bind(each.slot, (write.new.key(at), Origin::Known));
                    self.write(self.child(write, at), each.body)
                })
            }
            _ => self.factor(write, &mut |this| this.eval(node)),
        }
    }

    /// `base` agrees with the part in each cell that has not been read.
    fn write_except(&mut self, write: Write<'h>, base: Val<'h>, update: &Update, depth: usize) -> Trace<()> {
        let traced = (base, Origin::Part(write.part));
        let Some(&step) = update.path.get(depth) else {
            self.bind(update.old, traced);
            return self.write(write, update.value);
        };
        if !self.is_table_like(write.part, base) || !self.is_table_like(write.part, write.new) {
            return self.factor(write, &mut |this| this.except(traced, update, depth));
        }
        let key = self.known(step)?;
        let Some(at) = self.reading.machine.position(base, key)? else { return Ok(()) };
        self.write_except(self.child(write, at), base.items()[at], update, depth + 1)
    }

    /// Copies a value that has been worked out, leaf by leaf.
    fn spread(&mut self, write: Write<'h>, (value, origin): Traced<'h>) -> Trace<()> {
        let source = self.part_of(origin, Form::Table).filter(|&source| self.is_table_like(source, value));
        if origin == Origin::Part(write.part) {
            return Ok(());
        } else if !self.is_table_like(write.part, value) || (source.is_none() && origin != Origin::Known) {
            return self.factor(write, &mut |_| Ok((value, origin)));
        }
        let first = source.map(|source| self.reading.dictionary.layout[source].children.start);
        (0..value.items().len()).try_for_each(|at| {
            let origin = first.map_or(Origin::Known, |first| Origin::Part(first + at as u32));
            self.spread(self.child(write, at), (value.items()[at], origin))
        })
    }

    /// Completes the trie of one part, whose new value `eval` traces. A part that takes no read gets none: the
    /// action's own path decides it.
    fn factor(
        &mut self,
        write: Write<'h>,
        eval: &mut dyn FnMut(&mut Self) -> Trace<Traced<'h>>,
    ) -> Trace<()> {
        let mut run =
            |this: &mut Self| eval(this).and_then(|new| this.overwrite(Origin::Part(write.part), new));
        let (start, is_new) = (self.at, self.tries.edges[self.at as usize].target == Target::Missing);
        if is_new {
            self.add_factor(write.part as u16);
        }
        let Edge { target, cell, first: trie, .. } = self.tries.edges[start as usize];
        if (target, cell) != (Target::Factor, write.part as u16) {
            return run(self).map(drop);
        }
        self.reading.state.fit(self.reading.dictionary);
        if self.tries.value(&mut self.reading, trie).is_none() {
            let (known, lazies, reads) =
                (self.known.len(), self.lazies.len(), std::mem::take(&mut self.reads));
            self.at = trie;
            run(self)?;
            if is_new && self.at == trie {
                self.tries.point(start, Target::Missing, 0..0);
                self.tries.edges.truncate(trie as usize);
                (self.at, self.reads) = (start, self.reads | reads);
                return Ok(());
            }
            self.end_factor(write, trie)?;
            self.known.truncate(known);
            self.lazies.truncate(lazies);
            self.reads = reads;
        }
        self.factors.push((write.part, trie));
        self.at = trie + 1;
        Ok(())
    }

    fn end_factor(&mut self, Write { part, old, new }: Write<'h>, trie: u32) -> Trace<()> {
        let (Reading { machine, dictionary, .. }, mut changes) = (&mut self.reading, Vec::new());
        dictionary.difference(machine, part, (old, new), &mut changes).ok_or(Stop::Failed)?;
        // Otherwise only a nested trie was incomplete.
        if self.tries.edges[self.at as usize].target != Target::Value {
            self.tries.add_value(trie, self.at, name_of(&changes)).ok_or(Stop::Failed)?;
            self.tries.edges[self.at as usize].projection =
                self.tries.factors.add(part, &changes, self.reads, dictionary.signature_of(&changes));
        }
        Ok(())
    }
}
