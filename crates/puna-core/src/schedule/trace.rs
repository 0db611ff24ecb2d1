//! What a timeline tells `tracing`.
//!
//! The fields `name`, `tid` and `ph` mean what they do in the Trace Event Format, so a subscriber
//! that passes them on draws each queue as a track: one long slice that names it, with its
//! operations below.

use tracing::span::EnteredSpan;
use tracing::{debug, debug_span};

use super::{OperationLabel, Timeline};

const TARGET: &str = "puna::queue";

/// Keeps the tracks of queues apart from those of threads.
const FIRST_TRACK: u64 = 1_000_000;

impl Timeline {
    pub(crate) fn trace_opening(&self) {
        debug!(
            target: TARGET,
            name = format_args!("queue {} on {}", self.id(), self.device()),
            ph = "B",
            tid = self.track(),
        );
    }

    pub(super) fn trace_closing(&self) {
        debug!(
            target: TARGET,
            name = format_args!("queue {} on {}", self.id(), self.device()),
            ph = "E",
            tid = self.track(),
        );
    }

    /// Covers the time in which operation `number` runs.
    #[inline]
    pub(super) fn running(&self, number: u64, label: OperationLabel) -> EnteredSpan {
        let span = debug_span!(
            target: TARGET,
            "operation",
            name = label.name,
            queue = self.id().get(),
            number,
            site = %label.site,
            tid = self.track(),
        );
        span.entered()
    }

    /// Covers the calls that hand operation `number` to the driver, on the track of their thread.
    #[inline]
    pub(super) fn issuing(&self, number: u64, label: OperationLabel) -> EnteredSpan {
        let queue = self.id().get();
        debug_span!(target: TARGET, "issue", operation = label.name, queue, number).entered()
    }

    fn track(&self) -> u64 {
        FIRST_TRACK + self.id().get()
    }
}

/// The label, if somebody listened to the operation being issued, and so wants to see it run.
#[inline]
pub(super) fn followed(issuing: &EnteredSpan, label: OperationLabel) -> Option<OperationLabel> {
    (!issuing.is_disabled()).then_some(label)
}
