//! Temporal properties of tiny models, and what they mean by the definitions of TLA+.
//!
//! The oracle builds no automaton. It lists the model's lassos up to a length, and evaluates the formula on each.

use fastrand::Rng;

use crate::specs::Files;

/// The one variable `x` is below this.
const VALUES: u8 = 4;
const ACTIONS: usize = 3;
/// The oracle's lassos have up to this many states.
const LONGEST: usize = 7;

/// A set of values, as bits.
type Set = u8;

#[derive(Clone, Copy)]
enum Action {
    Named(usize),
    Into(Set),
    /// To the value of the quantifier with this number.
    ToBound(usize),
}

#[derive(Clone, Copy)]
enum Domain {
    Constant(Set),
    UpToX,
    AboveX,
    JustX,
}

enum Formula {
    In(Set),
    IsBound(usize),
    BelowBound(usize),
    Enabled(Action),
    EveryStep(Action),
    SomeStep(Action),
    Fair {
        strong: bool,
        action: Action,
    },
    /// Weak fairness of a step from 0 to 1 of `x \div 2`, written in another module.
    MappedFair,
    Not(Box<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
    Binary(&'static str, Box<[Formula; 2]>),
    If(Box<[Formula; 3]>),
    /// Two conditions on `x`, their arms, and OTHER.
    Case([Set; 2], Box<[Formula; 3]>),
    Quantifier {
        is_all: bool,
        domain: Domain,
        body: Box<Formula>,
    },
    /// By recursion: these values are visited in order, and then the formula holds.
    Visits(Vec<u8>, Box<Formula>),
}

/// A model with one temporal property, `Claim`.
pub struct TemporalCase {
    initial: Set,
    /// For each action, the values that it leads to from each value.
    steps: [[Set; VALUES as usize]; ACTIONS],
    fairness: Vec<Formula>,
    claim: Formula,
}

/// The behaviour in which `states[back..]` repeats for ever.
struct Lasso<'a> {
    case: &'a TemporalCase,
    states: &'a [u8],
    back: usize,
}

fn has(set: Set, value: u8) -> bool {
    set >> value & 1 == 1
}

fn members(set: Set) -> impl Iterator<Item = u8> {
    (0..VALUES).filter(move |value| has(set, *value))
}

fn listed(values: impl Iterator<Item = u8>) -> String {
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(", ")
}

fn set_text(set: Set) -> String {
    format!("{{{}}}", listed(members(set)))
}

fn any_set(random: &mut Rng) -> Set {
    random.u8(..1 << VALUES)
}

impl Action {
    fn random(random: &mut Rng, bound: usize) -> Self {
        match random.u8(..4) {
            0 => Self::Into(any_set(random)),
            1 if bound > 0 => Self::ToBound(random.usize(..bound)),
            _ => Self::Named(random.usize(..ACTIONS)),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Named(number) => format!("A{number}"),
            Self::Into(set) => format!("x' \\in {}", set_text(set)),
            Self::ToBound(name) => format!("x' = v{name}"),
        }
    }
}

impl Formula {
    /// `bound` quantifiers are around it.
    fn random(random: &mut Rng, depth: u32, bound: usize) -> Self {
        let (action, flag, sets) =
            (Action::random(random, bound), random.bool(), [any_set(random), any_set(random)]);
        let (name, order) =
            (random.usize(..bound.max(1)), (0..random.u8(..3)).map(|_| random.u8(..VALUES)).collect());
        let domain = [Domain::Constant(sets[0] & sets[1]), Domain::UpToX, Domain::AboveX, Domain::JustX];
        let (domain, operator) =
            (domain[random.usize(..4)], ["/\\", "\\/", "=>", "<=>", "~>"][random.usize(..5)]);
        let form = if depth == 0 { random.u8(..10) } else { random.u8(8..27) };
        let mut part = |more| Self::random(random, depth - 1, bound + more);
        match form {
            0 | 1 if bound > 0 => Self::IsBound(name),
            2 if bound > 0 => Self::BelowBound(name),
            0..5 => Self::In(sets[0]),
            5 => Self::Enabled(action),
            6 => Self::EveryStep(action),
            7 => Self::SomeStep(action),
            8 => Self::Fair { strong: flag, action },
            9 if flag => Self::MappedFair,
            9 => Self::SomeStep(action),
            10 => Self::Not(part(0).into()),
            11..14 => Self::Always(part(0).into()),
            14..17 => Self::Eventually(part(0).into()),
            17..22 => Self::Binary(operator, [part(0), part(0)].into()),
            22 if flag => Self::If([part(0), part(0), part(0)].into()),
            22 => Self::Case(sets, [part(0), part(0), part(0)].into()),
            23 => Self::Visits(order, part(0).into()),
            _ => Self::Quantifier { is_all: flag, domain, body: part(1).into() },
        }
    }

