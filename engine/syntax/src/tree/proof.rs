//! Proofs, which are read so that their names can be checked.

use tree_sitter::Node;

use super::{Converter, Parts, Result, keyword};
use crate::Diagnostic;
use crate::ast::*;

impl Converter<'_> {
    /// The proof of a theorem, or of a step at some level.
    pub(super) fn proof(&self, node: Option<Node>, above: Option<u64>) -> Result<Proof> {
        let Some(node) = node else { return Ok(Proof::By(Facts::default())) };
        let mut parts = Parts::of(node);
        if node.kind() == "terminal_proof" {
            return Ok(Proof::By(
                parts.0.next().map(|body| self.facts(body)).transpose()?.unwrap_or_default(),
            ));
        }
        let first = self.name(Parts::of(Parts::of(node).next()?).next()?);
        let level = match first.text.split(['<', '>']).nth(1).and_then(|digits| digits.parse().ok()) {
            Some(level) => Some(level),
            None if self.source(node).starts_with("<*>") => above.or(Some(0)),
            None => Some(above.map_or(0, |above| above + 1)),
        };
        if level <= above {
            return Err(Diagnostic::error("this step follows the QED that ends its level", first.span));
        }
        Ok(Proof::Steps(self.nested(node, 1, || parts.each(|step| self.step(step, level)))?))
    }

    pub(super) fn facts(&self, node: Node) -> Result<Facts> {
        let mut facts = Facts::default();
        for list in Parts::of(node).0 {
            let cited = Parts::of(list).0.filter(|part| part.kind() != "module_ref");
            let cited = cited.map(|part| self.expr(part)).collect::<Result<_>>()?;
            match list.kind() {
                "use_body_expr" => facts.facts = cited,
                _ => facts.definitions = cited,
            }
        }
        Ok(facts)
    }

    fn step(&self, node: Node, level: Option<u64>) -> Result<Step> {
        let mut parts = Parts::of(node);
        let mut name = self.name(parts.next()?);
        name.text.truncate(name.text.trim_end_matches('.').len());
        if node.kind() == "qed_step" {
            return Ok(Step { name, kind: StepKind::Qed, proof: self.proof(parts.0.next(), level)? });
        }
        let body = parts.next()?;
        let mut parts = Parts::of(body);
        let proof = parts.0.as_slice().last().copied().filter(|last| last.kind().ends_with("terminal_proof"));
        if proof.is_some() {
            parts.last()?;
        }
        let kind = match body.kind() {
            "definition_proof_step" => StepKind::Units(parts.each(|unit| self.unit(unit, false))?),
            "have_proof_step" => StepKind::Have(self.expr(parts.next()?)?),
            "witness_proof_step" => StepKind::Witness(self.exprs(parts)?),
            "take_proof_step" => StepKind::Take(parts.each(|bound| self.bound(bound))?),
            "case_proof_step" => StepKind::Case(self.expr(parts.next()?)?),
            "suffices_proof_step" if keyword(body) == "SUFFICES" => {
                StepKind::Suffices(self.expr(parts.next()?)?)
            }
            "suffices_proof_step" => StepKind::Assert(self.expr(parts.next()?)?),
            "pick_proof_step" => {
                let condition = self.expr(parts.last()?)?;
                StepKind::Pick(parts.each(|bound| self.bound(bound))?, condition)
            }
            _ => StepKind::Units(vec![self.unit(body, false)?]),
        };
        Ok(Step { name, kind, proof: self.proof(proof, level)? })
    }

    pub(super) fn hypothesis(&self, node: Node) -> Result<Hypothesis> {
        if node.kind() != "new" {
            return Ok(Hypothesis::Fact(self.expr(node)?));
        }
        let mut parts = Parts::of(node);
        let sort = match parts.next_if("statement_level").map(keyword) {
            Some("VARIABLE" | "STATE") => Sort::State,
            Some("ACTION") => Sort::Action,
            Some("TEMPORAL") => Sort::Temporal,
            _ => Sort::Constant,
        };
        let declaration = self.declaration(parts.next()?)?;
        let domain = parts.0.next().map(|domain| self.expr(domain)).transpose()?;
        Ok(Hypothesis::New { declaration, sort, domain })
    }
}
