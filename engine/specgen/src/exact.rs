//! Specs on large integers and on strings as sequences, which TLC cannot judge. Each carries its own answers,
//! worked out here with `i128` and lists of characters, in a configuration that is made of expressions.

use fastrand::Rng;

use crate::specs::Files;

/// The states of each spec. Each has other inputs, so no expression is a constant.
pub const EXACT_STATES: usize = 12;
const CHECKS: usize = 16;
const LETTERS: [char; 3] = ['a', 'b', 'é'];

/// It gives `None` where TLA+ leaves the result undefined.
type WordOperator = fn(&[char], &[char]) -> Option<Vec<char>>;

/// An expression, and its value in each state.
struct Known<T> {
    text: String,
    values: Vec<T>,
}

type Number = Known<i128>;
type Word = Known<Vec<char>>;

/// Two expressions combined, if that has a value in every state.
fn combined<A, B, T>(
    text: String,
    a: &Known<A>,
    b: &Known<B>,
    op: impl Fn(&A, &B) -> Option<T>,
) -> Option<Known<T>> {
    let values = a.values.iter().zip(&b.values).map(|(a, b)| op(a, b)).collect::<Option<_>>()?;
    Some(Known { text: format!("({text})"), values })
}

fn floor_div(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)))
}

fn quoted(word: &[char]) -> String {
    format!("\"{}\"", String::from_iter(word))
}

fn tuple(items: impl Iterator<Item = String>) -> String {
    format!("<<{}>>", items.collect::<Vec<_>>().join(", "))
}

/// Most are beside a power of two at which the representation changes.
fn literal(random: &mut Rng) -> i128 {
    let near = [0, 1 << 16, 1 << 31, 1 << 32, 1 << 63, 1 << 64][random.usize(..6)] + random.i128(-2..=2);
    if random.bool() { near } else { -near }
}

fn spelling(random: &mut Rng) -> Vec<char> {
    (0..random.usize(1..5)).map(|_| LETTERS[random.usize(..LETTERS.len())]).collect()
}

struct Generator {
    random: Rng,
    numbers: [Vec<i128>; 2],
    words: Vec<Vec<char>>,
}

impl Generator {
    fn number(&mut self, depth: u32) -> Number {
        if let Some(number) = (0..depth * 3).find_map(|_| self.compound_number(depth - 1)) {
            return number;
        }
        match self.random.usize(..3) {
            at @ 0..2 => Known { text: ["x", "y"][at].to_owned(), values: self.numbers[at].clone() },
            _ => {
                let number = literal(&mut self.random);
                Known { text: format!("({number})"), values: vec![number; EXACT_STATES] }
            }
        }
    }

    fn compound_number(&mut self, depth: u32) -> Option<Number> {
        let (left, right) = (self.number(depth), self.number(depth));
        let (a, b) = (&left.text, &right.text);
        let (text, op): (_, fn(i128, i128) -> Option<i128>) = match self.random.usize(..16) {
            0 => (format!("{a} + {b}"), i128::checked_add),
            1 => (format!("{a} - {b}"), i128::checked_sub),
            2 => (format!("{a} * {b}"), i128::checked_mul),
            3 => (format!("{a} \\div {b}"), floor_div),
            4 => {
                (format!("{a} % (Abs({b}) + 1)"), |a, b| Some(a.rem_euclid(b.checked_abs()?.checked_add(1)?)))
            }
            5 => (format!("(({a} % 9) + 1) ^ ({b} % 38)"), |a, b| {
                (a.rem_euclid(9) + 1).checked_pow(b.rem_euclid(38) as u32)
            }),
            6 => (
                format!("IF {a} < {b} THEN -{a} ELSE {b}"),
                |a, b| if a < b { a.checked_neg() } else { Some(b) },
            ),
            7 => (format!("CHOOSE n \\in {{{a}, {b}, 0}} : TRUE"), |a, b| Some(a.min(b).min(0))),
            8 => (format!("Cardinality({a}..{b})"), |a, b| Some(b.checked_sub(a)?.checked_add(1)?.max(0))),
            9 => (format!("IF {a} \\in 0..{b} THEN {a} ELSE {b}"), |a, b| {
                Some(if (0..=b).contains(&a) { a } else { b })
            }),
            10 => (format!("Abs({a}) & {b}"), |a, b| Some(a.checked_abs()? & b)),
            11 => (format!("Abs({a}) ^^ Abs({b})"), |a, b| Some(a.checked_abs()? ^ b.checked_abs()?)),
            12 => (format!("shiftR({a}, {b} % 70)"), |a, b| Some(a >> b.rem_euclid(70))),
            13 => (format!("(({a} :> 1) @@ ({b} :> 2))[{b}]"), |a, b| Some(if a == b { 1 } else { 2 })),
            14 => (format!("Total({a}, {b})"), |a, b| a.checked_mul(3)?.checked_add(b)),
            _ => {
                let word = self.word(depth);
                let text = format!("{a} + Cardinality(DOMAIN {})", word.text);
                return combined(text, &left, &word, |a, word| a.checked_add(word.len() as i128));
            }
        };
        // A bound name may not be bound again inside its scope.
        let text = text.replacen("CHOOSE n ", &format!("CHOOSE n{depth} "), 1);
        combined(text, &left, &right, |&a, &b| op(a, b))
    }

