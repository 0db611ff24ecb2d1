//! The state behind a queue, which lives for as long as any mark points to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::operation::Operation;
use super::progress::Progress;
use super::stream::DriverStream;
use super::{Mark, OperationLabel};
use crate::hal::{Stream, StreamOptions};
use crate::profile::Recorder;
use crate::runtime::reaper;
use crate::runtime::sync::{AtomicU64, Mutex, Ordering, OwnLine};
use crate::{Device, Error, QueueId, Result};

const NEVER: u64 = u64::MAX;

pub(crate) struct Timeline {
    id: QueueId,
    device: Device,
    /// The first operation that failed.
    failed_from: AtomicU64,
    failure: Mutex<Option<Error>>,
    /// It does a copy or fill for another device's queue, which takes on its failure and reports it.
    is_helper: AtomicBool,
    pub(crate) recorder: Option<Recorder>,
    /// The driver's stream, unless the device is a CPU.
    pub(super) native: Option<DriverStream>,
    pub(super) lane: OwnLine<Mutex<Lane>>,
    /// The last number given out. Written under the lane's lock.
    pub(super) submitted: OwnLine<AtomicU64>,
    /// Used only with a stream.
    pub(super) issued: Progress,
    pub(super) completed: OwnLine<Progress>,
}

/// The held operations, and who is looking after them.
#[derive(Default)]
pub(super) struct Lane {
    pub(super) held: VecDeque<Operation>,
    /// An empty list to swap with `held`, so that draining does not allocate.
    pub(super) spare: VecDeque<Operation>,
    /// A thread has taken operations out, and is dealing with them.
    pub(super) is_draining: bool,
    /// The number of the first operation and what it waits for, whose progress will clear this.
    pub(super) blocked: Option<(u64, Mark)>,
    /// One of puna's threads will look at the lane again before it leaves.
    pub(super) is_served: bool,
}

impl Lane {
    /// Whether a new operation would have nothing ahead of it.
    #[inline]
    pub(super) fn is_clear(&self) -> bool {
        self.held.is_empty() && !self.is_draining
    }

    #[inline]
    pub(super) fn can_drain(&self) -> bool {
        !self.held.is_empty() && !self.is_draining && self.blocked.is_none()
    }
}

impl Timeline {
    pub(crate) fn new(
        device: Device,
        stream: Option<(Box<dyn Stream>, StreamOptions)>,
        recorder: Option<Recorder>,
    ) -> Arc<Self> {
        Arc::new(Self {
            id: QueueId::fresh(),
            device,
            failed_from: AtomicU64::new(NEVER),
            failure: Mutex::new(None),
            is_helper: AtomicBool::new(false),
            recorder,
            native: stream.map(|(stream, options)| DriverStream::new(stream, options)),
            lane: OwnLine::default(),
            submitted: OwnLine::default(),
            issued: Progress::new(),
            completed: OwnLine(Progress::new()),
        })
    }

    #[inline]
    pub(crate) fn id(&self) -> QueueId {
        self.id
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    #[inline]
    pub(crate) fn last_submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn last_completed(&self) -> u64 {
        self.completed.get()
    }

    /// The mark of everything submitted so far.
    pub(crate) fn end(self: &Arc<Self>) -> Mark {
        Mark { timeline: self.clone(), number: self.last_submitted() }
    }

    #[inline]
    pub(crate) fn has_passed(&self, number: u64) -> bool {
        self.completed.get() >= number
    }

    /// Whether operation `number` is known to have failed. The answer is final once it has passed.
    #[inline]
    pub(crate) fn has_failed(&self, number: u64) -> bool {
        self.failed_from.load(Ordering::Acquire) <= number
    }

    pub(super) fn failure_of(&self, number: u64) -> Option<Error> {
        if self.has_failed(number) { self.failure.lock().clone() } else { None }
    }

    /// The outcome of an operation that has passed, for the user.
    #[inline]
    pub(crate) fn outcome(&self, number: u64) -> Result<()> {
        if !self.has_failed(number) {
            return Ok(());
        }
        self.failure_of(number).map_or(Ok(()), |error| Err(error.observed()))
    }

    /// Like `outcome`, but for a helper, whose failure is another queue's to report.
    pub(crate) fn own_outcome(&self, number: u64) -> Result<()> {
        if self.is_helper.load(Ordering::Relaxed) { Ok(()) } else { self.outcome(number) }
    }

    /// Fails the timeline from `number` on. A driver's failures are not found in order, so an
    /// earlier one replaces a later.
    #[cold]
    pub(super) fn fail(&self, number: u64, error: Error) {
        let mut failure = self.failure.lock();
        let displaced = if self.has_failed(number) {
            Some(error)
        } else {
            self.failed_from.store(number, Ordering::Release);
            failure.replace(error)
        };
        drop(failure);
        // It may hold an error of the user's, whose destructor must not run under the caller's locks.
        if let Some(displaced) = displaced {
            reaper::defer(|| drop(displaced));
        }
    }

    #[inline]
    pub(super) fn fail_if(&self, number: u64, label: OperationLabel, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.fail(number, error.at(label.site));
        }
    }

    /// Leaves reporting an unobserved failure to the queue that this one works for.
    pub(crate) fn make_helper(&self) {
        self.is_helper.store(true, Ordering::Relaxed);
    }

    /// Called when the last handle of the queue has gone. The work goes on.
    pub(crate) fn close(self: &Arc<Self>) {
        let timeline = self.clone();
        self.when_passed(self.last_submitted(), move || timeline.release());
    }

    fn release(&self) {
        self.trace_closing();
        let failure = self.failure_of(self.last_submitted());
        if let Some((stream, options)) = self.take_stream() {
            match failure {
                None => self.device.recycle_stream(stream, options),
                Some(_) => reaper::defer(|| drop(stream)),
            }
        }
        let is_helper = self.is_helper.load(Ordering::Relaxed);
        let unobserved = failure.filter(|error| !is_helper && !error.was_observed());
        if let Some(error) = &unobserved {
            let queue = self.id.get();
            tracing::error!(target: "puna::queue", queue, %error, "a queue failed, and nobody waited for it");
        }
        self.device.forget_timeline(self.id, unobserved);
    }
}

impl Drop for Timeline {
    /// The last mark may be dropped under any lock, and the failure may hold an error of the user's,
    /// whose destructor must run under none.
    fn drop(&mut self) {
        if let Some(failure) = self.failure.get_mut().take() {
            reaper::defer(|| drop(failure));
        }
    }
}
