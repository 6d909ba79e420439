//! The flat program: every name resolved, every INSTANCE copied out, every override applied.
//!
//! Labels, parentheses, proofs, subexpression names and modules are gone. A CONSTANT is a
//! [`Def`] whose body is the value that the configuration gave it. An instance is a copy of the
//! instantiated definitions in which each substituted name is a call of the substitute; the
//! copies of a parameterised instance take its parameters in front of their own.

mod build;
pub(crate) mod formula;

use std::collections::HashMap;

use trawl_syntax::{Sources, Span};

macro_rules! index_into {
    ($name:ident, $table:ident, $item:ty) => {
        #[doc = concat!("A position in [`Program::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl std::ops::Index<$name> for Program {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    };
}

index_into!(ExprId, exprs, Expr);
index_into!(DefId, defs, Def);
index_into!(LocalId, locals, Local);
index_into!(VariableId, variables, Variable);
index_into!(TextId, texts, String);

/// A spec and its configuration, as tables that the `...Id` types index.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The texts that spans point into.
    pub sources: Sources,
    /// The name of the module that is checked.
    pub root_module: String,
    /// Identifiers, strings and model values, each once, in the order in which TLC interns them.
    /// That is the order of strings, field names and model values in a set.
    pub texts: Vec<String>,
    /// The variables of the root module, in the order of their declaration.
    pub variables: Vec<Variable>,
    /// Indexed by [`DefId`].
    pub defs: Vec<Def>,
    /// Indexed by [`LocalId`].
    pub locals: Vec<Local>,
    /// Indexed by [`ExprId`].
    pub exprs: Vec<Expr>,
    /// The definitions and constants that the root module can name, in order.
    pub visible: Vec<DefId>,
    /// Those of the root module and what it extends, in the order in which TLC checks them.
    pub assumptions: Vec<ExprId>,
    /// What is to be checked.
    pub checks: Checks,
    /// For each ENABLED, WF or SF that was written in an instantiated module, the substitutes for the
    /// variables of the innermost instance. Primed inside it, they stay variables. Each use of one is a call.
    pub instance_variables: HashMap<ExprId, Vec<DefId>>,
    /// Of each expression in a file whose PlusCal was translated in memory: its place in the translation. Its own
    /// span is in the algorithm.
    pub translated: HashMap<ExprId, Span>,
    pub(crate) levels: formula::Levels,
}

/// What the configuration asks for. Every definition named here takes no arguments.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// `SPECIFICATION`
    pub specification: Option<DefId>,
    /// `INIT`
    pub init: Option<DefId>,
    /// `NEXT`
    pub next: Option<DefId>,
    /// `INVARIANT`
    pub invariants: Vec<DefId>,
    /// `PROPERTY`
    pub properties: Vec<DefId>,
    /// `CONSTRAINT`
    pub constraints: Vec<DefId>,
    /// `ACTION_CONSTRAINT`
    pub action_constraints: Vec<DefId>,
    /// `SYMMETRY`
    pub symmetry: Option<DefId>,
    /// `VIEW`
    pub view: Option<DefId>,
    /// `ALIAS`
    pub alias: Option<DefId>,
    /// `POSTCONDITION`
    pub postconditions: Vec<DefId>,
    /// `_POSSIBLE`
    pub possible: Vec<DefId>,
    /// `_PERIODIC`
    pub periodic: Option<DefId>,
    /// `None` if the configuration is silent.
    pub check_deadlock: Option<bool>,
}

/// A state variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// As declared.
    pub name: String,
    /// The place of its declaration.
    pub span: Span,
}

/// A bound variable, a formal parameter, or the `@` of one EXCEPT clause.
#[derive(Clone, Debug)]
pub struct Local {
    /// As written, or made up if it was not.
    pub name: String,
    /// Above zero for a parameter that is an operator.
    pub arity: u32,
}

/// A top-level definition, a LET definition or a LAMBDA. The last two may use locals in scope.
///
/// A definition may call itself, directly or not. `f[x \in S] == e` is a definition without
/// parameters whose body is an [`ExprKind::Function`], in which `f` is a call of that definition.
#[derive(Clone, Debug)]
pub struct Def {
    /// As written where it was defined. Of an operator's several spellings, the canonical one.
    pub name: String,
    /// The library module that it belongs to, or empty. Built-in operators attach by module and name.
    pub module: String,
    /// Where it stands, which decides the locals that it sees.
    pub kind: DefKind,
    /// Those of the instances that it is seen through, then its own.
    pub params: Vec<LocalId>,
    /// For a built-in operator, possibly a mere placeholder.
    pub body: ExprId,
    /// The place of the name.
    pub span: Span,
}

/// Where a definition stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefKind {
    /// At the top level of a module.
    Module,
    /// In a LET, listed by the [`ExprKind::Let`] that scopes it.
    Let,
    /// Written in place as an argument; it sees the locals in scope there.
    Lambda,
    /// A constant or definition whose body came from the configuration, so never native.
    Configured,
}

