//! Reductions and scans of each segment, with a frame for each.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{Element, Frame1, FrameOut, Part, PartIn, QueueKernelExt, Segments, kernel};

use crate::Operator;
use crate::lengths::{fit, invalid};

/// Few, since most segments are short, and elements of 256 bytes have to fit an OpenCL device's shared memory.
const ITEMS: usize = 64;
/// The most consecutive elements that one item combines before the frame combines the items.
const LONGEST_RUN: usize = 16;

#[kernel(crate = puna_kernel)]
fn reduce_segment<T: Element, O: Operator<T>>(
    mut frame: Frame1<ITEMS>,
    input: PartIn<T>,
    mut totals: FrameOut<T>,
    initial: T,
    operator: O,
) {
    let (length, run) = (input.len(), input.len().div_ceil(ITEMS).clamp(1, LONGEST_RUN));
    let total = frame.reduce_range(
        length.div_ceil(run),
        initial,
        |p| {
            let start = p.index() * run;
            let mut total = input[start];
            for position in start + 1..length.min(start + run) {
                total = operator.combine(total, input[position]);
            }
            total
        },
        |first, second| operator.combine(first, second),
    );
    frame.store(&mut totals, total);
}

#[kernel(crate = puna_kernel)]
fn scan_segment<T: Element, O: Operator<T>>(
    mut frame: Frame1<ITEMS>,
    input: PartIn<T>,
    mut out: Part<T>,
    operator: O,
) {
    frame.for_range(input.len(), |p| out[p] = input[p]);
    frame.scan_all(&mut out, |first, second| operator.combine(first, second));
}

#[kernel(crate = puna_kernel)]
fn exclusive_scan_segment<T: Element, O: Operator<T>>(
    mut frame: Frame1<ITEMS>,
    input: PartIn<T>,
    mut out: Part<T>,
    initial: T,
    operator: O,
) {
    frame.for_range(input.len(), |p| out[p] = input[p]);
    frame.exclusive_scan_all(&mut out, initial, |first, second| operator.combine(first, second));
}

#[track_caller]
fn require_room(length: usize, segments: &Segments) -> Result<()> {
    match segments.capacity() {
        needed if needed > length => {
            Err(invalid(format!("the input has {length} elements, but its segments need {needed}")))
        }
        _ => Ok(()),
    }
}

#[track_caller]
pub(crate) fn reduce<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    segments: &Segments,
    totals: ViewMut<'_, T>,
    initial: T,
    operator: impl Operator<T>,
) -> Result<()> {
    require_room(input.len(), segments)?;
    let count = segments.len().into();
    let totals = fit(queue, "the result of `segmented_reduce`", totals, &count)?;
    queue.launch(segments, reduce_segment((input, segments), totals, initial, operator))
}

/// With an `initial` value it is exclusive.
#[track_caller]
pub(crate) fn scan<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    segments: &Segments,
    out: ViewMut<'_, T>,
    initial: Option<T>,
    operator: impl Operator<T>,
) -> Result<()> {
    require_room(input.len(), segments)?;
    let length = input.length();
    let out = fit(queue, "the output of a scan", out, &length)?;
    let (input, out) = ((input, segments), (out, segments));
    match initial {
        None => queue.launch(segments, scan_segment(input, out, operator)),
        Some(initial) => {
            queue.launch(segments, exclusive_scan_segment(input, out, initial, operator))
        }
    }
}
