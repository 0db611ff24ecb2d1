//! Dividing a list among a fixed number of frames or items, which need not know its length before they run.

use puna_core::Queue;
use puna_kernel::{Value, func};

/// Consecutive stretches of a list. Each is a whole number of units long, so a short list leaves the last ones empty.
#[derive(Clone, Copy, Value)]
#[puna(crate = puna_kernel)]
pub(crate) struct Chunks {
    pub count: usize,
    unit: usize,
}

impl Chunks {
    /// At least one, and up to `per_processor` for each of the device's cores or multiprocessors.
    pub fn new(queue: &Queue, per_processor: usize, unit: usize, capacity: usize) -> Self {
        let most = queue.device().properties().multiprocessors * per_processor;
        Self { count: capacity.div_ceil(unit).min(most).max(1), unit }
    }
}

#[func(crate = puna_kernel)]
impl Chunks {
    fn span(self, length: usize) -> usize {
        length.div_ceil(self.count * self.unit).max(1) * self.unit
    }

    /// How many are not empty.
    pub fn used(self, length: usize) -> usize {
        length.div_ceil(self.span(length))
    }

    /// Where one starts and ends.
    pub fn bounds(self, chunk: usize, length: usize) -> (usize, usize) {
        let span = self.span(length);
        ((chunk * span).min(length), (chunk * span + span).min(length))
    }
}
