//! Making objects, each with its hash.

use super::{Evaluator, Heap};
use crate::failure::Res;
use crate::word::{Hash, Header, SYMBOLIC, Val, ValueKind, hash};

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    #[inline(always)]
    pub(crate) fn object<const N: usize>(
        &mut self,
        (kind, domain): (ValueKind, Option<Val<'h>>),
        hash: Hash,
        flags: u8,
        parts: [&[Val<'h>]; N],
    ) -> Res<Val<'h>> {
        self.arena.object(Header::new(kind, domain, hash, flags), parts).ok_or_else(|| self.out_of_memory())
    }

    /// An object whose items are told apart by their positions.
    pub(super) fn positional(&mut self, kind: ValueKind, mut flags: u8, items: &[Val<'h>]) -> Res<Val<'h>> {
        let mut sum = hash::empty(kind);
        for (at, &item) in items.iter().enumerate() {
            sum = sum + hash::entry(Val::int(at as i32 + 1), item);
            flags |= item.flags();
        }
        self.object((kind, None), sum, flags, [items])
    }

    /// The sequence of these items.
    pub fn tuple(&mut self, items: &[Val<'h>]) -> Res<Val<'h>> {
        self.positional(ValueKind::Tuple, 0, items)
    }

    /// A value that is not written out: see [`ValueKind`] for its items.
    pub fn symbolic(&mut self, kind: ValueKind, items: &[Val<'h>]) -> Res<Val<'h>> {
        self.positional(kind, SYMBOLIC, items)
    }

    /// The items must be sorted, distinct and written out.
    pub fn sorted_set(&mut self, items: &[Val<'h>]) -> Res<Val<'h>> {
        let (mut sum, mut flags) = (const { hash::empty(ValueKind::Set) }, 0);
        for &item in items {
            sum = sum + hash::element(item);
            flags |= item.flags();
        }
        self.object((ValueKind::Set, None), sum, flags, [items])
    }

    /// The function that maps the elements of a `Set` to the values, or a tuple.
    pub fn table(&mut self, domain: Option<Val<'h>>, values: &[Val<'h>]) -> Res<Val<'h>> {
        let Some(domain) = domain.filter(|domain| !counts_from_one(domain.items())) else {
            return self.tuple(values);
        };
        let (mut sum, mut flags) = (const { hash::empty(ValueKind::Function) }, domain.flags());
        for (&key, &value) in domain.items().iter().zip(values) {
            sum = sum + hash::entry(key, value);
            flags |= value.flags();
        }
        self.object((ValueKind::Function, Some(domain)), sum, flags, [values])
    }
}

/// Whether sorted keys are `1..n`.
pub fn counts_from_one(keys: &[Val]) -> bool {
    keys.is_empty() || (keys[0] == Val::int(1) && keys[keys.len() - 1] == Val::int(keys.len() as i32))
}