    fn text(&self, bound: usize) -> String {
        let part = |part: &Self| format!("({})", part.text(bound));
        match self {
            Self::In(set) => format!("x \\in {}", set_text(*set)),
            Self::IsBound(name) => format!("x = v{name}"),
            Self::BelowBound(name) => format!("x < v{name}"),
            Self::Enabled(action) => format!("x = x /\\ ENABLED ({})", action.text()),
            Self::EveryStep(action) => format!("[][{}]_x", action.text()),
            Self::SomeStep(action) => format!("<><<{}>>_x", action.text()),
            Self::Fair { strong, action } => {
                format!("{}F_x({})", if *strong { "S" } else { "W" }, action.text())
            }
            Self::MappedFair => "Coarse!Fair".into(),
            Self::Not(inner) => format!("~{}", part(inner)),
            Self::Always(inner) => format!("[]{}", part(inner)),
            Self::Eventually(inner) => format!("<>{}", part(inner)),
            Self::Binary(operator, parts) => format!("{} {operator} {}", part(&parts[0]), part(&parts[1])),
            Self::If(parts) => {
                format!("IF {} THEN {} ELSE {}", part(&parts[0]), part(&parts[1]), part(&parts[2]))
            }
            Self::Case(sets, arms) => {
                let ([first, second], [yes, maybe, no]) = (sets.map(set_text), arms.each_ref().map(part));
                format!(
                    "CASE x \\in {first} -> {yes} [] x \\in {second} \\ {first} -> {maybe} [] OTHER -> {no}"
                )
            }
            Self::Quantifier { is_all, domain, body } => {
                let domain = match domain {
                    Domain::Constant(set) => set_text(*set),
                    Domain::UpToX => "0..x".into(),
                    Domain::AboveX => format!("(x + 1)..{}", VALUES - 1),
                    Domain::JustX => "{x}".into(),
                };
                // The conjunct keeps a body that mentions no variable from being a constant.
                let (sign, body) = (if *is_all { "A" } else { "E" }, body.text(bound + 1));
                format!("\\{sign} v{bound} \\in {domain} : x = x /\\ ({body})")
            }
            Self::Visits(order, then) => {
                format!("Visits(<<{}>>, {})", listed(order.iter().copied()), part(then))
            }
        }
    }
}

impl Lasso<'_> {
    /// The places, as bits, whose state and next state pass a test.
    fn places(&self, test: impl Fn(u8, u8) -> bool) -> u128 {
        let next = |at: usize| *self.states.get(at + 1).unwrap_or(&self.states[self.back]);
        (0..self.states.len()).map(|at| u128::from(test(self.states[at], next(at))) << at).sum()
    }

    fn not(&self, places: u128) -> u128 {
        !places & ((1 << self.states.len()) - 1)
    }

    fn eventually(&self, places: u128) -> u128 {
        if places >> self.back != 0 { self.not(0) } else { (1 << (u128::BITS - places.leading_zeros())) - 1 }
    }

    fn always(&self, places: u128) -> u128 {
        self.not(self.eventually(self.not(places)))
    }

    fn fair(&self, strong: bool, enabled: u128, taken: u128) -> u128 {
        let asks = if strong {
            self.always(self.eventually(enabled))
        } else {
            self.eventually(self.always(enabled))
        };
        self.not(asks) | self.always(self.eventually(taken))
    }

