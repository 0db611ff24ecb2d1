//! Memory for the baselines, set up as a careful C programmer would.

use std::ops::{Deref, DerefMut};

use puna::{Pod, bytemuck};
use rayon::prelude::*;

const ALIGNMENT: usize = 2 << 20;

/// An array that starts at a 2 MiB boundary, and was first touched by all threads.
pub struct Array<T> {
    padded: Vec<T>,
    range: std::ops::Range<usize>,
}

impl<T: Pod + Send> Array<T> {
    pub fn from_fn(len: usize, element: impl Fn(usize) -> T + Sync) -> Self {
        let padded: Vec<T> = bytemuck::zeroed_vec(len + ALIGNMENT / size_of::<T>());
        let start = padded.as_ptr().align_offset(ALIGNMENT);
        let mut array = Self { padded, range: start..start + len };
        array.par_iter_mut().enumerate().for_each(|(index, slot)| *slot = element(index));
        array
    }

    pub fn zeros(len: usize) -> Self {
        Self::from_fn(len, |_| T::zeroed())
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.padded[self.range.clone()]
    }
}

impl<T> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.padded[self.range.clone()]
    }
}
