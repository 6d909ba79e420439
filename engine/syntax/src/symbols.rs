//! Every token that has a fixed spelling: keywords, punctuation and operators.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::operators::{self, Operator};

pub(crate) struct Symbol {
    /// The canonical spelling, by which the grammar knows it.
    pub name: &'static str,
    pub operator: Option<Operator>,
    /// Whether it can start an item of a list. `/\` can, and `\land` cannot.
    pub is_bullet: bool,
}

/// The reserved words of TLA+.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "ACTION", "ASSUME", "ASSUMPTION", "AXIOM", "BY", "CASE", "CHOOSE", "CONSTANT", "CONSTANTS", "COROLLARY", "DEF",
    "DEFINE", "DEFS", "DOMAIN", "ELSE", "ENABLED", "EXCEPT", "EXTENDS", "HAVE", "HIDE", "IF", "IN", "INSTANCE",
    "LAMBDA", "LEMMA", "LET", "LOCAL", "MODULE", "NEW", "OBVIOUS", "OMITTED", "ONLY", "OTHER", "PICK", "PROOF",
    "PROPOSITION", "PROVE", "QED", "RECURSIVE", "SF_", "STATE", "SUBSET", "SUFFICES", "TAKE", "TEMPORAL", "THEN",
    "THEOREM", "UNCHANGED", "UNION", "USE", "VARIABLE", "VARIABLES", "WF_", "WITH", "WITNESS",
];

/// Spellings of one symbol are joined by a space, the canonical one first.
#[rustfmt::skip]
const PUNCTUATION: &[&str] = &[
    "(", ")", "[", "]", "]_", "{", "}", "<< ⟨ 〈", ">> ⟩ 〉", ">>_ ⟩_ 〉_", ",", ".", ":", ":: ∷", "!", "@", "_",
    "== ≜", "<- ⟵ ←", "-> ⟶ →", "|-> ⟼ ↦", "\\A \\forall ∀", "\\E \\exists ∃", "\\AA", "\\EE", "----", "====",
];

static SYMBOLS: LazyLock<FxHashMap<&str, Symbol>> = LazyLock::new(|| {
    let mut symbols = FxHashMap::default();
    for spellings in KEYWORDS.iter().chain(PUNCTUATION) {
        let name = spellings.split_once(' ').map_or(*spellings, |(first, _)| first);
        let entry = |spelling| (spelling, Symbol { name, operator: None, is_bullet: false });
        symbols.extend(spellings.split(' ').map(entry));
    }
    for (&spelling, &operator) in operators::BY_SPELLING.iter() {
        let is_bullet = matches!(spelling, "/\\" | "\\/" | "∧" | "∨");
        symbols.insert(spelling, Symbol { name: operator.name, operator: Some(operator), is_bullet });
    }
    symbols
});

/// No symbol is longer than this many bytes.
pub(crate) const LONGEST_SYMBOL: usize = "\\sqsubseteq".len();

pub(crate) fn symbol(spelling: &str) -> Option<&'static Symbol> {
    SYMBOLS.get(spelling)
}
