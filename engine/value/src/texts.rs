//! The strings and model values that a program spells, numbered in TLC's order.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::word::{Val, ValueKind};

/// A table of texts by rank.
#[derive(Debug, Default)]
pub struct Texts {
    by_rank: Vec<String>,
    ranks: FxHashMap<String, u32>,
    model_values: Vec<Val<'static>>,
    /// The first rank after the saved ones, if some were saved.
    first_added: Option<u32>,
    is_added_found: AtomicBool,
    /// Whether one of them has one character or none.
    has_short: bool,
    has_empty: bool,
    /// By rank: whether each of its characters is in the table too.
    is_spelled_out: Vec<bool>,
}

impl Texts {
    /// Texts keep their ranks in `saved`, and those that it lacks come after.
    pub fn new(saved: &[String], program: &[String]) -> Self {
        let first_added = (!saved.is_empty()).then_some(saved.len() as u32);
        let mut texts = Self { first_added, ..Self::default() };
        for text in saved.iter().chain(program) {
            if !texts.ranks.contains_key(text) {
                texts.ranks.insert(text.clone(), texts.by_rank.len() as u32);
                texts.model_values.push(Val::model(texts.by_rank.len() as u32, type_letter(text)));
                texts.by_rank.push(text.clone());
                texts.has_short |= text.chars().nth(1).is_none();
            }
        }
        texts.has_empty = texts.ranks.contains_key("");
        let is_listed =
            |character: char| texts.ranks.contains_key(character.encode_utf8(&mut [0; 4]) as &str);
        texts.is_spelled_out = texts.by_rank.iter().map(|text| text.chars().all(is_listed)).collect();
        texts
    }

    /// Whether the characters in the table could give a value another form, with a tuple for a string or the reverse.
    #[inline]
    pub(crate) fn may_respell(&self, value: Val) -> bool {
        const DEPTH: u32 = 6;
        self.has_short && self.may_respell_within(value, DEPTH)
    }

    fn may_respell_within(&self, value: Val, depth: u32) -> bool {
        if !value.is_object() {
            return value.is_string() && self.is_spelled_out[value.payload() as usize];
        }
        match (value.kind(), depth.checked_sub(1)) {
            (ValueKind::Tuple, _) if value.items().is_empty() => self.has_empty,
            (ValueKind::Set | ValueKind::Tuple | ValueKind::Function, Some(depth)) => {
                value.items().iter().any(|&item| self.may_respell_within(item, depth))
            }
            _ => true,
        }
    }

    /// How many there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.by_rank.len()
    }

    /// The text with a rank.
    pub fn get(&self, rank: u32) -> &str {
        &self.by_rank[rank as usize]
    }

    /// The string with this text, if the program spells it.
    pub fn string(&self, text: &str) -> Option<Val<'static>> {
        self.rank(text).map(Val::text)
    }

    fn rank(&self, text: &str) -> Option<u32> {
        let rank = *self.ranks.get(text)?;
        if self.first_added.is_some_and(|first| rank >= first) {
            self.is_added_found.store(true, Relaxed);
        }
        Some(rank)
    }

    /// Whether a text that comes after the saved ones has been looked up since [`Self::forget_found`]. A value
    /// that was stored under the saved ranks alone may spell it out, and then has it in the wrong place in a set.
    pub fn was_added_text_found(&self) -> bool {
        self.is_added_found.load(Relaxed)
    }

    /// See [`Self::was_added_text_found`].
    pub fn forget_found(&self) {
        self.is_added_found.store(false, Relaxed);
    }

    /// Likewise for a model value.
    pub fn model_value(&self, name: &str) -> Option<Val<'static>> {
        self.model_value_at(self.rank(name)?)
    }

    /// The model value with a rank, if there is such a rank.
    #[inline]
    pub fn model_value_at(&self, rank: u32) -> Option<Val<'static>> {
        self.model_values.get(rank as usize).copied()
    }
}

/// A model value such as `p_1` is of type `p`.
pub fn type_letter(name: &str) -> Option<char> {
    let mut letters = name.chars();
    letters.next().filter(|_| letters.next() == Some('_') && letters.next().is_some())
}
