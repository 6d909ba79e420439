//! The TLC and TLCExt modules.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use num_bigint::{BigInt, Sign};
use trawl_ir::{Argument, Effects};
use trawl_value::{During, Failed, Failure, FailureKind, Hash, Res, Val, Vals, Value, ValueKind, hash};

use super::{Builtin, IO, LIVE, PURE, RANDOM, binary, on_operands, on_values};
use crate::machine::Machine;
use crate::shared::Register;

/// How long after an interrupt an evaluation that has set registers may go on.
const GRACE: Duration = Duration::from_secs(3);
/// What a register takes besides its value.
const REGISTER_BYTES: usize = 128;

pub const TLC: &[Builtin] = &[
    on_values("Print", 2, IO, |m, args| print(m, args).map(|_| args[1])),
    on_values("PrintT", 1, IO, print),
    on_values("Assert", 2, PURE, assert),
    on_values("JavaTime", 0, IO, |m, _| {
        let time = m.env.shared.inputs.time(m.env.shared.settings.start_time);
        m.big_int(&time.into())
    }),
    on_values("TLCGet", 1, LIVE, get),
    on_values("TLCSet", 2, LIVE, set),
    on_values("Permutations", 1, PURE, permutations),
    on_operands("SortSeq", 2, PURE, sort),
    on_values("RandomElement", 1, RANDOM, |m, args| m.random_element(args[0])),
    on_values("ToString", 1, PURE, |m, args| {
        let text = m.tlc_string(args[0])?;
        m.string(&text)
    }),
    on_values(
        "TLCEval",
        1,
        PURE,
        |m, args| if m.is_modest(args[0]) { m.explicit(args[0]) } else { Ok(args[0]) },
    ),
];

pub const EXTENSIONS: &[Builtin] = &[
    on_values("AssertEq", 2, IO, |m, args| {
        let equal = m.equal(args[0], args[1])?;
        if !equal {
            args.iter().try_for_each(|&side| print(m, &[side]).map(drop))?;
        }
        Ok(Val::bool(equal))
    }),
    on_operands("AssertError", 2, PURE, assert_error),
    on_operands("_OrElse", 2, PURE, or_else),
    on_values("TLCGetOrDefault", 2, LIVE, |m, args| Ok(register(m, args[0])?.unwrap_or(args[1]))),
    on_values("Trace", 0, Effects::HISTORY, |m, _| {
        let trace = Value::Tuple(m.env.context.history.clone());
        m.import(&trace)
    }),
    on_values("CounterExample", 0, LIVE, |m, _| match m.env.context.counterexample.clone() {
        Some(example) => m.import(&example),
        None => Err(m.fail("CounterExample has a value only in a postcondition.")),
    }),
    on_values("PickSuccessor", 1, PURE, |m, args| {
        let help = "To choose steps by hand, use `trawl step`.";
        match m.truth(args[0])? {
            true => Ok(Val::TRUE),
            false => Err(m.fail_with_help(
                "PickSuccessor would now ask whether to take a step, which is not supported.".to_owned(),
                help,
            )),
        }
    }),
    on_values("ToTrace", 1, PURE, to_trace),
    on_values("TLCModelValue", 1, PURE, |m, args| {
        m.text("TLCModelValue", args[0]).and_then(|name| m.model_value(&name))
    }),
    on_operands("TLCDefer", 1, LIVE, |m, args| m.eval(args[0].body).map(|_| Val::TRUE)),
    on_values("TLCFP", 1, PURE, |m, args| {
        m.explicit(args[0]).map(|value| Val::int(hash::element(value).0 as i32))
    }),
];

pub const POSSIBLE: &[Builtin] = &[on_values("_Counts", 0, LIVE, |m, _| {
    let key = m.string(POSSIBLE_REGISTER)?;
    get(m, &[key])
})];

/// Where TLC keeps the hit counts of `_POSSIBLE`. Specs read it.
pub const POSSIBLE_REGISTER: &str = "s:_possible";

