//! Timing an operation on a stream for a profile, between two fences of its own.

use std::sync::Arc;

use super::{Command, Epilogue, OperationLabel};
use crate::Result;
use crate::hal::Stream;
use crate::profile::Recorder;

/// Issues `command`, and gives the epilogue that records its time. A fence that the driver refuses loses only that.
///
/// # Safety
///
/// As for [`Command::issue`]. The stream was made for timing.
#[cold]
pub(super) unsafe fn issue_timed(
    command: &mut dyn Command,
    stream: &mut dyn Stream,
    ticket: u32,
    (recorder, label): (&Recorder, OperationLabel),
) -> Result<Option<Arc<Epilogue>>> {
    let start =
        command.profile_name(label).and_then(|name| Some((name, stream.record(true).ok()?)));
    // SAFETY: the caller's promise.
    unsafe { command.issue(stream, ticket) }?;
    Ok(start.and_then(|(name, start)| {
        let (end, recorder) = (stream.record(true).ok()?, recorder.clone());
        Some(Epilogue::new(move || {
            // A later fence has passed, so these waits only let the back end see that they have too.
            if let Ok(time) = start.wait().and(end.wait()).and_then(|_| end.elapsed_since(&*start))
            {
                recorder.add(name, time);
            }
        }))
    }))
}
