//! Memory of which each item, or each frame, has a piece.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use puna_core::{Batch, BatchMut, Buffer, HostBuffer, View, ViewMut};

use super::segments::Segments;
use super::{Argument, Cursor, Needs, Parameter, Shape};
use crate::bind::Binder;
use crate::bind::part::{AnyView, CutView, Pieces};
use crate::ir::PortKind;
use crate::lang::elements::{ElementIndex, Elements, Spread, common_memory, measures};
use crate::lang::index::{At, Position};
use crate::lang::line::slices;
use crate::lang::loan::{Loan, OwnElement};
use crate::lang::span::{Span, Stepping};
use crate::lang::storage::{Lend, LendValue};
use crate::sealed::Sealed;
use crate::value::Element;

/// A piece of a buffer that one item or one frame has to itself: a line, a plane, a patch or a segment.
///
/// Its argument is `(&mut buffer, Along([axis, ..]))` or `(&mut buffer, &segments)`. `D` is the rank of the piece.
/// An item reads and writes it anywhere, as `part[k]` or `part[[row, column]]`, and a position out of bounds fails the
/// launch. A frame's phases follow the rules of shared storage.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn running_sums(_: Item, mut line: Part<u32>) {
///     for k in 1..line.len() {
///         line[k] += line[k - 1];
///     }
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let mut grid = queue.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
/// queue.launch(3, running_sums((&mut grid, Along([0]))))?;
/// assert_eq!(queue.download(&grid)?, [1, 2, 3, 5, 7, 9]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Part<'a, T, const D: usize = 1> {
    spread: Spread<T, D>,
    borrow: PhantomData<&'a mut T>,
}

/// A [`Part`] that is only read. Its argument has `&buffer` in place of `&mut buffer`.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn row_sums(i: Item, row: PartIn<u32>, mut out: Out<u32>) {
///     out[i] = 0;
///     for k in 0..row.len() {
///         out[i] += row[k];
///     }
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let (rows, mut sums) = (Segments::upload(&queue, &[0, 3, 3, 4])?, queue.alloc(3)?);
/// queue.launch(&rows, row_sums((&queue.upload(&[1, 2, 3, 4])?, &rows), &mut sums))?;
/// assert_eq!(queue.download(&sums)?, [6, 0, 4]);
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PartIn<'a, T, const D: usize = 1> {
    spread: Spread<T, D>,
    borrow: PhantomData<&'a T>,
}

/// The axes of a view that each [`Part`] spans, in the order in which the kernel indexes them.
///
/// The view's other axes are the launch's, in order. Their extents are the numbers of items, or of frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Along<const D: usize>(pub [usize; D]);