/// `TLCGet` with the keys that ask less of the search than a register does.
pub const GET_LEVEL: Builtin = on_values("TLCGet", 1, Effects::LEVEL, get);
pub const GET_SETTING: Builtin = on_values("TLCGet", 1, IO, get);

fn print<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    m.allow_export(args)?;
    let mut parts = Vec::new();
    for &value in args {
        if m.is_modest(value) {
            // An error that was deferred comes out here.
            m.explicit(value)?;
        }
        parts.push(m.export(value).pretty(80, 0));
    }
    m.print(parts.join("  "));
    Ok(Val::TRUE)
}

fn assert<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if args[0] == Val::TRUE {
        return Ok(Val::TRUE);
    }
    let message = m.export(args[1]).pretty(80, 0);
    Err(m.raise(Failure::new(FailureKind::Assert(During::Setup), message, None)))
}

fn assert_error<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let expected = m.eval(args[0].body).and_then(|text| m.text("AssertError", text))?;
    match m.eval(args[1].body) {
        Ok(_) => Ok(Val::FALSE),
        Err(Failed) if m.is_fatal() => Err(Failed),
        Err(Failed) => Ok(Val::bool(m.take_failure(During::Setup).message == expected)),
    }
}

/// The first operand, or the second where that fails. Lowering makes it for temporal formulas.
fn or_else<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    match m.eval(args[0].body) {
        Err(Failed) if !m.is_fatal() => {
            m.take_failure(During::Temporal);
            m.eval(args[1].body)
        }
        value => value,
    }
}

fn permutations<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let elements = m.elements(args[0])?;
    let domain = m.sorted_set(elements)?;
    arrangements(m, Some(domain), elements)
}

/// The functions on the domain, or else the sequences, that take each of the sorted elements once.
pub fn arrangements<'h>(m: &mut Machine<'h>, domain: Option<Val<'h>>, elements: &[Val<'h>]) -> Res<Val<'h>> {
    let domain = match domain {
        Some(domain) => domain,
        None => m.interval(1, elements.len() as i32).and_then(|indices| m.explicit(indices))?,
    };
    let range = m.sorted_set(elements)?;
    m.listed_if_small(ValueKind::Bijections, &[domain, range])
}

/// An insertion sort, as TLC's is: the result depends on that for an operator that is not a strict order.
fn sort<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let sequence = m.eval(args[0].body)?;
    let mut sorted = Vals::new();
    for &item in m.sequence("SortSeq", sequence)?.items() {
        let mut at = sorted.len();
        while at > 0 && m.invoke(&args[1], &[item, sorted[at - 1]]).and_then(|before| m.truth(before))? {
            at -= 1;
        }
        sorted.insert(at, item);
    }
    m.tuple(&sorted).and_then(|sorted| m.spelled_like(sequence, sorted))
}

fn to_trace<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let field = m.string("state")?;
    let states = m.apply(args[0], field)?;
    let states =
        m.elements(states)?.iter().map(|&numbered| m.apply(numbered, Val::int(2))).collect::<Res<Vals>>()?;
    m.tuple(&states)
}

fn registers<'c>(m: &Machine<'c>) -> MutexGuard<'c, BTreeMap<Register, Vec<u8>>> {
    m.env.shared.registers.lock().unwrap_or_else(PoisonError::into_inner)
}

fn register_named<'h>(m: &Machine<'h>, key: Val<'h>) -> Option<Register> {
    let named = || key.is_string().then(|| Register::Named(m.spelling(key).into_owned()));
    key.as_int().map(Register::Numbered).or_else(named)
}

fn register<'h>(m: &mut Machine<'h>, key: Val<'h>) -> Res<Option<Val<'h>>> {
    let Some(key) = register_named(m, key) else { return Ok(None) };
    registers(m).get(&key).map(|bytes| binary::decode(m, bytes, "a register")).transpose()
}

