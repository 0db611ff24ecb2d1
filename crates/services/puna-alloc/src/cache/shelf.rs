//! Small dropped blocks that one queue can take again at once, by exact size.

use puna_core::internal::Record;

use super::{GRANULE, HeapPiece, LARGEST_SMALL_BLOCK};

const ROW_BITS: u32 = 5;

/// A piece, with the tracking record that it last had.
pub(crate) struct Shelved {
    pub(crate) record: Box<Record>,
    pub(crate) piece: HeapPiece,
}

#[derive(Default)]
pub(crate) struct Shelf {
    /// A size hashes to one row, which holds one size at a time. Empty until first needed.
    rows: Vec<ShelfRow>,
    bytes: usize,
    capacity: usize,
}

#[derive(Default)]
struct ShelfRow {
    size: usize,
    blocks: Vec<Shelved>,
}

#[inline]
fn row_of(size: usize) -> usize {
    // Fibonacci hashing, which spreads powers of two as well as neighbours.
    (((size / GRANULE) as u32).wrapping_mul(0x9E37_79B9) >> (u32::BITS - ROW_BITS)) as usize
}

impl Shelf {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The block of this size that was dropped last, whose memory is the likeliest to be in a cache.
    #[inline]
    pub(crate) fn take(&mut self, size: usize, alignment: usize) -> Option<Shelved> {
        let row = self.rows.get_mut(row_of(size)).filter(|row| row.size == size)?;
        let block = row.blocks.pop_if(|block| block.piece.position & (alignment - 1) == 0)?;
        self.bytes -= block.piece.size;
        Some(block)
    }

    /// Keeps `block`, or returns it if there is no place for it.
    #[inline]
    pub(crate) fn put(&mut self, size: usize, block: Shelved) -> Option<Shelved> {
        if size > LARGEST_SMALL_BLOCK || self.bytes + block.piece.size > self.capacity {
            return Some(block);
        }
        if self.rows.is_empty() {
            self.rows.resize_with(1 << ROW_BITS, ShelfRow::default);
        }
        let row = &mut self.rows[row_of(size)];
        if row.size != size && !row.blocks.is_empty() {
            return Some(block);
        }
        self.bytes += block.piece.size;
        row.size = size;
        row.blocks.push(block);
        None
    }

    pub(crate) fn clear(&mut self) -> Vec<Shelved> {
        self.bytes = 0;
        self.rows.iter_mut().flat_map(|row| row.blocks.drain(..)).collect()
    }

    /// Refuses all blocks from now on.
    pub(crate) fn close(&mut self) {
        self.capacity = 0;
    }
}
