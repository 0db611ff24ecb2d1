//! Fences, made of events that are recorded once.

use std::any::Any;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use puna_core::hal::{AbortRecord, Fence};
use puna_core::internal::Mutex;
use puna_core::{Error, ErrorKind, Result};

use crate::abort::AbortMemory;
use crate::capture::Relaxed;
use crate::device::Gpu;
use crate::status::NOT_READY;
use crate::stream::LiveStream;
use crate::{Handle, output};

const MOST_SPARE_EVENTS: usize = 128;
/// The shortest and the longest sleep between two polls.
const PAUSES: Range<Duration> = Duration::from_micros(10)..Duration::from_millis(1);

/// Events that have passed: those without timing, and those with.
#[derive(Default)]
pub(crate) struct SpareEvents([Mutex<Vec<Handle>>; 2]);

struct GpuEvent {
    gpu: &'static Gpu,
    handle: Handle,
    timed: bool,
    /// HIP leaves it undefined to record an event again before it has passed.
    is_reusable: bool,
}

impl GpuEvent {
    /// # Safety
    ///
    /// `stream` is a live stream of `gpu`, which is current.
    unsafe fn record(gpu: &'static Gpu, stream: Handle, timed: bool) -> Result<Self> {
        let (calls, flags) = (gpu.calls(), gpu.vendor.flags());
        let flags = flags.blocking_sync | if timed { 0 } else { flags.disable_timing };
        let spare = gpu.spare_events.0[usize::from(timed)].lock().pop();
        // SAFETY: the device is current, and the flags are the vendor's.
        let create = || output(|event| unsafe { calls.event_create.call(event, flags) });
        let event = Self { gpu, handle: spare.map_or_else(create, Ok)?, timed, is_reusable: false };
        // SAFETY: the event and the stream are live, and on the current device.
        unsafe { calls.event_record.call(event.handle, stream) }.map(|()| event)
    }
}

impl Drop for GpuEvent {
    fn drop(&mut self) {
        let mut spare = self.gpu.spare_events.0[usize::from(self.timed)].lock();
        if self.is_reusable && spare.len() < MOST_SPARE_EVENTS {
            return spare.push(self.handle);
        }
        drop(spare);
        // SAFETY: the event is this value's own, and may be destroyed before it has passed.
        self.gpu.clean_up(|calls| unsafe { calls.event_destroy.call(self.handle) });
    }
}

pub(crate) struct GpuFence {
    event: GpuEvent,
    has_passed: AtomicBool,
    abort: Option<Arc<AbortMemory>>,
    /// HIP looks at an event's stream whenever it is asked about the event.
    _stream: Arc<LiveStream>,
}

impl GpuFence {
    pub(crate) fn record(
        stream: Arc<LiveStream>,
        timed: bool,
        abort: Option<Arc<AbortMemory>>,
    ) -> Result<Self> {
        let _current = stream.gpu.enter_to_issue()?;
        // SAFETY: the stream is live, and its device is current.
        let event = unsafe { GpuEvent::record(stream.gpu, stream.handle, timed) }?;
        Ok(Self { event, has_passed: AtomicBool::new(false), abort, _stream: stream })
    }

    pub(crate) fn of(fence: &dyn Fence) -> Result<&Self> {
        let foreign = || Error::new(ErrorKind::InvalidArgument, "the event belongs to another API");
        (fence as &dyn Any).downcast_ref().ok_or_else(foreign)
    }

    pub(crate) fn event(&self) -> Handle {
        self.event.handle
    }

    fn query(&self) -> c_int {
        // SAFETY: the event is live, and the call needs no context.
        unsafe { self.event.gpu.calls().event_query.status(self.event.handle) }
    }

    /// Waits where the driver would spin. Each pause is a share of the time waited, which bounds how late the end is seen.
    fn poll_and_sleep(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.query() {
                NOT_READY => {
                    std::thread::sleep((start.elapsed() / 16).clamp(PAUSES.start, PAUSES.end))
                }
                status => return self.event.gpu.calls().event_query.outcome(status),
            }
        }
    }
}

impl Fence for GpuFence {
    fn wait(&self) -> Result<Option<AbortRecord>> {
        let GpuEvent { gpu, handle, .. } = self.event;
        if !self.has_passed.load(Ordering::Acquire) {
            let _current = gpu.enter()?;
            match &gpu.calls().event_synchronize {
                // SAFETY: the event is live, and on the current device.
                Some(synchronize) => unsafe { synchronize.call(handle) }?,
                None => self.poll_and_sleep()?,
            }
            self.has_passed.store(true, Ordering::Release);
        }
        Ok(self.abort.as_ref().and_then(|record| record.read()))
    }

    fn is_worth_polling(&self) -> bool {
        let _relaxed = Relaxed::new(self.event.gpu.vendor);
        // `wait` reports any failure.
        self.query() == NOT_READY
    }

    fn elapsed_since(&self, earlier: &dyn Fence) -> Result<Duration> {
        let (start, GpuEvent { gpu, handle: end, .. }) =
            (Self::of(earlier)?.event.handle, &self.event);
        let _current = gpu.enter()?;
        // SAFETY: both events are live, and on the current device.
        let milliseconds =
            output(|elapsed| unsafe { gpu.calls().event_elapsed.call(elapsed, start, *end) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for GpuFence {
    fn drop(&mut self) {
        self.event.is_reusable = *self.has_passed.get_mut();
    }
}