/// The numbered registers, or else the named ones. Each has a value for each worker, of which there is one.
fn all_registers<'h>(m: &mut Machine<'h>, numbered: bool) -> Res<Val<'h>> {
    let mut entries = Vec::new();
    for (key, bytes) in registers(m).iter() {
        let key = match key {
            Register::Numbered(number) if numbered => Val::int(*number),
            Register::Named(name) if !numbered => m.string(name)?,
            _ => continue,
        };
        entries.push((key, binary::decode(m, bytes, "a register").and_then(|value| m.tuple(&[value]))?));
    }
    m.function(&mut entries)
}

fn get<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if let Some(value) = register(m, args[0])? {
        return Ok(value);
    }
    let (shared, counts, level) = (m.env.shared, m.env.context.counts, m.env.context.level);
    let settings = &shared.settings;
    let key = if args[0].is_string() { m.spelling(args[0]).into_owned() } else { String::new() };
    let diameter = if settings.simulation_depth.is_some() { counts.walks } else { counts.depth };
    let totals = [
        ("generated", counts.generated),
        ("distinct", counts.distinct),
        ("queue", counts.queued),
        ("diameter", diameter),
        ("duration", shared.started.elapsed().as_secs()),
    ];
    if let Some(&(_, total)) = totals.iter().find(|(name, _)| *name == key) {
        return m.big_int(&total.into());
    }
    let text = |text: &str| Value::Str(text.to_owned());
    let record = |fields: Vec<(&str, Value)>| {
        Value::Record(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    };
    let value = match key.as_str() {
        "level" => return m.big_int(&level.into()),
        "stats" => {
            let mut fields = totals.to_vec();
            fields.extend([("initial", counts.initial), ("worker", 0)]);
            fields.extend(settings.simulation_depth.map(|_| ("traces", counts.walks)));
            let fields = fields.into_iter().map(|(name, total)| Ok((name, m.big_int(&total.into())?)));
            return fields.collect::<Res<Vec<_>>>().and_then(|fields| m.record(&fields));
        }
        "config" => {
            let mut fields = vec![
                ("mode", text(if settings.simulation_depth.is_some() { "simulate" } else { "bfs" })),
                ("deadlock", Value::Bool(settings.check_deadlock)),
                ("worker", Value::Int(settings.workers as i32)),
                ("install", text("trawl")),
                ("seed", text(&settings.seed.to_string())),
                ("fingerprint", text("0")),
            ];
            fields.extend(
                settings.simulation_depth.map(|depth| ("depth", Value::Int(depth.try_into().unwrap_or(-1)))),
            );
            Some(record(fields))
        }
        "revision" => {
            let version = || text(env!("CARGO_PKG_VERSION"));
            let (count, timestamp) = (("count", Value::Int(0)), ("timestamp", Value::Int(0)));
            Some(record(vec![
                count,
                timestamp,
                ("date", text("")),
                ("tag", version()),
                ("calver", version()),
            ]))
        }
        "spec" => shared.description.get().cloned(),
        "action" => m.env.context.action.clone(),
        "all" | "all:named" => return all_registers(m, key == "all"),
        _ => key.strip_prefix("-D").map(|name| text(settings.properties.get(name).unwrap_or(&key))),
    };
    match value {
        Some(value) => m.import(&value),
        None => {
            let key = m.show(args[0]);
            Err(m.fail_in_library(format!("TLCGet({key}) was undefined.")))
        }
    }
}

fn set<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    match register_named(m, args[0]) {
        Some(key @ Register::Numbered(0..)) => m.set_register(key, args[1])?,
        Some(Register::Named(name)) if name.starts_with("s:") || name.starts_with("-D") => {
            m.set_register(Register::Named(name), args[1])?
        }
        Some(Register::Named(name)) if name == "exit" => {
            m.env.shared.exit.fetch_or(args[1] == Val::TRUE, Ordering::Relaxed);
        }
        Some(Register::Named(name)) if name == "pause" && args[1] == Val::TRUE => {
            return Err(
                m.fail_in_library("TLCSet(\"pause\", TRUE), which waits for a key, is not supported.")
            );
        }
        Some(Register::Named(name)) if name == "pause" => {}
        _ => return Err(m.expected("TLCSet", "a natural number or the name of a register", args[0])),
    }
    Ok(Val::TRUE)
}

