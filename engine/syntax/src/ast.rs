//! The abstract tree of a TLA+ module. Operators are names like any other, in their canonical spelling.

use crate::Span;

/// An identifier or an operator symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// Its canonical spelling.
    pub text: String,
    /// Where it is written.
    pub span: Span,
}

/// All from a header to its line of `====`.
#[derive(Clone, Debug)]
pub struct Module {
    /// The name in its header.
    pub name: Name,
    /// The modules after EXTENDS.
    pub extends: Vec<Name>,
    /// Its contents, in written order.
    pub units: Vec<Unit>,
}

/// One part of a module, of a LET or of a proof step.
#[derive(Clone, Debug)]
pub enum Unit {
    /// `VARIABLES x, y`
    Variables(Vec<Name>),
    /// `CONSTANTS N, F(_)`
    Constants(Vec<Declaration>),
    /// `RECURSIVE F(_)`
    Recursive(Vec<Declaration>),
    /// Anything with `==`, other than a named fact.
    Definition(Definition),
    /// An INSTANCE without a name.
    Instance {
        /// Whether LOCAL stands before it.
        local: bool,
        /// The module and its substitutions.
        instance: Instance,
    },
    /// `ASSUME Name == e`
    Assumption {
        /// Its name, if it has one.
        name: Option<Name>,
        /// Whether its keyword is AXIOM.
        axiom: bool,
        /// What is assumed.
        body: Expr,
    },
    /// `THEOREM Name == e`, or a lemma, proposition or corollary.
    Theorem {
        /// Its name, if it has one.
        name: Option<Name>,
        /// What it claims.
        statement: Expr,
        /// What follows the claim.
        proof: Proof,
    },
    /// USE or HIDE.
    Use(Facts),
    /// A module inside this one.
    Module(Module),
}

/// `x`, `F(_, _)` or `_ + _`.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// What is declared.
    pub name: Name,
    /// How many arguments it takes.
    pub arity: u32,
}

/// `F(a, b) == e`, `a + b == e`, `f[x \in S] == e` or `I(a) == INSTANCE M`.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Whether LOCAL stands before it.
    pub local: bool,
    /// What is defined.
    pub name: Name,
    /// Its parameters. A function has none.
    pub params: Vec<Declaration>,
    /// What it is defined as.
    pub body: Body,
    /// All of it but the LOCAL.
    pub span: Span,
}

/// What a [`Definition`] defines.
#[derive(Clone, Debug)]
pub enum Body {
    /// An operator, with or without parameters.
    Operator(Expr),
    /// A function, with its bounds and its value.
    Function(Vec<Bound>, Expr),
    /// A named instance.
    Instance(Instance),
}

/// `INSTANCE M WITH a <- e`
#[derive(Clone, Debug)]
pub struct Instance {
    /// The module that is instantiated.
    pub module: Name,
    /// Those that are written after WITH.
    pub substitutions: Vec<(Name, Expr)>,
    /// From the keyword to the last substitution.
    pub span: Span,
}

/// `x, y \in S`, `<<x, y>> \in S`, or either without a domain.
#[derive(Clone, Debug)]
pub struct Bound {
    /// The names that it binds.
    pub names: Vec<Name>,
    /// Whether they are the parts of one element.
    pub tuple: bool,
    /// The set after `\in`.
    pub domain: Option<Expr>,
}

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    /// Its form and parts.
    pub kind: ExprKind,
    /// Its text, without any parentheses around it.
    pub span: Span,
}

/// The forms of an [`Expr`].
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A numeral that fits 32 bits.
    Int(i32),
    /// A larger one: its digits, and their radix.
    BigInt(Box<str>, u32),
    /// A number with a decimal point.
    Decimal,
    /// A string, with its escapes undone.
    Str(String),
    /// A name or an operator symbol with its operands, or with none where it is itself an argument.
    Apply(Name, Vec<Expr>),
    /// `A!B(x)!1`, with at least two selectors.
    Path(Vec<Selector>),
    /// A construct that binds no name, and its operands.
    Form(Form, Vec<Expr>),
    /// A construct that binds names, its bounds and its body.
    Bind(Binding, Vec<Bound>, Box<Expr>),
    /// The guard and value of each arm, and the value after OTHER.
    Case(Vec<(Expr, Expr)>, Option<Box<Expr>>),
    /// `LET definitions IN e`
    Let(Vec<Unit>, Box<Expr>),
    /// `[a |-> e]`
    Record(Vec<(Name, Expr)>),
    /// `[a : S]`
    RecordSet(Vec<(Name, Expr)>),
    /// `[f EXCEPT updates]`
    Except(Box<Expr>, Vec<Update>),
    /// `@`
    At,
    /// `LAMBDA a, b : e`
    Lambda(Vec<Name>, Box<Expr>),
    /// `label(a, b) :: e`
    Label(Name, Vec<Name>, Box<Expr>),
    /// `ASSUME hypotheses PROVE e`
    AssumeProve(Vec<Hypothesis>, Box<Expr>),
}