/// What an expression can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// No variable.
    Constant,
    /// Unprimed variables.
    State,
    /// Primed variables too.
    Action,
    /// A whole behaviour.
    Temporal,
}

/// An expression and its place.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Where the user wrote it.
    pub span: Span,
}

/// The forms of expression.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `TRUE` or `FALSE`
    Bool(bool),
    /// An integer literal that fits 32 bits.
    Int(i32),
    /// A larger one: its digits, and their radix.
    BigInt(Box<str>, u32),
    /// A string literal.
    Str(TextId),
    /// A model value from the configuration.
    ModelValue(TextId),
    /// A state variable, unprimed.
    Variable(VariableId),
    /// A use of a local. Only a parameter that is an operator has arguments.
    Local(LocalId, Vec<ExprId>),
    /// A definition, with one argument for each parameter.
    Call(DefId, Vec<ExprId>),
    /// An operator given as an argument. An operator parameter passed on is a `Local` without
    /// arguments; a built-in operator passed so is wrapped in a `Lambda` definition.
    Operator(DefId),
    /// An operator of the language, with its operands.
    Builtin(Builtin, Vec<ExprId>),
    /// `LET definitions IN body`
    Let(Vec<DefId>, ExprId),
    /// `IF a THEN b ELSE c`
    If(ExprId, ExprId, ExprId),
    /// The guard and value of each arm, and the value of `OTHER`.
    Case(Vec<(ExprId, ExprId)>, Option<ExprId>),
    /// `\A x \in S : p`
    Forall(Vec<Binder>, ExprId),
    /// `\E x \in S : p`
    Exists(Vec<Binder>, ExprId),
    /// `CHOOSE x \in S : p`
    Choose(Binder, ExprId),
    /// `{x \in S : p}`
    Filter(Binder, ExprId),
    /// `{e : x \in S, y \in T}`
    Map(Vec<Binder>, ExprId),
    /// `[x \in S, y \in T |-> e]`
    Function(Vec<Binder>, ExprId),
    /// Fields in written order.
    Record(Vec<(TextId, ExprId)>),
    /// `[a : S, b : T]`
    RecordSet(Vec<(TextId, ExprId)>),
    /// `[f EXCEPT ![i] = e]`
    Except(ExprId, Vec<Update>),
    /// Legal TLA+ that no checker evaluates, such as `\EE`. The text names it.
    Unsupported(&'static str, Level),
}

/// One bound name or tuple of names. `x, y \in S` is two binders with the same domain.
#[derive(Clone, Debug)]
pub struct Binder {
    /// What is bound.
    pub pattern: Pattern,
    /// `None` if unbounded.
    pub domain: Option<ExprId>,
}

/// The left side of `\in` in a binder.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// `x`
    Name(LocalId),
    /// `<<x, y>>`
    Tuple(Vec<LocalId>),
}

/// One clause of an EXCEPT. In the path, `.a` is the string and `[i, j]` is the tuple.
#[derive(Clone, Debug)]
pub struct Update {
    /// The keys after `!`.
    pub path: Vec<ExprId>,
    /// What `@` stands for in the value.
    pub old: LocalId,
    /// The right side.
    pub value: ExprId,
}

/// The operators of the language itself. Operands are in written order unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Any number of operands: a bulleted list, or the infix form.
    And,
    /// Like [`Self::And`].
    Or,
    /// `~`
    Not,
    /// `=>`
    Implies,
    /// `<=>`
    Equivalent,
    /// `=`
    Equal,
    /// `#`
    NotEqual,
    /// `\in`
    In,
    /// `\notin`
    NotIn,
    /// `\subseteq`
    SubsetEq,
    /// `\cup`
    Cup,
    /// `\cap`
    Cap,
    /// `S \ T`
    SetMinus,
    /// `SUBSET S`
    PowerSet,
    /// `UNION S`
    Union,
    /// `DOMAIN f`
    Domain,
    /// `{a, b}`
    Set,
    /// `<<a, b>>`
    Tuple,
    /// `S \X T \X U`
    Product,
    /// `[S -> T]`
    FunctionSet,
    /// `f[x]`, with two operands: `f[x, y]` applies to the tuple and `r.a` to the string.
    Apply,
    /// `BOOLEAN`
    Booleans,
    /// `STRING`
    Strings,
    /// `e'`
    Prime,
    /// `UNCHANGED e`
    Unchanged,
    /// `ENABLED A`
    Enabled,
    /// `A \cdot B`
    Compose,
    /// `[A]_v`, as A then v.
    Square,
    /// `<<A>>_v`, as A then v.
    Angle,
    /// `WF_v(A)`, as A then v.
    WeakFair,
    /// `SF_v(A)`, as A then v.
    StrongFair,
    /// `[]F`
    Always,
    /// `<>F`
    Eventually,
    /// `~>`
    LeadsTo,
    /// `-+->`
    WhilePlus,
}
