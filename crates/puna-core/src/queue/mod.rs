//! Queues: where all work is submitted.

mod alloc;
mod batches;
mod copy;
mod launch;
mod operands;
mod options;
mod printing;
mod rehearsal;
mod staging;
mod task;
mod updown;
mod vectors;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub use launch::{launch_host, launch_native, launch_native_in_parts};
pub use operands::Operands;
pub(crate) use operands::{Bindings, RawOperands};
pub use options::{Priority, QueueOptions};
pub use printing::launch_printing;
use staging::UploadStaging;
pub use task::{HostOperands, NativeOperands};
pub use updown::DownloadFuture;

use crate::internal::Mutex;
use crate::interop::{ForeignStream, NativeStream};
use crate::memory::Allocators;
use crate::runtime::threads;
use crate::schedule::{
    Dependencies, Dependency, Mark, OperationLabel, Pace, Passing, Timeline, Work, in_task,
};
use crate::{Allocator, Device, Event, EventFuture, MemoryLocation, Result};

/// Names one queue, and never another for as long as the process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(u64);

impl QueueId {
    pub(crate) fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// The number that traces show.
    pub fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for QueueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A first-in, first-out line of work for one device.
///
/// Submitting returns at once, unless the queue is [blocking](QueueOptions::blocking) or
/// [full](QueueOptions::depth). Work on different queues overlaps, except where it uses the same
/// elements and one use is a write: then it runs in the order submitted. On OpenCL, that holds for any
/// two boxes of one buffer in device memory.
///
/// The error of a submitting call means that nothing was queued. Work that fails later fails its
/// queue from there on, and whatever uses its results; the next wait or read returns that error.
/// Clones are handles to the same queue. Dropping the last neither blocks nor cancels.
///
/// ```
/// let queue = puna::default_device()?.queue()?;
/// let mut totals = queue.alloc_mapped::<u32, 1>(4)?;
/// queue.fill(&mut totals, 7)?;
/// queue.host_task(&mut totals, |totals| totals[0] += 1)?;
/// queue.wait()?;
/// assert_eq!(totals.read()?, [8, 7, 7, 7]);
/// # puna::Result::<()>::Ok(())
/// ```
#[doc(alias("Stream", "cudaStream_t", "hipStream_t"))]
#[derive(Clone)]
pub struct Queue(Arc<QueueState>);

struct QueueState {
    timeline: Arc<Timeline>,
    pace: Pace,
    timing: bool,
    depth: u64,
    /// Operations below this number are known to fit, so submitting need not look at the count of
    /// completed ones, which another thread keeps writing.
    room_below: AtomicU64,
    staging: Mutex<UploadStaging>,
    allocators: Allocators,
    /// This queue's private front of each allocator, made on first use.
    fronts: [OnceLock<Arc<dyn Allocator>>; MemoryLocation::COUNT],
    /// In a [rehearsal](Queue::rehearsal), a real queue that zeroes what this one allocates.
    understudy: Option<Queue>,
}

impl Drop for QueueState {
    fn drop(&mut self) {
        self.timeline.close();
    }
}

impl Queue {
    #[track_caller]
    pub(crate) fn new(
        device: &Device,
        options: QueueOptions,
        foreign: Option<ForeignStream>,
    ) -> Result<Self> {
        Self::with_understudy(device, options, foreign, None)
    }

    #[track_caller]
    fn with_understudy(
        device: &Device,
        options: QueueOptions,
        foreign: Option<ForeignStream>,
        understudy: Option<Self>,
    ) -> Result<Self> {
        let allocators = options.checked_allocators(device)?;
        threads::start_residents()?;
        Ok(Self(Arc::new(QueueState {
            timeline: device.open_timeline(options.stream, options.profile.as_ref(), foreign)?,
            pace: if options.blocking { Pace::Waits } else { Pace::RunsAhead },
            timing: options.stream.timing,
            depth: options.depth as u64,
            room_below: AtomicU64::new(0),
            staging: Mutex::new(UploadStaging::new(options.staging_bytes)),
            allocators,
            fronts: Default::default(),
            understudy,
        })))
    }

    /// The device that runs the work.
    #[inline]
    pub fn device(&self) -> &Device {
        self.0.timeline.device()
    }

    /// The queue's identity.
    #[inline]
    pub fn id(&self) -> QueueId {
        self.0.timeline.id()
    }

    /// Whether each operation has ended by the time that submitting it returns.
    pub fn is_blocking(&self) -> bool {
        self.0.pace == Pace::Waits
    }

    /// Whether everything submitted has ended, well or not. [`wait`](Self::wait) tells which.
    #[doc(alias = "cudaStreamQuery")]
    pub fn is_idle(&self) -> bool {
        let timeline = &self.0.timeline;
        let last = timeline.last_submitted();
        timeline.watch(last);
        timeline.has_passed(last)
    }

    /// Blocks until everything submitted so far has ended.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// queue.try_host_task((), |()| Err("the disk is full".into()))?;
    /// assert!(queue.wait().is_err());
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// The queue's first failure. `WouldDeadlock` inside one of its own tasks.
    #[doc(alias("cudaStreamSynchronize", "synchronize"))]
    #[track_caller]
    #[inline]
    pub fn wait(&self) -> Result<()> {
        self.wait_for_number(self.0.timeline.last_submitted())
    }

