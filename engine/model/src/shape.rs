//! Hashes one definition at a time, blind to comments, layout, spellings and the names of its locals.
//!
//! A local is hashed as its de Bruijn level: the number of locals that are bound around its binder.
//! The digests of the library's definitions are made from these hashes, so a change to what is
//! hashed here means that `library/digests.txt` has to be made again.

use rustc_hash::FxHashMap;
use trawl_syntax::deeper;
use xxhash_rust::xxh3::xxh3_128;

use crate::program::*;

/// Bytes to be hashed, the same on every machine.
#[derive(Default)]
pub(crate) struct Digest(Vec<u8>);

impl Digest {
    pub fn number(&mut self, number: usize) -> &mut Self {
        self.0.extend((number as u32).to_le_bytes());
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len()).0.extend(text.as_bytes());
        self
    }

    pub fn hash(&mut self, hash: u128) -> &mut Self {
        self.0.extend(hash.to_le_bytes());
        self
    }

    pub fn finish(&self) -> u128 {
        xxh3_128(&self.0)
    }
}

/// A definition or an expression, with a hole for each definition that it uses.
pub(crate) struct Shape {
    pub hash: u128,
    /// What fills the holes, in written order.
    pub callees: Vec<DefId>,
}

/// Makes shapes. That of a LET definition or a LAMBDA is made after that of the text around it.
pub(crate) struct Shaper<'a> {
    program: &'a Program,
    texts: &'a dyn Fn(TextId) -> &'a str,
    /// The strings, field names and model values met so far.
    pub used_texts: Vec<TextId>,
    /// Whether a CHOOSE that can be evaluated has been met.
    pub chooses: bool,
    levels: FxHashMap<LocalId, usize>,
    /// How many locals are bound around each LET definition and LAMBDA.
    depths: FxHashMap<DefId, usize>,
    depth: usize,
    digest: Digest,
    callees: Vec<DefId>,
}

impl<'a> Shaper<'a> {
    pub fn new(program: &'a Program, texts: &'a dyn Fn(TextId) -> &'a str) -> Self {
        let (used_texts, levels, depths, digest, callees) = Default::default();
        Self { program, texts, used_texts, chooses: false, levels, depths, depth: 0, digest, callees }
    }

    pub fn of_def(&mut self, def: DefId) -> Shape {
        let Def { params, body, .. } = &self.program[def];
        self.depth = self.depths.get(&def).copied().unwrap_or(0);
        self.digest.number(self.depth);
        self.bind(params);
        self.finish(*body)
    }

    /// The expression has no free locals.
    pub fn of_expr(&mut self, expr: ExprId) -> Shape {
        self.depth = 0;
        self.finish(expr)
    }

    fn finish(&mut self, body: ExprId) -> Shape {
        self.expr(body);
        Shape { hash: std::mem::take(&mut self.digest).finish(), callees: std::mem::take(&mut self.callees) }
    }

    fn bind(&mut self, locals: &[LocalId]) {
        self.digest.number(locals.len());
        for &local in locals {
            self.digest.number(self.program[local].arity as usize);
            self.levels.insert(local, self.depth);
            self.depth += 1;
        }
    }

    fn text(&mut self, tag: &str, text: TextId) {
        self.digest.text(tag).text((self.texts)(text));
        self.used_texts.push(text);
    }

    fn exprs(&mut self, exprs: &[ExprId]) {
        exprs.iter().for_each(|&expr| self.expr(expr));
    }

    /// Writes `a /\ (b /\ c)` as the one list that it means. A list of one is not split into actions, so it stays.
    fn junction(&mut self, operator: Builtin, operands: &[ExprId]) {
        for &operand in operands {
            match &self.program[operand].kind {
                ExprKind::Builtin(inner, items) if *inner == operator && items.len() > 1 => {
                    deeper(|| self.junction(operator, items));
                }
                _ => self.expr(operand),
            }
        }
    }