    fn word(&mut self, depth: u32) -> Word {
        if let Some(word) = (0..depth * 3).find_map(|_| self.compound_word(depth - 1)) {
            return word;
        }
        let word = spelling(&mut self.random);
        match self.random.bool() {
            true => Known { text: "w".to_owned(), values: self.words.clone() },
            false => Known { text: quoted(&word), values: vec![word; EXACT_STATES] },
        }
    }

    fn compound_word(&mut self, depth: u32) -> Option<Word> {
        let (left, right) = (self.word(depth), self.word(depth));
        let (a, b, c) = (&left.text, &right.text, format!("c{depth}"));
        let (text, op): (_, WordOperator) = match self.random.usize(..8) {
            0 => (format!("{a} \\o {b}"), |a, b| Some([a, b].concat())),
            1 => (format!("Append({a}, Head({b}))"), |a, b| Some([a, b.get(..1)?].concat())),
            2 => (format!("Tail({a})"), |a, _| Some(a.get(1..)?.to_vec())),
            3 => (format!("Reverse({a})"), |a, _| Some(a.iter().rev().copied().collect())),
            4 => (format!("[{a} EXCEPT ![1] = {b}[Len({b})]]"), |a, b| {
                Some([&[*b.last()?], a.get(1..)?].concat())
            }),
            5 => (format!("SelectSeq({a}, LAMBDA {c} : {c} # \"a\")"), |a, _| {
                Some(a.iter().copied().filter(|&letter| letter != 'a').collect())
            }),
            6 => (format!("IF {a} = {b} THEN \"\" ELSE {b}"), |a, b| {
                Some(if a == b { Vec::new() } else { b.to_vec() })
            }),
            _ => (format!("IF {a} \\in Seq({{\"a\", \"b\"}}) THEN {a} ELSE {b}"), |a, b| {
                Some(if a.contains(&'é') { b } else { a }.to_vec())
            }),
        };
        combined(text, &left, &right, |a, b| op(a, b))
    }
}

/// A spec whose invariants all hold, in [`EXACT_STATES`] states.
pub fn exact(name: &str, seed: u64) -> Files {
    let mut random = Rng::with_seed(seed);
    let numbers = [(); 2].map(|()| (0..EXACT_STATES).map(|_| literal(&mut random)).collect::<Vec<_>>());
    let words: Vec<_> = (0..EXACT_STATES).map(|_| spelling(&mut random)).collect();
    let [xs, ys] = numbers.each_ref().map(|all| tuple(all.iter().map(i128::to_string)));
    let mut config =
        format!("CONSTANTS\nXs = {xs}\nYs = {ys}\nWs = {}\n", tuple(words.iter().map(|word| quoted(word))));
    let (mut generator, mut checks, mut names) =
        (Generator { random, numbers, words }, String::new(), String::new());
    for check in 0..CHECKS {
        let depth = generator.random.u32(1..4);
        let (text, answers) = if check % 4 == 3 {
            let Known { text, values } = generator.word(depth);
            (text, tuple(values.iter().map(|word| quoted(word))))
        } else {
            let Known { text, values } = generator.number(depth);
            (text, tuple(values.iter().map(i128::to_string)))
        };
        checks += &format!("CONSTANT Answers{check}\nCheck{check} == {text} = Answers{check}[step]\n");
        config += &format!("Answers{check} = {answers}\n");
        names += &format!(" Check{check}");
    }
    let module = format!(
        r"---- MODULE {name} ----
EXTENDS Integers, FiniteSets, Sequences, SequencesExt, TLC, Bitwise
CONSTANTS Xs, Ys, Ws
VARIABLES step, x, y, w
Abs(number) == IF number < 0 THEN -number ELSE number
Total(each, base) == LET sum[k \in 0..3] == IF k = 0 THEN base ELSE each + sum[k - 1] IN sum[3]
Init == step = 1 /\ x = Xs[1] /\ y = Ys[1] /\ w = Ws[1]
Next == step' = (step % Len(Xs)) + 1 /\ x' = Xs[step'] /\ y' = y + (Ys[step'] - y) /\ w' = Ws[step']
{checks}====
"
    );
    Files { module, config: format!("{config}INIT Init NEXT Next INVARIANTS{names}\n") }
}
