//! Memory for the baselines, set up as a careful C programmer would.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;
use puna::{Pod, bytemuck};
use rayon::prelude::*;

const HUGE_PAGE: usize = 2 << 20;

/// An array on huge pages, where the system gives them, that was first touched by all threads.
pub struct Array<T> {
    pages: MmapMut,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod + Send> Array<T> {
    pub fn from_fn(len: usize, element: impl Fn(usize) -> T + Sync) -> Self {
        let size = len * size_of::<T>();
        let pages = MmapMut::map_anon(size.next_multiple_of(HUGE_PAGE) + HUGE_PAGE)
            .expect("memory for a baseline");
        // It is only advice, and puna's memory does without when this does.
        #[cfg(target_os = "linux")]
        drop(pages.advise(memmap2::Advice::HugePage));
        let start = pages.as_ptr().align_offset(HUGE_PAGE);
        let mut array = Self { pages, bytes: start..start + size, element: PhantomData };
        array.par_iter_mut().enumerate().for_each(|(index, slot)| *slot = element(index));
        array
    }

    pub fn zeros(len: usize) -> Self {
        Self::from_fn(len, |_| T::zeroed())
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages[self.bytes.clone()])
    }
}
