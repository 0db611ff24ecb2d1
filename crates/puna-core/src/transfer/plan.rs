//! A box as rows of bytes, with as few dimensions as its layout allows.

use smallvec::SmallVec;

use crate::{Pod, View};

/// A dimension above the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dimension {
    pub(super) count: usize,
    pub(super) from_pitch: usize,
    pub(super) to_pitch: usize,
}

/// The layout of a non-empty box at both ends of a transfer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub(super) row_bytes: usize,
    /// Fastest first. Each has a count above 1, and pitches that are multiples of the one before.
    pub(super) dimensions: SmallVec<[Dimension; 2]>,
}

impl Plan {
    /// For two views with equal extents.
    pub(crate) fn new<T: Pod, const D: usize>(from: View<'_, T, D>, to: View<'_, T, D>) -> Self {
        let mut plan = Self::contiguous(size_of::<T>());
        for axis in (0..D).rev().filter(|&axis| from.extents()[axis] > 1) {
            let count = from.extents()[axis];
            let pitches = [from, to].map(|view| view.strides()[axis] * size_of::<T>());
            match plan.dimensions.last_mut() {
                None if pitches == [plan.row_bytes; 2] => plan.row_bytes *= count,
                Some(inner)
                    if pitches == [inner.from_pitch, inner.to_pitch].map(|p| p * inner.count) =>
                {
                    inner.count *= count;
                }
                _ => plan.dimensions.push(Dimension {
                    count,
                    from_pitch: pitches[0],
                    to_pitch: pitches[1],
                }),
            }
        }
        plan
    }

    pub(super) fn contiguous(row_bytes: usize) -> Self {
        Self { row_bytes, dimensions: SmallVec::new() }
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.dimensions.is_empty()
    }
}

/// How many steps `dimensions` have together.
pub(super) fn step_count(dimensions: &[Dimension]) -> usize {
    dimensions.iter().map(|dimension| dimension.count).product()
}

/// The byte offsets, at the source and the destination, of one step through `dimensions`.
#[inline]
pub(super) fn step_offsets(dimensions: &[Dimension], mut step: usize) -> (usize, usize) {
    let (mut from, mut to) = (0, 0);
    for dimension in dimensions {
        from += step % dimension.count * dimension.from_pitch;
        to += step % dimension.count * dimension.to_pitch;
        step /= dimension.count;
    }
    (from, to)
}

/// The shortest run of bytes that repeats to make a value.
#[derive(Clone, Debug)]
pub(crate) struct FillPattern(pub(super) SmallVec<[u8; 16]>);

impl FillPattern {
    /// `value` is not empty.
    pub(crate) fn new(value: &[u8]) -> Self {
        let repeats = |period: &usize| {
            value.len().is_multiple_of(*period) && value[*period..] == value[..value.len() - period]
        };
        let period = (1..value.len()).find(repeats).unwrap_or(value.len());
        Self(SmallVec::from_slice(&value[..period]))
    }
}
