//! Where the elements of a launch's arguments lie, on the CPU.

use super::index::{At, Caller, Position, checked_along};
use crate::cache;
use crate::ir::PortId;

/// A pointer into a launch's memory.
#[derive(Debug)]
pub struct Memory<T>(pub(crate) *mut T);

// SAFETY: it is only an address, and each parameter type answers for its own accesses.
unsafe impl<T> Send for Memory<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Memory<T> {}

impl<T> Clone for Memory<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Memory<T> {}

/// A view whose extents are the launch's.
#[derive(Clone, Copy, Debug)]
pub struct Strided<T, const D: usize> {
    pub(crate) start: Memory<T>,
    pub(crate) strides: [usize; D],
}

impl<T, const D: usize> Strided<T, D> {
    /// The elements from the start to `index`. The last stride is known to be 1, so rows vectorise.
    #[inline(always)]
    pub(crate) fn offset(&self, index: &[usize]) -> usize {
        let mut offset = 0;
        for (axis, &index) in index.iter().enumerate().take(D) {
            offset += if axis + 1 == D { index } else { index * self.strides[axis] };
        }
        offset
    }

    /// Asks the cache for as much memory as `count` elements take, a little way past `index`. It may lie past the view.
    #[inline(always)]
    pub(crate) fn fetch_ahead(&self, index: &[usize], count: usize) {
        let first = self.start.0.wrapping_add(self.offset(index)).cast::<u8>();
        cache::fetch_ahead(first, count * size_of::<T>());
    }

    /// # Safety
    ///
    /// `index` lies in the view.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, index: &[usize]) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.start.0.add(self.offset(index)) }
    }
}

/// A view with extents of its own.
#[derive(Clone, Copy, Debug)]
pub struct Region<T, const D: usize> {
    pub(crate) strided: Strided<T, D>,
    pub(crate) extents: [usize; D],
    /// Whose it is, for the error of a bad index.
    pub(crate) port: PortId,
}

impl<T, const D: usize> Region<T, D> {
    #[inline(always)]
    pub(crate) fn at(&self, at: At<impl Position<usize, D>>) -> *mut T {
        if at.is_trusted {
            // SAFETY: only `span::trusted` sets the flag, for a position within these extents.
            return unsafe { self.strided.element(&at.index.coordinates()) };
        }
        self.checked(at.index.coordinates(), at.caller)
    }

    #[inline(always)]
    pub(crate) fn checked(&self, index: [usize; D], caller: Caller) -> *mut T {
        for axis in 0..D {
            checked_along((self.port, axis), index[axis], self.extents[axis], caller);
        }
        // SAFETY: every coordinate was just checked.
        unsafe { self.strided.element(&index) }
    }
}
