//! Queueing kernels, for the kernel layer and for native modules.

use crate::hal::{NativeLaunch, Stream, Workers};
use crate::internal::Binding;
use crate::schedule::{Command, OperationLabel, Pace};
use crate::{Error, Queue, Result};

impl Command for NativeLaunch {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, ticket: u32) -> Result<()> {
        // SAFETY: `launch_native`'s caller vouched for the arguments, and ours for their memory.
        unsafe { stream.launch(self, ticket) }
    }

    fn as_launch(&self) -> Option<&NativeLaunch> {
        Some(self)
    }
}

/// Queues `job` on a CPU device, once core has checked that the device can reach the bindings and
/// that they do not alias. An error or a panic from the job fails the queue.
///
/// A job of up to 192 bytes is queued without allocating. One that `is_brief` surely ends sooner than
/// another thread could be told of it, so the caller runs it if nothing is ahead.
///
/// # Safety
///
/// The job touches only the memory of `bindings`, and only as their accesses say.
#[track_caller]
#[inline]
pub unsafe fn launch_host(
    queue: &Queue,
    name: &'static str,
    bindings: &[Binding<'_>],
    is_brief: bool,
    job: impl FnOnce(&dyn Workers) -> Result<()> + Send + 'static,
) -> Result<()> {
    if !queue.device().runs_on_host() {
        return Err(Error::unsupported(format!("{} cannot run host code", queue.device())));
    }
    queue.device().check_bindings(name, bindings)?;
    let label = OperationLabel::here(name);
    queue.submit(|timeline, pace| {
        let pace = if is_brief && pace == Pace::RunsAhead { Pace::Brief } else { pace };
        timeline.submit_job(label, bindings, pace, job)
    })
}

/// Queues a kernel on a driver's device, after the checks of [`launch_host`].
///
/// # Safety
///
/// The launch is as [`NativeLaunch`] describes, its arguments match the kernel, and the kernel
/// touches only the memory of `bindings`, and only as their accesses say.
#[track_caller]
pub unsafe fn launch_native(
    queue: &Queue,
    bindings: &[Binding<'_>],
    launch: &mut NativeLaunch,
) -> Result<()> {
    queue.device().driver()?;
    queue.device().check_bindings(launch.name, bindings)?;
    let label = OperationLabel::here(launch.name);
    queue.submit(|timeline, _| {
        timeline.submit_lent_command(label, bindings, launch, |launch| NativeLaunch::clone(launch))
    })
}

/// Like [`launch_native`], for one operation that takes several launches of a kernel.
///
/// # Safety
///
/// As for `launch_native`, of each part. The functions of all but the first are never dropped.
#[track_caller]
pub unsafe fn launch_native_in_parts(
    queue: &Queue,
    name: &'static str,
    bindings: &[Binding<'_>],
    parts: Vec<NativeLaunch>,
) -> Result<()> {
    queue.device().driver()?;
    queue.device().check_bindings(name, bindings)?;
    let label = OperationLabel::here(name);
    queue.submit(|timeline, _| timeline.submit_command(label, bindings, parts))
}
