//! Prints an expression with calls unfolded. It panics on a free local or a wrong number of arguments.

use std::collections::{HashMap, HashSet};

use trawl_model::*;

#[derive(Clone)]
enum Bound {
    Text(String),
    Operator(DefId, Box<Scope>),
}

#[derive(Clone, Default)]
struct Scope {
    locals: HashMap<LocalId, Bound>,
    lets: HashSet<DefId>,
}

pub fn def(program: &Program, def: DefId) -> String {
    call(program, def, Vec::new(), &Scope::default())
}

fn call(program: &Program, def: DefId, args: Vec<Bound>, scope: &Scope) -> String {
    let Def { name, kind, params, body, span, .. } = &program[def];
    assert_eq!(params.len(), args.len(), "arguments of {name}");
    assert!(*kind != DefKind::Let || scope.lets.contains(&def), "no LET lists {name}");
    if *kind == DefKind::Module && program.sources.file(span.file).built_in {
        return applied(name, args);
    }
    let mut inner =
        if matches!(kind, DefKind::Let | DefKind::Lambda) { scope.clone() } else { Scope::default() };
    inner.locals.extend(params.iter().copied().zip(args));
    expr(program, *body, &inner)
}

fn applied(name: &str, args: Vec<Bound>) -> String {
    let text = |arg| if let Bound::Text(text) = arg { text } else { "operator".to_owned() };
    let args: Vec<_> = args.into_iter().map(text).collect();
    if args.is_empty() { name.to_owned() } else { format!("({name} {})", args.join(" ")) }
}

fn expr(program: &Program, id: ExprId, scope: &Scope) -> String {
    let argument = |&arg: &ExprId| match &program[arg].kind {
        ExprKind::Operator(def) => Bound::Operator(*def, Box::new(scope.clone())),
        ExprKind::Local(local, args) if args.is_empty() => scope.locals[local].clone(),
        _ => Bound::Text(expr(program, arg, scope)),
    };
    let all = |args: &[ExprId]| args.iter().map(argument).collect::<Vec<_>>();
    match &program[id].kind {
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::BigInt(digits, _) => digits.to_string(),
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Str(text) => format!("{:?}", program[*text]),
        ExprKind::ModelValue(text) => format!("#{}", program[*text]),
        ExprKind::Variable(variable) => program[*variable].name.clone(),
        ExprKind::Local(local, args) => match &scope.locals[local] {
            Bound::Text(text) => text.clone(),
            Bound::Operator(def, home) => call(program, *def, all(args), home),
        },
        ExprKind::Call(def, args) => call(program, *def, all(args), scope),
        ExprKind::Builtin(builtin, args) => applied(&format!("{builtin:?}"), all(args)),
        ExprKind::If(test, then, otherwise) => applied("If", all(&[*test, *then, *otherwise])),
        ExprKind::Case(arms, other) => applied(
            "Case",
            all(&arms.iter().flat_map(|&(guard, value)| [guard, value]).chain(*other).collect::<Vec<_>>()),
        ),
        ExprKind::Let(defs, body) => expr(
            program,
            *body,
            &Scope { lets: scope.lets.iter().chain(defs).copied().collect(), ..scope.clone() },
        ),
        ExprKind::Exists(binders, body) => {
            let [Binder { pattern: Pattern::Name(local), .. }] = binders[..] else {
                panic!("one name is bound")
            };
            let mut inner = scope.clone();
            inner.locals.insert(local, Bound::Text(program[local].name.clone()));
            format!("(Exists {})", expr(program, *body, &inner))
        }
        other => panic!("no test prints {other:?}"),
    }
}
