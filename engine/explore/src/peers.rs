//! What a search on several hosts needs of the network.

use crate::Error;

/// This host's line to all hosts of a search, itself included.
pub trait Peers: Send {
    fn index(&self) -> usize;

    fn hosts(&self) -> usize;

    /// Sends letter `i` to host `i`, and waits for the letter that each host sends here in its same call.
    fn exchange(&mut self, letters: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Error>;
}

/// The only host.
pub(crate) struct Alone;

impl Peers for Alone {
    fn index(&self) -> usize {
        0
    }

    fn hosts(&self) -> usize {
        1
    }

    fn exchange(&mut self, letters: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Error> {
        Ok(letters)
    }
}
