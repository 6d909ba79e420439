//! Numbers the names that steps may have. Those of one action instance are consecutive.

use trawl_ir::{ActionInstance, ActionLabel, InnerAction};
use trawl_value::State;

use crate::compiled::Compiled;

impl Compiled {
    /// How many names there are.
    pub fn action_names(&self) -> u32 {
        self.first_names[self.first_names.len() - 1]
    }

    /// The number of a step's name, given its instance and [`Row::inner`](trawl_interp::Row::inner).
    /// An instance with one name stores no number, so `inner` may be another's.
    #[inline]
    pub fn action_number(&self, instance: u32, inner: u32) -> u32 {
        let at = instance as usize;
        (self.first_names[at] + inner).min(self.first_names[at + 1] - 1)
    }

    /// The instance that has a name.
    pub fn instance_of(&self, number: u32) -> u32 {
        self.first_names.partition_point(|&first| first <= number) as u32 - 1
    }

    /// The inner action with this number, unless it is the instance's own name.
    fn inner_action(&self, number: u32) -> Option<&InnerAction> {
        let instance = self.instance_of(number) as usize;
        let ActionInstance { inner, .. } = &self.actions()[instance];
        inner.get((number - self.first_names[instance]) as usize)
    }

    /// The arguments of the action with this number, unless they have to be worked out from a step.
    pub fn known_arguments(&self, number: u32) -> Option<&State> {
        let own = &self.actions()[self.instance_of(number) as usize].label;
        match self.inner_action(number) {
            None => Some(&own.arguments),
            Some(inner) if !inner.has_parameters => Some(&inner.label.arguments),
            Some(inner) => {
                Some(&own.arguments).filter(|all| !all.is_empty() && inner.label.definition == own.definition)
            }
        }
    }

    /// The name with this number.
    pub fn action_label(&self, number: u32) -> &ActionLabel {
        let own = &self.actions()[self.instance_of(number) as usize].label;
        self.inner_action(number).map_or(own, |inner| &inner.label)
    }
}
