//! The states that a search has [kept](crate::Options::keep_states), and questions that a scan of them answers.

mod block;
mod keeper;
mod scan;
mod states;

pub(crate) use self::keeper::Keeper;
pub use self::scan::{Question, Scan, ScanHooks, Translate};
pub use self::states::{KeptState, KeptStates};
