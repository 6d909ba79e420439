//! What each branch of a conjunct's trie may read, with the path that leads to it.
//!
//! A step's parent has passed the conjunct. So a branch that reads nothing that the step changes still holds, and
//! `\A m \in msgs : ...` is walked for the messages that are new or affected.

/// A branch whose signature can be noted: by its place among those of all forks, or by its table and entry.
#[derive(Clone, Copy)]
pub enum Branch {
    OfFork(u32),
    OfMembers(u32, u16),
}

/// The first branch of a fork that keeps no signatures.
pub const NO_BRANCHES: u32 = u32::MAX / 2;

#[derive(Default)]
pub struct Dependencies {
    of_forks: Vec<u64>,
    of_members: Vec<Vec<u64>>,
    members: usize,
    /// While a conjunct is walked after a step: the signature of the cells that the step changes.
    pub changed: Option<u64>,
}

impl Dependencies {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        8 * self.of_forks.len() + 24 * self.of_members.capacity() + 16 * self.members
    }

    /// Returns the place of the first branch.
    pub fn add_fork(&mut self, branches: usize) -> u32 {
        self.of_forks.resize(self.of_forks.len() + branches, u64::MAX);
        (self.of_forks.len() - branches) as u32
    }

    pub fn note(&mut self, branch: Branch, signature: u64) {
        match branch {
            Branch::OfFork(at) => self.of_forks[at as usize] = signature,
            Branch::OfMembers(table, entry) => {
                self.of_members.resize(self.of_members.len().max(table as usize + 1), Vec::new());
                let (own, len) = (&mut self.of_members[table as usize], usize::from(entry) + 1);
                self.members += len.saturating_sub(own.len());
                own.resize(own.len().max(len), u64::MAX);
                own[usize::from(entry)] = signature;
            }
        }
    }

    /// Whether a branch holds since it held before the step.
    #[inline(always)]
    pub fn is_untouched(&self, branch: Branch) -> bool {
        let Some(changed) = self.changed else { return false };
        let signature = match branch {
            Branch::OfFork(at) => self.of_forks.get(at as usize),
            Branch::OfMembers(table, entry) => {
                self.of_members.get(table as usize).and_then(|own| own.get(usize::from(entry)))
            }
        };
        signature.is_some_and(|signature| signature & changed == 0)
    }
}
