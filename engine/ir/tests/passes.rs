//! Snapshots of the analysis and of each pass, and the verifier's refusals, on modules that are built by hand.

use std::sync::Arc;

use trawl_budget::Budget;
use trawl_ir::passes::{pipeline, run};
use trawl_ir::{
    ActionInstance, ActionLabel, Binary, Builtin, Code, Deferral, Effects, Loop, Memo, NodeId, Op,
    Quantifier, Role, Root, Routine, Shape, Slot, Update,
};
use trawl_syntax::Span;
use trawl_value::{Constants, Val};

const X: Slot = 0;
const Y: Slot = 1;

/// A module with the variables `x` and `y`.
struct Builder(Code);

impl Builder {
    fn new() -> Self {
        Self(Code::new(vec!["x".into(), "y".into()], Constants::new(Arc::default(), &Budget::unlimited())))
    }

    fn add(&mut self, op: Op) -> NodeId {
        self.0.add(op, Span::default())
    }

    fn int(&mut self, number: i32) -> NodeId {
        let id = self.0.module.constants.add_immediate(Val::int(number));
        self.add(Op::Const(id))
    }

    /// `slot <op> number`
    fn with(&mut self, op: Binary, slot: Slot, number: i32) -> NodeId {
        let op = Op::Binary(op, self.add(Op::Slot(slot)), self.int(number));
        self.add(op)
    }

    fn looping(
        &mut self,
        quantifier: Quantifier,
        domain: NodeId,
        body: impl FnOnce(&mut Self, Slot) -> NodeId,
    ) -> NodeId {
        let slot = self.0.new_slot();
        let body = body(self, slot);
        self.0.module.closures.push((slot, body));
        let (frame, closure) = (slot..self.0.module.slots, self.0.module.closures.len() as u32 - 1);
        self.add(Op::Loop(Box::new(Loop {
            quantifier,
            slot,
            domain,
            body,
            frame,
            closure,
            deferral: Deferral::Never,
        })))
    }

    fn level(&mut self) -> NodeId {
        self.add(Op::Builtin(
            Box::new(Builtin { index: 0, name: "Level", effects: Effects::LEVEL }),
            Box::new([]),
        ))
    }

    fn call(&mut self, argument: NodeId) -> NodeId {
        self.add(Op::Call { routine: 0, arguments: vec![argument], is_tail: false })
    }

    fn routine(&mut self, body: impl FnOnce(&mut Self, Slot) -> NodeId) {
        self.0.module.routines.push(None);
        let slot = self.0.new_slot();
        let (body, parameters) = (body(self, slot), slot..slot + 1);
        self.0.module.routines[0] = Some(Routine {
            name: "F".into(),
            frame: slot..self.0.module.slots,
            parameters,
            is_global: true,
            body,
        });
    }

    fn root(&mut self, role: Role, node: NodeId) {
        self.0.module.roots.push(Root { role, name: "R".into(), node });
        if role == Role::Action {
            let label = ActionLabel {
                name: "R".into(),
                arguments: Vec::new(),
                span: Span::default(),
                definition: None,
            };
            self.0.module.actions.get_or_insert_default().push(ActionInstance {
                label,
                presets: Vec::new(),
                inner: [].into(),
            });
        }
    }

    /// Runs the analysis and one pass, and compares the text after the line of variables.
    #[track_caller]
    fn after(&mut self, pass: &str, expected: &str) {
        let mut passes = pipeline(true, true);
        passes.retain(|each| ["analyse", pass].contains(&each.name));
        assert_eq!(passes[passes.len() - 1].name, pass);
        run(&mut self.0, &passes, true).unwrap();
        let lines = |text: &str| {
            text.lines().skip(1).map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
        };
        assert_eq!(lines(&self.0.to_string()), lines(expected), "\n{}", self.0);
    }

    /// `x' = [x EXCEPT ![key] = 0] /\ y' = y \cup {key}`, if `x[key] < 5`.
    fn action(&mut self, key: i32) {
        let (old, x, y, path) = (
            self.0.new_slot(),
            self.add(Op::Slot(X)),
            self.with(Binary::Insert, Y, key),
            vec![self.int(key)],
        );
        let (value, guard) =
            (self.int(0), Op::Binary(Binary::Less, self.with(Binary::Apply, X, key), self.int(5)));
        let x = self.add(Op::Except(x, Box::new(Update { path, old, value })));
        let assign = |variable, value| Op::Assign { variable, value, unchanged: false };
        let all = [guard, assign(2, x), assign(3, y)].map(|op| self.add(op));
        let node = self.add(Op::And(all.into()));
        self.root(Role::Action, node);
    }
}

