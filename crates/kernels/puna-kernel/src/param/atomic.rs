//! Memory whose elements any item updates atomically.

use std::marker::PhantomData;
use std::panic::Location;

use puna_core::{BatchMut, Buffer, DeviceVec, HostBuffer, ViewMut};

use super::table::{region_parameter, sizes};
use super::{Argument, Cursor, Parameter, Region, Shape};
use crate::bind::{AtomicView, Binder};
use crate::func;
use crate::ir::PortKind;
use crate::lang::atomic::{AtomicCell, AtomicNumber};
use crate::lang::index::Position;
use crate::lang::item::Item;
use crate::lang::number::Number;
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;

/// Memory that items update anywhere, one element at a time.
///
/// Operations on one element happen in some order, and order nothing else. Launches that share a
/// `&Buffer` in this way may overlap. Any other argument is a mutable borrow or view, and counts as
/// a write.
///
/// [`load`](Self::load) and [`store`](Self::store) take numbers of every width, and make this the safe way to
/// scatter. The updates behind [`at`](Self::at) take those of 32 or 64 bits.
///
/// ```
/// use puna::{Atomic, In, Item};
///
/// #[puna::kernel]
/// fn hottest(i: Item, cell: In<u32>, energy: In<f32>, peaks: Atomic<f32>) {
///     peaks.at(i, cell[i] as usize).fetch_max(energy[i]);
/// }
/// ```
#[doc(alias("atomicAdd", "atomicCAS"))]
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'a, T, const D: usize = 1> {
    region: Region<T, D>,
    borrow: PhantomData<&'a T>,
}

sizes!(Atomic<T: Number>);
region_parameter!(Atomic<T: Number>, AtomicView, atomic);
impl<T, const D: usize> Lend for Atomic<'_, T, D> {}

#[func(crate = crate)]
impl<T: AtomicNumber, const D: usize> Atomic<'_, T, D> {
    /// One element. A position out of bounds fails the launch.
    #[track_caller]
    pub fn at<'i, const R: usize>(
        &self,
        item: Item<'i, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'i, T> {
        self.cell(item, position)
    }
}

#[func(crate = crate)]
impl<T: Number, const D: usize> Atomic<'_, T, D> {
    /// Reads an element, at about the cost of a plain read. A position out of bounds fails the launch.
    ///
    /// ```
    /// use puna::{Atomic, Item};
    ///
    /// /// Half a sweep of red-black Gauss-Seidel, in place.
    /// #[puna::kernel]
    /// fn relax(i: Item, colour: usize, u: Atomic<f32>) {
    ///     let x = 1 + 2 * i.index() + colour;
    ///     u.store(i, x, 0.5 * (u.load(i, x - 1) + u.load(i, x + 1)));
    /// }
    /// ```
    #[track_caller]
    pub fn load<const R: usize>(&self, item: Item<'_, R>, position: impl Position<usize, D>) -> T {
        self.cell(item, position).load()
    }

    /// Writes an element, at about the cost of a plain write. If several items do, one of their values stays.
    /// A position out of bounds fails the launch.
    #[track_caller]
    pub fn store<const R: usize>(
        &self,
        item: Item<'_, R>,
        position: impl Position<usize, D>,
        value: T,
    ) {
        self.cell(item, position).store(value);
    }

    #[intrinsic(Intrinsic::Cell)]
    #[track_caller]
    fn cell<'i, const R: usize>(
        &self,
        _item: Item<'i, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'i, T> {
        // SAFETY: the element is in bounds, and the item's launch holds the view for atomic use.
        unsafe { AtomicCell::new(self.region.checked(position.coordinates(), Location::caller())) }
    }
}

/// A `View` is no argument: it could be of a `const` global, or be cast so that atomics of two sizes meet.
macro_rules! atomic_arguments {
    ($number:ty $(where $generic:ident)?) => {
        atomic_arguments!($number, Shared: &'a Buffer<$number, D> $(where $generic)?);
        atomic_arguments!($number, Exclusive: &'a mut Buffer<$number, D> $(where $generic)?);
        atomic_arguments!($number, Exclusive: &'a mut HostBuffer<$number, D> $(where $generic)?);
        atomic_arguments!($number, Exclusive: &'a mut BatchMut<'_, $number, D> $(where $generic)?);
        atomic_arguments!($number, Exclusive: ViewMut<'a, $number, D> $(where $generic)?);
        atomic_arguments!($number, Exclusive: &'a mut ViewMut<'_, $number, D> $(where $generic)?);
    };
    ($number:ty, $kind:ident: $argument:ty $(where $generic:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl<'a, $($generic: AtomicNumber,)? const D: usize> Argument<'a, Atomic<'static, $number, D>> for $argument {
            #[inline(always)]
            fn bind(self) -> AtomicView<'a, $number, D> {
                AtomicView::$kind(self.into())
            }
        }
    };
}
atomic_arguments!(T where T);
atomic_arguments!(i8);
atomic_arguments!(u8);
atomic_arguments!(i16);
atomic_arguments!(u16);

#[diagnostic::do_not_recommend]
impl<'a, T: Number> Argument<'a, Atomic<'static, T>> for &'a mut DeviceVec<T> {
    #[inline(always)]
    fn bind(self) -> AtomicView<'a, T, 1> {
        AtomicView::Exclusive(self.into())
    }
}
