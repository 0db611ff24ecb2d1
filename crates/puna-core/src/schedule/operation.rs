//! What a queue holds.

use std::panic::Location;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use smallbox::{SmallBox, smallbox};

use super::{Dependencies, Epilogue};
use crate::Result;
use crate::error::Site;
use crate::hal::{Fence, NativeLaunch, Stream, Workers};

/// What an operation is called, and where it was queued.
#[derive(Clone, Copy)]
pub(crate) struct OperationLabel {
    pub(crate) name: &'static str,
    pub(crate) site: Site,
}

impl OperationLabel {
    #[track_caller]
    #[inline]
    pub(crate) fn here(name: &'static str) -> Self {
        Self { name, site: Location::caller() }
    }
}

/// Work for a driver's stream.
pub(crate) trait Command: Send + 'static {
    /// # Safety
    ///
    /// The operation's memory is tracked, and its dependencies come earlier in the stream.
    unsafe fn issue(&mut self, stream: &mut dyn Stream, ticket: u32) -> Result<()>;

    /// Whether the driver may take as long to accept the command as to carry it out.
    fn may_block(&self) -> bool {
        false
    }

    /// Whether the command is clean-up, which a failed queue still needs.
    fn survives_failure(&self) -> bool {
        false
    }

    fn as_launch(&self) -> Option<&NativeLaunch> {
        None
    }

    /// What a profile calls it, unless profiles leave it out.
    fn profile_name(&self, label: OperationLabel) -> Option<&'static str> {
        Some(label.name)
    }

    /// What the host has to do once the command has ended.
    fn epilogue(&self) -> Option<Arc<Epilogue>> {
        None
    }

    /// Whether it must not run on the results of work that failed.
    fn is_guarded(&self) -> bool {
        self.as_launch().is_some_and(|launch| launch.is_guarded)
    }
}

/// Commands of one kind, as one operation. Launches among them are of one kernel.
impl<C: Command> Command for Vec<C> {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, ticket: u32) -> Result<()> {
        // SAFETY: the caller's promise covers all the operation's memory.
        self.iter_mut().try_for_each(|command| unsafe { command.issue(stream, ticket) })
    }

    fn may_block(&self) -> bool {
        self.iter().any(C::may_block)
    }

    fn as_launch(&self) -> Option<&NativeLaunch> {
        self.first()?.as_launch()
    }
}

/// The moment at which a timed event passed.
pub(crate) enum Stamp {
    Host(Instant),
    Native(Arc<dyn Fence>),
}

/// Stored inline, so that submitting does not allocate.
type InlineJob = SmallBox<dyn FnMut(&dyn Workers) -> Result<()> + Send, [usize; 25]>;

pub(crate) enum Work {
    /// Only the dependencies matter.
    Nothing,
    Stamp(Arc<OnceLock<Stamp>>),
    /// A kernel, copy or fill on the CPU, which any thread may run.
    Job(InlineJob),
    /// The user's code, which may block, and so runs on one of puna's threads.
    Task(Box<dyn FnOnce() -> Result<()> + Send>),
    /// The user's code that issues to the stream whose handle it is given.
    Foreign(Box<dyn FnOnce(usize) -> Result<()> + Send>),
    Command(Box<dyn Command>),
}

impl Work {
    #[inline]
    pub(super) fn job(job: impl FnOnce(&dyn Workers) -> Result<()> + Send + 'static) -> Self {
        let mut job = Some(job);
        let once = move |workers: &dyn Workers| job.take().map_or(Ok(()), |job| job(workers));
        Self::Job(smallbox!(once))
    }
}

/// A held operation.
pub(super) struct Operation {
    pub(super) number: u64,
    pub(super) label: OperationLabel,
    /// Those that have not been dealt with yet.
    pub(super) dependencies: Dependencies,
    /// Whether somebody is likely to wait for exactly this operation.
    pub(super) wants_fence: bool,
    pub(super) work: Work,
}