/// A construct with its own punctuation that binds no name. Operands are in written order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A list with `/\` for bullets.
    Conjunction,
    /// A list with `\/` for bullets.
    Disjunction,
    /// `IF p THEN a ELSE b`
    If,
    /// `{a, b}`
    Set,
    /// `<<a, b>>`
    Tuple,
    /// `A \X B \X C`
    Product,
    /// `[S -> T]`
    FunctionSet,
    /// `f[x]`: `f[x, y]` applies to the tuple and `r.a` to the string.
    Application,
    /// `[A]_v`
    Square,
    /// `<<A>>_v`
    Angle,
    /// `WF_v(A)`
    WeakFair,
    /// `SF_v(A)`
    StrongFair,
}

/// A construct that binds names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// `\A`
    Forall,
    /// `\E`
    Exists,
    /// `\AA`
    TemporalForall,
    /// `\EE`
    TemporalExists,
    /// `CHOOSE`
    Choose,
    /// `{x \in S : p}`
    Filter,
    /// `{e : x \in S}`
    Map,
    /// `[x \in S |-> e]`
    Function,
}

/// `![x].a = e`
#[derive(Clone, Debug)]
pub struct Update {
    /// The keys, with a field as its string.
    pub path: Vec<Expr>,
    /// The new value.
    pub value: Expr,
}

/// One part of a path such as `A!B(x)!1`.
#[derive(Clone, Debug)]
pub struct Selector {
    /// What it selects.
    pub kind: SelectorKind,
    /// What is in its parentheses.
    pub args: Vec<Expr>,
    /// Its text, with the arguments.
    pub span: Span,
}

/// What a [`Selector`] selects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectorKind {
    /// A definition, an instance, a label or a step.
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

/// One of the things between ASSUME and PROVE.
#[derive(Clone, Debug)]
pub enum Hypothesis {
    /// A formula, or another ASSUME and PROVE.
    Fact(Expr),
    /// `NEW x \in S`
    New {
        /// The name and its arity.
        declaration: Declaration,
        /// The level that it may have.
        sort: Sort,
        /// The set after `\in`.
        domain: Option<Expr>,
    },
}

/// What NEW declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// `CONSTANT`, or no keyword.
    Constant,
    /// `VARIABLE` or `STATE`.
    State,
    /// `ACTION`
    Action,
    /// `TEMPORAL`
    Temporal,
}

/// What BY, USE or HIDE cites, other than whole modules.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Whether the keyword is HIDE.
    pub hidden: bool,
    /// What stands before DEF.
    pub facts: Vec<Expr>,
    /// What stands after DEF.
    pub definitions: Vec<Expr>,
}

/// The proof of a theorem or a step.
#[derive(Clone, Debug)]
pub enum Proof {
    /// Also an obvious, omitted or absent proof, which cites nothing.
    By(Facts),
    /// Steps of one level, the last of which is a QED.
    Steps(Vec<ProofStep>),
}

/// `<1>a. e`, with its proof.
#[derive(Clone, Debug)]
pub struct ProofStep {
    /// As written, without its dots: `<1>a`, `<2>`, `<*>`.
    pub name: Name,
    /// What it says.
    pub kind: StepKind,
    /// What follows that.
    pub proof: Proof,
}

/// What a [`ProofStep`] says.
#[derive(Clone, Debug)]
pub enum StepKind {
    /// Definitions, an INSTANCE, a USE or a HIDE.
    Units(Vec<Unit>),
    /// A claim, with no keyword.
    Assert(Expr),
    /// `SUFFICES e`
    Suffices(Expr),
    /// `CASE p`
    Case(Expr),
    /// `HAVE p`
    Have(Expr),
    /// `WITNESS a, b`
    Witness(Vec<Expr>),
    /// `TAKE x \in S`
    Take(Vec<Bound>),
    /// `PICK x \in S : p`
    Pick(Vec<Bound>, Expr),
    /// `QED`
    Qed,
}
