//! Moving slices and vectors to and from buffers.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::internal::Access;
use crate::memory::{Shape, zeroed_vec};
use crate::schedule::{OperationLabel, in_task};
use crate::{
    Block, Buffer, Error, EventFuture, HostBuffer, Length, Pod, Queue, Result, View, ViewMut,
};

impl Queue {
    /// A new buffer with the elements of `data`. Use [`Buffer::into_shape`] for a higher rank.
    ///
    /// ```
    /// let queue = puna::default_device()?.queue()?;
    /// let matrix = queue.upload(&[1, 2, 3, 4])?.into_shape([2, 2])?;
    /// assert_eq!(queue.download(matrix.slice([1..2, 0..2])?)?, [3, 4]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `OutOfMemory`.
    #[doc(alias = "cudaMemcpyHostToDevice")]
    #[track_caller]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(data.len())?;
        let is_healthy = !self.timeline().has_failed(self.timeline().last_submitted());
        if self.device().runs_on_host() && is_healthy && buffer.block.marks().prune() {
            // SAFETY: the CPU's memory is host-addressable, and nobody else has this buffer.
            unsafe { &mut *buffer.view().host_elements() }.copy_from_slice(data);
        } else {
            self.write(data, &mut buffer)?;
        }
        Ok(buffer)
    }

    /// Like [`upload`](Self::upload), but takes the vector. On the CPU device the buffer is the
    /// vector's own memory.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`.
    #[track_caller]
    pub fn upload_vec<T: Pod>(&self, data: Vec<T>) -> Result<Buffer<T>> {
        let shape = Shape::dense::<T>([data.len()])?;
        if self.device().runs_on_host() {
            return Ok(Buffer::from_parts(Block::from_vec(data, Some(self.device())), shape));
        }
        let mut buffer = self.alloc(data.len())?;
        self.copy(&HostBuffer::from(data), &mut buffer)?;
        Ok(buffer)
    }

    /// Queues writing `data`, slowest dimension first, to the elements of `to`. The slice is copied
    /// aside before this returns. [`copy`](Self::copy) from a mapped buffer saves that step.
    ///
    /// A [`DeviceVec`](crate::DeviceVec) takes any number of elements that fit, and that becomes its length.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.upload(&[0; 4])?;
    /// queue.write(&[7, 8], numbers.slice_mut(1..3)?)?;
    /// assert_eq!(queue.download(&numbers)?, [0, 7, 8, 0]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the lengths differ; `OutOfMemory` if there is no room for the copy;
    /// a long slice goes in pieces, and the earlier ones are written even so.
    #[track_caller]
    pub fn write<'a, T: Pod, const D: usize>(
        &self,
        data: &[T],
        to: impl Into<ViewMut<'a, T, D>>,
    ) -> Result<()> {
        let mut to = to.into();
        if to.device_length().is_some() {
            return self.write_vector(data, to);
        }
        if data.len() != to.len() {
            return Err(Error::invalid(format!("cannot write {} elements to {to:?}", data.len())));
        }
        if size_of_val(data) == 0 {
            return Ok(());
        }
        let piece_bytes = self.0.staging.lock().piece_bytes();
        // A global is written in one piece, since another thread's kernel could run between two.
        if size_of_val(data) <= piece_bytes || to.record().is_aliasable() {
            return self.write_piece(data, to);
        }
        self.declare_overwrite(OperationLabel::here("write"), &mut to)?;
        self.write_in_pieces(data, to, piece_bytes)
    }

    /// Waits for the work that `view` depends on, and returns its elements, slowest dimension first.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let numbers = queue.upload(&[1, 2, 3])?;
    /// assert_eq!(queue.download(numbers.slice(1..)?)?, [2, 3]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// The failure of this queue, or of the work that wrote the elements. `WouldDeadlock` inside one
    /// of this queue's tasks. `OutOfMemory`. `InvalidArgument` for a collection whose length is past its capacity.
    #[doc(alias = "cudaMemcpyDeviceToHost")]
    #[track_caller]
    pub fn download<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> Result<Vec<T>> {
        self.timeline().check_can_wait(u64::MAX)?;
        let (elements, number) = self.start_download(self.worth_downloading(view.into())?)?;
        self.wait_for_number(number)?;
        elements.into_vec()
    }

    /// The future form of [`download`](Self::download). The copy is queued by this call, so the
    /// buffer may be changed or dropped before the future is awaited. Of a collection, it copies all the room.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut numbers = queue.upload(&[1, 2])?;
    /// let before = queue.download_async(&numbers);
    /// queue.fill(&mut numbers, 0)?;
    /// assert_eq!(pollster::block_on(before)?, [1, 2]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn download_async<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> DownloadFuture<T> {
        let started = self.start_download(view.into());
        DownloadFuture(Some(started.map(|(elements, number)| {
            (elements, crate::Event::at(self.mark(number), None).into_future())
        })))
    }

    /// Like [`download`](Self::download), but takes the buffer. On the CPU device, one that came
    /// from [`upload_vec`](Self::upload_vec) gives its vector back without a copy.
    ///
    /// # Errors
    ///
    /// As for `download`.
    #[track_caller]
    pub fn download_vec<T: Pod, const D: usize>(&self, buffer: Buffer<T, D>) -> Result<Vec<T>> {
        if !buffer.block.is_vec::<T>() || size_of::<T>() == 0 {
            return self.download(&buffer);
        }
        self.wait()?;
        let uses = buffer.record().lock_marks().blocking(Access::Write);
        for dependency in uses {
            dependency.wait()?;
        }
        let len = buffer.len();
        (buffer.block.into_vec(len))
            .map_err(|block| Error::invalid(format!("{block:?} is still in use")))
    }

    #[track_caller]
    fn start_download<T: Pod, const D: usize>(
        &self,
        view: View<'_, T, D>,
    ) -> Result<(Downloaded<T>, u64)> {
        let mut length = None;
        if let Some(on_device) = view.device_length()
            && let Some(collection) = on_device.collection()
        {
            let mut word = HostBuffer::from(vec![0]);
            self.copy(collection.word(), &mut word)?;
            length = Some((on_device.clone(), word));
        }
        let mut elements = HostBuffer::from(zeroed_vec(view.len())?);
        self.copy(view.storage(), elements.view_mut().reshape(view.extents())?)?;
        // The queue's last number may by now belong to another thread's later work.
        let own = elements.record().lock_marks().last_use_by(self.id());
        let number = own.unwrap_or_else(|| self.timeline().last_submitted());
        Ok((Downloaded { elements, length }, number))
    }

    #[track_caller]
    fn write_in_pieces<T: Pod, const D: usize>(
        &self,
        mut data: &[T],
        mut to: ViewMut<'_, T, D>,
        piece_bytes: usize,
    ) -> Result<()> {
        while size_of_val(data) > piece_bytes
            && let Some(axis) = to.extents().iter().position(|&extent| extent > 1)
        {
            let slab_bytes = size_of_val(data) / to.extents()[axis];
            let (first, rest) = to.split_at(axis, (piece_bytes / slab_bytes).max(1))?;
            let (first_data, rest_data) = data.split_at(first.len());
            self.write_in_pieces(first_data, first, piece_bytes)?;
            (data, to) = (rest_data, rest);
        }
        self.write_piece(data, to)
    }

    #[track_caller]
    fn write_piece<T: Pod, const D: usize>(&self, data: &[T], to: ViewMut<'_, T, D>) -> Result<()> {
        // A small value travels inside the operation.
        if let [value] = data
            && size_of::<T>() <= 8
        {
            return self.fill(to, *value);
        }
        let timeline = self.timeline();
        let blocker =
            self.0.staging.lock().blocker_of(size_of_val(data), timeline.last_completed());
        if !in_task() {
            timeline.wait_until_passed(blocker)?;
        }
        let mut staged = self.alloc_mapped(to.extents())?;
        staged.overwrite()?.copy_from_slice(data);
        self.copy(&staged, to)?;
        self.0.staging.lock().add(timeline.last_submitted(), size_of_val(data));
        Ok(())
    }
}

