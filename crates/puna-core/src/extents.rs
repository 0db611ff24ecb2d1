//! Sizes and boxes of any rank.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use crate::sealed::Sealed;
use crate::{Error, Result};

/// A size of rank `D`: a length, or an array of lengths with the slowest dimension first.
pub trait IntoExtents<const D: usize>: Sealed {
    /// The length of each dimension.
    fn into_extents(self) -> [usize; D];
}

impl Sealed for usize {}
impl IntoExtents<1> for usize {
    fn into_extents(self) -> [usize; 1] {
        [self]
    }
}

impl<T, const D: usize> Sealed for [T; D] {}
impl<const D: usize> IntoExtents<D> for [usize; D] {
    fn into_extents(self) -> [usize; D] {
        self
    }
}

/// A box of rank `D`: a range, or an array or a tuple with a range for each dimension.
///
/// The ranges of a tuple may differ in kind, and an index `k` among them stands for `k..=k`.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let grid = queue.alloc::<f32, 3>([4, 10, 10])?;
/// assert_eq!(grid.slice((.., 1..9, 3))?.extents(), [4, 8, 1]);
/// # puna::Result::<()>::Ok(())
/// ```
pub trait IntoRanges<const D: usize>: Sealed {
    #[doc(hidden)]
    fn into_bounds(self) -> [Bounds; D];
}

type Bounds = (Bound<usize>, Bound<usize>);

fn bounds_of(range: impl RangeBounds<usize>) -> Bounds {
    (range.start_bound().cloned(), range.end_bound().cloned())
}

impl<R: RangeBounds<usize>, const D: usize> IntoRanges<D> for [R; D] {
    fn into_bounds(self) -> [Bounds; D] {
        self.map(bounds_of)
    }
}

macro_rules! single_ranges {
    ($($range:ty),*) => {$(
        impl Sealed for $range {}
        impl IntoRanges<1> for $range {
            fn into_bounds(self) -> [Bounds; 1] {
                [bounds_of(self)]
            }
        }

        impl AxisRange for $range {
            fn bounds(self) -> Bounds {
                bounds_of(self)
            }
        }
    )*};
}
single_ranges!(
    Range<usize>,
    RangeFrom<usize>,
    RangeFull,
    RangeInclusive<usize>,
    RangeTo<usize>,
    RangeToInclusive<usize>
);

/// One member of a tuple of ranges.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a range of `usize` nor an index")]
pub trait AxisRange {
    fn bounds(self) -> Bounds;
}

impl AxisRange for usize {
    fn bounds(self) -> Bounds {
        bounds_of(self..=self)
    }
}

macro_rules! tuple_ranges {
    ($($rank:literal: $($axis:ident $index:tt),*;)*) => {$(
        impl<$($axis: AxisRange),*> IntoRanges<$rank> for ($($axis,)*) {
            fn into_bounds(self) -> [Bounds; $rank] {
                [$(self.$index.bounds()),*]
            }
        }
    )*};
}
tuple_ranges! {
    1: A 0;
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
    7: A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    8: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
}

/// Holds for `[usize; D]` where `D` is `E + 1`, up to 8. It lets the compiler find either rank from the other.
#[diagnostic::on_unimplemented(
    message = "extents `{Self}` do not have one axis more than rank {E}"
)]
pub trait OneAxisMore<const E: usize>: Sealed {}

macro_rules! ranks {
    ($($lower:literal $higher:literal),*) => {$(impl OneAxisMore<$lower> for [usize; $higher] {})*};
}
ranks!(1 2, 2 3, 3 4, 4 5, 5 6, 6 7, 7 8);

/// The part of `0..extent` that `bounds` names, if it lies inside.
pub(crate) fn resolve(bounds: Bounds, extent: usize) -> Option<Range<usize>> {
    let start = match bounds.0 {
        Bound::Included(start) => start,
        Bound::Excluded(before) => before.checked_add(1)?,
        Bound::Unbounded => 0,
    };
    let end = match bounds.1 {
        Bound::Included(last) => last.checked_add(1)?,
        Bound::Excluded(end) => end,
        Bound::Unbounded => extent,
    };
    (start <= end && end <= extent).then_some(start..end)
}

/// The number of indices in `extents`, if it fits a `usize`.
pub(crate) fn checked_count(extents: &[usize]) -> Option<usize> {
    if extents.contains(&0) {
        return Some(0);
    }
    extents.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent))
}

/// Rounds `size` up to a multiple of `alignment`, which need not be a power of two.
///
/// ```
/// assert_eq!(puna::pad_to_alignment(100, 24)?, 120);
/// assert_eq!(puna::pad_to_alignment(128, 64)?, 128);
/// assert!(puna::pad_to_alignment(1, 0).is_err());
/// assert!(puna::pad_to_alignment(usize::MAX, 2).is_err());
/// # puna::Result::<()>::Ok(())
/// ```
///
/// # Errors
///
/// `InvalidArgument` if the alignment is zero or the result overflows.
#[track_caller]
pub fn pad_to_alignment(size: usize, alignment: usize) -> Result<usize> {
    match size.checked_next_multiple_of(alignment) {
        Some(padded) => Ok(padded),
        None if alignment == 0 => Err(Error::invalid("an alignment cannot be zero")),
        None => Err(Error::invalid(format!(
            "{size} overflows when rounded up to a multiple of {alignment}"
        ))),
    }
}