    fn binding(&mut self, tag: &str, binders: &[Binder], body: ExprId) {
        self.digest.text(tag).number(binders.len());
        for (index, binder) in binders.iter().enumerate() {
            let shared = index > 0 && binders[index - 1].domain == binder.domain;
            self.digest.number(shared.into()).number(binder.domain.is_some().into());
            self.exprs(binder.domain.filter(|_| !shared).as_slice());
        }
        let outer = self.depth;
        for binder in binders {
            self.digest.number(matches!(binder.pattern, Pattern::Tuple(_)).into());
            self.bind(binder.locals());
        }
        self.expr(body);
        self.depth = outer;
    }

    fn fields(&mut self, tag: &str, fields: &[(TextId, ExprId)]) {
        self.digest.text(tag);
        for &(name, value) in fields {
            self.text("field", name);
            self.expr(value);
        }
    }

    /// PlusCal's message for an `assert` quotes a line and a column, which a comment can move.
    fn is_place_of_assert(&self, callee: DefId, args: &[ExprId]) -> bool {
        let &[_, message] = args else { return false };
        self.program[callee].name == "Assert"
            && matches!(self.program[message].kind, ExprKind::Str(text)
                if (self.texts)(text).starts_with(trawl_syntax::pluscal::ASSERT_MESSAGE))
    }

    fn expr(&mut self, expr: ExprId) {
        if let ExprKind::Let(defs, body) = &self.program[expr].kind {
            self.depths.extend(defs.iter().map(|&def| (def, self.depth)));
            return deeper(|| self.expr(*body));
        }
        deeper(|| self.node(expr));
        if let Some(substitutes) = self.program.instance_variables.get(&expr) {
            self.digest.text("instance").number(substitutes.len());
            self.callees.extend(substitutes);
        }
        self.digest.text(")");
    }

    fn node(&mut self, expr: ExprId) {
        use ExprKind::*;
        let kind = &self.program[expr].kind;
        match kind {
            Bool(value) => _ = self.digest.text("bool").number((*value).into()),
            Int(value) => _ = self.digest.text("int").number(*value as usize),
            BigInt(digits, radix) => _ = self.digest.text("big").text(digits).number(*radix as usize),
            Str(text) => self.text("string", *text),
            ModelValue(text) => self.text("model value", *text),
            Variable(variable) => _ = self.digest.text("variable").text(&self.program[*variable].name),
            Unsupported(what, _) => _ = self.digest.text("unsupported").text(what),
            Local(local, args) => {
                self.digest.text("local").number(self.levels.get(local).copied().unwrap_or(usize::MAX));
                self.exprs(args);
            }
            Call(def, args) => {
                self.digest.text("call");
                self.callees.push(*def);
                self.exprs(if self.is_place_of_assert(*def, args) { &args[..1] } else { args });
            }
            Operator(def) => {
                if self.program[*def].kind == DefKind::Lambda {
                    self.depths.insert(*def, self.depth);
                }
                self.digest.text("operator");
                self.callees.push(*def);
            }
            Builtin(builtin, args) => {
                self.digest.text(&format!("{builtin:?}"));
                match builtin {
                    self::Builtin::And | self::Builtin::Or if args.len() > 1 => self.junction(*builtin, args),
                    _ => self.exprs(args),
                }
            }
            Let(..) => unreachable!("a LET is hashed as its body"),
            If(..) | Case(..) => {
                self.digest.text(if matches!(kind, If(..)) { "if" } else { "case" });
                self.exprs(&kind.children());
            }
            Forall(binders, body) => self.binding("forall", binders, *body),
            Exists(binders, body) => self.binding("exists", binders, *body),
            Map(binders, body) => self.binding("map", binders, *body),
            Function(binders, body) => self.binding("function", binders, *body),
            Filter(binder, body) => self.binding("filter", std::slice::from_ref(binder), *body),
            Choose(binder, body) => {
                self.chooses |= binder.domain.is_some();
                self.binding("choose", std::slice::from_ref(binder), *body);
            }
            Record(fields) => self.fields("record", fields),
            RecordSet(fields) => self.fields("record set", fields),
            Except(function, updates) => {
                self.digest.text("except");
                self.expr(*function);
                for Update { path, old, value } in updates {
                    self.digest.text("update").number(path.len());
                    self.exprs(path);
                    self.bind(&[*old]);
                    self.expr(*value);
                    self.depth -= 1;
                }
            }
        }
    }
}
