//! Which step atoms need evaluating. Most are `<<A>>_v` for a fairness condition, which is false wherever
//! `ENABLED <<A>>_v` is, and on a step that changes nothing.

use trawl_ir::{Module, Role, Temporal};

/// By step atom: the state atom that says whether it is enabled, if there is one and it may be used.
pub fn enabling_atoms(module: &Module, takes_shortcuts: bool) -> Vec<Option<u32>> {
    let mut enabling = vec![None; module.with_role(Role::StepAtom).len()];
    let mut pending: Vec<_> =
        module.assumed.iter().chain(module.properties.iter().map(|(_, formula)| formula)).collect();
    while let Some(formula) = pending.pop().filter(|_| takes_shortcuts) {
        match formula {
            Temporal::Fair(fair) => enabling[fair.taken as usize] = Some(fair.enabled),
            Temporal::Not(inner) | Temporal::Always(inner) | Temporal::Eventually(inner) => {
                pending.push(inner)
            }
            Temporal::And(all) | Temporal::Or(all) => pending.extend(all),
            _ => {}
        }
    }
    enabling
}
