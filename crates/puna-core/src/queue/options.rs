//! How a queue is made.

use std::sync::Arc;

use crate::hal::StreamOptions;
use crate::memory::Allocators;
use crate::{Allocator, Device, Error, Profile, Result};

/// Whose work a device starts first when several queues have some. It is a hint, which CUDA, HIP
/// and some OpenCL drivers take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Priority {
    /// After the others.
    Low,
    /// The driver's default.
    #[default]
    Normal,
    /// Before the others.
    High,
}

/// The options of [`Device::queue_with`].
///
/// ```
/// # use puna::{Priority, QueueOptions};
/// let options = QueueOptions::new().blocking(true).priority(Priority::High);
/// assert!(puna::default_device()?.queue_with(options)?.is_blocking());
/// # puna::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct QueueOptions {
    pub(super) blocking: bool,
    pub(super) stream: StreamOptions,
    pub(super) depth: usize,
    pub(super) staging_bytes: usize,
    pub(super) profile: Option<Profile>,
    allocators: Vec<Arc<dyn Allocator>>,
}

impl QueueOptions {
    /// The defaults, which [`Device::queue`] uses.
    pub fn new() -> Self {
        Self {
            blocking: false,
            stream: StreamOptions::default(),
            depth: 1024,
            staging_bytes: 256 << 20,
            profile: None,
            allocators: Vec::new(),
        }
    }

    /// Whether submitting an operation waits for it, and returns its failure. Off by default.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// The priority, which is `Normal` by default.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.stream.priority = priority;
        self
    }

    /// Whether events take the time, for [`Event::elapsed_since`](crate::Event::elapsed_since). Off
    /// by default, as it costs a little.
    pub fn timing(mut self, timing: bool) -> Self {
        self.stream.timing = timing;
        self
    }

    /// Adds the count and time of each of the queue's kernels, copies and fills to `profile`.
    pub fn profile(self, profile: &Profile) -> Self {
        Self { profile: Some(profile.clone()), ..self }
    }

    /// How many unfinished operations make a producer wait: 1,024 by default. Tasks never wait.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// How many bytes of slices, copied aside for unfinished uploads, make a producer wait: 256 MiB
    /// by default. Tasks never wait.
    pub fn staging_bytes(self, staging_bytes: usize) -> Self {
        Self { staging_bytes, ..self }
    }

    /// Takes the memory of the allocator's location from it, instead of from the device's allocator.
    pub fn allocator(mut self, allocator: Arc<dyn Allocator>) -> Self {
        self.allocators.push(allocator);
        self
    }

    /// Checks the options, and returns what a queue made with them allocates from.
    #[track_caller]
    pub(super) fn checked_allocators(&self, device: &Device) -> Result<Allocators> {
        if self.depth == 0 || self.staging_bytes == 0 {
            return Err(Error::invalid("a queue's depth and staging bytes must be at least 1"));
        }
        let mut allocators = device.allocators();
        for allocator in &self.allocators {
            device.check_owns(&**allocator)?;
            allocators[allocator.location() as usize] = Some(allocator.clone());
        }
        Ok(allocators)
    }
}

impl Default for QueueOptions {
    fn default() -> Self {
        Self::new()
    }
}
