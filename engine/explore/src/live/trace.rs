//! The form in which a lasso is shown.

use crate::model::{Trace, TraceStep};

/// `nodes` identify the states of `steps`, whose last is the one at `back` again. Starts the loop as early as it can.
pub(crate) fn close_loop(mut steps: Vec<TraceStep>, nodes: &[u64], mut back: usize) -> Trace {
    let mut last = steps.len() - 1;
    if back == last {
        return Trace { steps, back_to: Some((back, None)) };
    }
    while back > 0 && nodes[back - 1] == nodes[last - 1] && steps[back].action == steps[last].action {
        (back, last) = (back - 1, last - 1);
    }
    let back_to = Some((back, steps[last].action));
    steps.truncate(last);
    Trace { steps, back_to }
}
