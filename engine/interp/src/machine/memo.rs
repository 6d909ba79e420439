//! Results of costly pure expressions, looked up by the hashes of what they read.

use trawl_ir::{Memo, NodeId, Op};
use trawl_value::{Hash, Res, Val};

use super::Machine;

/// A site is judged each time it has missed this often.
const WINDOW: u32 = 512;
/// What a lookup costs, in the units of `Node::cost`.
const LOOKUP_COST: u64 = 12;
const LONGEST_REST: u32 = 1 << 22;

/// How one expression's cache is doing.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// Evaluations for which the cache stays switched off.
    pub resting: u32,
    /// Since it was last judged.
    pub hits: u32,
    misses: u32,
    /// Windows in a row in which it did not pay.
    failures: u32,
}

/// A key is a salt plus each part's lanes times the odd factors for its place. Unlike a fingerprint it is never
/// nested in another, so this linear form is enough, and its terms overlap in time.
pub mod memo_key {
    use trawl_ir::Memo;
    use trawl_value::{Hash, Val, hash};

    /// By place.
    pub const FACTORS: [Hash; Memo::MOST_KEYS] = {
        let (mut factors, mut place) = ([Hash(0, 0); _], 0);
        while place < factors.len() {
            let random = hash::variable_salt(place);
            factors[place] = Hash(random.0 | 1, random.1 | 1);
            place += 1;
        }
        factors
    };

    /// Where the key of a site's lookups starts.
    pub fn salt(site: u32, counting: bool) -> Hash {
        hash::mix(hash::ELEMENT, Hash(u64::from(site), 1 + u64::from(counting)))
    }

    /// An immediate's payload goes to the low bits, which a product spreads over all.
    #[inline]
    pub(super) fn lanes(part: Option<Val<'_>>) -> Hash {
        match part {
            Some(object) if object.is_object() => object.hash(),
            Some(word) => Hash(word.bits().rotate_left(32), word.bits().rotate_left(32)),
            None => Hash(0, 0),
        }
    }
}

impl<'h> Machine<'h> {
    /// Stores a result that was missing, and rests a site whose hits do not pay for its misses.
    pub fn remember(&mut self, site: u32, cost: u32, key: Hash, value: Val<'h>) -> Val<'h> {
        let site = &mut self.env.sites[site as usize];
        site.misses += 1;
        if site.misses >= WINDOW {
            let miss_cost =
                LOOKUP_COST * 3 + if value.is_object() { 20 + value.items().len() as u64 } else { 0 };
            let saved = u64::from(site.hits) * u64::from(cost).saturating_sub(LOOKUP_COST);
            site.failures = if saved < u64::from(WINDOW) * miss_cost { site.failures + 1 } else { 0 };
            // The first windows fill a cold cache, so they prove nothing.
            if site.failures > 2 {
                site.resting = (WINDOW << site.failures.min(16)).min(LONGEST_REST);
            }
            (site.hits, site.misses) = (0, 0);
        }
        self.store(key, value)
    }

    #[inline]
    pub(super) fn memoised(&mut self, memo: &Memo, counting: bool) -> Res<Val<'h>> {
        let compute =
            |this: &mut Self| if counting { this.ways_as_value(memo.body) } else { this.eval(memo.body) };
        let site = &mut self.env.sites[memo.site as usize];
        if site.resting > 0 {
            site.resting -= 1;
            return compute(self);
        }
        let mut key = memo_key::salt(memo.site, counting);
        for (&part, factors) in memo.keys.iter().zip(&memo_key::FACTORS) {
            let lanes = memo_key::lanes(self.peek(part));
            key = key + Hash(lanes.0.wrapping_mul(factors.0), lanes.1.wrapping_mul(factors.1));
        }
        let Some(value) = self.cache.get(key) else {
            return compute(self)
                .map(|value| self.remember(memo.site, self.node(memo.body).cost, key, value));
        };
        let site = &mut self.env.sites[memo.site as usize];
        site.hits = site.hits.wrapping_add(1);
        Ok(value)
    }

    /// A function's value at a key, if it has one.
    #[inline]
    pub fn peek_at(&mut self, function: Val<'h>, key: Val<'h>) -> Option<Val<'h>> {
        if function.is_table() {
            Some(function.items()[self.position(function, key).ok()??])
        } else if function.is_string() {
            // Half a character has no value, but its position is in the domain.
            self.in_domain(key, function).ok()?.then(|| self.apply(function, key).unwrap_or(function))
        } else {
            function.is_function().then(|| self.apply(function, key).ok())?
        }
    }

    /// The value of a key, which is a constant, a slot, one key applied to another, or a key's length or domain.
    #[inline]
    fn peek(&mut self, key: NodeId) -> Option<Val<'h>> {
        match self.node(key).op {
            Op::Const(value) => Some(self.env.constants[value.index()]),
            Op::Slot(slot) => self.env.slots[slot as usize],
            Op::Binary(_, function, argument) => {
                let (function, argument) = (self.peek(function)?, self.peek(argument)?);
                self.peek_at(function, argument)
            }
            Op::Unary(op, whole) => self.peek(whole).and_then(|whole| self.unary(op, whole).ok()),
            _ => None,
        }
    }
}
