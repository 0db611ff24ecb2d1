//! How a kernel reports its failure.

use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::{Error, KernelFailure};

/// How many numbers a failure can bring for its message.
pub const ABORT_VALUES: usize = 30;

/// Where the first kernel to fail on a stream says so.
///
/// A failing thread swaps its launch's [scratch word](super::SCRATCH_WORDS) from zero, atomically. The thread
/// that succeeds stores the fields. They need no atomics, and so can be in the host's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct AbortRecord {
    /// Names the launch. Zero until one fails.
    pub ticket: u32,
    /// An index into the launch's abort sites.
    pub site: u32,
    /// Who failed.
    pub culprit: Culprit,
    /// The numbers for the site's message, each as its bits.
    pub values: [u64; ABORT_VALUES],
}

/// An [`AbortRecord`] that a device may be writing. All zeros are a valid one.
#[derive(Debug)]
#[repr(C)]
pub struct LiveAbortRecord {
    ticket: AtomicU32,
    site: AtomicU32,
    culprit: AtomicU64,
    values: [AtomicU64; ABORT_VALUES],
}

const _: () = assert!(size_of::<LiveAbortRecord>() == size_of::<AbortRecord>());

impl LiveAbortRecord {
    /// Makes it say that no kernel has failed.
    pub fn clear(&self) {
        self.ticket.store(0, Ordering::SeqCst);
    }

    /// The record, if a kernel has failed.
    #[inline]
    pub fn read(&self) -> Option<AbortRecord> {
        let ticket = self.ticket.load(Ordering::Acquire);
        (ticket != 0).then(|| AbortRecord {
            ticket,
            site: self.site.load(Ordering::Relaxed),
            culprit: Culprit(self.culprit.load(Ordering::Relaxed)),
            values: self.values.each_ref().map(|value| value.load(Ordering::Relaxed)),
        })
    }
}

/// The number of an item when its launch is counted in row-major order, which does not change if the launch runs
/// as one row. With the top bit set it stands for the frame that starts at that item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Culprit(pub u64);

impl Culprit {
    /// The bit that marks a frame.
    pub const FRAME: u64 = 1 << 63;
    /// Stands for a failure after the items have ended.
    pub const NOBODY: Self = Self(u64::MAX);

    fn index_in(self, extents: &[usize]) -> Vec<usize> {
        let (mut index, mut rest) = (vec![0; extents.len()], (self.0 & !Self::FRAME) as usize);
        for (coordinate, extent) in index.iter_mut().zip(extents).rev() {
            (*coordinate, rest) = (rest % extent.max(&1), rest / extent.max(&1));
        }
        index
    }
}

/// Where in a kernel a failure comes from.
#[derive(Clone, Debug, Default)]
pub struct AbortSource {
    /// The kernel's source file.
    pub file: &'static str,
    /// The line in that file, or zero for a failure of the launch as a whole, which has no place and no culprit.
    pub line: u32,
    /// As [`KernelFailure::parameter`].
    pub parameter: Option<String>,
    /// As [`KernelFailure::axis`].
    pub axis: Option<usize>,
}

impl AbortSource {
    /// The error of a launch of `kernel` over `range` that failed here, worded alike for every engine.
    pub fn error(
        &self,
        kernel: &str,
        message: &str,
        culprit: Option<Culprit>,
        range: &[usize],
    ) -> Error {
        let Self { file, line, parameter, axis } = self.clone();
        let culprit = culprit.filter(|&culprit| line > 0 && culprit != Culprit::NOBODY);
        let place = if line > 0 { format!(" at {file}:{line}") } else { String::new() };
        let index_if = |frame_bit| {
            let culprit = culprit.filter(|culprit| culprit.0 & Culprit::FRAME == frame_bit);
            culprit.map(|culprit| culprit.index_in(range))
        };
        Error::from_kernel(
            format!("kernel `{kernel}` failed{place}: {message}"),
            KernelFailure {
                item: index_if(0),
                frame_origin: index_if(Culprit::FRAME),
                parameter,
                axis,
            },
        )
    }
}

/// Words a failure, given the values of its record. It may run the user's code, and does not panic.
pub type AbortWording = Box<dyn Fn(&[u64]) -> String + Send + Sync>;

/// A place in a kernel that can fail the launch.
pub struct AbortSite {
    /// Where it is.
    pub source: AbortSource,
    /// What happened.
    pub message: AbortWording,
}

impl fmt::Debug for AbortSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
