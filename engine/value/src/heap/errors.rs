//! Raising and catching failures. The heap holds the failure, so that a result fits one register.

use trawl_budget::Denied;
use trawl_syntax::Span;

use super::{Evaluator, Heap};
use crate::failure::{During, Failed, Failure, Res};
use crate::word::{Refusal, Val};

/// The most places that a failure lists.
const LISTED_PLACES: usize = 100;

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// Makes this the pending failure.
    #[cold]
    pub fn raise(&mut self, failure: Failure) -> Failed {
        self.failure = Some(Box::new(failure));
        Failed
    }

    /// Raises an error of evaluation.
    #[cold]
    pub fn fail(&mut self, message: impl Into<String>) -> Failed {
        self.raise(Failure::error(message))
    }

    /// Raises an error of an operator of a built-in module.
    #[cold]
    pub fn fail_in_library(&mut self, message: impl Into<String>) -> Failed {
        self.raise(Failure { in_library: true, ..Failure::error(message) })
    }

    /// Raises an error, with advice.
    #[cold]
    pub fn fail_with_help(&mut self, message: String, help: &str) -> Failed {
        self.raise(Failure { help: Some(help.to_owned()), ..Failure::error(message) })
    }

    /// Raises the error that an operand of a library operator is not of the kind that it takes.
    #[cold]
    pub fn expected(&mut self, operator: &str, kind: &str, found: Val<'h>) -> Failed {
        let found = self.show(found);
        self.fail_in_library(format!(
            "An argument of {operator} should be {kind}, but instead it is:\n{found}"
        ))
    }

    #[cold]
    pub(crate) fn refused(&mut self, refusal: Refusal) -> Failed {
        let unexplained = |message| Failure { outgrew_budget: true, ..Failure::error(message) };
        self.raise(match refusal {
            Refusal::Budget(Denied::Stopped) => Failure::interrupted(),
            Refusal::Budget(Denied::Shortage(shortage)) => shortage.into(),
            Refusal::Budget(Denied::Retry(shortage)) => Failure { may_retry: true, ..shortage.into() },
            Refusal::Full => unexplained("Evaluating this expression needs more memory than it was given."),
            Refusal::AddressSpace => unexplained(
                "The system refused memory that the budget allows. Raise the limit on address space (ulimit -v), or lower --memory or --workers.",
            ),
        })
    }

    #[cold]
    pub(super) fn out_of_memory(&mut self) -> Failed {
        self.refused(self.arena.refusal)
    }

    /// Takes the failure that the last `Err` stood for.
    pub fn take_failure(&mut self, during: During) -> Box<Failure> {
        let unknown = || Failure::error("Evaluation failed.");
        let mut failure = self.failure.take().map_or_else(unknown, |failure| *failure).during(during);
        failure.stack.reverse();
        Box::new(failure)
    }

    /// Whether the pending failure says nothing of the expression, so that it must not be put off or caught.
    pub fn is_fatal(&self) -> bool {
        self.failure.as_deref().is_some_and(Failure::is_fatal)
    }

    /// Notes an expression that a failure passes on its way out.
    #[cold]
    pub fn unwind(&mut self, span: Span) -> Failed {
        if let Some(failure) = &mut self.failure {
            failure.span.get_or_insert(span);
            if failure.stack.len() < LISTED_PLACES && failure.stack.last() != Some(&span) {
                failure.stack.push(span);
            }
        }
        Failed
    }

    /// A value that must be a Boolean.
    #[inline]
    pub fn truth(&mut self, value: Val<'h>) -> Res<bool> {
        match value {
            Val::TRUE => Ok(true),
            Val::FALSE => Ok(false),
            _ => Err(self.not_boolean(value)),
        }
    }

    #[cold]
    fn not_boolean(&mut self, value: Val<'h>) -> Failed {
        let shown = self.show(value);
        self.fail(format!("A Boolean was expected, but the expression has the value:\n{shown}"))
    }

    /// An operand that must be an integer of 32 bits.
    #[inline]
    pub fn integer(&mut self, operator: &str, value: Val<'h>) -> Res<i32> {
        let kind = || if value.is_integer() { "an integer of 32 bits" } else { "an integer" };
        value.as_int().ok_or_else(|| self.expected(operator, kind(), value))
    }
}