/// The memory that a download writes to.
struct Downloaded<T> {
    elements: HostBuffer<T>,
    /// A length on the device, and its word.
    length: Option<(Length, HostBuffer<u32>)>,
}

impl<T: Pod> Downloaded<T> {
    #[track_caller]
    fn into_vec(self) -> Result<Vec<T>> {
        let mut elements = self.elements.into_vec()?;
        if let Some((length, word)) = self.length {
            elements.truncate(length.given(word.read()?[0])?);
        }
        Ok(elements)
    }
}

/// The future that [`Queue::download_async`] returns. It owns the memory that the copy writes to, so
/// it can be dropped at any time.
#[must_use = "futures do nothing unless awaited"]
pub struct DownloadFuture<T>(Option<Result<(Downloaded<T>, EventFuture)>>);

impl<T: Pod> Future for DownloadFuture<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let copied = match &mut self.0 {
            Some(Ok((_, copy))) => ready!(Pin::new(copy).poll(context)),
            _ => Ok(()),
        };
        let started =
            self.0.take().unwrap_or_else(|| Err(Error::invalid("the download was awaited before")));
        Poll::Ready(copied.and(started).and_then(|(elements, _)| elements.into_vec()))
    }
}

impl<T> fmt::Debug for DownloadFuture<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DownloadFuture").finish_non_exhaustive()
    }
}
