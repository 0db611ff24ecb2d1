//! Slices and iterators of the memory of rank 1 that an item or a frame has to itself.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::elements::Spread;

impl<T> Spread<T, 1> {
    /// The binder refuses a part with gaps if the kernel slices it.
    #[inline(always)]
    pub(crate) fn slice(&self) -> NonNull<[T]> {
        let ([length], [stride]) = (self.extents, self.strides);
        assert!(stride == 1 || length <= 1, "a part with gaps is sliced");
        // An empty piece may start anywhere.
        let start =
            NonNull::new(self.start.0).filter(|_| length > 0).unwrap_or(NonNull::dangling());
        NonNull::slice_from_raw_parts(start, length)
    }

    /// # Safety
    ///
    /// Nothing writes the elements during `'a`.
    #[inline(always)]
    pub(crate) unsafe fn line<'a>(self) -> Line<'a, T> {
        Line { spread: self, positions: 0..self.extents[0], borrow: PhantomData }
    }
}

/// An iterator over elements that may lie apart.
#[derive(Debug)]
pub struct Line<'a, T> {
    spread: Spread<T, 1>,
    positions: Range<usize>,
    borrow: PhantomData<&'a T>,
}

impl<'a, T> Iterator for Line<'a, T> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        // SAFETY: the position is within the extent, and nothing writes the element.
        Some(unsafe { &*self.spread.element([self.positions.next()?]) })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl<T> DoubleEndedIterator for Line<'_, T> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        // SAFETY: as in `next`.
        Some(unsafe { &*self.spread.element([self.positions.next_back()?]) })
    }
}

impl<T> ExactSizeIterator for Line<'_, T> {}

/// Gives a type with a `spread` of rank 1 its slices and its `iter`, and with `mut` slices that can be written.
macro_rules! slices {
    ($name:ident<T: $bound:path>) => {
        impl<T> std::ops::Index<$crate::lang::array::Within> for $name<'_, T> {
            type Output = [T];

            #[inline(always)]
            fn index(&self, range: $crate::lang::array::Within) -> &[T] {
                // SAFETY: nothing writes the elements but through a `&mut` of this.
                let all = unsafe { self.spread.slice().as_ref() };
                &all[range]
            }
        }

        #[$crate::func(crate = crate)]
        impl<T: $bound> $name<'_, T> {
            /// The elements, in order.
            #[intrinsic($crate::lang::array::ELEMENTS)]
            pub fn iter(&self) -> $crate::lang::line::Line<'_, T> {
                // SAFETY: nothing writes the elements but through a `&mut` of this.
                unsafe { self.spread.line() }
            }
        }
    };
    (mut $name:ident<T: $bound:path>) => {
        $crate::lang::line::slices!($name<T: $bound>);

        impl<T> std::ops::IndexMut<$crate::lang::array::Within> for $name<'_, T> {
            #[inline(always)]
            fn index_mut(&mut self, range: $crate::lang::array::Within) -> &mut [T] {
                // SAFETY: the elements are borrowed exclusively.
                let all = unsafe { self.spread.slice().as_mut() };
                &mut all[range]
            }
        }
    };
}
pub(crate) use slices;
