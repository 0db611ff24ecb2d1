//! A struct of arrays in a device's memory.

use std::fmt;
use std::marker::PhantomData;

use puna_core::internal::Collection;
use puna_core::{Device, Length, Queue, Result, View, ViewMut};

use super::{AlignedLine, Arrangement, Form, HostSoa, Soa, next};
use crate::sealed::Sealed;
use crate::value::Element;

/// A list of rows in a device's memory, kept as columns in one allocation. Like a [`DeviceVec`](puna_core::DeviceVec),
/// it has a fixed capacity and a length that lives on the device.
///
/// `&rows` is the range of a launch. A kernel takes the collection whole, as one of the parameters that
/// [`#[derive(Soa)]`](macro@crate::Soa) declares, or takes some of its [`columns`](Self::columns_mut).
///
/// ```
/// use puna::prelude::*;
/// use puna::{DeviceSoa, HostSoa};
///
/// #[derive(Clone, Copy, puna::Value, puna::Soa)]
/// struct Particle { x: f32, speed: f32 }
///
/// #[puna::kernel]
/// fn drift(i: Item, speed: In<f32>, mut x: Out<f32>) {
///     x[i] += speed[i];
/// }
///
/// fn main() -> puna::Result<()> {
///     let queue = puna::default_device()?.queue()?;
///     let mut particles = DeviceSoa::upload(&queue, &HostSoa::from_rows(&[Particle { x: 1.0, speed: 0.5 }])?)?;
///     let (all, columns) = (particles.length(), particles.columns_mut());
///     queue.launch(all, drift(columns.speed, columns.x))?;
///     assert_eq!(particles.download(&queue)?.columns().x, [1.5]);
///     Ok(())
/// }
/// ```
pub struct DeviceSoa<R> {
    length: Length,
    arrangement: Arrangement,
    row: PhantomData<fn() -> R>,
}

impl<R: Soa> DeviceSoa<R> {
    /// No rows, with room for `capacity`, from the queue's allocator. The scalars are zero.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a capacity of `u32::MAX` or more; `OutOfMemory`.
    #[track_caller]
    pub fn with_capacity(queue: &Queue, capacity: usize) -> Result<Self> {
        let arrangement = Arrangement::of::<R>(capacity)?;
        let length = Length::of_new_collection(queue, arrangement.shape)?;
        let this = Self { length, arrangement, row: PhantomData };
        this.collection().zero_header(queue)?;
        Ok(this)
    }

    /// The rows, scalars and capacity of `host`, in one copy.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`.
    #[track_caller]
    pub fn upload(queue: &Queue, host: &HostSoa<R>) -> Result<Self> {
        let length = Length::of_upload(queue, &host.lines, host.arrangement.shape)?;
        Ok(Self { length, arrangement: host.arrangement.clone(), row: PhantomData })
    }

    /// Queues replacing the rows and scalars by those of `host`, in one copy.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the rows do not fit; `OutOfMemory`.
    #[track_caller]
    pub fn write(&mut self, queue: &Queue, host: &HostSoa<R>) -> Result<()> {
        self.arrangement.shape.checked(host.len())?;
        if host.capacity() == self.capacity() {
            return queue.write(&host.lines, self.lines());
        }
        queue.write(&HostSoa::<R>::copy_of(host.columns(), self.capacity())?.lines, self.lines())
    }

    /// Waits for the work that it depends on, and returns the rows and scalars. That is one copy, of all the room.
    ///
    /// # Errors
    ///
    /// Those of [`Queue::download`], which also takes one column and copies less.
    #[track_caller]
    pub fn download(&self, queue: &Queue) -> Result<HostSoa<R>> {
        HostSoa::from_lines(queue.download(self.lines())?, self.arrangement.clone())
    }

    /// The future form of [`download`](Self::download). The copy is queued by this call.
    #[track_caller]
    pub fn download_async(
        &self,
        queue: &Queue,
    ) -> impl Future<Output = Result<HostSoa<R>>> + Send + use<R> {
        let (lines, arrangement) = (queue.download_async(self.lines()), self.arrangement.clone());
        async move { HostSoa::from_lines(lines.await?, arrangement) }
    }

    /// The most rows that it can hold.
    pub fn capacity(&self) -> usize {
        self.length.capacity()
    }

    /// The number of rows, as a range that does not borrow the collection. [`Length::download`] gives the number.
    pub fn length(&self) -> Length {
        self.length.clone()
    }

    /// The device that the memory is on.
    pub fn device(&self) -> &Device {
        self.collection().device()
    }

    /// Queues removing the rows and setting the scalars to zero. That also clears the failure of any work that wrote it.
    ///
    /// # Errors
    ///
    /// On a blocking queue, those of [`Queue::wait`].
    #[track_caller]
    pub fn clear(&mut self, queue: &Queue) -> Result<()> {
        self.collection().clear(queue)
    }

    /// As [`DeviceVec::set_length`](puna_core::DeviceVec::set_length).
    ///
    /// # Errors
    ///
    /// `InvalidArgument` for a number past the capacity.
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

    /// A view of each column, which goes wherever a `DeviceVec` does, and of each scalar.
    pub fn columns(&self) -> R::Columns<Views<'_>> {
        R::columns(Views(self.views()))
    }

    /// Like [`columns`](Self::columns), for writing. One launch can read some and write others.
    pub fn columns_mut(&mut self) -> R::Columns<ViewsMut<'_>> {
        R::columns(self.views())
    }

    pub(crate) fn views_and_length(&mut self) -> (ViewsMut<'_>, ViewMut<'_, u32>) {
        (self.views(), self.collection().word())
    }

    fn views(&self) -> ViewsMut<'_> {
        ViewsMut {
            length: &self.length,
            collection: self.collection(),
            offsets: &self.arrangement.offsets,
        }
    }

    fn lines(&self) -> ViewMut<'_, AlignedLine> {
        self.collection().elements(0, self.arrangement.lines())
    }

    fn collection(&self) -> &Collection {
        self.length.collection().expect("the length is on the collection's device")
    }
}

impl<R: Soa> fmt::Debug for DeviceSoa<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceSoa<{}>({:?})", std::any::type_name::<R>(), self.length)
    }
}

/// The [`Form`] in which columns and scalars are [`View`]s.
#[derive(Debug)]
pub struct Views<'a>(ViewsMut<'a>);

impl Sealed for Views<'_> {}

impl<'a> Form for Views<'a> {
    type Column<T: Element> = View<'a, T>;
    type Scalar<T: Element> = View<'a, T>;

    #[inline]
    fn next_column<T: Element>(&mut self) -> View<'a, T> {
        self.0.next_column().into()
    }

    #[inline]
    fn next_scalar<T: Element>(&mut self) -> View<'a, T> {
        self.0.next_scalar().into()
    }
}

/// The [`Form`] in which columns and scalars are [`ViewMut`]s.
#[derive(Debug)]
pub struct ViewsMut<'a> {
    length: &'a Length,
    collection: &'a Collection,
    offsets: &'a [usize],
}

impl Sealed for ViewsMut<'_> {}

impl<'a> Form for ViewsMut<'a> {
    type Column<T: Element> = ViewMut<'a, T>;
    type Scalar<T: Element> = ViewMut<'a, T>;

    #[inline]
    fn next_column<T: Element>(&mut self) -> ViewMut<'a, T> {
        self.length.column(next(&mut self.offsets))
    }

    #[inline]
    fn next_scalar<T: Element>(&mut self) -> ViewMut<'a, T> {
        self.collection.elements(next(&mut self.offsets), 1)
    }
}
