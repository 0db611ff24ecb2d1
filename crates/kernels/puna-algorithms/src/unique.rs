//! `unique`: count the elements of each chunk that start a run of equal ones, and let each chunk fill its own stretch.

use puna_core::{DeviceVec, Queue, Result, View};
use puna_kernel::total_order::ordinal;
use puna_kernel::{Atomic, Frame1, FrameOut, Frames, Number, QueueKernelExt, Table, func, kernel};

use crate::chunks::Chunks;
use crate::queue::require_countable;
use crate::{Plus, QueueAlgorithmsExt};

const ITEMS: usize = 256;
/// The consecutive elements that one item takes between two scans.
const STRETCH: usize = 8;
const TILE: usize = ITEMS * STRETCH;
const CHUNKS_PER_PROCESSOR: usize = 8;

#[func(crate = puna_kernel)]
fn is_new<T: Number>(input: Table<T>, position: usize) -> bool {
    position == 0 || ordinal(input[position]) != ordinal(input[position - 1])
}

/// How many are new in the stretch from `first`, which is cut off at `end`.
#[func(crate = puna_kernel)]
fn new_in_stretch<T: Number>(input: Table<T>, first: usize, end: usize) -> u32 {
    (first..end.min(first + STRETCH)).map(|position| is_new(input, position) as u32).sum()
}

#[kernel(crate = puna_kernel)]
fn count_new<T: Number>(
    mut frame: Frame1<ITEMS>,
    input: Table<T>,
    chunks: Chunks,
    mut counts: FrameOut<u32>,
) {
    let (start, end) = chunks.bounds(frame.index(), input.len());
    let own = frame.map(|i| {
        let firsts = (start + i.local() * STRETCH..end).step_by(TILE);
        firsts.map(|first| new_in_stretch(input, first, end)).sum::<u32>()
    });
    let count = frame.sum(&own);
    frame.store(&mut counts, count);
}

#[kernel(crate = puna_kernel)]
fn keep_new<T: Number>(
    mut frame: Frame1<ITEMS>,
    input: Table<T>,
    chunks: Chunks,
    counts: Table<u32>,
    out: Atomic<T>,
) {
    let chunk = frame.index();
    let (start, end) = chunks.bounds(chunk, input.len());
    let mut kept = frame.reduce_range(chunk, 0, |p| counts[p.index()], |a, b| a + b);
    for tile in (start..end).step_by(TILE) {
        let mut places = frame.map(|i| new_in_stretch(input, tile + i.local() * STRETCH, end));
        kept = frame.exclusive_scan(&mut places, kept, |a, b| a + b);
        frame.for_each(|i| {
            let (first, mut place) = (tile + i.local() * STRETCH, places[i] as usize);
            for position in first..end.min(first + STRETCH) {
                if is_new(input, position) {
                    out.store(i, place, input[position]);
                    place += 1;
                }
            }
        });
    }
}

#[track_caller]
pub(crate) fn unique<T: Number>(
    queue: &Queue,
    input: View<'_, T>,
    out: &mut DeviceVec<T>,
) -> Result<()> {
    require_countable("unique", input.len())?;
    let chunks = Chunks::new(queue, CHUNKS_PER_PROCESSOR, TILE, input.len());
    let (each_chunk, mut counts) = (Frames([chunks.count]), queue.alloc(chunks.count)?);
    queue.launch(each_chunk, count_new(input, chunks, &mut counts))?;
    out.clear(queue)?;
    queue.reduce(&counts, out.storage_mut().1, 0, Plus)?;
    queue.launch(each_chunk, keep_new(input, chunks, &counts, out))
}
