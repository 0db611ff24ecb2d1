//! Extents and strides, with their arithmetic checked.

use std::alloc::Layout;

use crate::extents::{checked_count, resolve};
use crate::{Device, Error, ErrorKind, IntoRanges, Result};

/// How elements are laid out.
///
/// The last stride is 1, each other is a multiple of the next, and rows do not overlap. The count
/// of elements fits a `usize`, and the bytes that they span fit an `isize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape<const D: usize> {
    pub(crate) extents: [usize; D],
    pub(crate) strides: [usize; D],
}

impl<const D: usize> Shape<D> {
    #[track_caller]
    #[inline]
    pub(crate) fn dense<T>(extents: [usize; D]) -> Result<Self> {
        Self::with_row_multiple::<T>(extents, 1)
    }

    /// Rows start at multiples of the device's row alignment.
    #[track_caller]
    pub(crate) fn pitched<T>(extents: [usize; D], device: &Device) -> Result<Self> {
        let row_alignment = device.capabilities().row_alignment;
        let shared_twos = size_of::<T>().trailing_zeros().min(row_alignment.trailing_zeros());
        Self::with_row_multiple::<T>(extents, if D > 1 { row_alignment >> shared_twos } else { 1 })
    }

    #[track_caller]
    #[inline]
    fn with_row_multiple<T>(extents: [usize; D], multiple: usize) -> Result<Self> {
        let mut strides = [1; D];
        if extents.contains(&0) {
            return Ok(Self { extents, strides });
        }
        let mut count = Some(1usize);
        for axis in (0..D).rev() {
            strides[axis] = count.unwrap_or(0);
            let padded =
                extents[axis].checked_next_multiple_of(if axis + 1 == D { multiple } else { 1 });
            count = count.and_then(|count| count.checked_mul(padded?));
        }
        match count.map(Layout::array::<T>) {
            Some(Ok(_)) => Ok(Self { extents, strides }),
            _ => Err(too_large::<T>(&extents)),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        // The product overflows only if a later extent is zero, and wrapping still gives zero then.
        self.extents.iter().fold(1, |count, &extent| count.wrapping_mul(extent))
    }

    /// The elements from the first to the last, with the gaps between rows.
    #[inline]
    pub(crate) fn span(&self) -> usize {
        if self.len() == 0 {
            return 0;
        }
        (0..D).map(|axis| (self.extents[axis] - 1) * self.strides[axis]).sum::<usize>() + 1
    }

    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        self.span() == self.len()
    }

    /// The memory that a buffer of this shape needs: whole rows, so that native code may use a pitch.
    #[track_caller]
    #[inline]
    pub(crate) fn layout<T>(&self) -> Result<Layout> {
        let count =
            if D == 0 || self.len() == 0 { self.len() } else { self.extents[0] * self.strides[0] };
        match Layout::array::<T>(count) {
            Ok(layout) => Ok(layout),
            Err(_) => Err(too_large::<T>(&self.extents)),
        }
    }

    /// The shape of a box, and the elements before its first.
    #[track_caller]
    pub(crate) fn slice(&self, ranges: impl IntoRanges<D>) -> Result<(Self, usize)> {
        let (mut part, mut starts) = (*self, [0; D]);
        for (axis, bounds) in ranges.into_bounds().into_iter().enumerate() {
            let Some(range) = resolve(bounds, self.extents[axis]) else {
                let extents = self.extents;
                return Err(Error::invalid(format!(
                    "the range {bounds:?} does not fit dimension {axis} of extents {extents:?}"
                )));
            };
            (starts[axis], part.extents[axis]) = (range.start, range.len());
        }
        Ok((part, part.offset_of(starts)))
    }

    /// The two sides of a cut across `axis`, and the elements before the second.
    #[track_caller]
    pub(crate) fn split(&self, axis: usize, index: usize) -> Result<(Self, Self, usize)> {
        if self.extents.get(axis).is_none_or(|&extent| index > extent) {
            let extents = self.extents;
            return Err(Error::invalid(format!(
                "extents {extents:?} cannot be split at {index} of dimension {axis}"
            )));
        }
        let (mut before, mut after, mut starts) = (*self, *self, [0; D]);
        before.extents[axis] = index;
        after.extents[axis] -= index;
        starts[axis] = index;
        Ok((before, after, after.offset_of(starts)))
    }