    /// The future form of [`wait`](Self::wait), for what was submitted before this call.
    pub fn wait_async(&self) -> EventFuture {
        Event::at(self.0.timeline.end(), None).into_future()
    }

    /// An event that passes when everything submitted so far has ended.
    ///
    /// ```
    /// let queue = puna::default_device()?.queue()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// queue.host_task((), move |()| _ = sender.send("ran"))?;
    /// queue.record().wait()?;
    /// assert_eq!(receiver.try_recv(), Ok("ran"));
    /// # puna::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "cudaEventRecord")]
    #[track_caller]
    pub fn record(&self) -> Event {
        let timeline = &self.0.timeline;
        let stamp = self.0.timing.then(Arc::default);
        let number = match &stamp {
            Some(stamp) => {
                let work = Work::Stamp(Arc::clone(stamp));
                timeline.submit_work(OperationLabel::here("event"), &[], Dependencies::new(), work)
            }
            None => timeline.last_submitted(),
        };
        timeline.watch(number);
        Event::at(self.mark(number), stamp)
    }

    /// Makes everything submitted from now on wait for `event`, which may be any device's. If the
    /// work before the event fails, so does this queue.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let (later, (sender, order)) = (queue.device().queue()?, std::sync::mpsc::channel());
    /// let first = sender.clone();
    /// queue.host_task((), move |()| _ = first.send(1))?;
    /// later.wait_event(&queue.record())?;
    /// later.host_task((), move |()| _ = sender.send(2))?;
    /// assert_eq!((order.recv(), order.recv()), (Ok(1), Ok(2)));
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// On a blocking queue, those of [`wait`](Self::wait).
    #[doc(alias("cudaStreamWaitEvent", "waitFor"))]
    #[track_caller]
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        let Some(mark) = event.mark().filter(|mark| mark.timeline.id() != self.id()) else {
            return Ok(());
        };
        let (label, after) =
            (OperationLabel::here("wait"), Dependencies::from_buf([mark.clone().into()]));
        self.submit(|timeline, _| timeline.submit_work(label, &[], after, Work::Nothing))
    }

    /// Resolves when the queue is no more than half full, of operations and of staged uploads. An
    /// async producer awaits this before each batch, so that submitting never blocks its executor.
    ///
    /// # Errors
    ///
    /// `WouldDeadlock` inside one of the queue's own tasks.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let timeline = &self.0.timeline;
        let for_depth = timeline.last_submitted().saturating_sub(self.0.depth / 2);
        let for_staging = self.0.staging.lock().blocker_of_half(timeline.last_completed());
        Passing::new(Dependency { after: self.mark(for_depth.max(for_staging)), uses: 0 })
    }

    /// The API's own stream.
    ///
    /// puna may be holding operations back that the stream has not seen, and reuses the stream once
    /// the queue is gone. Give it work through [`enqueue_native`](Self::enqueue_native).
    pub fn native_handle(&self) -> NativeStream {
        NativeStream::new(self.0.timeline.native_handle())
    }

    /// Waits for room, queues one operation, and on a blocking queue waits for it.
    #[track_caller]
    #[inline]
    pub(crate) fn submit(&self, enqueue: impl FnOnce(&Arc<Timeline>, Pace) -> u64) -> Result<()> {
        let QueueState { timeline, pace, room_below, .. } = &*self.0;
        if self.is_rehearsal() {
            return Ok(());
        }
        if *pace == Pace::Waits {
            timeline.check_can_wait(u64::MAX)?;
            return self.wait_for_number(enqueue(timeline, Pace::Waits));
        }
        if timeline.last_submitted() >= room_below.load(Ordering::Relaxed) {
            self.wait_for_room()?;
        }
        enqueue(timeline, Pace::RunsAhead);
        Ok(())
    }

    /// Blocks while the queue is full. Tasks are exempt: the work that would make room may be waiting for them.
    #[track_caller]
    fn wait_for_room(&self) -> Result<()> {
        let QueueState { timeline, depth, room_below, .. } = &*self.0;
        if !in_task() {
            timeline.wait_until_passed((timeline.last_submitted() + 1).saturating_sub(*depth))?;
            room_below.store(timeline.last_completed().saturating_add(*depth), Ordering::Relaxed);
        }
        Ok(())
    }

    #[track_caller]
    #[inline]
    fn wait_for_number(&self, number: u64) -> Result<()> {
        self.0.timeline.wait_until_passed(number)?;
        self.0.timeline.outcome(number)
    }

    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    fn mark(&self, number: u64) -> Mark {
        Mark { timeline: self.0.timeline.clone(), number }
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Queue {}

impl std::hash::Hash for Queue {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({} on {})", self.id(), self.device())
    }
}

// A queue's mutable state is behind locks under which no user code runs.
impl std::panic::UnwindSafe for Queue {}
impl std::panic::RefUnwindSafe for Queue {}
