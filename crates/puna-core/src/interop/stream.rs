//! Queues over streams that other code made.

use std::ffi::c_void;

use crate::hal::{Driver, Stream, StreamOptions};
use crate::{Device, Error, Queue, QueueOptions, Result};

/// A stream for which the caller of [`Queue::from_raw_parts`] has vouched.
pub(crate) struct ForeignStream {
    handle: usize,
    owner: Box<dyn Send>,
}

impl ForeignStream {
    pub(crate) fn adopt(
        self,
        driver: &dyn Driver,
        options: StreamOptions,
    ) -> Result<Box<dyn Stream>> {
        // SAFETY: only `Queue::from_raw_parts` makes one of these.
        unsafe { driver.adopt_stream(self.handle, options, self.owner) }
    }
}

impl Queue {
    /// A queue over a `CUstream`, `hipStream_t` or in-order `cl_command_queue` that other code made, in the
    /// [context](Device::native_handle) of `device`. On CUDA and HIP, null is the legacy default stream.
    ///
    /// The queue starts behind all that the stream holds now. Its owner may go on using the stream, but puna can hold
    /// operations back, so the two lines of work are in order only where they meet: in
    /// [`enqueue_native`](Self::enqueue_native), whose code runs once the stream has the queue's earlier operations,
    /// and after which the queue's waits and events cover all that the stream has been given.
    ///
    /// puna never destroys the stream, and leaves its priority alone. `owner` is dropped on a background thread, once the
    /// queue, its timed events and its memory from the driver's pool are gone, and its work has ended.
    ///
    /// ```no_run
    /// # fn on(device: puna::Device, stream: *mut std::ffi::c_void, framework: std::sync::Arc<()>) -> puna::Result<()> {
    /// // SAFETY: `framework` keeps the stream alive, and never captures a graph from it.
    /// let queue = unsafe { puna::Queue::from_raw_parts(&device, stream, Default::default(), framework)? };
    /// assert_eq!(queue.native_handle().as_ptr(), stream);
    /// assert_eq!(queue.download(&queue.upload(&[1, 2, 3])?)?, [1, 2, 3]);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// `Unsupported` on the CPU. `InvalidArgument` for a stream of another device or context, the per-thread default
    /// stream, or a command queue that is out of order, or lacks the profiling that timing and profiles need.
    /// Otherwise as for [`Device::queue_with`].
    ///
    /// # Safety
    ///
    /// `stream` is null or a stream of the device's API. Until `owner` is dropped it stays alive, and no graph is
    /// captured from it.
    #[track_caller]
    pub unsafe fn from_raw_parts(
        device: &Device,
        stream: *mut c_void,
        options: QueueOptions,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        if device.runs_on_host() {
            return Err(Error::unsupported(format!("{device} has no streams to adopt")));
        }
        let foreign = ForeignStream { handle: stream.expose_provenance(), owner: Box::new(owner) };
        let queue = Self::new(device, options, Some(foreign))?;
        // This operation stands for the stream's earlier work, which host tasks and events would otherwise not wait for.
        // SAFETY: it does nothing.
        unsafe { queue.enqueue_native((), |_, ()| Ok(())) }?;
        Ok(queue)
    }
}
