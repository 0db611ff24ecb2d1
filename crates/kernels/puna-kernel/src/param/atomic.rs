//! Memory whose elements any item updates atomically.

use std::marker::PhantomData;
use std::panic::Location;

use puna_core::{Buffer, HostBuffer, ViewMut};

use super::table::{region_parameter, sizes};
use super::{Argument, Cursor, Parameter, Region, Shape};
use crate::bind::{AtomicView, Binder};
use crate::func;
use crate::ir::PortKind;
use crate::lang::atomic::{AtomicCell, AtomicNumber};
use crate::lang::index::Position;
use crate::lang::item::Item;
use crate::lang::storage::Lend;
use crate::twin::Intrinsic;

/// Memory that items update anywhere, one element at a time.
///
/// Operations on one element happen in some order, and order nothing else. Launches that share a
/// `&Buffer` in this way may overlap. Any other argument is a mutable borrow or view, and counts as
/// a write.
///
/// ```
/// use puna::{Atomic, In, Item};
///
/// #[puna::kernel]
/// fn hottest(i: Item, cell: In<u32>, energy: In<f32>, peaks: Atomic<f32>) {
///     peaks.at(i, cell[i] as usize).fetch_max(energy[i]);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'a, T, const D: usize = 1> {
    region: Region<T, D>,
    borrow: PhantomData<&'a T>,
}

sizes!(Atomic<T: AtomicNumber>);
region_parameter!(Atomic<T: AtomicNumber>, AtomicView, atomic);
impl<T, const D: usize> Lend for Atomic<'_, T, D> {}

#[func(crate = crate)]
impl<T: AtomicNumber, const D: usize> Atomic<'_, T, D> {
    /// One element. A position out of bounds fails the launch.
    #[intrinsic(Intrinsic::Cell)]
    #[track_caller]
    pub fn at<'i, const R: usize>(
        &self,
        _item: Item<'i, R>,
        position: impl Position<usize, D>,
    ) -> AtomicCell<'i, T> {
        // SAFETY: the element is in bounds, and the item's launch holds the view for atomic use.
        unsafe { AtomicCell::new(self.region.checked(position.coordinates(), Location::caller())) }
    }
}

macro_rules! atomic_arguments {
    ($($kind:ident: $argument:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: AtomicNumber, const D: usize> Argument<'a, Atomic<'static, T, D>> for $argument {
            #[inline(always)]
            fn bind(self) -> AtomicView<'a, T, D> {
                AtomicView::$kind(self.into())
            }
        }
    )*};
}
// A `View` could be of a `const` global, or be cast so that atomics of two sizes meet.
atomic_arguments! {
    Shared: &'a Buffer<T, D>;
    Exclusive: &'a mut Buffer<T, D>;
    Exclusive: &'a mut HostBuffer<T, D>;
    Exclusive: ViewMut<'a, T, D>;
    Exclusive: &'a mut ViewMut<'_, T, D>;
}
