//! A list whose length is on the device.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;

use super::length::{Collection, CollectionShape};
use crate::{Device, Length, Pod, Queue, Result, View, ViewMut};

/// A list in a device's memory, with a fixed capacity and a length that lives on the device.
///
/// One kernel appends to it, and the next runs over what it holds, with no wait in between. `&vec` is the range of a
/// launch, and `&vec` or `&mut vec` the argument of an `In`, `Out`, `Table` or `Append`, or of an algorithm.
/// [`Queue::download`] gives its elements, and [`Queue::write`] replaces them.
///
/// Whatever reads the length compares it with the capacity, and fails if it is past that. An `Append` takes such a list
/// for a full one.
///
/// ```
/// use puna::prelude::*;
///
/// #[puna::kernel]
/// fn select(i: Item, energy: In<f32>, mut hits: Append<f32>) {
///     if energy[i] > 5.0 {
///         hits.push(i, energy[i]);
///     }
/// }
///
/// #[puna::kernel]
/// fn calibrate(i: Item, raw: In<f32>, mut out: Out<f32>) {
///     out[i] = 2.0 * raw[i];
/// }
///
/// let queue = puna::default_device()?.queue()?;
/// let energy = queue.upload(&[1.0, 7.0, 2.0])?;
/// let (mut hits, mut out) = (DeviceVec::with_capacity(&queue, 100)?, DeviceVec::with_capacity(&queue, 100)?);
/// queue.launch(3, select(&energy, &mut hits))?;
/// queue.launch(&hits, calibrate(&hits, &mut out))?;
/// assert_eq!(queue.download(&out)?, [14.0]);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct DeviceVec<T> {
    length: Length,
    /// Where the elements start in the allocation.
    offset: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> DeviceVec<T> {
    /// An empty vector with room for `capacity` elements, from the queue's allocator.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a capacity of `u32::MAX` or more; `OutOfMemory`.
    #[track_caller]
    pub fn with_capacity(queue: &Queue, capacity: usize) -> Result<Self> {
        Self::upload(queue, &[], capacity)
    }

    /// A vector of the elements of `data`, with room for `capacity` in all.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if they do not fit, and those of [`with_capacity`](Self::with_capacity).
    #[track_caller]
    pub fn upload(queue: &Queue, data: &[T], capacity: usize) -> Result<Self> {
        let mut shape = CollectionShape::new(capacity)?;
        let offset = shape.add_column(Layout::new::<T>())?;
        let length = Length::of_new_collection(queue, shape)?;
        let mut vec = Self { length, offset, element: PhantomData };
        vec.collection().set_length(queue, &data.len().into())?;
        queue.write(data, vec.storage_mut().0.slice(..data.len())?)?;
        Ok(vec)
    }

    /// The most elements that it can hold.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.length.capacity()
    }

    /// Its length, as a range that does not borrow the vector. [`Length::download`] gives the number.
    #[inline]
    pub fn length(&self) -> Length {
        self.length.clone()
    }

    /// The device that the memory is on.
    pub fn device(&self) -> &Device {
        self.collection().device()
    }

    /// Queues emptying it. That also clears the failure of any work that wrote it.
    ///
    /// # Errors
    ///
    /// On a blocking queue, those of [`Queue::wait`].
    #[track_caller]
    pub fn clear(&mut self, queue: &Queue) -> Result<()> {
        self.collection().clear(queue)
    }

    /// Queues setting its length to a number, or to the [`length`](Self::length) of another collection. Elements that
    /// it gains are arbitrary, as those of a new buffer are.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a number past the capacity. A length on a device fails the work that next uses it.
    #[track_caller]
    pub fn set_length(&mut self, queue: &Queue, length: impl Into<Length>) -> Result<()> {
        self.collection().set_length(queue, &length.into())
    }

    /// Like [`set_length`](Self::set_length), for the one element of `count`.
    ///
    /// # Errors
    ///
    /// Those of [`Queue::copy`].
    #[track_caller]
    pub fn set_length_from<'a>(
        &mut self,
        queue: &Queue,
        count: impl Into<View<'a, u32>>,
    ) -> Result<()> {
        queue.copy(count, self.collection().word())
    }

    /// Borrows its elements for reading. The view carries the length, so it cannot be sliced, reshaped or cast.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        self.length.column(self.offset).into()
    }

    /// Borrows its elements for writing.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.length.column(self.offset)
    }

    /// All its room, and the one `u32` that is its length, as plain views.
    pub fn storage(&self) -> (View<'_, T>, View<'_, u32>) {
        (self.view().storage(), self.collection().word().into())
    }

    /// Like [`storage`](Self::storage), for a kernel or foreign code that sets the length by itself.
    pub fn storage_mut(&mut self) -> (ViewMut<'_, T>, ViewMut<'_, u32>) {
        (self.length.column(self.offset).storage(), self.collection().word())
    }

    fn collection(&self) -> &Collection {
        self.length.collection().expect("a vector's length is on its device")
    }
}

impl<'a, T: Pod> From<&'a DeviceVec<T>> for View<'a, T> {
    #[inline]
    fn from(vec: &'a DeviceVec<T>) -> Self {
        vec.view()
    }
}

impl<'a, T: Pod> From<&'a mut DeviceVec<T>> for View<'a, T> {
    #[inline]
    fn from(vec: &'a mut DeviceVec<T>) -> Self {
        vec.view()
    }
}

impl<'a, T: Pod> From<&'a mut DeviceVec<T>> for ViewMut<'a, T> {
    #[inline]
    fn from(vec: &'a mut DeviceVec<T>) -> Self {
        vec.view_mut()
    }
}

impl<T: Pod> fmt::Debug for DeviceVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("DeviceVec", f)
    }
}
