//! Memory that one item or one frame has to itself: parts, and shared storage.
//!
//! Whoever holds such memory as `&mut` may do anything with it. That is an item of an item kernel, the code between
//! phases, and `once`. Any other phase is an `Fn` closure, which can only read what it captures, unless
//! [`loan`](super::loan) gives it a narrower form.

use std::marker::PhantomData;
use std::panic::Location;

use super::atomic::AtomicCell;
use super::index::{At, Caller, Position, checked, checked_along};
use super::item::Item;
use super::memory::Memory;
use super::number::Number;
use crate::func;
use crate::ir::PortId;
use crate::sealed::Sealed;
use crate::twin::Intrinsic;

/// Elements with any stride along each axis. No two positions share one.
#[derive(Debug)]
pub struct Spread<T, const D: usize> {
    pub(crate) start: Memory<T>,
    pub(crate) extents: [usize; D],
    pub(crate) strides: [usize; D],
    /// The parameter that a failed check names.
    pub(crate) port: Option<PortId>,
}

impl<T, const D: usize> Clone for Spread<T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for Spread<T, D> {}

impl<T, const D: usize> Spread<T, D> {
    #[inline(always)]
    pub(crate) fn dense(start: *mut T, extents: [usize; D]) -> Self {
        let mut strides = [1; D];
        for axis in (1..D).rev() {
            strides[axis - 1] = strides[axis] * extents[axis];
        }
        Self { start: Memory(start), extents, strides, port: None }
    }

    /// # Safety
    ///
    /// `position` is within the extents.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, position: [usize; D]) -> *mut T {
        let mut offset = 0;
        for axis in 0..D {
            offset += position[axis] * self.strides[axis];
        }
        // SAFETY: the caller's promise.
        unsafe { self.start.0.add(offset) }
    }

    #[inline(always)]
    fn checked(&self, position: [usize; D], caller: Caller) -> *mut T {
        for axis in 0..D {
            let (index, length) = (position[axis], self.extents[axis]);
            match self.port {
                Some(port) => checked_along((port, axis), index, length, caller),
                None => checked(index, length, caller),
            };
        }
        // SAFETY: every coordinate was just checked.
        unsafe { self.element(position) }
    }

    #[inline(always)]
    pub(crate) fn at(&self, at: At<impl ElementIndex<D>>) -> *mut T {
        let position = at.index.position_in(self.extents, at.caller);
        if at.is_trusted {
            // SAFETY: only `span::trusted` sets the flag, for a position within these extents.
            return unsafe { self.element(position) };
        }
        self.checked(position, at.caller)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name an element of a part or a shared array of rank {D}",
    note = "use `[usize; {D}]`, in one dimension `usize`, or in a phase its item"
)]
pub trait ElementIndex<const D: usize> {
    /// It may lie outside `extents`.
    fn position_in(self, extents: [usize; D], caller: Caller) -> [usize; D];
}

impl ElementIndex<1> for usize {
    #[inline(always)]
    fn position_in(self, _: [usize; 1], _: Caller) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> ElementIndex<D> for [usize; D] {
    #[inline(always)]
    fn position_in(self, _: [usize; D], _: Caller) -> [usize; D] {
        self
    }
}

impl<const R: usize, const D: usize> ElementIndex<D> for Item<'_, R> {
    #[inline(always)]
    fn position_in(self, extents: [usize; D], caller: Caller) -> [usize; D] {
        if D == 1 {
            return [self.slot; D];
        } else if R == D {
            return std::array::from_fn(|axis| self.local[axis]);
        }
        let mut position = [0; D];
        let mut rest = checked(self.slot, extents.into_iter().fold(1, usize::wrapping_mul), caller);
        for axis in (1..D).rev() {
            (position[axis], rest) = (rest % extents[axis], rest / extents[axis]);
        }
        position.iter_mut().take(1).for_each(|slowest| *slowest = rest);
        position
    }
}

impl<I: ElementIndex<1>> At<I> {
    /// The same index as a number, for a line of `length` elements.
    #[inline(always)]
    pub(crate) fn in_line(self, length: usize) -> At<usize> {
        let Self { index, caller, is_trusted, staged, owner } = self;
        At { index: index.position_in([length], caller)[0], caller, is_trusted, staged, owner }
    }
}

/// A [`Part`](crate::Part) or shared storage, of rank `D`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a part or shared storage of rank {D}")]
pub trait Elements<const D: usize>: Sealed {
    /// What it holds.
    type Element;

    /// The elements are the caller's for as long as it keeps this borrow.
    #[doc(hidden)]
    fn spread(&mut self) -> Spread<Self::Element, D>;
}

