//! Shared storage whose length the launch gives.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::{Argument, Cursor, Parameter, Shape};
use crate::bind::Binder;
use crate::ir::{PortId, PortKind};
use crate::lang::elements::{ElementIndex, Elements, Spread, common_memory, measures};
use crate::lang::index::{At, Position};
use crate::lang::line::slices;
use crate::lang::loan::{Loan, OwnElement};
use crate::lang::span::{Span, Stepping};
use crate::lang::storage::LendValue;
use crate::sealed::Sealed;
use crate::value::{Value, zeroed};

/// A [`SharedArray`](crate::SharedArray) whose argument is its length. Each frame gets its own, zeroed.
///
/// A launch whose shared storage exceeds the device's `shared_bytes_per_block` is refused.
///
/// ```
/// use puna::SharedSlice;
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn alike(mut frame: Frame1<64>, keys: In<u32>, mut counts: SharedSlice<u32>, mut out: Out<u32>) {
///     frame.for_each(|i| _ = counts.at(i, keys[i] as usize).fetch_add(1));
///     frame.for_each(|i| out[i] = counts[keys[i] as usize]);
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut out = queue.alloc(4)?;
/// queue.launch(4, alike(&queue.upload(&[7, 2, 7, 7])?, 8, &mut out))?;
/// assert_eq!(queue.download(&out)?, [3, 1, 3, 3]);
/// # puna::Result::<()>::Ok(())
/// ```
#[doc(alias = "getDynSharedMem")]
#[derive(Debug)]
pub struct SharedSlice<'a, T> {
    spread: Spread<T, 1>,
    borrow: PhantomData<&'a mut T>,
}

measures!([T: Value] SharedSlice<'_, T>, 1, |this| this.spread.extents);
slices!(mut SharedSlice<T: Value>);
common_memory!([] SharedSlice<'_, T>, 1, Value);

impl<T> Sealed for SharedSlice<'_, T> {}
impl<T> LendValue for SharedSlice<'_, T> {}

impl<T> Elements<1> for SharedSlice<'_, T> {
    type Element = T;

    #[inline(always)]
    fn spread(&mut self) -> Spread<T, 1> {
        self.spread
    }
}

impl<T> SharedSlice<'_, T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_own(&mut self) -> Loan<OwnElement<'_, T, 1>> {
        OwnElement::of(self)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_span<P: Position<usize, 1> + Stepping>(
        &self,
        first: P,
        second: P,
        width: usize,
    ) -> Span<P> {
        Span::new(first, second, width, self.spread.extents)
    }
}

impl<T, I: ElementIndex<1>> Index<At<I>> for SharedSlice<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        // SAFETY: the element is in bounds, and nothing writes it but through a `&mut` of this slice.
        unsafe { &*self.spread.at(at) }
    }
}

impl<T, I: ElementIndex<1>> IndexMut<At<I>> for SharedSlice<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        // SAFETY: the element is in bounds, and the slice is borrowed exclusively.
        unsafe { &mut *self.spread.at(at) }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Argument<'_, SharedSlice<'static, T>> for usize {
    #[inline(always)]
    fn bind(self) -> usize {
        self
    }
}

// SAFETY: it reaches only memory of the worker's own.
unsafe impl<T: Value> Parameter for SharedSlice<'static, T> {
    type Bound<'a> = usize;
    type Raw = (usize, PortId);
    type State = Vec<T>;
    type Open<'k> = SharedSlice<'k, T>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::Shared, 1)
    }

    #[inline(always)]
    fn bind<'a>(length: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        (length, binder.next_port().shared_slice(length))
    }

    #[inline(always)]
    fn start(&(length, _): &Self::Raw, _: bool) -> Vec<T> {
        vec![zeroed(); length]
    }

    #[inline(always)]
    unsafe fn open<'k>(
        &(length, port): &'k Self::Raw,
        elements: &'k mut Vec<T>,
        _: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        elements.fill(zeroed());
        let spread = Spread { port: Some(port), ..Spread::dense(elements.as_mut_ptr(), [length]) };
        SharedSlice { spread, borrow: PhantomData }
    }
}
