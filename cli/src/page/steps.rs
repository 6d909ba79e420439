//! The trace as data for the page's script, which builds only the steps that are in sight.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};
use trawl_checker::{How, Lasso, Place, Reason, Trace, changes};

use crate::show::trace::change_text;

pub const WIDTH: usize = 100;

/// A step is its action's index, then for each variable its name, value and changes as indices into `texts`.
/// Changes are `null` if there are none, and an empty text if the whole value is new. `marks` has, by step,
/// the parts of the reasons that got their values there.
pub fn data(trace: &Trace, why: &[Reason], link: impl Fn(&Place) -> Value) -> Value {
    let (mut numbers, mut marks) = (HashMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for part in why.iter().flat_map(|reason| &reason.parts) {
        part.since.iter().for_each(|&step| _ = marks.entry(step).or_default().insert(&part.expression));
    }
    let mut number = |text: String| {
        let next = numbers.len();
        *numbers.entry(text).or_insert(next)
    };
    let (mut steps, mut before) = (Vec::new(), Vec::new());
    for step in &trace.steps {
        let state = step.state();
        let mut row = vec![json!(step.action)];
        for (name, value) in &state {
            let earlier = before.iter().find(|(other, _)| other == name);
            let changed =
                earlier.map(|(_, earlier)| changes(name, earlier, value)).filter(|all| !all.is_empty());
            let changed = changed.map(|all| {
                let parts =
                    all.iter().filter(|change| change.path != *name || !matches!(change.how, How::Became(_)));
                number(parts.map(|change| change_text(change, 0)).collect::<Vec<_>>().join("\n"))
            });
            row.extend([json!(number(name.clone())), json!(number(value.pretty(WIDTH, 0))), json!(changed)]);
        }
        steps.push(row);
        before = state;
    }
    let mut texts = vec![String::new(); numbers.len()];
    numbers.into_iter().for_each(|(text, at)| texts[at] = text);
    let actions =
        trace.actions.iter().map(|action| json!({"label": action.label(), "place": link(&action.place)}));
    json!({
        "steps": steps,
        "texts": texts,
        "actions": actions.collect::<Value>(),
        "loop": trace.lasso.map(|lasso| match lasso {
            Lasso::Stutter => json!({"to": trace.steps.len() - 1, "action": null}),
            Lasso::Back { step, action } => json!({"to": step, "action": action}),
        }),
        "marks": marks,
    })
}
