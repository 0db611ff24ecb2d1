//! Histograms. Each worker fills bins of its own if it can, and merges them at the end of its share.

use std::panic::Location;

use puna_core::ViewMut;

use super::reduce::is_widened;
use super::{Cursor, Memory, Parameter, Shape, Share, takes_view};
use crate::bind::Binder;
use crate::func;
use crate::ir::{PortId, PortKind};
use crate::lang::atomic::{AtomicCell, AtomicNumber};
use crate::lang::index::checked_along;
use crate::lang::item::Item;
use crate::twin::Intrinsic;

/// So few bins cost next to nothing to copy, even for a launch of one item.
const FEW_BINS: usize = 1 << 10;

/// A histogram that items fill, in no particular order.
///
/// The launch adds to what the bins hold: zero them first.
///
/// ```
/// use puna::{Bins, In, Item};
///
/// #[puna::kernel]
/// fn spectrum(i: Item, energy: In<f32>, mut counts: Bins<u32>) {
///     let bin = (energy[i] as usize).min(counts.len() - 1);
///     counts.add(i, bin, 1);
/// }
/// ```
#[derive(Debug)]
pub struct Bins<'a, T> {
    target: BinTarget<'a, T>,
    count: usize,
    port: PortId,
}

/// Where a worker's weights go. Each has an element for every bin.
#[derive(Debug)]
enum BinTarget<'a, T> {
    Exclusive(&'a mut [T]),
    Widened(&'a mut [f64]),
    /// The launch's bins, which other workers update too.
    Atomic(Memory<T>),
}

takes_view!(ViewMut for Bins<T: AtomicNumber>);

#[func(crate = crate)]
impl<T: AtomicNumber> Bins<'_, T> {
    /// Adds `weight` to a bin. A bin out of range fails the launch.
    #[intrinsic(Intrinsic::Bin)]
    #[track_caller]
    pub fn add<const R: usize>(&mut self, _item: Item<'_, R>, bin: usize, weight: T) {
        let bin = checked_along((self.port, 0), bin, self.count, Location::caller());
        match &mut self.target {
            BinTarget::Exclusive(bins) => bins[bin] = bins[bin].kernel_add(weight),
            BinTarget::Widened(bins) => bins[bin] += weight.cast::<f64>(),
            BinTarget::Atomic(bins) => {
                // SAFETY: the bin was just checked, and with several workers only atomics touch it.
                unsafe { AtomicCell::new(bins.0.add(bin)) }.fetch_add(weight);
            }
        }
    }

    #[intrinsic(Intrinsic::Extents)]
    fn extents(&self) -> [usize; 1] {
        [self.count]
    }

    /// The number of bins.
    pub fn len(&self) -> usize {
        let [count] = self.extents();
        count
    }

    /// Whether there are no bins.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// The bins of a launch.
#[derive(Clone, Debug)]
pub struct RawBins<T> {
    start: Memory<T>,
    count: usize,
    port: PortId,
    /// Whether the launch is too short to repay a pass over all the bins.
    is_sparse: bool,
}

/// The bins that one worker fills.
#[derive(Debug)]
pub struct WorkerBins<T> {
    /// The worker's own bins, unless it fills the launch's. [`is_widened`] says which of the two is in use.
    plain: Vec<T>,
    widened: Vec<f64>,
    /// The plain bins that nothing else touches: the worker's own or the launch's. Null if there are none.
    exclusive: *mut T,
}

// SAFETY: a worker fills the launch's bins directly only when it is alone, and otherwise atomically.
unsafe impl<T: AtomicNumber> Parameter for Bins<'static, T> {
    type Bound<'a> = ViewMut<'a, T>;
    type Raw = RawBins<T>;
    type State = WorkerBins<T>;
    type Open<'k> = Bins<'k, T>;

    fn shape() -> Shape {
        super::port::<T>(PortKind::Bins, 1)
    }

    #[inline(always)]
    fn bind<'a>(view: Self::Bound<'a>, binder: &mut Binder<'a, '_>) -> RawBins<T> {
        let region = binder.next_port().write(view);
        let region = binder.anywhere(region);
        let [count] = region.extents;
        RawBins {
            start: region.strided.start,
            count,
            port: region.port,
            is_sparse: count > binder.items().max(FEW_BINS),
        }
    }

    /// A worker that is refused memory for its own bins goes without, which is only slower.
    #[inline]
    fn start(raw: &RawBins<T>, alone: bool) -> WorkerBins<T> {
        let exclusive = if alone { raw.start.0 } else { std::ptr::null_mut() };
        let mut own = WorkerBins { plain: Vec::new(), widened: Vec::new(), exclusive };
        if is_widened::<T>() {
            if !(alone && raw.is_sparse) {
                own.widened = bytemuck::try_zeroed_vec(raw.count).unwrap_or_default();
            }
        } else if !alone && let Ok(plain) = bytemuck::try_zeroed_vec(raw.count) {
            own.plain = plain;
            own.exclusive = own.plain.as_mut_ptr();
        }
        own
    }

    #[inline(always)]
    unsafe fn open<'k>(
        raw: &RawBins<T>,
        own: &'k mut WorkerBins<T>,
        _: &mut Cursor<'_>,
    ) -> Self::Open<'k> {
        let target = if is_widened::<T>() && !own.widened.is_empty() {
            // SAFETY: it has this length. Saying so lets the compiler merge two bounds checks.
            BinTarget::Widened(unsafe { own.widened.get_unchecked_mut(..raw.count) })
        } else if own.exclusive.is_null() {
            BinTarget::Atomic(raw.start)
        } else {
            // SAFETY: either set of bins has this length, and is this worker's alone.
            BinTarget::Exclusive(unsafe {
                std::slice::from_raw_parts_mut(own.exclusive, raw.count)
            })
        };
        Bins { target, count: raw.count, port: raw.port }
    }

    #[inline]
    unsafe fn finish(raw: &RawBins<T>, own: &mut WorkerBins<T>, _: Share<'_>) {
        // SAFETY: the launch holds the bins, and a worker with bins of its own meets only atomics there.
        let cell = |bin: usize| unsafe { AtomicCell::new(raw.start.0.add(bin)) };
        for (bin, &weight) in own.plain.iter().enumerate().filter(|(_, weight)| **weight != T::ZERO)
        {
            cell(bin).fetch_add(weight);
        }
        for (bin, &weight) in own.widened.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
            cell(bin).update(|found| T::of(found.cast::<f64>() + weight));
        }
    }
}
