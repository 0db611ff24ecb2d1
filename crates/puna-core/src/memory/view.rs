//! A shared borrow of a box of a buffer.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::{Shape, shape_methods};
use crate::hal::Address;
use crate::internal::Record;
use crate::{Device, Error, IntoExtents, IntoRanges, Length, OneAxisMore, Pod, Result};

/// What `&[T]` is to a `Vec`: a box of a [`Buffer`](crate::Buffer) or a
/// [`HostBuffer`](crate::HostBuffer), which queued work can read.
///
/// The borrow has to last only for the call that queues the work.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let numbers = queue.upload(&[1, 2, 3, 4, 5, 6])?;
/// let right_side = numbers.view().reshape([2, 3])?.slice([0..2, 1..3])?;
/// assert_eq!(queue.download(right_side)?, [2, 3, 5, 6]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct View<'a, T, const D: usize = 1> {
    record: &'a Record,
    /// Bytes from the start of the allocation.
    offset: usize,
    shape: Shape<D>,
    /// If the elements in use are fewer than `shape` has, and only a device knows how many.
    pub(super) length: Option<&'a Length>,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod, const D: usize> View<'a, T, D> {
    shape_methods!();

    /// The device that the memory belongs to, unless it is on the heap.
    pub fn device(&self) -> Option<&'a Device> {
        self.record.device()
    }

    /// A box of this view.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let grid = queue.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
    /// assert_eq!(queue.download(grid.view().slice([0..2, 2..3])?)?, [3, 6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the box reaches outside.
    #[doc(alias("subview", "getSubView"))]
    #[track_caller]
    pub fn slice(self, ranges: impl IntoRanges<D>) -> Result<Self> {
        self.require_known_length("slice")?;
        let (shape, skipped) = self.shape.slice(ranges)?;
        Ok(self.part(shape, skipped))
    }

    /// The elements at `index` of dimension `axis`, as a view without that dimension.
    ///
    /// ```
    /// let queue = puna::default_device()?.queue()?;
    /// let cube = queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8])?.into_shape([2, 2, 2])?;
    /// let plane = cube.view().index_axis(1, 0)?;
    /// assert_eq!((plane.extents(), queue.download(plane)?), ([2, 2], vec![1, 2, 5, 6]));
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if either is out of range, or if dropping the last dimension would leave gaps within
    /// a row. [`slice`](Self::slice) takes such a column, and keeps the dimension.
    #[track_caller]
    pub fn index_axis<const E: usize>(self, axis: usize, index: usize) -> Result<View<'a, T, E>>
    where
        [usize; D]: OneAxisMore<E>,
    {
        self.require_known_length("index")?;
        let (shape, skipped) = self.shape.index_axis(axis, index)?;
        Ok(self.part(shape, skipped))
    }

    /// The part before `index` of dimension `axis`, and the rest.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let grid = queue.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
    /// let (top, bottom) = grid.view().split_at(0, 1)?;
    /// assert_eq!((queue.download(top)?, queue.download(bottom)?), (vec![1, 2, 3], vec![4, 5, 6]));
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if either is out of range.
    #[track_caller]
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        self.require_known_length("split")?;
        let (before, after, skipped) = self.shape.split(axis, index)?;
        Ok((self.part(before, 0), self.part(after, skipped)))
    }

    /// The same elements, in the same order, with other extents.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let grid = queue.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
    /// assert_eq!(queue.download(grid.view().reshape(6)?.slice(2..4)?)?, [3, 4]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the counts differ or the view is not contiguous.
    #[track_caller]
    pub fn reshape<const E: usize>(self, extents: impl IntoExtents<E>) -> Result<View<'a, T, E>> {
        self.require_known_length("reshape")?;
        Ok(self.part(self.shape.reshape::<T, E>(extents.into_extents())?, 0))
    }

    /// The same bytes as elements of type `U`. Only the last extent changes.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let points = queue.upload(&[[1.0f32, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(queue.download(points.view().cast::<f32>()?)?, [1.0, 2.0, 3.0, 4.0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` unless each row is aligned for `U` and holds a whole number of them.
    #[track_caller]
    pub fn cast<U: Pod>(self) -> Result<View<'a, U, D>> {
        self.require_known_length("cast")?;
        let is_aligned = self.byte_span().is_empty()
            || self.record.position(self.offset).is_multiple_of(align_of::<U>());
        match self.shape.cast::<T, U>() {
            Some(shape) if is_aligned => Ok(self.part(shape, 0)),
            shape => Err(Error::invalid(format!(
                "the rows of {self:?} are not {} `{}`",
                if shape.is_some() { "aligned for" } else { "a whole number of" },
                std::any::type_name::<U>(),
            ))),
        }
    }

    /// The first element.
    #[doc(hidden)]
    #[inline]
    pub fn address(&self) -> Address {
        self.record.address().advanced(self.offset)
    }

    #[inline]
    pub(crate) fn whole(record: &'a Record, shape: Shape<D>) -> Self {
        Self::at(record, 0, shape)
    }

    #[inline]
    pub(super) fn at(record: &'a Record, offset: usize, shape: Shape<D>) -> Self {
        Self { record, offset, shape, length: None, element: PhantomData }
    }

    /// The same elements. Those of a batch that lie in one member become a view of that member.
    #[inline]
    pub(super) fn narrowed(self) -> Self {
        self.record.members().map_or(self, |members| members.narrowed(self))
    }

    #[inline]
    fn part<U: Pod, const E: usize>(&self, shape: Shape<E>, skipped: usize) -> View<'a, U, E> {
        View::at(self.record, self.offset + skipped * size_of::<T>(), shape).narrowed()
    }

    #[inline]
    pub(crate) fn record(&self) -> &'a Record {
        self.record
    }

    #[inline]
    pub(super) fn shape(&self) -> &Shape<D> {
        &self.shape
    }

    /// From the first byte to the last, within the allocation.
    #[inline]
    pub(crate) fn byte_span(&self) -> Range<usize> {
        self.offset..self.offset + self.shape.span() * size_of::<T>()
    }

    /// The elements of a contiguous view of memory that the host can reach.
    pub(crate) fn host_elements(&self) -> *mut [T] {
        crate::interop::NativeView::of(*self).host_elements()
    }

    pub(crate) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        let bound = if self.length.is_some() { "up to " } else { "" };
        write!(f, "{name}<{element}>({bound}{:?} in {})", self.extents(), self.record.describe())
    }
}

impl<T, const D: usize> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for View<'_, T, D> {}

impl<'a, T: Pod, const D: usize> From<&View<'a, T, D>> for View<'a, T, D> {
    fn from(view: &Self) -> Self {
        *view
    }
}

impl<T: Pod, const D: usize> fmt::Debug for View<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("View", f)
    }
}
