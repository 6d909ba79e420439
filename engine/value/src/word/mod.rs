//! A value as one machine word: an immediate, or the address of an object in an [`Arena`].
#![allow(unsafe_code)]

mod arena;
mod compact;
pub mod hash;
mod region;
mod store;

use std::marker::PhantomData;
use std::num::NonZeroU64;

pub use arena::{Arena, Mark};
pub use hash::Hash;
pub(crate) use region::{Funds, Refusal, Region};
pub(crate) use store::Store;

/// The bits of a word that hold its tag. An object's tag is 0.
pub const TAG_MASK: u64 = 7;
/// The tag of an integer.
pub const TAG_INT: u64 = 1;
/// The tag of a Boolean.
pub const TAG_BOOL: u64 = 2;
/// The tag of a string that the program spells.
pub const TAG_TEXT: u64 = 3;
/// The tag of a model value that the program spells.
pub const TAG_MODEL: u64 = 4;

/// The object is, or holds, a value that is not written out, so its hash does not decide equality.
pub(crate) const SYMBOLIC: u8 = 1;
/// The object may hold a model value.
pub const MODEL_VALUES: u8 = 2;
/// The object is, or may hold, an empty function that was read as the JSON object `{}`. It equals `<<>>`
/// and has the same hash; only writers tell the two apart.
pub const EMPTY_RECORD: u8 = 4;
/// The object may hold a string of one character or none that was made at run time.
pub(crate) const SHORT_TEXT: u8 = 8;

/// A value that lives no longer than `'h`, the borrow of the memory that it was made in.
///
/// The low three bits are a tag and the high 32 a payload, so words of one tag order as their payloads.
/// A model value has its type letter, if any, in the bits between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Val<'h>(NonZeroU64, PhantomData<&'h ()>);

/// What an object is. The numbers go into hashes, so the order is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ValueKind {
    /// A function on `1..len`. No such function is ever a `Function`.
    Tuple,
    /// Items are the values, in the order of the header's domain.
    Function,
    /// Items are sorted and distinct.
    Set,
    /// A string that the program does not spell. Items are its byte count, then its bytes, three in each.
    Text,
    /// Likewise for a model value.
    Name,
    /// `[low, high]`, never empty.
    Interval,
    /// `Nat`
    Naturals,
    /// `Int`
    Integers,
    /// `STRING`
    Strings,
    /// TLC's `Any`
    Any,
    /// `[elements]`
    Sequences,
    /// `[base]`
    Subsets,
    /// `[domain, range]`
    Functions,
    /// `[f]`: the functions that map each key of `f` into `f[key]`, so products and record sets.
    Product,
    /// The union of two sets.
    Cup,
    /// The intersection of two sets.
    Cap,
    /// The difference of two sets.
    Minus,
    /// The union of the items.
    Union,
    /// A set of the items, of which some are symbolic.
    Listed,
    /// `[domain, closure, captured...]`
    Filter,
    /// A function that is evaluated per application; items as for `Filter`.
    Lambda,
    /// `[function, key, value]`: an EXCEPT of a `Lambda`.
    Override,
    /// An integer that does not fit 32 bits. Items are its sign, then its magnitude in 32-bit limbs, lowest first.
    BigInt,
    /// An `Interval` of which an end is a `BigInt`.
    BigInterval,
    /// `[base, k]`: the subsets with k elements, where k is positive.
    Combinations,
    /// `[domain, range]`: the bijections between two `Set`s of one size.
    Bijections,
    /// Not an object.
    Immediate,
}

/// The start of every object.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header<'h> {
    /// Depends on the value alone, if that is written out.
    pub hash: Hash,
    /// How many items follow.
    pub len: u32,
    /// What the items mean.
    pub kind: ValueKind,
    /// [`MODEL_VALUES`] and its like.
    pub flags: u8,
    /// Of a `Function`: the `Set` of its keys.
    pub domain: Option<Val<'h>>,
    /// The first key of a table whose keys are consecutive immediates, so that a key's position is a
    /// subtraction. Otherwise a word that is no value: for another table, one that identifies its domain.
    pub index: u64,
}

/// The tag of no value.
const NO_VALUE: u64 = 7;

impl<'h> Header<'h> {
    #[inline(always)]
    pub(crate) fn new(kind: ValueKind, domain: Option<Val<'h>>, hash: Hash, flags: u8) -> Self {
        let index = match domain {
            Some(domain) => Self::index_of(domain),
            None if kind == ValueKind::Tuple => Val::int(1).bits(),
            None => NO_VALUE,
        };
        Self { hash, len: 0, kind, flags, domain, index }
    }

    /// The `index` of the functions on this set.
    #[inline]
    pub fn index_of(domain: Val) -> u64 {
        match domain.items() {
            keys @ ([first @ last] | [first, .., last])
                if !first.is_object()
                    && last.bits().wrapping_sub(first.bits()) == (keys.len() as u64 - 1) << 32 =>
            {
                first.bits()
            }
            _ => domain.hash().0 | NO_VALUE,
        }
    }

    /// The position of a key, if this is a table whose `index` gives it.
    #[inline(always)]
    pub fn direct(&self, key: Val<'h>) -> Option<usize> {
        let at = key.bits().wrapping_sub(self.index).rotate_right(32);
        (at < u64::from(self.len)).then_some(at as usize)
    }
}

/// The offset of an object's items.
pub const HEADER_BYTES: usize = size_of::<Header<'_>>();

/// The header of every immediate.
pub static NO_OBJECT: Header<'static> =
    Header { hash: Hash(0, 0), len: 0, kind: ValueKind::Immediate, flags: 0, domain: None, index: NO_VALUE };

