//! Edge-lean search (Bošnački, Elkind, Genest and Peled): of two steps that commute, only one order is taken.
//!
//! A state that `a` reached from `p` skips each step `b < a` that commutes with `a`. That successor is `a` applied
//! to `b`'s successor of `p`, which is no deeper than the state itself. If `a` is skipped there in turn, it is for a
//! still greater step, so some parent takes it. Every state is therefore found at its true depth, whichever parent
//! is first. This needs breadth-first order, `b` to pass the constraints from any state, and no VIEW or SYMMETRY.
//!
//! It also needs one order for the whole level. Within an instance the order depends on the layout, so wherever
//! layouts may differ, only the order of instances is used: see [`Tag::in_order`].

/// What a step is known by, wherever it is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag {
    /// By action instance, and within one by the last cell that it writes. Steps that commute share no such cell.
    pub order: u64,
    /// The signatures of the cells that it reads, and of those among them that it changes.
    pub reads: u64,
    pub writes: u64,
}

impl Tag {
    /// Of a step that is not known. It is never skipped.
    pub const UNKNOWN: Self = Self { order: u64::MAX, reads: u64::MAX, writes: u64::MAX };
    /// A state with this tag skips nothing.
    pub const SKIPS_NONE: Self = Self { order: 0, ..Self::UNKNOWN };
    /// A step that changes nothing leads to a state that has been seen, so every other tag skips it.
    pub const STUTTER: Self = Self { order: 0, reads: 0, writes: 0 };

    pub fn new(instance: usize, reads: u64, writes: u64) -> Self {
        let order = |last| 1 + 64 * instance as u64 + u64::from(last);
        writes.checked_ilog2().map_or(Self::STUTTER, |last| Self { order: order(last), reads, writes })
    }

    /// The tag that skips only the steps of earlier instances. One worker has then always seen what it skips, so it
    /// finds the same states in the same order as if it skipped nothing.
    pub fn in_order(self) -> Self {
        Self { order: self.order.saturating_sub(1) / 64 * 64 + 1, ..self }
    }

    /// Whether a state that was reached by this step may skip another.
    #[inline(always)]
    pub fn skips(&self, other: &Self) -> bool {
        (other.order < self.order) & ((self.writes & other.reads) | (self.reads & other.writes) == 0)
    }
}