    /// The shape of the elements at `index` of `axis`, without that axis, and the elements before the first.
    #[track_caller]
    pub(crate) fn index_axis<const E: usize>(
        &self,
        axis: usize,
        index: usize,
    ) -> Result<(Shape<E>, usize)> {
        let extents = self.extents;
        if extents.get(axis).is_none_or(|&extent| index >= extent) {
            return Err(Error::invalid(format!(
                "extents {extents:?} have no index {index} in dimension {axis}"
            )));
        }
        let without =
            |all: [usize; D]| std::array::from_fn(|kept| all[kept + usize::from(kept >= axis)]);
        let mut part = Shape::<E> { extents: without(extents), strides: without(self.strides) };
        if part.len() > 0 && part.extents[E - 1] > 1 && part.strides[E - 1] != 1 {
            return Err(Error::invalid(format!(
                "extents {extents:?} cannot drop their last dimension, since a row's elements must be \
                 neighbours; `slice` keeps it, with an extent of 1"
            )));
        }
        part.strides[E - 1] = 1;
        Ok((part, if part.len() == 0 { 0 } else { index * self.strides[axis] }))
    }

    /// `count` of this shape along a new first axis, with a gap after each. `E` is `D + 1`.
    #[track_caller]
    pub(crate) fn stacked<T, const E: usize>(&self, count: usize) -> Result<Shape<E>> {
        let with = |first, rest: [usize; D]| {
            std::array::from_fn(|axis| if axis == 0 { first } else { rest[axis - 1] })
        };
        let extents = with(count, self.extents);
        if extents.contains(&0) {
            return Shape::dense::<T>(extents);
        }
        // A first axis of one index has a stride that says nothing, and may be vast.
        let (mut strides, mut stride) = (self.strides, Some(1));
        for axis in (0..D).rev() {
            if self.extents[..=axis].iter().all(|&extent| extent == 1) {
                strides[axis] = stride.unwrap_or(0);
            }
            stride = strides[axis].checked_mul(self.extents[axis]);
        }
        let stride = stride.and_then(|stride| stride.checked_mul(2));
        match stride.and_then(|stride| {
            Layout::array::<T>(stride.checked_mul(count)?).ok().and(Some(stride))
        }) {
            Some(stride) => Ok(Shape { extents, strides: with(stride, strides) }),
            None => Err(too_large::<T>(&extents)),
        }
    }

    /// Where a part with this shape starts. An empty one could start past the end, so it gets offset zero.
    fn offset_of(&self, starts: [usize; D]) -> usize {
        if self.len() == 0 { 0 } else { (0..D).map(|axis| starts[axis] * self.strides[axis]).sum() }
    }

    #[track_caller]
    pub(crate) fn reshape<T, const E: usize>(&self, extents: [usize; E]) -> Result<Shape<E>> {
        let own = self.extents;
        if !self.is_contiguous() {
            return Err(Error::invalid(format!("a view of {own:?} with gaps cannot be reshaped")));
        }
        if checked_count(&extents) != Some(self.len()) {
            return Err(Error::invalid(format!(
                "extents {own:?} and {extents:?} do not hold the same number of elements"
            )));
        }
        Shape::dense::<T>(extents)
    }

    /// The same bytes as elements of another type, if every row is a whole number of them.
    pub(crate) fn cast<T, U>(&self) -> Option<Self> {
        if size_of::<T>() == size_of::<U>() {
            return Some(*self);
        }
        let convert = |count: usize| {
            let bytes = count.checked_mul(size_of::<T>())?;
            (bytes.checked_rem(size_of::<U>())? == 0).then(|| bytes / size_of::<U>())
        };
        let (mut cast, last) = (*self, D.checked_sub(1)?);
        cast.extents[last] = convert(self.extents[last])?;
        for stride in &mut cast.strides[..last] {
            *stride = if self.len() == 0 { 1 } else { convert(*stride)? };
        }
        Some(cast)
    }
}

#[track_caller]
#[cold]
fn too_large<T>(extents: &[usize]) -> Error {
    let element = std::any::type_name::<T>();
    Error::new(
        ErrorKind::OutOfMemory,
        format!("the size of {extents:?} `{element}` elements overflows"),
    )
}