#[test]
fn an_action_reads_and_writes_by_path() {
    let mut b = Builder::new();
    b.action(1);
    b.after(
        "analyse",
        r"
        action R:
          ; reads x[1], 1 \in DOMAIN x
          ; writes x[1], 1 \in y
          %0 = apply x, 1
          %1 = less %0, 5
          %2 = except[s4] x, 1, 0
          %3 = assign[x'] %2
          %4 = insert y, 1
          %5 = assign[y'] %4
          %6 = and %1, %3, %5
          return %6",
    );
    b.action(2);
    let [first, second] = [0, 1].map(|action| b.0.action_footprint(action));
    assert!(first.is_independent_of(&second) && !first.is_independent_of(&first));
}

#[test]
fn effects_reach_a_routine_inside_a_lazy_function() {
    let mut b = Builder::new();
    b.routine(|b, function| b.with(Binary::Apply, function, 1));
    let domain = b.add(Op::Slot(X));
    let function = b.looping(Quantifier::Function, domain, |b, _| b.level());
    let call = b.call(function);
    b.root(Role::Invariant, call);
    b.after(
        "memoise",
        r"
        invariant R:
          ; reads x
          ; effects level
          %0 = Level
          %1 = function[s5] x, %0
          %2 = call[#0] %1
          return %2
        routine F#0(s4):
          ; reads s4[1]
          ; effects level
          %3 = apply s4, 1
          return %3",
    );
}

#[test]
fn a_cache_is_keyed_by_the_paths_read() {
    let mut b = Builder::new();
    b.routine(|b, number| b.with(Binary::Add, number, 1));
    let argument = b.with(Binary::Apply, X, 2);
    let call = b.call(argument);
    b.root(Role::Invariant, call);
    b.after(
        "memoise",
        r"
        invariant R:
          ; reads x[2]
          %0 = apply x, 2
          %1 = call[#0] %0
          %2 = memo[x[2]] %1
          return %2
        routine F#0(s4):
          ; reads s4
          %3 = add s4, 1
          return %3",
    );
}

#[test]
fn a_lazy_value_that_is_read_once_needs_no_slot() {
    let mut b = Builder::new();
    let [once, twice] = [(X, false), (Y, true)].map(|(variable, is_shared)| {
        let (slot, body) = (b.0.new_slot(), b.with(Binary::Add, variable, 1));
        b.0.module.lazies.insert(slot, is_shared);
        b.add(Op::Lazy(slot, body))
    });
    let body = b.add(Op::Set(vec![once, twice, twice]));
    let node = b.add(Op::Let(vec![4, 5], body));
    b.root(Role::View, node);
    b.after(
        "inline-lazies",
        r"
        view R:
          ; reads x, y
          %0 = add x, 1
          %1 = add y, 1
          %2 = lazy[s5] %1
          %3 = set %0, %2, %2
          %4 = let[s5] %3
          return %4",
    );
}

#[test]
fn only_uses_in_tail_position_are_tail_calls() {
    let mut b = Builder::new();
    b.routine(|b, number| {
        let (smaller, y) = (b.with(Binary::Subtract, number, 1), b.add(Op::Slot(Y)));
        let call = b.call(smaller);
        let sum = b.add(Op::Binary(Binary::Add, call, y));
        b.add(Op::If(call, call, sum))
    });
    b.after(
        "tail-calls",
        r"
        routine F#0(s4):
          ; reads y, s4
          %0 = subtract s4, 1
          %1 = call[#0] %0
          %2 = tail_call[#0] %0
          %3 = tail_call[#0] %0
          %4 = after_call[add, flipped] y, %3
          %5 = if %1, %2, %4
          return %5",
    );
}

#[test]
fn probes_count_roots_and_the_bodies_of_loops() {
    let mut b = Builder::new();
    let domain = b.with(Binary::Apply, X, 1);
    let node = b.looping(Quantifier::Forall, domain, |b, element| b.with(Binary::Less, element, 3));
    b.root(Role::Invariant, node);
    b.after(
        "probes",
        r"
        invariant R:
          ; reads x[1]
          %0 = apply x, 1
          %1 = less s4, 3
          %2 = counted[1] %1
          %3 = forall[s4] %0, %2
          %4 = counted[0] %3
          return %4",
    );
}

#[test]
fn sweeping_drops_dead_nodes() {
    let mut b = Builder::new();
    let [_, node, _] = [1, 2, 3].map(|bound| b.with(Binary::Less, X, bound));
    b.root(Role::Constraint, node);
    b.after(
        "sweep",
        r"
        constraint R:
          ; reads x
          %0 = less x, 2
          return %0",
    );
    assert_eq!(b.0.module.nodes().len(), 3);
}

#[test]
fn the_verifier_refuses_what_would_change_an_answer() {
    fn memo(b: &mut Builder, keys: Vec<NodeId>, body: NodeId) -> NodeId {
        b.0.module.memo_sites += 1;
        b.add(Op::Memo(Box::new(Memo { site: 0, keys, body })))
    }
    let refuses = |rule: &str, build: fn(&mut Builder) -> NodeId| {
        let mut b = Builder::new();
        let node = build(&mut b);
        b.root(Role::Invariant, node);
        let error = run(&mut b.0, &pipeline(false, false), true).unwrap_err().to_string();
        assert!(error.contains(rule), "{error}");
    };
    refuses("it caches effects", |b| {
        let body = b.level();
        memo(b, Vec::new(), body)
    });
    refuses("its keys do not cover", |b| {
        let (key, body) = (b.with(Binary::Apply, X, 1), b.with(Binary::Apply, X, 2));
        memo(b, vec![key], body)
    });
    refuses("a slot that nothing binds", |b| {
        let slot = b.0.new_slot();
        b.add(Op::Slot(slot))
    });
    refuses("does not fit its routine", |b| {
        b.routine(|b, _| b.int(1));
        b.0.add_assuming(
            Op::Call { routine: 0, arguments: Vec::new(), is_tail: false },
            Span::default(),
            Shape::Test,
            &[],
        )
    });
}
