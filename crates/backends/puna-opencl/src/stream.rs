//! A command queue as a stream, and its markers as fences.

use std::any::Any;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use opencl3::command_queue as queues;
use opencl3::event::{CL_PROFILING_COMMAND_END, get_event_profiling_info};
use puna_core::hal::{AbortRecord, Address, BoxCopy, Fence, NativeLaunch, Stream, StreamOptions};
use puna_core::{Error, ErrorKind, Result};

use crate::abort::AbortSlot;
use crate::context::{ClContext, ClEvent, CommandQueue, buffer_of};
use crate::kernel::{ClKernel, StreamState};
use crate::status::{ClHandle, attempt, call, call_entry, fault};

pub(crate) struct OpenClStream {
    context: &'static ClContext,
    queue: CommandQueue,
    /// Made for the first kernel that takes it.
    abort: Option<Arc<AbortSlot>>,
    /// A kernel that can abort has been launched since the record was last read back.
    may_have_aborted: bool,
    /// The scratch word that a failure is written to.
    turn: u32,
    /// Set if other code made the queue.
    owner: Option<Box<dyn Send>>,
}

impl OpenClStream {
    pub(crate) fn new(context: &'static ClContext, options: StreamOptions) -> Result<Self> {
        let queue = CommandQueue::new(context.handle, context.device, &context.features, options)?;
        Ok(Self::over(context, queue, None))
    }

    pub(crate) fn over(
        context: &'static ClContext,
        queue: CommandQueue,
        owner: Option<Box<dyn Send>>,
    ) -> Self {
        Self { context, queue, abort: None, may_have_aborted: false, turn: 0, owner }
    }

    /// A driver may sit on a command until its queue is flushed. Every command is followed by this,
    /// so work starts without a wait, and another queue never waits for a marker that is held back.
    #[inline]
    fn flush(&self) -> Result<()> {
        call("clFlush", || queues::flush(self.queue.0.0))
    }

    fn state_for(&mut self, launch: &NativeLaunch, ticket: u32) -> Result<StreamState> {
        let slot = match &self.abort {
            Some(slot) => slot,
            None => self.abort.insert(Arc::new(AbortSlot::new(self.context, &self.queue)?)),
        };
        self.may_have_aborted |= !launch.abort_sites.is_empty();
        self.turn ^= u32::from(launch.is_guarded);
        let [record, scratch] = slot.on_device();
        Ok(StreamState { record, scratch, ticket, turn: self.turn })
    }
}

// SAFETY: the queue is in order, and a marker completes after all that was enqueued before it, which
// is also when fine-grained shared memory is consistent.
unsafe impl Stream for OpenClStream {
    fn native_handle(&self) -> usize {
        self.queue.0.0.expose_provenance()
    }

    fn is_reusable(&self) -> bool {
        self.owner.is_none()
    }

    unsafe fn copy(&mut self, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { crate::copy::enqueue(&self.queue, copy) }?;
        self.flush()
    }

    unsafe fn fill(&mut self, to: Address, pattern: &[u8], count: usize) -> Result<()> {
        call_entry!(clEnqueueFillBuffer(
            self.queue.0.0,
            buffer_of(to),
            pattern.as_ptr().cast(),
            pattern.len(),
            to.offset,
            pattern.len() * count,
            0,
            null(),
            null_mut(),
        ))?;
        self.flush()
    }

    unsafe fn launch(&mut self, launch: &NativeLaunch, ticket: u32) -> Result<()> {
        let kernel: &ClKernel = ours(&*launch.function)?;
        let state =
            launch.takes_stream_state().then(|| self.state_for(launch, ticket)).transpose()?;
        // SAFETY: the caller's promise.
        unsafe { kernel.enqueue(&self.queue, launch, state) }?;
        self.flush()
    }

    /// Every event of a profiling queue has its time, so `timed` changes nothing.
    fn record(&mut self, _timed: bool) -> Result<Arc<dyn Fence>> {
        if let Some(slot) = self.abort.as_ref().filter(|_| self.may_have_aborted) {
            slot.read_back(&self.queue)?;
            self.may_have_aborted = false;
        }
        // SAFETY: the wait list is empty.
        let event = call("clEnqueueMarkerWithWaitList", || unsafe {
            queues::enqueue_marker_with_wait_list(self.queue.0.0, 0, null())
        })?;
        let marker = Marker { event: ClEvent(ClHandle(event)), abort: self.abort.clone() };
        self.flush()?;
        Ok(Arc::new(marker))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let events = [ours::<Marker>(fence)?.event.0.0];
        call_entry!(clEnqueueBarrierWithWaitList(self.queue.0.0, 1, events.as_ptr(), null_mut()))
    }

    fn synchronize(&mut self) -> Result<()> {
        attempt(|| queues::finish(self.queue.0.0)).map_err(|code| fault("clFinish", code))
    }
}

impl Drop for OpenClStream {
    fn drop(&mut self) {
        // The record must not go to another stream while a command here may still write it.
        if self.abort.is_some() && self.synchronize().is_err() {
            std::mem::forget(self.abort.take());
        }
    }
}

struct Marker {
    event: ClEvent,
    abort: Option<Arc<AbortSlot>>,
}

impl Marker {
    fn nanoseconds(&self) -> Result<u64> {
        call("clGetEventProfilingInfo", || {
            get_event_profiling_info(self.event.0.0, CL_PROFILING_COMMAND_END).map(u64::from)
        })
    }
}

impl Fence for Marker {
    fn wait(&self) -> Result<Option<AbortRecord>> {
        self.event.wait().map_err(|code| fault("clWaitForEvents", code))?;
        Ok(self.abort.as_ref().and_then(|slot| slot.get()))
    }

    fn elapsed_since(&self, earlier: &dyn Fence) -> Result<Duration> {
        let start = ours::<Self>(earlier)?.nanoseconds()?;
        Ok(Duration::from_nanos(self.nanoseconds()?.saturating_sub(start)))
    }
}

/// Downcasts a fence or a function. Core passes only those that this back end made.
#[inline]
fn ours<T: Any>(object: &dyn Any) -> Result<&T> {
    (object.downcast_ref())
        .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "the object is another API's"))
}