impl<'h> Machine<'h> {
    /// `TLCSet(key, value)`
    pub fn set_register(&mut self, key: Register, value: Val<'h>) -> Res<()> {
        let (value, mut bytes) = (self.explicit(value)?, Vec::new());
        binary::encode(self, value, &mut bytes)?;
        let size = |bytes: &Vec<u8>| REGISTER_BYTES + bytes.capacity();
        let (added, earlier) = (size(&bytes), registers(self).insert(key.clone(), bytes));
        let (held, paid) =
            &mut *self.env.shared.register_memory.lock().unwrap_or_else(PoisonError::into_inner);
        *held = (*held + added).saturating_sub(earlier.as_ref().map_or(0, size));
        self.env.overwritten.entry(key).or_insert(earlier);
        if *held > paid.bytes() {
            paid.resize(held.next_multiple_of(64 << 10)).map_err(|shortage| self.raise(shortage.into()))?;
        }
        Ok(())
    }

    /// Says that the search is between two states, so what was set stays set.
    pub fn commit_registers(&mut self) {
        self.env.overwritten.clear();
    }

    /// Whether an interrupt may end this evaluation. A resumed run repeats it, so one that has set
    /// registers gets some time to finish, and after that its writes are undone.
    pub(crate) fn abandon_state(&mut self) -> bool {
        if !self.env.overwritten.is_empty()
            && self.env.shared.interrupted_at.get_or_init(Instant::now).elapsed() < GRACE
        {
            return false;
        }
        let mut registers = registers(self);
        for (key, earlier) in std::mem::take(&mut self.env.overwritten) {
            match earlier {
                Some(bytes) => registers.insert(key, bytes),
                None => registers.remove(&key),
            };
        }
        true
    }

    /// A generator for one draw. Its seed follows from the run's seed, the state and the draws before it.
    pub fn random(&mut self) -> fastrand::Rng {
        self.env.context.draws = hash::mix(hash::ELEMENT, self.env.context.draws + Hash(1, 0));
        fastrand::Rng::with_seed(self.env.context.draws.0)
    }

    /// An element of a set, each as likely as any other. Most symbolic sets are not built for it.
    pub fn random_element(&mut self, set: Val<'h>) -> Res<Val<'h>> {
        let (items, mut random) = (set.items(), self.random());
        match set.kind() {
            ValueKind::Interval => {
                Ok(Val::int(random.i32(items[0].payload() as i32..=items[1].payload() as i32)))
            }
            ValueKind::BigInterval => {
                // With 64 bits to spare, the remainder is as good as uniform.
                let [low, high] = set.ends();
                let size: BigInt = high - &low + 1;
                let limbs = (0..size.bits() / 32 + 3).map(|_| random.u32(..)).collect();
                self.big_int(&(low + BigInt::new(Sign::Plus, limbs) % size))
            }
            ValueKind::Subsets => {
                let chosen: Vals =
                    self.elements(items[0])?.iter().copied().filter(|_| random.bool()).collect();
                self.sorted_set(&chosen)
            }
            ValueKind::Functions | ValueKind::Product => {
                let (domain, axes) = if set.kind() == ValueKind::Product {
                    (items[0].header().domain, items[0].items().to_vec())
                } else {
                    let keys = self.elements(items[0])?;
                    (Some(self.sorted_set(keys)?), vec![items[1]; keys.len()])
                };
                let values = axes.into_iter().map(|axis| self.random_element(axis)).collect::<Res<Vals>>()?;
                self.table(domain, &values)
            }
            _ => random
                .choice(self.elements(set)?)
                .copied()
                .ok_or_else(|| self.expected("RandomElement", "a set that is not empty", set)),
        }
    }
}