    /// The places from which on the formula holds, given the values of the quantifiers around it.
    fn truth(&self, formula: &Formula, bound: &[u8]) -> u128 {
        let of = |part: &Formula| self.truth(part, bound);
        let choose = |condition, yes, no| condition & yes | self.not(condition) & no;
        let targets = |action, from: u8| match action {
            Action::Named(number) => self.case.steps[number][from as usize],
            Action::Into(set) => set,
            Action::ToBound(name) => 1 << bound[name],
        };
        let taken = |action| self.places(|x, next| x != next && has(targets(action, x), next));
        match formula {
            Formula::In(set) => self.places(|x, _| has(*set, x)),
            Formula::IsBound(name) => self.places(|x, _| x == bound[*name]),
            Formula::BelowBound(name) => self.places(|x, _| x < bound[*name]),
            Formula::Enabled(action) => self.places(|x, _| targets(*action, x) != 0),
            Formula::EveryStep(action) => self.always(taken(*action) | self.places(|x, next| x == next)),
            Formula::SomeStep(action) => self.eventually(taken(*action)),
            Formula::Fair { strong, action } => {
                self.fair(*strong, self.places(|x, _| targets(*action, x) & !(1 << x) != 0), taken(*action))
            }
            Formula::MappedFair => {
                self.fair(false, self.places(|x, _| x < 2), self.places(|x, next| x < 2 && next >= 2))
            }
            Formula::Not(inner) => self.not(of(inner)),
            Formula::Always(inner) => self.always(of(inner)),
            Formula::Eventually(inner) => self.eventually(of(inner)),
            Formula::Binary(operator, parts) => match (*operator, of(&parts[0]), of(&parts[1])) {
                ("/\\", left, right) => left & right,
                ("\\/", left, right) => left | right,
                ("=>", left, right) => self.not(left) | right,
                ("<=>", left, right) => self.not(left ^ right),
                (_, left, right) => self.always(self.not(left) | self.eventually(right)),
            },
            Formula::If(parts) => choose(of(&parts[0]), of(&parts[1]), of(&parts[2])),
            Formula::Case(sets, arms) => {
                let [first, second] = sets.map(|set| of(&Formula::In(set)));
                choose(first, of(&arms[0]), choose(second, of(&arms[1]), of(&arms[2])))
            }
            Formula::Quantifier { is_all, domain, body } => {
                // The places at which some value is a witness, or for `\A` a counterexample.
                let decided = (0..VALUES).fold(0, |decided, value| {
                    let is_in = self.places(|x, _| match domain {
                        Domain::Constant(set) => has(*set, value),
                        Domain::UpToX => value <= x,
                        Domain::AboveX => value > x,
                        Domain::JustX => value == x,
                    });
                    let holds = if is_in == 0 { 0 } else { self.truth(body, &[bound, &[value]].concat()) };
                    decided | is_in & if *is_all { self.not(holds) } else { holds }
                });
                if *is_all { self.not(decided) } else { decided }
            }
            Formula::Visits(order, then) => order
                .iter()
                .rfold(of(then), |rest, value| self.eventually(self.places(|x, _| x == *value) & rest)),
        }
    }
}

impl TemporalCase {
    /// The same seed gives the same case.
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut targets = || (0..random.u8(..5) / 2).fold(0, |set, _| set | 1 << random.u8(..VALUES));
        let steps = std::array::from_fn(|_| std::array::from_fn(|_| targets()));
        let fair = |number| {
            let strength = random.u8(..4);
            (strength > 0).then_some(Formula::Fair { strong: strength == 1, action: Action::Named(number) })
        };
        let fairness = (0..ACTIONS).filter_map(fair).collect();
        let (initial, depth) = (1 | (any_set(random) & any_set(random)), random.u32(1..5));
        Self { initial, steps, fairness, claim: Formula::random(random, depth, 0) }
    }

    /// The module of this name, and its configuration.
    pub fn files(&self, name: &str) -> Files {
        let action = |(number, steps): (usize, &[Set; VALUES as usize])| {
            format!("A{number} == x' \\in <<{}>>[x + 1]\n", steps.map(set_text).join(", "))
        };
        let actions: String = self.steps.iter().enumerate().map(action).collect();
        let fairness: String = self.fairness.iter().map(|each| format!(" /\\ {}", each.text(0))).collect();
        let module = format!(
            "---- MODULE {name} ----\nEXTENDS Naturals, Sequences\nVARIABLE x\n{actions}\
             Coarse == INSTANCE Halves WITH y <- x \\div 2\n\
             RECURSIVE Visits(_, _)\n\
             Visits(order, F) == IF order = <<>> THEN F ELSE <>(x = Head(order) /\\ Visits(Tail(order), F))\n\
             Spec == x \\in {} /\\ [][A0 \\/ A1 \\/ A2]_x{fairness}\nClaim == {}\n====\n\
             ---- MODULE Halves ----\nVARIABLE y\nFair == WF_y(y = 0 /\\ y' = 1)\n====\n",
            set_text(self.initial),
            self.claim.text(0),
        );
        Files { module, config: "SPECIFICATION Spec PROPERTY Claim CHECK_DEADLOCK FALSE\n".into() }
    }

    fn successors(&self, from: u8) -> Set {
        self.steps.iter().fold(0, |set, action| set | action[from as usize])
    }

    /// Whether repeating `states[back..]` for ever is a fair behaviour that violates the claim.
    pub fn is_counterexample(&self, states: &[u8], back: usize) -> bool {
        let lasso = Lasso { case: self, states, back };
        let holds = |formula| lasso.truth(formula, &[]) & 1 == 1;
        has(self.initial, states[0])
            && lasso.places(|x, next| x != next && !has(self.successors(x), next)) == 0
            && self.fairness.iter().all(holds)
            && !holds(&self.claim)
    }

    /// Whether some short lasso is a counterexample.
    pub fn has_short_counterexample(&self) -> bool {
        let mut paths: Vec<_> = members(self.initial).map(|first| vec![first]).collect();
        while let Some(path) = paths.pop() {
            if (0..path.len()).any(|back| self.is_counterexample(&path, back)) {
                return true;
            }
            let last = path[path.len() - 1];
            let next = members(self.successors(last) & !(1 << last)).filter(|_| path.len() < LONGEST);
            paths.extend(next.map(|next| [&path[..], &[next]].concat()));
        }
        false
    }
}
