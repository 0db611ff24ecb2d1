//! The caching policy's bookkeeping. It deals in offsets and marks, and never calls a driver.
#![forbid(unsafe_code)]

mod heap;
mod shelf;

pub(crate) use heap::{Heap, HeapPiece};
pub(crate) use shelf::{Shelf, Shelved};

/// Every piece starts at, and is as long as, a multiple of this: a GPU's memory transaction.
pub(crate) const GRANULE: usize = 256;
/// Blocks up to this size have segments of their own, so that none keeps a large segment from going
/// back, and can be shelved.
pub(crate) const LARGEST_SMALL_BLOCK: usize = 1 << 20;

/// The size of the piece for a block. A `Layout` leaves room for this not to overflow.
#[inline]
pub(crate) fn rounded(bytes: usize) -> usize {
    bytes.next_multiple_of(GRANULE)
}