macro_rules! parts {
    ($($name:ident, $is_writable:literal, $view:ident, $cut:ident: $($argument:ty),*;)*) => {$(
        measures!([T: Element, const D: usize] $name<'_, T, D>, D, |this| this.spread.extents);

        impl<T, const D: usize> $name<'_, T, D> {
            #[doc(hidden)]
            #[inline(always)]
            pub fn __puna_span<P: Position<usize, D> + Stepping>(&self, first: P, second: P, width: usize) -> Span<P> {
                Span::new(first, second, width, self.spread.extents)
            }
        }

        impl<T, I: ElementIndex<D>, const D: usize> Index<At<I>> for $name<'_, T, D> {
            type Output = T;

            #[inline(always)]
            fn index(&self, at: At<I>) -> &T {
                // SAFETY: the element is in bounds, and nothing writes it but through a `&mut` of this part.
                unsafe { &*self.spread.at(at) }
            }
        }

        $(
            #[diagnostic::do_not_recommend]
            impl<'a, T: Element, const E: usize, const D: usize> Argument<'a, $name<'static, T, D>>
                for ($argument, Along<D>)
            {
                #[inline]
                fn bind(self) -> CutView<'a, T, D> {
                    AnyView::$cut($view::<T, E>::from(self.0)).along(self.1.0)
                }
            }
        )*

        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, V: Into<$view<'a, T>>> Argument<'a, $name<'static, T>> for (V, &'a Segments) {
            #[inline]
            fn bind(self) -> CutView<'a, T, 1> {
                AnyView::$cut(self.0.into()).at_offsets(self.1.offsets(), self.1.capacity())
            }
        }

        // SAFETY: the binder has checked that the pieces lie in the view and are disjoint, and each index is checked.
        unsafe impl<T: Element, const D: usize> Parameter for $name<'static, T, D> {
            type Bound<'a> = CutView<'a, T, D>;
            type Raw = Pieces<T, D>;
            type State = ();
            type Open<'k> = $name<'k, T, D>;
            const NEEDS: Needs = Needs { has_parts: true, is_part: true, ..Needs::NOTHING };

            fn shape() -> Shape {
                super::port::<T>(PortKind::Part { is_writable: $is_writable }, D)
            }

            #[inline(always)]
            fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
                binder.next_movable_port().pieces(view)
            }

            #[inline(always)]
            fn start(_: &Self::Raw, _: bool) {}

            #[inline(always)]
            fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
                raw.first.start.visit(visit);
            }

            #[inline(always)]
            unsafe fn open<'k>(raw: &'k Self::Raw, (): &mut (), cursor: &mut Cursor<'_>) -> Self::Open<'k> {
                // SAFETY: the caller's promise.
                $name { spread: unsafe { piece(raw, cursor) }, borrow: PhantomData }
            }
        }
    )*};
}
parts! {
    Part, true, ViewMut, written:
        &'a mut Buffer<T, E>, &'a mut HostBuffer<T, E>, ViewMut<'a, T, E>, &'a mut ViewMut<'_, T, E>,
        &'a mut BatchMut<'_, T, E>;
    PartIn, false, View, read:
        &'a Buffer<T, E>, &'a HostBuffer<T, E>, View<'a, T, E>, &View<'a, T, E>, &'a ViewMut<'_, T, E>,
        &'a Batch<'_, T, E>, &'a BatchMut<'_, T, E>;
}

/// The piece of the item or the frame at `cursor`.
///
/// # Safety
///
/// The launch that bound `pieces` is running, and the cursor is within it.
#[inline(always)]
unsafe fn piece<T, const D: usize>(pieces: &Pieces<T, D>, cursor: &Cursor<'_>) -> Spread<T, D> {
    let Pieces { first: mut spread, ref steps, offsets } = *pieces;
    let owner = if cursor.frame.is_empty() { cursor.origin } else { cursor.frame };
    // Groups run only where neighbours' pieces are one element apart, and the compiler has to see that.
    let step = if cursor.is_in_group { 1 } else { steps[owner.len() - 1] };
    let mut start = cursor.step * step;
    for axis in 0..owner.len() {
        start += owner[axis] * steps[axis];
    }
    if let (false, Some(offsets), [length]) = (cursor.is_in_group, offsets, &mut spread.extents[..])
    {
        // SAFETY: there is one more offset than there are items or frames.
        let [first, end] = unsafe { *offsets.0.add(owner[0] + cursor.step).cast::<[u32; 2]>() };
        start = (first as usize).min(*length);
        *length = (end as usize).min(*length).saturating_sub(start);
    }
    // An empty piece may start anywhere.
    spread.start.0 = spread.start.0.wrapping_add(start);
    spread
}

impl<T, I: ElementIndex<D>, const D: usize> IndexMut<At<I>> for Part<'_, T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        // SAFETY: the element is in bounds, and no other part has it.
        unsafe { &mut *self.spread.at(at) }
    }
}

slices!(mut Part<T: Element>);
slices!(PartIn<T: Element>);

impl<T, const D: usize> Sealed for Part<'_, T, D> {}
impl<T, const D: usize> LendValue for Part<'_, T, D> {}
impl<T, const D: usize> Lend for PartIn<'_, T, D> {}

impl<T, const D: usize> Elements<D> for Part<'_, T, D> {
    type Element = T;

    #[inline(always)]
    fn spread(&mut self) -> Spread<T, D> {
        self.spread
    }
}

common_memory!([const D: usize] Part<'_, T, D>, D, Element);

impl<T, const D: usize> Part<'_, T, D> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_own(&mut self) -> Loan<OwnElement<'_, T, D>> {
        OwnElement::of(self)
    }
}
