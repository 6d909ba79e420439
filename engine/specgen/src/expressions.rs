//! Draws expressions that are mostly well typed.

use fastrand::Rng;

use crate::forms;

#[derive(Clone, PartialEq)]
pub enum Type {
    Int,
    Bool,
    Word,
    Model,
    Set(Box<Type>),
    Seq(Box<Type>),
    /// On `Nodes`.
    Function(Box<Type>),
    /// `p` is an integer, and `q` of this type.
    Record(Box<Type>),
    /// An integer, and a value of this type.
    Pair(Box<Type>),
}

impl Type {
    pub fn within(&self, constructor: fn(Box<Self>) -> Self) -> Self {
        constructor(Box::new(self.clone()))
    }

    fn element(&self) -> &Self {
        match self {
            Self::Set(inner)
            | Self::Seq(inner)
            | Self::Function(inner)
            | Self::Record(inner)
            | Self::Pair(inner) => inner,
            _ => self,
        }
    }
}

pub struct Generator {
    pub random: Rng,
    pub scope: Vec<(String, Type)>,
    /// The chance that an operand has the wrong type.
    pub mistyped: f32,
    /// The chance that a form which may fail is accepted.
    pub partial: f32,
    /// Whether to treat all model values alike.
    pub symmetric: bool,
    /// Whether expressions go into temporal formulas. There TLC evaluates a LET's constant definitions, used or not.
    pub temporal: bool,
    /// Whether some operand has had the wrong type.
    pub has_mistyped: bool,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let random = Rng::with_seed(Rng::with_seed(seed).u64(..));
        Self {
            random,
            scope: Vec::new(),
            mistyped: 0.0,
            partial: 0.0,
            symmetric: false,
            temporal: false,
            has_mistyped: false,
            names: 0,
        }
    }

    pub fn chance(&mut self, chance: f32) -> bool {
        self.random.f32() < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn any_type(&mut self, depth: u32) -> Type {
        if depth == 0 || self.chance(0.55) {
            return self.pick(&[Type::Int, Type::Int, Type::Int, Type::Bool, Type::Word, Type::Model]);
        }
        let constructor =
            self.pick(&[Type::Set, Type::Set, Type::Seq, Type::Function, Type::Record, Type::Pair]);
        self.any_type(depth - 1).within(constructor)
    }

    pub fn expression(&mut self, wanted: &Type, depth: u32) -> String {
        let mistype = self.chance(self.mistyped);
        self.has_mistyped |= mistype;
        let wanted = &if mistype { self.any_type(1) } else { wanted.clone() };
        if depth == 0 || self.chance(0.15) {
            return self.leaf(wanted);
        }
        let own = match wanted {
            Type::Int => forms::INTEGER,
            Type::Bool => forms::BOOLEAN,
            Type::Word | Type::Model => forms::ANY,
            Type::Set(_) => forms::SET,
            Type::Seq(_) => forms::SEQUENCE,
            Type::Function(_) => forms::FUNCTION,
            Type::Record(_) => forms::RECORD,
            Type::Pair(_) => forms::PAIR,
        };
        loop {
            let table = self.pick(&[own, own, own, forms::ANY]);
            let form = self.pick(table);
            let ordered = ["CHOOSE", "FoldSet", "SetToSeq"].iter().any(|word| form.contains(word));
            let is_barred = (self.symmetric && ordered) || (self.temporal && form == forms::UNUSED_FAILURE);
            if !is_barred && (!form.starts_with('!') || self.chance(self.partial)) {
                return self.fill(form.trim_start_matches('!'), wanted, depth - 1);
            }
        }
    }

    /// See [`forms`] for the notation.
    pub fn fill(&mut self, form: &str, result: &Type, depth: u32) -> String {
        let (element, other) = (result.element(), self.any_type(1));
        let names = [("#t", self.name(), element), ("#u", self.name(), &other)];
        let bound = names.iter().filter(|(mark, ..)| form.contains(mark));
        let bound: Vec<_> = bound.map(|(_, name, of)| (name.clone(), (*of).clone())).collect();
        let form = form.replace("#t", &names[0].1).replace("#u", &names[1].1).replace("#n", &self.name());
        let (mut letters, mut text) = (form.chars(), String::from("("));
        while let Some(letter) = letters.next() {
            if !matches!(letter, '$' | '?') {
                text.push(letter);
                continue;
            }
            let wanted = match letters.next() {
                Some('I') => Type::Int,
                Some('B') => Type::Bool,
                Some('W') => Type::Word,
                Some('M') => Type::Model,
                Some('T') => element.clone(),
                Some('U') => other.clone(),
                Some('S') => element.within(Type::Set),
                Some('V') => other.within(Type::Set),
                Some('N') => Type::Int.within(Type::Set),
                Some('Q') => element.within(Type::Seq),
                Some('P') => other.within(Type::Seq),
                Some('F') => result.within(Type::Function),
                Some('G') => result.within(Type::Record),
                Some('H') => result.within(Type::Pair),
                _ => result.clone(),
            };
            let outer = self.scope.len();
            self.scope.extend(bound.iter().filter(|_| letter == '?').cloned());
            text += &self.expression(&wanted, depth);
            self.scope.truncate(outer);
        }
        text + ")"
    }

    fn leaf(&mut self, wanted: &Type) -> String {
        let known: Vec<_> =
            self.scope.iter().filter(|(_, of)| of == wanted).map(|(name, _)| name.clone()).collect();
        if !known.is_empty() && (self.chance(0.75) || (self.symmetric && *wanted == Type::Model)) {
            return self.pick(&known);
        }
        let forms: &[&str] = match wanted {
            Type::Int => {
                return self.pick(&["0", "0", "1", "1", "2", "2", "3", "5", "(-1)", "(-3)"]).to_owned();
            }
            Type::Bool => return self.pick(&["TRUE", "FALSE"]).to_owned(),
            Type::Word => return self.pick(&["\"zed\"", "\"ant\"", "\"q\"", "\"\""]).to_owned(),
            Type::Model => return self.pick(&["m1", "m2", "m3"]).to_owned(),
            Type::Set(_) if self.chance(0.5) => &["{}", "{$T}", "{$T, $T}", "{$T, $T, $T}"],
            Type::Set(inner) => match **inner {
                Type::Int => &["0..2", "$I..$I", "1..$I"],
                Type::Bool => &["BOOLEAN"],
                Type::Model => &["Nodes"],
                Type::Word => &["{\"zed\", \"ant\"}"],
                _ => return self.constructed_set(inner),
            },
            Type::Seq(_) => &["<<>>", "<<$T>>", "<<$T, $T>>", "<<$T, $T, $T>>"],
            Type::Function(_) => &["[#n \\in Nodes |-> $T]"],
            Type::Record(_) => &["[p |-> $I, q |-> $T]"],
            Type::Pair(_) => &["<<$I, $T>>"],
        };
        let form = self.pick(forms);
        self.fill(form, wanted, 0)
    }

    /// A set that TLC does not write out at once.
    fn constructed_set(&mut self, element: &Type) -> String {
        let form = match element {
            Type::Set(_) => "SUBSET {$T, $T}",
            Type::Seq(_) => "[1..2 -> {$T, $T}]",
            Type::Function(_) => "[Nodes -> {$T, $T}]",
            Type::Record(_) => "[p : 0..1, q : {$T, $T}]",
            _ => "{$I, $I} \\X {$T, $T}",
        };
        self.fill(form, element, 0)
    }
}
