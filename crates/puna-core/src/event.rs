//! Points in a queue that others can wait for.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use crate::runtime::exit::driver_call;
use crate::schedule::{Mark, Passing, Stamp};
use crate::{Device, Error, Result};

/// A point in a queue. It passes when everything submitted there before it has ended.
///
/// An event never changes, and can be waited for by threads, by futures and by queues of any
/// device. Buffers order their own uses, so events are needed only for what memory does not imply.
///
/// ```
/// # use puna::QueueOptions;
/// let queue = puna::default_device()?.queue_with(QueueOptions::new().timing(true))?;
/// let mut buffer = queue.alloc::<f32, 1>(1 << 20)?;
/// let start = queue.record();
/// queue.fill(&mut buffer, 1.0)?;
/// let end = queue.record();
/// println!("the fill took {:?}", end.elapsed_since(&start)?);
/// pollster::block_on(async { end.await })?;
/// # puna::Result::<()>::Ok(())
/// ```
#[doc(alias = "cudaEvent_t")]
#[derive(Clone)]
pub struct Event {
    device: Device,
    mark: Option<Mark>,
    stamp: Option<Arc<OnceLock<Stamp>>>,
}

impl Event {
    pub(crate) fn passed(device: &Device) -> Self {
        Self { device: device.clone(), mark: None, stamp: None }
    }

    pub(crate) fn at(mark: Mark, stamp: Option<Arc<OnceLock<Stamp>>>) -> Self {
        Self { device: mark.timeline.device().clone(), mark: Some(mark), stamp }
    }

    pub(crate) fn mark(&self) -> Option<&Mark> {
        self.mark.as_ref()
    }

    /// The device whose queue it was recorded on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether the work before it has ended, well or not. [`wait`](Self::wait) tells which.
    #[doc(alias = "cudaEventQuery")]
    pub fn is_complete(&self) -> bool {
        self.mark.as_ref().is_none_or(|mark| mark.timeline.has_passed(mark.number))
    }

    /// Blocks until the event has passed. An event can be awaited as well.
    ///
    /// # Errors
    ///
    /// The first failure of the work before it, or of what that depended on. `WouldDeadlock` inside
    /// a task that the event is queued behind.
    #[doc(alias = "cudaEventSynchronize")]
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        let Some(Mark { timeline, number }) = &self.mark else {
            return Ok(());
        };
        timeline.wait_until_passed(*number)?;
        timeline.outcome(*number)
    }

    /// Waits for both events, and returns the device's time from `earlier` to this one, or zero if
    /// this one passed first.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` unless both come from [timing](crate::QueueOptions::timing) queues of one
    /// device; otherwise those of [`wait`](Self::wait).
    #[doc(alias = "cudaEventElapsedTime")]
    #[track_caller]
    pub fn elapsed_since(&self, earlier: &Self) -> Result<Duration> {
        let (Some(start), Some(end)) = (&earlier.stamp, &self.stamp) else {
            return Err(Error::invalid(
                "only the events of a queue made with `timing(true)` have times",
            ));
        };
        if self.device != earlier.device {
            let (ours, theirs) = (&self.device, &earlier.device);
            return Err(Error::invalid(format!("{theirs} and {ours} do not share a clock")));
        }
        earlier.wait()?;
        self.wait()?;
        let (site, _call) = (std::panic::Location::caller(), driver_call());
        match (start.get(), end.get()) {
            (Some(Stamp::Host(start)), Some(Stamp::Host(end))) => Ok(end.duration_since(*start)),
            (Some(Stamp::Native(start)), Some(Stamp::Native(end))) => {
                end.elapsed_since(&**start).map_err(|error| error.at(site))
            }
            _ => Err(Error::invalid("an event passed without its time being taken")),
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Event").field("device", &self.device))
            .field("is_complete", &self.is_complete())
            .finish_non_exhaustive()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture(self.mark.map(|mark| Passing::new(mark.into())))
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        self.clone().into_future()
    }
}

/// The future form of [`Event::wait`]. It works on any executor, and dropping it cancels no work.
#[must_use = "futures do nothing unless awaited"]
pub struct EventFuture(Option<Passing>);

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.0.as_mut().map_or(Poll::Ready(Ok(())), |passing| Pin::new(passing).poll(context))
    }
}

impl fmt::Debug for EventFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventFuture").finish_non_exhaustive()
    }
}
