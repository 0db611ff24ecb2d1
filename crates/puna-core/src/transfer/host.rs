//! Copies and fills between addresses that the host can reach.

use std::ops::Range;

use super::plan::{FillPattern, Plan, step_count, step_offsets};
use crate::hal::{Address, Workers};

/// Less than this is not worth handing to another thread.
const LEAST_BYTES_PER_WORKER: usize = 1 << 20;
/// A fill repeats a block of about this size, which stays in the fastest cache.
const FILL_BLOCK_BYTES: usize = 16 << 10;

/// The workers of a queue whose device is not the CPU.
pub(crate) struct OneThread;

// SAFETY: it calls each part once, in turn.
unsafe impl Workers for OneThread {
    fn count(&self) -> usize {
        1
    }

    fn run(&self, parts: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..parts).for_each(job);
    }
}

/// # Safety
///
/// Both boxes are host-addressable, do not overlap, and are this operation's to use.
pub(crate) unsafe fn copy_on_host(workers: &dyn Workers, plan: &Plan, from: Address, to: Address) {
    for_each_run(workers, plan, 1, &|(from_row, to_row), bytes| {
        let (from, to) = (from.advanced(from_row + bytes.start), to.advanced(to_row + bytes.start));
        // SAFETY: the run lies within one row of each box, and no other run shares it.
        unsafe { to.host.copy_from_nonoverlapping(from.host, bytes.len()) };
    });
}

/// # Safety
///
/// The box is host-addressable, and this operation's to use.
pub(crate) unsafe fn fill_on_host(
    workers: &dyn Workers,
    plan: &Plan,
    to: Address,
    pattern: &FillPattern,
) {
    for_each_run(workers, plan, pattern.0.len(), &|(_, to_row), bytes| {
        let start = to.advanced(to_row + bytes.start).host;
        // SAFETY: the run lies within one row of the box, and no other run shares it.
        repeat(unsafe { std::slice::from_raw_parts_mut(start, bytes.len()) }, &pattern.0);
    });
}

fn repeat(run: &mut [u8], pattern: &[u8]) {
    if let [byte] = pattern {
        return run.fill(*byte);
    }
    run[..pattern.len()].copy_from_slice(pattern);
    let (mut filled, mut block) = (pattern.len(), pattern.len());
    while filled < run.len() {
        let len = block.min(run.len() - filled);
        run.copy_within(..len, filled);
        filled += len;
        if block < FILL_BLOCK_BYTES {
            block = filled;
        }
    }
}

/// Shares the bytes of a box evenly among the workers, cutting only at multiples of `unit`. `visit`
/// gets the offsets of a row, and a non-empty run of bytes within it.
fn for_each_run(
    workers: &dyn Workers,
    plan: &Plan,
    unit: usize,
    visit: &(dyn Fn((usize, usize), Range<usize>) + Sync),
) {
    let total = plan.row_bytes * step_count(&plan.dimensions);
    let parts = (total / LEAST_BYTES_PER_WORKER).clamp(1, workers.count());
    let share = total.div_ceil(parts).next_multiple_of(unit);
    let visit_part = |part: usize| {
        let (mut next, end) = (part * share, total.min((part + 1) * share));
        while next < end {
            let (row, start) = (next / plan.row_bytes, next % plan.row_bytes);
            let len = (plan.row_bytes - start).min(end - next);
            visit(step_offsets(&plan.dimensions, row), start..start + len);
            next += len;
        }
    };
    if parts == 1 { visit_part(0) } else { workers.run(parts, &visit_part) }
}
