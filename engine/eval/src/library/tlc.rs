//! The TLC and TLCExt modules.

use std::sync::atomic::Ordering;
use std::sync::{MutexGuard, PoisonError};
use std::time::SystemTime;

use super::{IO, LIVE, Native, PURE, RANDOM, on_operands, on_values};
use crate::failure::{During, Failed, Failure, FailureKind, Res};
use crate::ir::{Argument, CONTEXT, SEARCH};
use crate::machine::Machine;
use crate::ops::Vals;
use crate::value::Value;
use crate::word::{Hash, Kind, Val, hash};

pub const TLC: &[Native] = &[
    on_values("Print", 2, IO, |m, args| print(m, args).map(|_| args[1])),
    on_values("PrintT", 1, IO, print),
    on_values("Assert", 2, PURE, assert),
    on_values("JavaTime", 0, IO, |_, _| {
        Ok(clamped(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())))
    }),
    on_values("TLCGet", 1, LIVE, get),
    on_values("TLCSet", 2, LIVE, set),
    on_values("Permutations", 1, PURE, permutations),
    on_operands("SortSeq", 2, PURE, sort),
    on_values("RandomElement", 1, RANDOM, |m, args| m.random_element(args[0])),
    on_values("ToString", 1, PURE, |m, args| {
        let text = m.export(args[0]).to_string();
        m.string(&text)
    }),
    on_values(
        "TLCEval",
        1,
        PURE,
        |m, args| if m.is_modest(args[0]) { m.explicit(args[0]) } else { Ok(args[0]) },
    ),
];

pub const EXTENSIONS: &[Native] = &[
    on_values("AssertEq", 2, IO, |m, args| {
        let equal = m.equal(args[0], args[1])?;
        if !equal {
            args.iter().try_for_each(|&side| print(m, &[side]).map(drop))?;
        }
        Ok(Val::bool(equal))
    }),
    on_operands("AssertError", 2, PURE, assert_error),
    on_values("TLCGetOrDefault", 2, LIVE, |m, args| Ok(register(m, args[0])?.unwrap_or(args[1]))),
    on_values("Trace", 0, LIVE, |m, _| m.import(&Value::Tuple(m.context.history.clone()))),
    on_values("CounterExample", 0, LIVE, |m, _| match m.context.counterexample.clone() {
        Some(example) => m.import(&example),
        None => Err(m.fail("CounterExample has a value only in a postcondition.")),
    }),
    on_values("ToTrace", 1, PURE, to_trace),
    on_values("TLCModelValue", 1, PURE, |m, args| {
        m.text("TLCModelValue", args[0]).and_then(|name| m.model_value(&name))
    }),
    on_operands("TLCDefer", 1, LIVE, |m, args| m.eval(&args[0].body).map(|_| Val::TRUE)),
    on_values("TLCFP", 1, PURE, |m, args| {
        m.explicit(args[0]).map(|value| Val::int(hash::element(value).0 as i32))
    }),
];

pub const POSSIBLE: &[Native] = &[on_values("_Counts", 0, LIVE, |m, _| {
    let key = m.string(POSSIBLE_REGISTER)?;
    get(m, &[key])
})];

/// Where TLC keeps the hit counts of `_POSSIBLE`. Specs read it.
pub const POSSIBLE_REGISTER: &str = "s:_possible";

/// The form of an operator that asks least of the search, given its first operand if that is a constant string.
pub fn specialised(native: &'static Native, key: Option<&str>) -> &'static Native {
    static LEVEL: Native = on_values("TLCGet", 1, &[CONTEXT, SEARCH], get);
    static FIXED: Native = on_values("TLCGet", 1, IO, get);
    match (native.name, key) {
        ("TLCGet", Some("level")) => &LEVEL,
        ("TLCGet", Some("config" | "revision")) => &FIXED,
        _ => native,
    }
}

fn clamped(count: u64) -> Val {
    Val::int(count.try_into().unwrap_or(i32::MAX))
}

fn print(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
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

fn assert(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    if args[0] == Val::TRUE {
        return Ok(Val::TRUE);
    }
    let message = m.export(args[1]).pretty(80, 0);
    Err(m.raise(Failure::new(FailureKind::Assert(During::Setup), message, None)))
}

fn assert_error(m: &mut Machine<'_>, args: &[Argument]) -> Res<Val> {
    let expected = m.eval(&args[0].body).and_then(|text| m.text("AssertError", text))?;
    match m.eval(&args[1].body) {
        Ok(_) => Ok(Val::FALSE),
        Err(Failed) if m.is_fatal() => Err(Failed),
        Err(Failed) => Ok(Val::bool(m.take_failure(During::Setup).message == expected)),
    }
}

fn permutations(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    let elements = m.elements(args[0])?;
    let domain = m.sorted_set(elements)?;
    arrangements(m, Some(domain), elements)
}

/// The functions on the domain, or else the sequences, that take each of the sorted elements once.
pub fn arrangements(m: &mut Machine<'_>, domain: Option<Val>, elements: &[Val]) -> Res<Val> {
    m.check_set_size((1..=elements.len() as u64).fold(1, u64::saturating_mul))?;
    let (mut order, mut all): (Vec<usize>, _) = ((0..elements.len()).collect(), Vec::new());
    loop {
        all.push(m.table(domain, &order.iter().map(|&at| elements[at]).collect::<Vals>())?);
        let Some(pivot) = (1..order.len()).rfind(|&at| order[at - 1] < order[at]) else {
            return m.sorted_set(&all);
        };
        let successor = (pivot..order.len()).rfind(|&at| order[at] > order[pivot - 1]).unwrap_or(pivot);
        order.swap(pivot - 1, successor);
        order[pivot..].reverse();
    }
}

/// An insertion sort, as TLC's is: the result depends on that for an operator that is not a strict order.
fn sort(m: &mut Machine<'_>, args: &[Argument]) -> Res<Val> {
    let sequence = m.eval(&args[0].body)?;
    let mut sorted = Vals::new();
    for &item in m.sequence("SortSeq", sequence)?.items() {
        let mut at = sorted.len();
        while at > 0 && m.invoke(&args[1], &[item, sorted[at - 1]]).and_then(|before| m.truth(before))? {
            at -= 1;
        }
        sorted.insert(at, item);
    }
    m.tuple(&sorted)
}

fn to_trace(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    let field = m.string("state")?;
    let states = m.apply(args[0], field)?;
    let states =
        m.elements(states)?.iter().map(|&numbered| m.apply(numbered, Val::int(2))).collect::<Res<Vals>>()?;
    m.tuple(&states)
}

fn registers<'c>(m: &Machine<'c>) -> MutexGuard<'c, std::collections::BTreeMap<String, (Value, Value)>> {
    m.shared.registers.lock().unwrap_or_else(PoisonError::into_inner)
}