impl<'h> Val<'h> {
    /// `FALSE`
    pub const FALSE: Self = Self::tagged(0, TAG_BOOL);
    /// `TRUE`
    pub const TRUE: Self = Self::tagged(1, TAG_BOOL);

    #[inline(always)]
    const fn tagged(payload: u32, tag: u64) -> Self {
        Self(NonZeroU64::new((payload as u64) << 32 | tag).expect("a tag is not zero"), PhantomData)
    }

    /// # Safety
    /// The address must be that of an object which stays as it is for `'h`, or for as long as the value is used.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: no object is at address 0.
        Self(unsafe { NonZeroU64::new_unchecked(address as u64) }, PhantomData)
    }

    /// The same value with no bound on its life, if it is no object.
    #[inline]
    pub(crate) fn immediate(self) -> Option<Val<'static>> {
        (!self.is_object()).then_some(Val(self.0, PhantomData))
    }

    /// The index of the closure of a `Filter` or `Lambda`.
    pub fn closure(self) -> Option<usize> {
        matches!(self.kind(), ValueKind::Filter | ValueKind::Lambda)
            .then(|| self.items()[1].payload() as usize)
    }

    /// An integer.
    #[inline]
    pub const fn int(number: i32) -> Self {
        Self::tagged(number as u32, TAG_INT)
    }

    /// A Boolean.
    #[inline]
    pub const fn bool(truth: bool) -> Self {
        Self::tagged(truth as u32, TAG_BOOL)
    }

    /// The string with this rank.
    #[inline]
    pub const fn text(rank: u32) -> Self {
        Self::tagged(rank, TAG_TEXT)
    }

    /// The model value with this rank.
    pub fn model(rank: u32, type_letter: Option<char>) -> Self {
        Self::tagged(rank, u64::from(type_letter.map_or(0, u32::from)) << 8 | TAG_MODEL)
    }

    /// The word itself.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0.get()
    }

    /// The low three bits.
    #[inline]
    pub const fn tag(self) -> u64 {
        self.bits() & TAG_MASK
    }

    /// An immediate's number or rank.
    #[inline]
    pub const fn payload(self) -> u32 {
        (self.bits() >> 32) as u32
    }

    /// Whether it lies in an arena.
    #[inline]
    pub const fn is_object(self) -> bool {
        self.tag() == 0
    }

    /// The integer that it is, if it is one of 32 bits.
    #[inline]
    pub fn as_int(self) -> Option<i32> {
        (self.tag() == TAG_INT).then_some(self.payload() as i32)
    }

    /// An immediate's header is empty and of kind `Immediate`.
    #[inline]
    pub fn header(self) -> &'h Header<'h> {
        if self.is_object() {
            // SAFETY: only an arena makes untagged words, and each is the address of a header that lives for `'h`.
            unsafe { &*(self.bits() as *const Header<'h>) }
        } else {
            &NO_OBJECT
        }
    }

    /// What it is.
    #[inline]
    pub fn kind(self) -> ValueKind {
        self.header().kind
    }

    /// What an object holds: see [`ValueKind`]. An immediate has none.
    #[inline]
    pub fn items(self) -> &'h [Self] {
        if !self.is_object() {
            return &[];
        }
        let first = (self.bits() as usize + HEADER_BYTES) as *const Self;
        // SAFETY: an arena writes `len` words after each header before it hands out the address.
        unsafe { std::slice::from_raw_parts(first, self.header().len as usize) }
    }

    /// The keys of a `Function`.
    #[inline]
    pub fn keys(self) -> &'h [Self] {
        self.header().domain.map_or(&[], Self::items)
    }

    /// The key at a position in a `Tuple` or `Function`.
    #[inline]
    pub fn key(self, at: usize) -> Self {
        self.header().domain.map_or(Self::int(at as i32 + 1), |domain| domain.items()[at])
    }

    /// Those of its header, or what stands for them.
    #[inline]
    pub fn flags(self) -> u8 {
        match self.tag() {
            0 => self.header().flags,
            TAG_MODEL => MODEL_VALUES,
            _ => 0,
        }
    }

    /// Whether it is, or holds, a value that is not written out.
    #[inline]
    pub fn is_symbolic(self) -> bool {
        self.is_object() && self.header().flags & SYMBOLIC != 0
    }

    /// Whether this is a `Tuple` or a `Function`.
    #[inline]
    pub fn is_table(self) -> bool {
        matches!(self.kind(), ValueKind::Tuple | ValueKind::Function)
    }

    /// Whether it is a function of any kind.
    #[inline]
    pub fn is_function(self) -> bool {
        self.is_table() || matches!(self.kind(), ValueKind::Lambda | ValueKind::Override)
    }

    /// Whether it is a string.
    #[inline]
    pub fn is_string(self) -> bool {
        self.tag() == TAG_TEXT || self.kind() == ValueKind::Text
    }

    /// Whether it is a model value.
    #[inline]
    pub fn is_model_value(self) -> bool {
        self.tag() == TAG_MODEL || self.kind() == ValueKind::Name
    }

    /// Whether it is a set of any kind.
    #[inline]
    pub fn is_set(self) -> bool {
        self.is_object()
            && !self.is_function()
            && !matches!(self.kind(), ValueKind::Text | ValueKind::Name | ValueKind::BigInt)
    }

    /// What fingerprints are made from.
    #[inline]
    pub fn hash(self) -> Hash {
        if self.is_object() { self.header().hash } else { Hash(self.bits(), 0) }
    }

    /// Equality, for values that are not symbolic and need no check that they are comparable.
    #[inline]
    pub fn same(self, other: Self) -> bool {
        self == other || (self.is_object() && other.is_object() && self.header().hash == other.header().hash)
    }
}
