//! The tree of a TLA+ module, as written. Operators are names like any other, in their canonical spelling.

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub name: Name,
    pub extends: Vec<Name>,
    pub units: Vec<Unit>,
}

#[derive(Clone, Debug)]
pub enum Unit {
    Variables(Vec<Name>),
    Constants(Vec<Declaration>),
    Recursive(Vec<Declaration>),
    Definition(Definition),
    Instance { local: bool, instance: Instance },
    Assumption { name: Option<Name>, axiom: bool, body: Expr },
    Theorem { name: Option<Name>, statement: Expr, proof: Proof },
    Use(Facts),
    Module(Module),
}

/// `x`, `F(_, _)` or `_ + _`.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Name,
    pub arity: u32,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub local: bool,
    pub name: Name,
    pub params: Vec<Declaration>,
    pub body: Body,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Body {
    Operator(Expr),
    Function(Vec<Bound>, Expr),
    Instance(Instance),
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub module: Name,
    pub substitutions: Vec<(Name, Expr)>,
    pub span: Span,
}

/// `x, y \in S`, `<<x, y>> \in S`, or either without a domain.
#[derive(Clone, Debug)]
pub struct Bound {
    pub names: Vec<Name>,
    pub tuple: bool,
    pub domain: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `None` if it does not fit in 32 bits.
    Int(Option<i32>),
    Decimal,
    Str(String),
    /// A name or an operator symbol with its operands, or with none where it is itself an argument.
    Apply(Name, Vec<Expr>),
    /// `A!B(x)!1`, with at least two selectors.
    Path(Vec<Selector>),
    Form(Form, Vec<Expr>),
    Bind(Binding, Vec<Bound>, Box<Expr>),
    Case(Vec<(Expr, Expr)>, Option<Box<Expr>>),
    Let(Vec<Unit>, Box<Expr>),
    Record(Vec<(Name, Expr)>),
    RecordSet(Vec<(Name, Expr)>),
    Except(Box<Expr>, Vec<Update>),
    At,
    Lambda(Vec<Name>, Box<Expr>),
    Label(Name, Vec<Name>, Box<Expr>),
    AssumeProve(Vec<Hypothesis>, Box<Expr>),
}

/// A construct with its own punctuation that binds no name. Operands are in written order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Conjunction,
    Disjunction,
    If,
    Set,
    Tuple,
    Product,
    FunctionSet,
    /// `f[x]`: `f[x, y]` applies to the tuple and `r.a` to the string.
    Application,
    Square,
    Angle,
    WeakFair,
    StrongFair,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Forall,
    Exists,
    TemporalForall,
    TemporalExists,
    Choose,
    Filter,
    Map,
    Function,
}

#[derive(Clone, Debug)]
pub struct Update {
    pub path: Vec<Expr>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Selector {
    pub kind: SelectorKind,
    pub args: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectorKind {
    Name(String),
    /// From 1. `<<` is the first.
    Operand(usize),
    /// `>>`
    Last,
    /// `:`
    Whole,
    /// `@`
    Abstract,
    /// `(a, b)`
    Arguments,
}

#[derive(Clone, Debug)]
pub enum Hypothesis {
    Fact(Expr),
    New { declaration: Declaration, sort: Sort, domain: Option<Expr> },
}

/// What NEW declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Constant,
    State,
    Action,
    Temporal,
}

/// What BY, USE or HIDE cites.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub hidden: bool,
    pub facts: Vec<Expr>,
    pub definitions: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub enum Proof {
    /// Also an obvious, omitted or absent proof, which cites nothing.
    By(Facts),
    Steps(Vec<Step>),
}

#[derive(Clone, Debug)]
pub struct Step {
    /// As written, without its dots: `<1>a`, `<2>`, `<*>`.
    pub name: Name,
    pub kind: StepKind,
    pub proof: Proof,
}

#[derive(Clone, Debug)]
pub enum StepKind {
    Units(Vec<Unit>),
    Assert(Expr),
    Suffices(Expr),
    Case(Expr),
    Have(Expr),
    Witness(Vec<Expr>),
    Take(Vec<Bound>),
    Pick(Vec<Bound>, Expr),
    Qed,
}
