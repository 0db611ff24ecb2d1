//! How reductions and scans divide their input. A *tile* is combined by one item on the CPU, and elsewhere by a frame,
//! each of whose items takes a *run* of neighbouring elements.

use puna_core::Queue;
use puna_kernel::func;

use crate::{TILE, is_on_cpu};

/// The elements of a run. A frame combines its items' totals once for so many, and a CPU unrolls its loop that far.
pub(crate) const RUN: usize = 16;
/// The runs of a frame.
pub(crate) const RUNS: usize = 256;
/// A run of larger elements would not stay in registers, so they are moved one by one.
pub(crate) const MOST_BYTES_IN_CHUNKS: usize = 16;

/// The elements of a tile, where a frame has `runs` items.
pub(crate) fn tile_length(queue: &Queue, runs: usize) -> usize {
    if is_on_cpu(queue) { TILE } else { runs * RUN }
}

/// The position `steps` further on, in row-major order.
#[func(crate = puna_kernel)]
pub(crate) fn advanced<const D: usize>(
    from: [usize; D],
    steps: usize,
    extents: [usize; D],
) -> [usize; D] {
    let mut position = from;
    position[D - 1] += steps;
    for axis in (1..D).rev() {
        if position[axis] >= extents[axis] {
            position[axis - 1] += position[axis] / extents[axis];
            position[axis] %= extents[axis];
        }
    }
    position
}

/// The position `steps` further along the same row.
#[func(crate = puna_kernel)]
pub(crate) fn along<const D: usize>(from: [usize; D], steps: usize) -> [usize; D] {
    let mut position = from;
    position[D - 1] += steps;
    position
}
