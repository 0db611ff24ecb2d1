//! The arrays that belong to a frame.

use std::ops::{Index, IndexMut};

use super::array::Within;
use super::elements::{ElementIndex, Elements, Spread, common_memory, measures};
use super::frame::{last, padded};
use super::index::{At, Caller, OwnIndex, checked};
use super::item::Item;
use super::loan::{Loan, OwnElement};
use super::span::{Span, Stepping};
use crate::func;
use crate::sealed::Sealed;
use crate::twin::Intrinsic;
use crate::value::{Value, zeroed};

/// The [`Shared`] storage of a [`Frame1`](crate::Frame1).
pub type Shared1<T, const N: usize> = Shared<T, 1, 1, 1, N>;
/// The [`Shared`] storage of a [`Frame2`](crate::Frame2).
pub type Shared2<T, const ROWS: usize, const COLUMNS: usize> = Shared<T, 2, 1, ROWS, COLUMNS>;
/// The [`Shared`] storage of a [`Frame3`](crate::Frame3).
pub type Shared3<T, const PLANES: usize, const ROWS: usize, const COLUMNS: usize> =
    Shared<T, 3, PLANES, ROWS, COLUMNS>;
/// The [`PerItem`] storage of a [`Frame1`](crate::Frame1).
pub type PerItem1<T, const N: usize> = PerItem<T, 1, 1, 1, N>;
/// The [`PerItem`] storage of a [`Frame2`](crate::Frame2).
pub type PerItem2<T, const ROWS: usize, const COLUMNS: usize> = PerItem<T, 2, 1, ROWS, COLUMNS>;
/// The [`PerItem`] storage of a [`Frame3`](crate::Frame3).
pub type PerItem3<T, const PLANES: usize, const ROWS: usize, const COLUMNS: usize> =
    PerItem<T, 3, PLANES, ROWS, COLUMNS>;

/// A value for each item of a frame, which only that item reaches, as `values[i]`.
///
/// A GPU keeps it in registers. [`Frame::per_item`](crate::Frame::per_item) and
/// [`Frame::map`](crate::Frame::map) make one.
#[derive(Debug)]
#[repr(align(64))]
pub struct PerItem<T, const D: usize, const Z: usize, const Y: usize, const X: usize>(
    [[[T; X]; Y]; Z],
);

/// A slot for each item of a frame, from [`Frame::shared`](crate::Frame::shared).
///
/// An item writes its own slot, as `tile[i]`. A phase that writes none of it, and the code between
/// phases, can read any slot, as `tile[k]` or `tile[[row, column]]`. A phase can instead update any slot through
/// [`at`](Self::at), and `once` can do anything.
#[derive(Debug)]
pub struct Shared<T, const D: usize, const Z: usize, const Y: usize, const X: usize>(
    PerItem<T, D, Z, Y, X>,
);

/// Storage of any length that a frame's items read as `array[k]`, from
/// [`Frame::shared_array`](crate::Frame::shared_array).
///
/// A phase can instead write its item's own element, as `array[i]`, or update any through [`at`](Self::at). `once` can
/// do anything.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn commonest(mut frame: Frame1<64>, digits: In<u32>, mut out: FrameOut<u32>) {
///     let mut counts = frame.shared_array::<u32, 10>();
///     frame.for_each(|i| _ = counts.at(i, digits[i] as usize).fetch_add(1));
///     let most = frame.reduce_range(10, 0, |p| counts[p], |a, b| a.max(b));
///     frame.store(&mut out, most);
/// }
/// ```
#[derive(Debug)]
#[repr(align(64))]
pub struct SharedArray<T, const N: usize>([T; N]);

/// Storage inside a phase that writes it.
#[derive(Debug)]
#[repr(transparent)]
pub struct OwnSlot<T, const D: usize, const Z: usize, const Y: usize, const X: usize>(
    PerItem<T, D, Z, Y, X>,
);

