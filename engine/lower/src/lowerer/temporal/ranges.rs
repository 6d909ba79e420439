//! Quantifiers over temporal formulas.
//!
//! Over a constant set, one is a conjunction or a disjunction. If the set depends on the state, its *range* is
//! every element that it ever has, and `\A x \in S : F` is `\A x \in Range : x \in S => F`. Only a search can find
//! the range, so the set becomes a root for the caller to evaluate, and the model is then lowered again.

use trawl_ir::{Binary, NodeId, Op, Role, Temporal};
use trawl_model::{Binder, Level};
use trawl_value::ConstId;

use super::Translation;
use crate::host::Query;
use crate::lowerer::scope::Term;
use crate::lowerer::{Banks, Fallible, Lowerer};

impl Lowerer<'_> {
    pub(super) fn quantifier(
        &mut self,
        is_all: bool,
        binders: &[Binder],
        body: Term,
        known: &mut Translation,
    ) -> Fallible<Temporal> {
        let varies =
            |binder: &Binder| binder.domain.is_some_and(|set| self.level(body.with(set)) > Level::Constant);
        let (constant, rest) = binders.split_at(binders.iter().position(varies).unwrap_or(binders.len()));
        let parts = match (constant, rest) {
            ([], []) => return self.temporal(body, known),
            ([], [first, rest @ ..]) => self.over_range(is_all, first, rest, body, known)?,
            _ => {
                let scopes = self.instances(constant, body.env, self.span_of(body)).ok_or_else(|| {
                    let what = "A quantifier over a set that is infinite, very large or undefined";
                    let help = "Give it a set of at most 20,000 values. The set may depend on the state.";
                    self.refusal(body.with(constant[0].domain.unwrap_or(body.expr)), what, help)
                })?;
                let parts =
                    scopes.into_iter().map(|env| self.quantifier(is_all, rest, Term { env, ..body }, known));
                parts.collect::<Fallible<_>>()?
            }
        };
        Ok(Temporal::junction(is_all, parts))
    }

    /// The instances of a quantifier whose `first` set depends on the state.
    fn over_range(
        &mut self,
        is_all: bool,
        first: &Binder,
        rest: &[Binder],
        body: Term,
        known: &mut Translation,
    ) -> Fallible<Vec<Temporal>> {
        let domain = body.with(first.domain.expect("it has a set"));
        let span = self.span_of(domain);
        let (set, none) = (self.root(domain, Banks::STATE), self.make(Op::Set(Vec::new()), span));
        let (name, read) =
            (self.program.sources.locate(span).to_string(), self.where_it_matters(set, none, known));
        self.add_root(if known.is_later { Role::Range } else { Role::InitialRange }, &name, read);
        let Some(range) = self.host.range(&name) else {
            let unknown = self.failing("The values that this set takes have not been gathered.", None, span);
            // As a state predicate it would become a guard of other sets, which are to be gathered with it.
            let unknown = Temporal::State(self.atom(Role::StateAtom, unknown, known));
            return Ok(vec![unknown.under(Temporal::Always)]);
        };
        let values: Vec<_> = range.iter().map(|value| self.built(Query::Import(value), span)).collect();
        if known.is_later {
            self.keep_within(read, values.clone(), known);
        }
        let instance = |value| {
            // Where it matters that the set has no value, the search for its range has said so.
            let (is_in, no) =
                (self.make(Op::Binary(Binary::In, value, set), span), self.constant(ConstId::FALSE, span));
            let is_in = self.or_else(is_in, no);
            let (member, mut locals) = (self.atom(Role::StateAtom, is_in, known), Vec::new());
            self.destructure(&first.pattern, value, &mut locals);
            let env = self.open(body.env, locals, &[]);
            known.members.push(member);
            known.guards.push((member, true));
            let formula = self.quantifier(is_all, rest, Term { env, ..body }, known)?;
            known.members.pop();
            known.guards.pop();
            let member = Temporal::State(member);
            Ok(Temporal::junction(!is_all, [if is_all { member.negated() } else { member }, formula]))
        };
        values.into_iter().map(instance).collect()
    }

    /// Sees to it that no verdict comes of a state in which the set has other elements than these.
    fn keep_within(&mut self, set: NodeId, range: Vec<NodeId>, known: &mut Translation) {
        let span = self.code[set].span;
        let range = self.make(Op::Set(range), span);
        let is_within = self.make(Op::Binary(Binary::SubsetEq, set, range), span);
        if self.host.ranges_are_samples() {
            let atom = self.atom(Role::StateAtom, is_within, known);
            known.assumed.push(Temporal::State(atom).under(Temporal::Always));
        } else {
            let message =
                "This set has an element that it did not have in an earlier search of the same model.";
            let (holds, fails) = (self.constant(ConstId::TRUE, span), self.failing(message, None, span));
            let check = self.make(Op::If(is_within, holds, fails), span);
            self.atom(Role::StateAtom, check, known);
        }
    }
}
