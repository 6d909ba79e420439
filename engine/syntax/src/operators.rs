//! The operator symbols of TLA+: their spellings and how tightly they bind.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Where an operator stands among its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fixity {
    Prefix,
    Infix,
    Postfix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operator {
    /// The canonical spelling. That of the prefix minus is `-.`.
    pub name: &'static str,
    pub fixity: Fixity,
    /// The range of precedence. Operators whose ranges overlap need parentheses between them.
    pub low: u8,
    pub high: u8,
    pub associates: bool,
}

/// The range of precedence, whether a chain groups to the left, and the operators. Spellings of one
/// operator are joined by a space, the canonical one first.
#[rustfmt::skip]
const TABLE: &[(u8, u8, bool, &[&str])] = &[
    (1, 1, false, &["=> ⟹ ⇒"]),
    (2, 2, false, &["<=> \\equiv ≡ ⟺ ⇔", "~> ⇝ ↝", "-+-> ⇸ ⥅"]),
    (3, 3, true, &["/\\ \\land ∧", "\\/ \\lor ∨"]),
    (4, 4, false, &["~ \\lnot \\neg ¬"]),
    (4, 15, false, &["[] □", "<> ⋄ ◇", "ENABLED", "UNCHANGED"]),
    (5, 5, false, &[
        "=", "# /= ≠", "<", ">", "\\leq <= =< ≤", "\\geq >= ≥", "\\in ∈", "\\notin ∉", ":= ≔", "::= ⩴",
        "|- ⊢", "|= ⊨", "-| ⊣", "=| ⫤", "\\approx ≈", "\\asymp ≍", "\\cong ≅", "\\doteq ≐", "\\gg ≫",
        "\\ll ≪", "\\prec ≺", "\\succ ≻", "\\preceq ⪯", "\\succeq ⪰", "\\propto ∝", "\\sim ∼", "\\simeq ≃",
        "\\sqsubset ⊏", "\\sqsupset ⊐", "\\sqsubseteq ⊑", "\\sqsupseteq ⊒", "\\subset ⊂", "\\supset ⊃",
        "\\subseteq ⊆", "\\supseteq ⊇",
    ]),
    (5, 14, true, &["\\cdot ⋅"]),
    (6, 6, true, &["@@"]),
    (7, 7, false, &[":>", "<:"]),
    (8, 8, false, &["\\"]),
    (8, 8, true, &["\\cap \\intersect ∩", "\\cup \\union ∪"]),
    (9, 9, false, &[".. ‥", "... …"]),
    (9, 13, false, &["!! ‼"]),
    (9, 13, true, &["$", "$$", "?? ⁇", "##", "\\uplus ⊎", "\\sqcap ⊓", "\\sqcup ⊔"]),
    (9, 14, false, &["\\wr ≀"]),
    (10, 10, true, &["+", "++", "\\oplus (+) ⊕"]),
    (10, 11, false, &["%"]),
    (10, 11, true, &["%%", "|", "|| ‖"]),
    (10, 13, false, &["SUBSET", "UNION", "DOMAIN"]),
    (10, 13, true, &["\\X \\times ×"]),
    (11, 11, true, &["-", "--", "\\ominus (-) ⊖"]),
    (12, 12, false, &["-."]),
    (13, 13, false, &["/", "//", "\\div ÷", "\\oslash (/) ⊘"]),
    (13, 13, true, &[
        "*", "**", "&", "&&", "\\odot (.) ⊙", "\\otimes (\\X) ⊗", "\\star ⋆", "\\o \\circ ∘",
        "\\bigcirc ◯", "\\bullet ●",
    ]),
    (14, 14, false, &["^", "^^"]),
    (15, 15, false, &["'", "^+ ⁺", "^*", "^#"]),
];

const PREFIX: &[&str] = &["~", "[]", "<>", "ENABLED", "UNCHANGED", "SUBSET", "UNION", "DOMAIN", "-."];
const POSTFIX: &[&str] = &["'", "^+", "^*", "^#"];

/// Each spelling, and its operator.
pub(crate) static BY_SPELLING: LazyLock<FxHashMap<&str, Operator>> = LazyLock::new(|| {
    let mut operators = FxHashMap::default();
    for &(low, high, associates, group) in TABLE {
        for spellings in group {
            let name = spellings.split_once(' ').map_or(*spellings, |(first, _)| first);
            let fixity = match name {
                _ if PREFIX.contains(&name) => Fixity::Prefix,
                _ if POSTFIX.contains(&name) => Fixity::Postfix,
                _ => Fixity::Infix,
            };
            let operator = Operator { name, fixity, low, high, associates };
            operators.extend(spellings.split(' ').map(|spelling| (spelling, operator)));
        }
    }
    operators
});

pub(crate) fn operator(spelling: &str) -> Option<Operator> {
    BY_SPELLING.get(spelling).copied()
}

/// The spelling of a name or an operator that trees use.
pub fn canonical(spelling: &str) -> &str {
    match spelling {
        "ℕ" => "Nat",
        "ℤ" => "Int",
        "ℝ" => "Real",
        _ if spelling.starts_with(|first: char| first.is_ascii_alphanumeric()) => spelling,
        _ => operator(spelling).map_or(spelling, |operator| operator.name),
    }
}
