//! Cuts a view into a piece for each item or frame, and finds room for shared slices.
//!
//! Pieces along axes are disjoint because a view's positions are, and each axis is either the launch's or the
//! piece's. A batch that is used in place has a step of zero along the first, and another start for each index there.
//! Pieces at offsets are disjoint because the offsets do not decrease.

use std::fmt;

use puna_core::internal::Access;
use puna_core::{View, ViewMut};
use smallvec::SmallVec;

use super::Binder;
use crate::ir::PortId;
use crate::lang::elements::Spread;
use crate::lang::memory::{Memory, Region};
use crate::value::Element;

/// The highest rank of a launch that has parts.
const MOST_AXES: usize = 6;
/// What every element's alignment on a device divides.
pub(super) const SHARED_ALIGNMENT: usize = 8;

type Sizes = SmallVec<[usize; 4]>;

/// A view without its rank, which the type of a part does not say: all that is left to do is to bind it.
pub struct AnyView<'a, T>(Box<Bind<'a, T>>);

type Bind<'a, T> = dyn FnOnce(&mut Binder<'a, '_>) -> AnyRegion<T> + Send + Sync + 'a;

struct AnyRegion<T> {
    start: Memory<T>,
    extents: Sizes,
    strides: Sizes,
}

impl<T, const E: usize> From<Region<T, E>> for AnyRegion<T> {
    fn from(Region { strided, extents, .. }: Region<T, E>) -> Self {
        Self {
            start: strided.start,
            extents: extents[..].into(),
            strides: strided.strides[..].into(),
        }
    }
}

impl<T> fmt::Debug for AnyView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AnyView")
    }
}

/// A view, and how to cut it into pieces of rank `D`.
#[derive(Debug)]
pub struct CutView<'a, T, const D: usize> {
    view: AnyView<'a, T>,
    axes: [usize; D],
    /// With the most that they can be.
    offsets: Option<(View<'a, u32>, usize)>,
}

/// What the CPU chooses a launch's groups by.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PartsSummary {
    /// Whether the parts of neighbouring items are anything but one element apart, which rules out groups.
    pub are_scattered: bool,
    /// Of all the views that are cut into parts.
    pub bytes: usize,
}

/// Where the CPU finds each piece.
#[derive(Debug)]
pub struct Pieces<T, const D: usize> {
    /// That of the first item or frame; or with `offsets`, the whole view.
    pub first: Spread<T, D>,
    /// From one piece to the next, along each axis of the launch.
    pub steps: [usize; MOST_AXES],
    pub offsets: Option<Memory<u32>>,
}

impl<T, const D: usize> Clone for Pieces<T, D> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, T: Element> AnyView<'a, T> {
    #[inline]
    pub fn read<const E: usize>(view: View<'a, T, E>) -> Self {
        Self(Box::new(move |binder| binder.read(view).into()))
    }

    #[inline]
    pub fn written<const E: usize>(view: ViewMut<'a, T, E>) -> Self {
        Self(Box::new(move |binder| binder.exclusive(view, Access::Write).into()))
    }

    #[inline]
    pub fn along<const D: usize>(self, axes: [usize; D]) -> CutView<'a, T, D> {
        CutView { view: self, axes, offsets: None }
    }

    #[inline]
    pub fn at_offsets(self, offsets: View<'a, u32>, end: usize) -> CutView<'a, T, 1> {
        CutView { view: self, axes: [0], offsets: Some((offsets, end)) }
    }
}