/// A frame's shared storage or [`Part`](crate::Part), while its items update it anywhere.
///
/// Within a phase, `hist.at(i, k)` needs none. `hist.atomic()` makes one to pass to a helper, and nothing else can
/// reach `hist` for as long as it is in use. Only one frame is involved, so on the CPU the operations are plain ones.
///
/// ```
/// use puna::prelude::*;
/// use puna::SharedAtomic;
///
/// #[puna::func]
/// fn join(i: Item, labels: SharedAtomic<u32>, one: usize, other: usize) {
///     labels.at(i, one).fetch_min(labels.at(i, other).load());
/// }
///
/// #[puna::kernel]
/// fn join_pairs(mut frame: Frame1<64>, mut labels: Part<u32>) {
///     frame.for_each(|i| join(i, labels.atomic(), i.local(), i.local() ^ 1));
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SharedAtomic<'a, T, const D: usize = 1> {
    spread: Spread<T, D>,
    borrow: PhantomData<&'a T>,
}

#[func(crate = crate)]
impl<'a, T, const D: usize> SharedAtomic<'a, T, D> {
    #[intrinsic(Intrinsic::Receiver)]
    pub(crate) fn of(elements: &'a mut impl Elements<D, Element = T>) -> Self {
        Self { spread: elements.spread(), borrow: PhantomData }
    }
}

#[func(crate = crate)]
impl<'a, T: Number, const D: usize> SharedAtomic<'a, T, D> {
    /// One element. A position out of bounds fails the launch.
    #[intrinsic(Intrinsic::Cell)]
    #[track_caller]
    pub fn at<const R: usize>(
        self,
        _item: Item<'a, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'a, T> {
        let element = self.spread.checked(position.coordinates(), Location::caller());
        // SAFETY: the memory is borrowed exclusively for `'a`, and reached through cells alone. Each needs an item,
        // and neither those nor cells leave the one thread that runs the frame.
        unsafe { AtomicCell::private(element) }
    }

    /// A copy of itself, so that `atomic` can be called on any shared storage.
    #[doc(hidden)]
    #[intrinsic(Intrinsic::Receiver)]
    pub fn atomic(self) -> Self {
        self
    }
}

/// The methods that tell the size of a type. `$extents` gives them, from `$this`.
macro_rules! measures {
    ([$($generics:tt)*] $ty:ty, $rank:tt, |$this:ident| $extents:expr) => {
        #[$crate::func(crate = crate)]
        impl<$($generics)*> $ty {
            /// The length of each dimension, slowest first.
            #[intrinsic($crate::twin::Intrinsic::Extents)]
            pub fn extents(&self) -> [usize; $rank] {
                let $this = self;
                $extents
            }

            /// The number of elements.
            #[intrinsic($crate::twin::Intrinsic::Volume)]
            pub fn len(&self) -> usize {
                self.extents().into_iter().fold(1, usize::wrapping_mul)
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    };
}
pub(crate) use measures;

measures!([T: Number, const D: usize] SharedAtomic<'_, T, D>, D, |this| this.spread.extents);

/// The methods by which a type with [`Elements`] is updated atomically, and lent to phases.
macro_rules! common_memory {
    ([$($generics:tt)*] $ty:ty, $rank:tt, $bound:path) => {
        #[$crate::func(crate = crate)]
        impl<T: $crate::Number, $($generics)*> $ty {
            /// One element, which any item of the frame may update in this phase. A position out of bounds fails the
            /// launch.
            #[intrinsic($crate::twin::Intrinsic::Cell)]
            #[track_caller]
            pub fn at<'e, const R: usize>(
                &'e mut self,
                item: $crate::Item<'e, R>,
                position: impl $crate::lang::index::Position<usize, $rank>,
            ) -> $crate::AtomicCell<'e, T> {
                self.atomic().at(item, position)
            }

            /// All its elements as atomics, in a form that a helper can take.
            #[intrinsic($crate::twin::Intrinsic::Receiver)]
            pub fn atomic(&mut self) -> $crate::SharedAtomic<'_, T, $rank> {
                $crate::SharedAtomic::of(self)
            }
        }

        impl<T: $bound, $($generics)*> $ty {
            #[doc(hidden)]
            #[inline(always)]
            pub fn __puna_lend_atomically(
                &mut self,
            ) -> $crate::lang::loan::Loan<$crate::SharedAtomic<'_, T, $rank>> {
                $crate::lang::loan::Loan($crate::SharedAtomic::of(self))
            }

            #[doc(hidden)]
            #[inline(always)]
            pub fn __puna_lend_whole(&mut self) -> &mut Self {
                self
            }
        }
    };
}
pub(crate) use common_memory;
