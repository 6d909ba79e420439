//! Operations on values, with TLC's errors.

mod convert;
mod cursor;
mod functions;
mod operators;
mod order;
mod sets;
mod symbolic;

use smallvec::SmallVec;

use crate::failure::{During, Failed, Failure, FailureKind, Res};
use crate::machine::Machine;
use crate::word::{Hash, Header, Kind, SYMBOLIC, Val, hash};

pub type Vals = SmallVec<[Val; 16]>;

/// Sets up to this size are written out when in doubt.
pub const MODEST: u64 = 100_000;

impl Machine<'_> {
    #[cold]
    pub fn fail(&mut self, message: impl Into<String>) -> Failed {
        self.raise(Failure::new(FailureKind::Error(During::Setup), message, None))
    }

    #[cold]
    pub fn raise(&mut self, failure: Failure) -> Failed {
        self.failure = Some(Box::new(failure));
        Failed
    }

    /// An error of an operator of a built-in module.
    #[cold]
    pub fn fail_in_library(&mut self, message: impl Into<String>) -> Failed {
        let failure = Failure::new(FailureKind::Error(During::Setup), message, None);
        self.raise(Failure { in_library: true, ..failure })
    }

    #[cold]
    pub fn fail_with_help(&mut self, message: String, help: &str) -> Failed {
        let failure = Failure::new(FailureKind::Error(During::Setup), message, None);
        self.raise(Failure { help: Some(help.to_owned()), ..failure })
    }

    /// An operand of a library operator is not of the kind that it takes.
    #[cold]
    pub fn expected(&mut self, operator: &str, kind: &str, found: Val) -> Failed {
        let found = self.show(found);
        self.fail_in_library(format!(
            "An argument of {operator} should be {kind}, but instead it is:\n{found}"
        ))
    }

    #[cold]
    pub(crate) fn out_of_memory(&mut self) -> Failed {
        let message = "Evaluating this expression needs more memory than the budget allows.";
        let help = Some("Raise the memory budget, or make the values that it builds smaller.".to_owned());
        let failure = Failure::new(FailureKind::Error(During::Setup), message, None);
        self.raise(Failure { help, outgrew_budget: true, ..failure })
    }

    #[inline]
    pub fn truth(&mut self, value: Val) -> Res<bool> {
        match value {
            Val::TRUE => Ok(true),
            Val::FALSE => Ok(false),
            _ => Err(self.not_boolean(value)),
        }
    }

    #[cold]
    fn not_boolean(&mut self, value: Val) -> Failed {
        let shown = self.show(value);
        self.fail(format!("A Boolean was expected, but the expression has the value:\n{shown}"))
    }

    #[inline]
    pub fn integer(&mut self, operator: &str, value: Val) -> Res<i32> {
        value.as_int().ok_or_else(|| self.expected(operator, "an integer", value))
    }

    #[inline(always)]
    pub(crate) fn object<const N: usize>(
        &mut self,
        (kind, domain): (Kind, Option<Val>),
        hash: Hash,
        flags: u8,
        parts: [&[Val]; N],
    ) -> Res<Val> {
        self.arena.object(Header::new(kind, domain, hash, flags), parts).ok_or_else(|| self.out_of_memory())
    }

    /// An object whose items are told apart by their positions.
    fn positional(&mut self, kind: Kind, mut flags: u8, items: &[Val]) -> Res<Val> {
        let mut sum = hash::empty(kind);
        for (at, &item) in items.iter().enumerate() {
            sum = sum + hash::entry(Val::int(at as i32 + 1), item);
            flags |= item.flags();
        }
        self.object((kind, None), sum, flags, [items])
    }

    pub fn tuple(&mut self, items: &[Val]) -> Res<Val> {
        self.positional(Kind::Tuple, 0, items)
    }

    pub fn symbolic(&mut self, kind: Kind, items: &[Val]) -> Res<Val> {
        self.positional(kind, SYMBOLIC, items)
    }

    /// The items must be sorted, distinct and written out.
    pub fn sorted_set(&mut self, items: &[Val]) -> Res<Val> {
        let (mut sum, mut flags) = (const { hash::empty(Kind::Set) }, 0);
        for &item in items {
            sum = sum + hash::element(item);
            flags |= item.flags();
        }
        self.object((Kind::Set, None), sum, flags, [items])
    }

    /// The function that maps the elements of a `Set` to the values, or a tuple.
    pub fn table(&mut self, domain: Option<Val>, values: &[Val]) -> Res<Val> {
        let Some(domain) = domain.filter(|domain| !counts_from_one(domain.items())) else {
            return self.tuple(values);
        };
        let (mut sum, mut flags) = (const { hash::empty(Kind::Function) }, domain.flags());
        for (&key, &value) in domain.items().iter().zip(values) {
            sum = sum + hash::entry(key, value);
            flags |= value.flags();
        }
        self.object((Kind::Function, Some(domain)), sum, flags, [values])
    }
}

/// Whether sorted keys are `1..n`.
pub fn counts_from_one(keys: &[Val]) -> bool {
    keys.is_empty() || (keys[0] == Val::int(1) && keys[keys.len() - 1] == Val::int(keys.len() as i32))
}