impl<T: Value, const D: usize, const Z: usize, const Y: usize, const X: usize>
    PerItem<T, D, Z, Y, X>
{
    #[inline(always)]
    pub(crate) fn new(initial: T) -> Self {
        Self([[[initial; X]; Y]; Z])
    }

    #[inline(always)]
    fn borrowed(&self, local: [usize; D]) -> &T {
        let [z, y, x] = padded(local, 0);
        &self.0[z][y][x]
    }

    #[inline(always)]
    pub(crate) fn get(&self, local: [usize; D]) -> T {
        *self.borrowed(local)
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, local: [usize; D]) -> &mut T {
        let [z, y, x] = padded(local, 0);
        &mut self.0[z][y][x]
    }

    #[inline(always)]
    pub(crate) fn row(&self, z: usize, y: usize) -> &[T; X] {
        &self.0[z][y]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, z: usize, y: usize) -> &mut [T; X] {
        &mut self.0[z][y]
    }

    #[inline(always)]
    fn set_each(&mut self, value: impl Fn([usize; 3]) -> T) {
        for z in 0..Z {
            for y in 0..Y {
                for x in 0..X {
                    self.0[z][y][x] = value([z, y, x]);
                }
            }
        }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend(&mut self) -> &mut OwnSlot<T, D, Z, Y, X> {
        // SAFETY: `OwnSlot` is a transparent wrapper of this type.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_own(&mut self) -> &mut OwnSlot<T, D, Z, Y, X> {
        self.__puna_lend()
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_whole(&mut self) -> &mut Self {
        self
    }
}

impl<T: Value, const D: usize, const Z: usize, const Y: usize, const X: usize>
    Shared<T, D, Z, Y, X>
{
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(PerItem::new(zeroed()))
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_span<P: SlotIndex<D> + Stepping>(
        &self,
        first: P,
        second: P,
        width: usize,
    ) -> Span<P> {
        Span::new(first, second, width, last::<D>([Z, Y, X]))
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend(&mut self) -> &mut OwnSlot<T, D, Z, Y, X> {
        self.0.__puna_lend()
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_own(&mut self) -> &mut OwnSlot<T, D, Z, Y, X> {
        self.0.__puna_lend()
    }
}

impl<T, const D: usize, const Z: usize, const Y: usize, const X: usize> Elements<D>
    for Shared<T, D, Z, Y, X>
{
    type Element = T;

    #[inline(always)]
    fn spread(&mut self) -> Spread<T, D> {
        Spread::dense(self.0.0.as_mut_ptr().cast(), last([Z, Y, X]))
    }
}

impl<T, const N: usize> Elements<1> for SharedArray<T, N> {
    type Element = T;

    #[inline(always)]
    fn spread(&mut self) -> Spread<T, 1> {
        Spread::dense(self.0.as_mut_ptr(), [N])
    }
}

common_memory!([const D: usize, const Z: usize, const Y: usize, const X: usize] Shared<T, D, Z, Y, X>, D, Value);
common_memory!([const N: usize] SharedArray<T, N>, 1, Value);
measures!([T: Value, const N: usize] SharedArray<T, N>, 1, |_this| [N]);

impl<T: Value, const N: usize> SharedArray<T, N> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(zeroed())
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_span(&self, first: usize, second: usize, width: usize) -> Span<usize> {
        Span::new(first, second, width, [N])
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __puna_lend_own(&mut self) -> Loan<OwnElement<'_, T, 1>> {
        OwnElement::of(self)
    }
}

#[func(crate = crate)]
impl<T: Value, const D: usize, const Z: usize, const Y: usize, const X: usize>
    PerItem<T, D, Z, Y, X>
{
    /// Between phases, sets every item's value.
    #[intrinsic(Intrinsic::Fill)]
    pub fn fill(&mut self, value: T) {
        self.set_each(|_| value);
    }
}

#[func(crate = crate)]
impl<T: Value, const D: usize, const Z: usize, const Y: usize, const X: usize>
    Shared<T, D, Z, Y, X>
{
    /// Between phases, sets every slot.
    #[intrinsic(Intrinsic::Fill)]
    pub fn fill(&mut self, value: T) {
        self.0.fill(value);
    }
}

#[func(crate = crate)]
impl<T: Value, const N: usize> SharedArray<T, N> {
    /// Between phases, sets every slot.
    #[intrinsic(Intrinsic::Fill)]
    pub fn fill(&mut self, value: T) {
        self.0.fill(value);
    }
}

macro_rules! own_slots {
    ($($name:ident $(.$inner:tt)?),*) => {$(
        impl<T: Value, I: OwnIndex<D>, const D: usize, const Z: usize, const Y: usize, const X: usize> Index<At<I>>
            for $name<T, D, Z, Y, X>
        {
            type Output = T;

            #[inline(always)]
            fn index(&self, at: At<I>) -> &T {
                self$(.$inner)?.borrowed(at.index.local())
            }
        }

        impl<T: Value, I: OwnIndex<D>, const D: usize, const Z: usize, const Y: usize, const X: usize> IndexMut<At<I>>
            for $name<T, D, Z, Y, X>
        {
            #[inline(always)]
            fn index_mut(&mut self, at: At<I>) -> &mut T {
                self$(.$inner)?.slot(at.index.local())
            }
        }
    )*};
}
own_slots!(PerItem, OwnSlot.0);

#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a slot of shared storage of rank {D}",
    note = "use the item, `[usize; {D}]`, or in one dimension `usize`"
)]
pub trait SlotIndex<const D: usize>: Sized {
    fn unchecked_slot(self) -> [usize; D];

    #[inline(always)]
    fn slot(self, extents: [usize; D], caller: Caller) -> [usize; D] {
        let slot = self.unchecked_slot();
        for axis in 0..D {
            checked(slot[axis], extents[axis], caller);
        }
        slot
    }
}

impl<const D: usize> SlotIndex<D> for Item<'_, D> {
    #[inline(always)]
    fn unchecked_slot(self) -> [usize; D] {
        self.local
    }

    #[inline(always)]
    fn slot(self, _: [usize; D], _: Caller) -> [usize; D] {
        self.local
    }
}

