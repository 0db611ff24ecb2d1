//! An exclusive borrow of a box of a buffer.

use std::fmt;

use super::{Shape, shape_methods};
use crate::hal::Address;
use crate::internal::Record;
use crate::{Device, IntoExtents, IntoRanges, OneAxisMore, Pod, Result, View};

/// What `&mut [T]` is to a `Vec`: a box of a [`Buffer`](crate::Buffer) or a
/// [`HostBuffer`](crate::HostBuffer), which queued work can write.
///
/// Its methods consume it. Pass `&mut view`, or call [`view_mut`](Self::view_mut), to keep it.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let mut grid = queue.alloc::<u8, 2>([2, 3])?;
/// let (left, right) = grid.view_mut().split_at(1, 1)?;
/// queue.fill(left, 1)?;
/// queue.fill(right, 2)?;
/// assert_eq!(queue.download(&grid)?, [1, 2, 2, 1, 2, 2]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct ViewMut<'a, T, const D: usize = 1>(pub(super) View<'a, T, D>);

impl<'a, T: Pod, const D: usize> ViewMut<'a, T, D> {
    shape_methods!();

    /// The device that the memory belongs to, unless it is on the heap.
    pub fn device(&self) -> Option<&'a Device> {
        self.0.device()
    }

    /// Borrows this view for reading.
    #[inline]
    pub fn view(&self) -> View<'_, T, D> {
        self.0
    }

    /// Borrows this view for writing.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, D> {
        ViewMut(self.0)
    }

    /// A box of this view.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.upload(&[0; 3])?;
    /// queue.fill(numbers.view_mut().slice(1..)?, 9)?;
    /// assert_eq!(queue.download(&numbers)?, [0, 9, 9]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`View::slice`].
    #[track_caller]
    pub fn slice(self, ranges: impl IntoRanges<D>) -> Result<Self> {
        self.0.slice(ranges).map(Self)
    }

    /// The elements at `index` of dimension `axis`, as a view without that dimension.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut grid = queue.upload(&[0; 4])?.into_shape([2, 2])?;
    /// queue.write(&[5, 6], grid.view_mut().index_axis(0, 1)?)?;
    /// assert_eq!(queue.download(&grid)?, [0, 0, 5, 6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`View::index_axis`].
    #[track_caller]
    pub fn index_axis<const E: usize>(self, axis: usize, index: usize) -> Result<ViewMut<'a, T, E>>
    where
        [usize; D]: OneAxisMore<E>,
    {
        self.0.index_axis(axis, index).map(ViewMut)
    }

    /// The part before `index` of dimension `axis`, and the rest.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.upload(&[1, 2, 0, 0])?;
    /// let (front, back) = numbers.view_mut().split_at(0, 2)?;
    /// queue.copy(front, back)?;
    /// assert_eq!(queue.download(&numbers)?, [1, 2, 1, 2]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`View::split_at`].
    #[track_caller]
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        self.0.split_at(axis, index).map(|(before, after)| (Self(before), Self(after)))
    }

    /// The same elements, in the same order, with other extents.
    ///
    /// # Errors
    ///
    /// As for [`View::reshape`].
    #[track_caller]
    pub fn reshape<const E: usize>(
        self,
        extents: impl IntoExtents<E>,
    ) -> Result<ViewMut<'a, T, E>> {
        self.0.reshape(extents).map(ViewMut)
    }

    /// The same bytes as elements of type `U`. Only the last extent changes.
    ///
    /// # Errors
    ///
    /// As for [`View::cast`].
    #[track_caller]
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U, D>> {
        self.0.cast().map(ViewMut)
    }

    /// The first element.
    #[doc(hidden)]
    #[inline]
    pub fn address(&self) -> Address {
        self.0.address()
    }

    /// The caller has the only borrow of the view's elements, or its allocation is aliasable.
    #[inline]
    pub(crate) fn from_exclusive(view: View<'a, T, D>) -> Self {
        Self(view)
    }

    #[inline]
    pub(crate) fn record(&self) -> &'a Record {
        self.0.record()
    }

    #[inline]
    fn shape(&self) -> &Shape<D> {
        self.0.shape()
    }
}

impl<'a, T: Pod, const D: usize> From<ViewMut<'a, T, D>> for View<'a, T, D> {
    #[inline]
    fn from(view: ViewMut<'a, T, D>) -> Self {
        view.0
    }
}

impl<'a, T: Pod, const D: usize> From<&'a ViewMut<'_, T, D>> for View<'a, T, D> {
    #[inline]
    fn from(view: &'a ViewMut<'_, T, D>) -> Self {
        view.view()
    }
}

impl<'a, T: Pod, const D: usize> From<&'a mut ViewMut<'_, T, D>> for ViewMut<'a, T, D> {
    #[inline]
    fn from(view: &'a mut ViewMut<'_, T, D>) -> Self {
        view.view_mut()
    }
}

impl<T: Pod, const D: usize> fmt::Debug for ViewMut<'_, T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("ViewMut", f)
    }
}
