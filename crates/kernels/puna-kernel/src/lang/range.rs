//! Phases over a range that is known at run time.

use super::elements::Elements;
use super::frame::Frame;
use super::item::{Item, LANES};
use crate::func;
use crate::twin::Intrinsic;
use crate::value::Value;

/// One position of a [`for_range`](Frame::for_range).
///
/// It is an [`Item`] with no place in the launch. It names its own element of a [`Part`](crate::Part) or a shared
/// array, and serves wherever an item of any rank does, as in a [`Sum`](crate::Sum) or an [`Atomic`](crate::Atomic).
pub type RangeItem<'a> = Item<'a, 0>;

#[func(crate = crate)]
impl RangeItem<'_> {
    /// The position within the range.
    pub fn index(self) -> usize {
        self.local_linear()
    }

    /// The position of its own element in a part with these extents, whose elements count in row-major order.
    pub fn position_in<const D: usize>(self, extents: [usize; D]) -> [usize; D] {
        let (mut position, mut rest) = ([0; D], self.index());
        for axis in (1..D).rev() {
            (position[axis], rest) = (rest % extents[axis], rest / extents[axis]);
        }
        position[0] = rest;
        position
    }
}

impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    #[inline(always)]
    fn visit_range(&self, length: usize, mut visitor: impl FnMut(RangeItem<'_>)) {
        let context = self.context();
        let item = |slot, lane| Item { index: [], local: [], slot, extents: [], lane, context };
        if context.has_lanes {
            for group in 0..length.div_ceil(LANES) {
                for lane in 0..(length - group * LANES).min(LANES) {
                    visitor(item(group * LANES + lane, lane));
                }
            }
        } else {
            for position in 0..length {
                visitor(item(position, 0));
            }
        }
    }

    /// What the macros make of a `for_range` that writes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn for_range_lending<L>(
        &mut self,
        length: usize,
        mut lent: L,
        phase: impl Fn(RangeItem<'_>, &mut L) + Sync,
    ) {
        self.visit_range(
            length,
            #[inline(always)]
            |item| phase(item, &mut lent),
        );
    }
}

#[func(crate = crate)]
impl<const D: usize, const Z: usize, const Y: usize, const X: usize> Frame<'_, D, Z, Y, X> {
    /// A phase in which `phase` runs once for each position below `length`, whatever the size of the frame.
    ///
    /// A GPU deals the positions to the frame's threads. The CPU runs a plain loop, so a short range is cheap.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn subtract_first(mut frame: Frame1<256>, mut charges: Part<f32>) {
    ///     let first = if charges.is_empty() { 0.0 } else { charges[0] };
    ///     frame.for_range(charges.len(), |p| charges[p] -= first);
    /// }
    /// ```
    #[intrinsic(Intrinsic::ForRange)]
    pub fn for_range(&mut self, length: usize, phase: impl Fn(RangeItem<'_>) + Sync) {
        self.visit_range(length, phase);
    }

    /// Combines `first` and the `value` of each position below `length`, in order. `operator` must be associative.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn totals(mut frame: Frame1<128>, charges: PartIn<u32>, mut out: FrameOut<u32>) {
    ///     let total = frame.reduce_range(charges.len(), 0, |p| charges[p], |a, b| a + b);
    ///     frame.store(&mut out, total);
    /// }
    /// ```
    #[intrinsic(Intrinsic::ReduceRange)]
    pub fn reduce_range<T: Value>(
        &mut self,
        length: usize,
        first: T,
        value: impl Fn(RangeItem<'_>) -> T + Sync,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let mut total = first;
        self.visit_range(
            length,
            #[inline(always)]
            |item| total = operator(total, value(item)),
        );
        total
    }

    /// Replaces each element of a part or a shared array by the combination of those up to and including it.
    /// `operator` must be associative.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn highest_so_far(mut frame: Frame1<128>, mut charges: Part<f32>) {
    ///     frame.scan_all(&mut charges, |a, b| a.max(b));
    /// }
    /// ```
    #[intrinsic(Intrinsic::InclusiveScanElements(T::describe()))]
    pub fn scan_all<T: Value, E: Elements<1, Element = T>>(
        &mut self,
        elements: &mut E,
        operator: impl Fn(T, T) -> T + Sync,
    ) {
        let (spread, mut total) = (elements.spread(), None);
        for position in 0..spread.extents[0] {
            // SAFETY: the element is in bounds, and `elements` is borrowed exclusively.
            let element = unsafe { &mut *spread.element([position]) };
            *element = total.map_or(*element, |total| operator(total, *element));
            total = Some(*element);
        }
    }

    /// Replaces each element of a part or a shared array by the combination of `first` and the elements before it,
    /// and returns the combination of `first` and them all. `operator` must be associative.
    ///
    /// ```
    /// use puna::prelude::*;
    ///
    /// #[puna::kernel]
    /// fn counts_to_offsets(mut frame: Frame1<128>, mut counts: Part<u32>) {
    ///     frame.exclusive_scan_all(&mut counts, 0, |a, b| a + b);
    /// }
    /// ```
    #[intrinsic(Intrinsic::ScanElements)]
    pub fn exclusive_scan_all<T: Value, E: Elements<1, Element = T>>(
        &mut self,
        elements: &mut E,
        first: T,
        operator: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let (spread, mut total) = (elements.spread(), first);
        for position in 0..spread.extents[0] {
            // SAFETY: the element is in bounds, and `elements` is borrowed exclusively.
            total = operator(total, unsafe { spread.element([position]).replace(total) });
        }
        total
    }
}
