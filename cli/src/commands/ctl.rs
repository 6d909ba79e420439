//! `trawl ctl`.

use serde_json::{Value, json};
use trawl_checker::{Claim, Discharge, Obligation, Result, Start, Verdict, judge};

use crate::args::Ctl;
use crate::show::{self, inert, json, result};

pub fn ctl(ctl: Ctl, json: bool) -> Result<u8> {
    if ctl.file.extension().is_some_and(|extension| extension != "tla") {
        return kripke(&ctl, json);
    }
    let mut request = ctl.model.request(&ctl.file);
    (request.variation.ctl, request.variation.constraints) = (Some(ctl.formula), ctl.constraints);
    let start = if ctl.fresh { Start::Fresh } else { Start::ResumeOrBegin };
    let report =
        ctl.resources.apply(|options| trawl_checker::check(&request, ctl.dir.as_deref(), start, &options));
    Ok(result::report(&report, &ctl.resources, json, false))
}

fn kripke(ctl: &Ctl, json: bool) -> Result<u8> {
    let answer = trawl_checker::check_kripke(&ctl.file, &ctl.formula)?;
    let result =
        if answer.holds { Discharge::Holds("a search of the structure".into()) } else { Discharge::Violated };
    let checked = [Obligation { kind: Claim::Property, name: ctl.formula.clone(), result }];
    let (verdict, status) = judge(&checked, None);
    if json {
        let states = answer.path.iter().flat_map(|path| &path.states);
        json::print(&json!({
            "ok": verdict == Verdict::Ok,
            "verdict": verdict,
            "checked": json::checked(&checked),
            "violated": (!answer.holds).then_some(&ctl.formula),
            "error": null,
            "formula": ctl.formula,
            "holds": answer.holds,
            "holds_in_any": answer.holds_in_any,
            "satisfying": answer.satisfying,
            "trace": states.zip(1..).map(|(name, step)| json!({"step": step, "state": name})).collect::<Value>(),
            "loop": answer.path.as_ref().and_then(|path| path.back_to).map(|index| json!({"to": index + 1})),
        }));
    } else {
        show::line(result::ctl_headline(&ctl.formula, answer.holds, answer.holds_in_any));
        let names =
            if answer.satisfying.is_empty() { "no state".into() } else { answer.satisfying.join(", ") };
        show::line(inert(format_args!("It holds in: {names}")));
        if let Some(path) = &answer.path {
            let title = if answer.holds { "Witness" } else { "Counterexample" };
            let back =
                path.back_to.map(|index| format!(" -> back to {}", path.states[index])).unwrap_or_default();
            show::line(inert(format_args!("{title}: {}{back}", path.states.join(" -> "))));
        }
    }
    Ok(status)
}
