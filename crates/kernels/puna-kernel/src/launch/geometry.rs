//! The grids and blocks of launches on a driver's device. Both are in the order x, y, z, where x runs along
//! the fastest dimension and z along all but the two fastest.

use puna_core::{Device, DeviceKind, Executor, Properties, Result};

use super::program::Program;

/// The widest block for a kernel that reads the rows around its own, so that a block shares them.
const WIDEST_WINDOW_BLOCK: usize = 64;
/// PoCL compiles a kernel again for each size of block, so only such a launch gets one that is no power of two.
const LEAST_FITTED_ITEMS: usize = 1 << 20;
const LEAST_FITTED_ROWS: usize = 256;

/// Refuses a tiling that no kernel could have on `device`.
#[track_caller]
pub(super) fn check_spec(
    device: &Device,
    program: &Program,
    executor: Executor,
    frame: &[usize],
    items_per_worker: usize,
) -> Result<()> {
    device.resolve_executor(executor)?;
    let workers = frame.iter().product::<usize>() / items_per_worker;
    program.check_limit(
        device,
        "workers in a frame",
        workers,
        device.properties().max_threads_per_block,
    )
}

#[inline]
pub(super) fn as_xyz(extents: &[usize]) -> [usize; 3] {
    let mut fastest_first = extents.iter().rev().copied();
    let (x, y) = (fastest_first.next(), fastest_first.next());
    [x.unwrap_or(1), y.unwrap_or(1), fastest_first.fold(1, usize::saturating_mul)]
}

/// A block of up to `threads` threads for a range of `units`, filled from x outwards.
#[inline]
pub(super) fn block_for(
    units: [usize; 3],
    threads: usize,
    has_windows: bool,
    device: &Properties,
) -> [usize; 3] {
    let (mut left, is_cpu) = (1 << threads.max(1).ilog2(), device.kind == DeviceKind::Cpu);
    if is_cpu && let Some(length) = part_of_row(units, threads.min(device.max_block_extents[0])) {
        return [length, 1, 1];
    }
    let widest = if has_windows && units[1] > 1 && !is_cpu { WIDEST_WINDOW_BLOCK } else { left };
    std::array::from_fn(|axis| {
        let fitting = units[axis].min(left).min(widest).next_power_of_two();
        let size = fitting.min(1 << device.max_block_extents[axis].max(1).ilog2());
        left >>= size.ilog2();
        size
    })
}

/// A long block that divides the rows of a large launch, so that a CPU's driver need not mask the end of each.
fn part_of_row(units: [usize; 3], most: usize) -> Option<usize> {
    let rows = units[1].saturating_mul(units[2]);
    let is_large = rows >= LEAST_FITTED_ROWS && rows.saturating_mul(units[0]) >= LEAST_FITTED_ITEMS;
    (most.div_ceil(2)..=most)
        .rev()
        .take_while(|_| is_large)
        .find(|&length| units[0].is_multiple_of(length))
}

/// `wanted`, lowered from z inwards until it is within `limits`, and its product within `most`.
#[inline]
pub(super) fn lowered(wanted: [usize; 3], most: usize, limits: [usize; 3]) -> [usize; 3] {
    let sizes = [0, 1, 2].map(|axis| wanted[axis].min(limits[axis]).max(1));
    if sizes.into_iter().fold(1, usize::saturating_mul) <= most {
        return sizes;
    }
    let mut left = most;
    sizes.map(|size| {
        let size = size.min(left).max(1);
        left /= size;
        size
    })
}

/// How many parts of `size` cover `length`. Sizes are mostly powers of two, and a launch has many to divide by.
#[inline]
pub(super) fn parts_covering(length: usize, size: usize) -> usize {
    if size.is_power_of_two() {
        (length >> size.ilog2()) + usize::from(length & (size - 1) != 0)
    } else {
        length.div_ceil(size)
    }
}