fn register(m: &mut Machine<'_>, key: Val) -> Res<Option<Val>> {
    let key = m.export(key).to_string();
    let held = registers(m).get(&key).map(|(_, value)| value.clone());
    held.map(|value| m.import(&value)).transpose()
}

fn get(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    if let Some(value) = register(m, args[0])? {
        return Ok(value);
    }
    let (shared, counts) = (m.shared, m.context.counts);
    let settings = &shared.settings;
    let key = if args[0].is_string() { m.spelling(args[0]).into_owned() } else { String::new() };
    let diameter = if settings.simulation_depth.is_some() { counts.walks } else { counts.depth };
    let totals = [
        ("generated", clamped(counts.generated)),
        ("distinct", clamped(counts.distinct)),
        ("queue", clamped(counts.queued)),
        ("diameter", clamped(diameter)),
        ("duration", clamped(shared.started.elapsed().as_secs())),
    ];
    if let Some((_, total)) = totals.iter().find(|(name, _)| *name == key) {
        return Ok(*total);
    }
    let text = |text: &str| Value::Str(text.to_owned());
    let record = |fields: Vec<(&str, Value)>| {
        Value::Record(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    };
    let value = match key.as_str() {
        "level" => return Ok(clamped(m.context.level)),
        "stats" => {
            let mut fields = totals.to_vec();
            fields.extend([("initial", clamped(counts.initial)), ("worker", Val::int(0))]);
            fields.extend(settings.simulation_depth.map(|_| ("traces", clamped(counts.walks))));
            return m.record(&fields);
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
            fields.extend(settings.simulation_depth.map(|depth| ("depth", Value::Int(depth as i32))));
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
        "action" => m.context.action.clone(),
        "all" | "all:named" => {
            let wanted = registers(m)
                .values()
                .filter(|(name, _)| matches!(name, Value::Int(_)) == (key == "all"))
                .cloned()
                .collect::<Vec<_>>();
            Some(Value::Function(
                wanted.into_iter().map(|(name, value)| (name, Value::Tuple(vec![value]))).collect(),
            ))
        }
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

fn set(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    let key = m.export(args[0]);
    match &key {
        Value::Int(0..) => {}
        Value::Str(name) if name.starts_with("s:") || name.starts_with("-D") => {}
        Value::Str(name) if name == "exit" => {
            m.shared.exit.fetch_or(args[1] == Val::TRUE, Ordering::Relaxed);
            return Ok(Val::TRUE);
        }
        Value::Str(name) if name == "pause" && args[1] == Val::TRUE => {
            return Err(
                m.fail_in_library("TLCSet(\"pause\", TRUE), which waits for a key, is not supported.")
            );
        }
        Value::Str(name) if name == "pause" => return Ok(Val::TRUE),
        _ => return Err(m.expected("TLCSet", "a natural number or the name of a register", args[0])),
    }
    let value = m.explicit(args[1]).map(|value| m.export(value))?;
    registers(m).insert(key.to_string(), (key, value));
    Ok(Val::TRUE)
}

impl Machine<'_> {
    /// A generator for one draw. Its seed follows from the run's seed, the state and the draws before it.
    pub fn random(&mut self) -> fastrand::Rng {
        self.context.draws = hash::mix(hash::ELEMENT, self.context.draws + Hash(1, 0));
        fastrand::Rng::with_seed(self.context.draws.0)
    }

    /// An element of a set, each as likely as any other. Most symbolic sets are not built for it.
    pub fn random_element(&mut self, set: Val) -> Res<Val> {
        let (items, mut random) = (set.items(), self.random());
        match set.kind() {
            Kind::Interval => Ok(Val::int(random.i32(items[0].payload() as i32..=items[1].payload() as i32))),
            Kind::Subsets => {
                let chosen: Vals =
                    self.elements(items[0])?.iter().copied().filter(|_| random.bool()).collect();
                self.sorted_set(&chosen)
            }
            Kind::Functions | Kind::Product => {
                let (domain, axes) = if set.kind() == Kind::Product {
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
