//! Bounds the memory that holds slices on their way to the device.

use std::collections::VecDeque;

/// The largest piece that an upload is cut into, so that staging one overlaps with sending another.
const LARGEST_PIECE: usize = 4 << 20;

pub(super) struct UploadStaging {
    limit: usize,
    /// The operation that frees each piece, and the piece's size, oldest first.
    pieces: VecDeque<(u64, usize)>,
    bytes: usize,
}

impl UploadStaging {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, pieces: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn piece_bytes(&self) -> usize {
        self.limit.min(LARGEST_PIECE)
    }

    pub(super) fn add(&mut self, number: u64, bytes: usize) {
        self.pieces.push_back((number, bytes));
        self.bytes += bytes;
    }

    /// The operation that has to end before `bytes` more fit, or zero if they do.
    pub(super) fn blocker_of(&mut self, bytes: usize, completed: u64) -> u64 {
        while let Some((_, freed)) = self.pieces.pop_front_if(|(number, _)| *number <= completed) {
            self.bytes -= freed;
        }
        let (mut excess, mut blocker) = ((self.bytes + bytes).saturating_sub(self.limit), 0);
        for &(number, freed) in &self.pieces {
            if excess == 0 {
                break;
            }
            (excess, blocker) = (excess.saturating_sub(freed), blocker.max(number));
        }
        blocker
    }

    pub(super) fn blocker_of_half(&mut self, completed: u64) -> u64 {
        self.blocker_of(self.limit / 2, completed)
    }
}
