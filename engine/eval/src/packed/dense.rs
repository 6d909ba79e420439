//! An array with a place for every cell and view, whose length lets a mask stand in for the check of an index.

use std::ops::{Index, IndexMut};

pub const LEN: usize = 1 << 14;

/// It starts as zeros.
pub struct Dense<T>(Box<[T; LEN]>);

impl<T: Copy + From<u8>> Default for Dense<T> {
    fn default() -> Self {
        Self(vec![T::from(0); LEN].into_boxed_slice().try_into().ok().expect("it has that length"))
    }
}

impl<T> Dense<T> {
    #[inline(always)]
    pub fn first(&self, len: usize) -> &[T] {
        &self.0[..len]
    }

    #[inline(always)]
    pub fn first_mut(&mut self, len: usize) -> &mut [T] {
        &mut self.0[..len]
    }
}

impl<T> Index<u16> for Dense<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: u16) -> &T {
        &self.0[at as usize % LEN]
    }
}

impl<T> IndexMut<u16> for Dense<T> {
    #[inline(always)]
    fn index_mut(&mut self, at: u16) -> &mut T {
        &mut self.0[at as usize % LEN]
    }
}
