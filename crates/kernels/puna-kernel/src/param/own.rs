//! Memory of which each item, or each frame, has one element.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use puna_core::{View, ViewMut};

use super::{Cursor, Memory, Parameter, Shape, Strided, takes_view};
use crate::bind::Binder;
use crate::func;
use crate::ir::PortKind;
use crate::lang::frame::Frame;
use crate::lang::index::{At, OwnIndex};
use crate::twin::Intrinsic;
use crate::value::Element;

/// An input of which each item reads its own element, as `input[i]`.
///
/// Its extents must be the launch's, so no read needs a check.
///
/// ```
/// use puna::{In, Item, Out};
///
/// #[puna::kernel]
/// fn axpy(i: Item, a: f32, x: In<f32>, mut y: Out<f32>) {
///     y[i] += a * x[i];
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct In<'a, T, const D: usize = 1> {
    /// From the item's element, or that of the frame's first item.
    elements: Strided<T, D>,
    borrow: PhantomData<&'a T>,
}

/// An output of which each item writes and reads its own element, as `out[i]`.
///
/// Its extents must be the launch's. With `[T; K]` as its element, each item has several outputs.
///
/// ```
/// use puna::{In, Item, Out};
///
/// #[puna::kernel]
/// fn unit_vectors(i: Item, angle: In<f32>, mut out: Out<[f32; 2]>) {
///     out[i] = [angle[i].cos(), angle[i].sin()];
/// }
/// ```
#[derive(Debug)]
pub struct Out<'a, T, const D: usize = 1> {
    elements: Strided<T, D>,
    borrow: PhantomData<&'a mut T>,
}

/// An output with one element for each frame, which [`Frame::store`](crate::Frame::store) writes.
///
/// Its extents must be the numbers of frames.
///
/// ```
/// use puna::{Frame1, FrameOut, In};
///
/// #[puna::kernel]
/// fn tile_sums(mut frame: Frame1<128>, input: In<u32>, mut sums: FrameOut<u32>) {
///     let values = frame.map(|i| input[i]);
///     let sum = frame.sum(&values);
///     frame.store(&mut sums, sum);
/// }
/// ```
#[derive(Debug)]
pub struct FrameOut<'a, T, const D: usize = 1>(&'a mut T);

#[func(crate = crate)]
impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    /// Writes this frame's element of `out`.
    #[intrinsic(Intrinsic::StoreForFrame)]
    pub fn store<T: Element>(&mut self, out: &mut FrameOut<'_, T, D>, value: T) {
        *out.0 = value;
    }
}

takes_view!(View for In<T: Element, const D>);
takes_view!(ViewMut for Out<T: Element, const D>);
takes_view!(ViewMut for FrameOut<T: Element, const D>);

impl<T, I: OwnIndex<D>, const D: usize> Index<At<I>> for In<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        // SAFETY: an item exists only for an index within the launch, whose extents are the view's.
        unsafe { &*self.elements.element(&at.index.local()) }
    }
}

impl<T, I: OwnIndex<D>, const D: usize> Index<At<I>> for Out<'_, T, D> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        // SAFETY: as for `In`, and only this item reaches the element.
        unsafe { &*self.elements.element(&at.index.local()) }
    }
}

impl<T, I: OwnIndex<D>, const D: usize> IndexMut<At<I>> for Out<'_, T, D> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        // SAFETY: as for `index`.
        unsafe { &mut *self.elements.element(&at.index.local()) }
    }
}

impl<T, const D: usize> Strided<T, D> {
    /// # Safety
    ///
    /// `row` is where the cursor's origin lies, and the cursor is within the view.
    #[inline(always)]
    unsafe fn moved_to(&self, row: *mut T, cursor: &Cursor<'_>) -> Self {
        // SAFETY: the caller's promise.
        Self { start: Memory(unsafe { row.add(cursor.step) }), strides: self.strides }
    }
}

// SAFETY: items only read, within extents that the binder has checked.
unsafe impl<T: Element, const D: usize> Parameter for In<'static, T, D> {
    type Bound<'a> = View<'a, T, D>;
    type Raw = Strided<T, D>;
    type State = ();
    type Open<'k> = In<'k, T, D>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::In, D)
    }

    #[inline(always)]
    fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        let region = binder.next_movable_port().read(view);
        binder.per_item(region)
    }

    #[inline(always)]
    fn start(_: &Self::Raw, _: bool) {}

    #[inline(always)]
    fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
        raw.start.visit(visit);
    }

    #[inline(always)]
    fn fetch_ahead(raw: &Self::Raw, at: &[usize], count: usize) {
        raw.fetch_ahead(at, count);
    }

    #[inline(always)]
    unsafe fn open<'k>(raw: &'k Self::Raw, (): &mut (), cursor: &mut Cursor<'_>) -> Self::Open<'k> {
        // SAFETY: the cursor is within the launch.
        let elements = unsafe { raw.moved_to(raw.element(cursor.origin), cursor) };
        In { elements, borrow: PhantomData }
    }
}

// SAFETY: each item reaches its own element only, within extents that the binder has checked.
unsafe impl<T: Element, const D: usize> Parameter for Out<'static, T, D> {
    type Bound<'a> = ViewMut<'a, T, D>;
    type Raw = Strided<T, D>;
    type State = ();
    type Open<'k> = Out<'k, T, D>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::Out, D)
    }

    #[inline(always)]
    fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        let region = binder.next_movable_port().write(view);
        binder.per_item(region)
    }

    #[inline(always)]
    fn start(_: &Self::Raw, _: bool) {}

    #[inline(always)]
    fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
        raw.start.visit(visit);
    }

    #[inline(always)]
    fn outputs(raw: &Self::Raw, at: &[usize], found: &mut impl FnMut(*mut u8, usize)) {
        found(raw.start.0.wrapping_add(raw.offset(at)).cast(), size_of::<T>());
    }

    #[inline(always)]
    unsafe fn open<'k>(raw: &'k Self::Raw, (): &mut (), cursor: &mut Cursor<'_>) -> Self::Open<'k> {
        let lent = cursor.outputs.split_off_first();
        // SAFETY: the cursor is within the launch, and its outputs are the rows that `outputs` listed.
        let elements = unsafe {
            let row = match lent {
                Some(row) => row.cast(),
                None => raw.element(cursor.origin),
            };
            raw.moved_to(row, cursor)
        };
        Out { elements, borrow: PhantomData }
    }
}

// SAFETY: each frame reaches its own element only, within extents that the binder has checked.
unsafe impl<T: Element, const D: usize> Parameter for FrameOut<'static, T, D> {
    type Bound<'a> = ViewMut<'a, T, D>;
    type Raw = Strided<T, D>;
    type State = ();
    type Open<'k> = FrameOut<'k, T, D>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::FrameOut, D)
    }

    #[inline(always)]
    fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> Self::Raw {
        let region = binder.next_movable_port().write(view);
        binder.per_frame(region)
    }

    #[inline(always)]
    fn start(_: &Self::Raw, _: bool) {}

    #[inline(always)]
    fn starts(raw: &mut Self::Raw, visit: &mut impl FnMut(&mut *mut u8)) {
        raw.start.visit(visit);
    }

    #[inline(always)]
    unsafe fn open<'k>(raw: &'k Self::Raw, (): &mut (), cursor: &mut Cursor<'_>) -> Self::Open<'k> {
        // SAFETY: the binder accepts this parameter in frame kernels only, and one frame is open here.
        FrameOut(unsafe { &mut *raw.element(cursor.frame) })
    }
}