impl<const D: usize> SlotIndex<D> for [usize; D] {
    #[inline(always)]
    fn unchecked_slot(self) -> [usize; D] {
        self
    }
}

impl SlotIndex<1> for usize {
    #[inline(always)]
    fn unchecked_slot(self) -> [usize; 1] {
        [self]
    }
}

impl<T: Value, I: SlotIndex<D>, const D: usize, const Z: usize, const Y: usize, const X: usize>
    Index<At<I>> for Shared<T, D, Z, Y, X>
{
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        if at.is_trusted {
            let [z, y, x] = padded(at.index.unchecked_slot(), 0);
            // SAFETY: only `span::trusted` sets the flag, for a position within these extents.
            return unsafe { self.0.0.get_unchecked(z).get_unchecked(y).get_unchecked(x) };
        }
        self.0.borrowed(at.index.slot(last([Z, Y, X]), at.caller))
    }
}

impl<T: Value, I: SlotIndex<D>, const D: usize, const Z: usize, const Y: usize, const X: usize>
    IndexMut<At<I>> for Shared<T, D, Z, Y, X>
{
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        self.0.slot(at.index.slot(last([Z, Y, X]), at.caller))
    }
}

impl<T, I: ElementIndex<1>, const N: usize> Index<At<I>> for SharedArray<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<I>) -> &T {
        &self.0[at.in_line(N)]
    }
}

impl<T, I: ElementIndex<1>, const N: usize> IndexMut<At<I>> for SharedArray<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, at: At<I>) -> &mut T {
        &mut self.0[at.in_line(N)]
    }
}

impl<T, const N: usize> Index<Within> for SharedArray<T, N> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, range: Within) -> &[T] {
        &self.0[range]
    }
}

impl<T, const N: usize> IndexMut<Within> for SharedArray<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, range: Within) -> &mut [T] {
        &mut self.0[range]
    }
}

/// [`Shared`] or [`SharedArray`], as [`Frame::fill_with`](crate::Frame::fill_with) writes it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not shared storage")]
pub trait Slots: Sealed {
    /// What names a slot: `usize`, or an array for a frame of several dimensions.
    type Position;
    /// What a slot holds.
    type Element;

    #[doc(hidden)]
    fn set_each(&mut self, value: impl Fn(Self::Position) -> Self::Element);
}

impl<T: Value, const N: usize> Slots for SharedArray<T, N> {
    type Position = usize;
    type Element = T;

    #[inline(always)]
    fn set_each(&mut self, value: impl Fn(usize) -> T) {
        for position in 0..N {
            self.0[position] = value(position);
        }
    }
}

macro_rules! slots {
    ($($rank:literal: $position:ty = $from:expr;)*) => {$(
        impl<T: Value, const Z: usize, const Y: usize, const X: usize> Slots for Shared<T, $rank, Z, Y, X> {
            type Position = $position;
            type Element = T;

            #[inline(always)]
            fn set_each(&mut self, value: impl Fn($position) -> T) {
                self.0.set_each(#[inline(always)] |position| value($from(position)));
            }
        }
    )*};
}
slots! {
    1: usize = |[_, _, x]: [usize; 3]| x;
    2: [usize; 2] = last;
    3: [usize; 3] = last;
}

/// Something that a phase may change, within the limits of its own methods.
pub trait Lend {
    #[inline(always)]
    fn __puna_lend(&mut self) -> &mut Self {
        self
    }
}

/// A variable from outside a phase, which its items can only read.
pub trait LendValue {
    #[inline(always)]
    fn __puna_lend(&self) -> &Self {
        self
    }
}

impl<T: Value> LendValue for T {}
impl<T, const N: usize> LendValue for SharedArray<T, N> {}