impl<'a> Binder<'a, '_> {
    pub(crate) fn pieces<T, const D: usize>(&mut self, cut: CutView<'a, T, D>) -> Pieces<T, D> {
        let CutView { view, axes, offsets } = cut;
        // A piece that spans the first axis would span the members of a batch.
        self.start = self.start.filter(|_| !axes.contains(&0));
        let AnyRegion { start, extents, strides } = view.0(self);
        if let Some(counted) = self.counted_port() {
            counted.end_of_segments = offsets.map(|(offsets, _)| {
                offsets.address().advanced((offsets.len() - 1) * size_of::<u32>())
            });
            if offsets.is_none() {
                self.refuse_length();
            }
        }
        let others = || (0..extents.len()).filter(|axis| !axes.contains(axis));
        let owners: Sizes = match offsets {
            Some((offsets, _)) => [offsets.len() - 1][..].into(),
            None => others().map(|axis| extents[axis]).collect(),
        };
        if D == 0 {
            // Every position of a range would take its one element for its own.
            self.refuse(format_args!("is cut along no axis: use an `Out` or a `FrameOut`"));
        } else if others().count() + D != extents.len() {
            // An axis that is repeated or missing leaves too many others.
            self.refuse(format_args!(
                "is cut along {axes:?}, which must be different axes of its view of rank {}",
                extents.len()
            ));
        } else if let Some((_, end)) = offsets.filter(|&(_, end)| end > extents[0]) {
            self.refuse(format_args!("has {} elements, but its segments need {end}", extents[0]));
        } else {
            self.require_owners(&owners, if offsets.is_some() { "segments" } else { "parts" });
        }

        let of_piece = |sizes: &Sizes| axes.map(|axis| sizes.get(axis).copied().unwrap_or(0));
        let mut steps = [0; MOST_AXES];
        steps.iter_mut().zip(others()).for_each(|(step, axis)| *step = strides[axis]);
        let port = Some(self.port());
        let first =
            Spread { start, extents: of_piece(&extents), strides: of_piece(&strides), port };
        let has_gaps = D == 1 && first.extents[0] > 1 && first.strides[0] != 1;
        if has_gaps && self.kernel.sliced.contains(&self.port()) {
            self.refuse(format_args!(
                "is sliced, which needs parts along the last axis: index it, or use `iter`"
            ));
        }
        let (launch, rank) = (self.extents, self.extents.len().min(MOST_AXES));
        let has_gaps = |axis: usize| steps[axis - 1] != steps[axis].wrapping_mul(launch[axis]);
        self.has_outer_gaps |= (1..rank).take(1).any(has_gaps);
        self.has_inner_gaps |= (2..rank).any(has_gaps);
        self.parts.are_scattered |= steps[rank - 1] != 1;
        let bytes =
            extents.iter().fold(size_of::<T>(), |bytes, &extent| bytes.saturating_mul(extent));
        self.parts.bytes = self.parts.bytes.saturating_add(bytes);
        if self.problem.is_some() {
            return Pieces { first, steps, offsets: None };
        }

        let has_segments = [usize::from(offsets.is_some())];
        let settings = [&has_segments[..], &first.extents, &first.strides, &steps];
        self.settings(
            0,
            &SmallVec::<[usize; 16]>::from_iter(settings.into_iter().flatten().copied()),
        );
        let offsets = offsets.map(|(offsets, _)| self.read(offsets).strided.start);
        Pieces { first, steps, offsets }
    }

    /// Demands that `counts` are those of the launch's items, or of its frames.
    fn require_owners(&mut self, counts: &[usize], pieces: &str) {
        let (mut units, mut unit) = (Sizes::from(self.extents), "items");
        if let Some(frame) = &self.kernel.frame {
            units.iter_mut().zip(frame).for_each(|(count, size)| *count = count.div_ceil(*size));
            unit = "frames";
        }
        if units.len() > MOST_AXES {
            self.refuse(format_args!("is a part, which needs a launch of up to {MOST_AXES} axes"));
        } else if units[..] != *counts {
            self.refuse(format_args!(
                "has {counts:?} {pieces}, but the launch has {units:?} {unit}"
            ));
        }
    }

    /// Adds a slice to the launch's shared memory. The launch compares the total with the device's limit.
    pub(crate) fn shared_slice(&mut self, length: usize) -> PortId {
        let element = self.kernel.ports[self.port()].element.size().max(1);
        // OpenCL cannot pass memory of no size.
        let bytes =
            length.max(1).saturating_mul(element).checked_next_multiple_of(SHARED_ALIGNMENT);
        self.settings(0, &[length, self.shared_bytes]);
        self.shared_bytes = self.shared_bytes.saturating_add(bytes.unwrap_or(usize::MAX));
        if let Some(native) = &mut self.native {
            native.shared_bytes = self.shared_bytes;
        }
        self.port()
    }
}
