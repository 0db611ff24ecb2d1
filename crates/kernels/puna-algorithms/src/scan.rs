//! Scans in two passes over the input: one finds each tile's total, and one scans each tile from the totals
//! before it. No frame waits for another, which not every device could promise.

use puna_core::{Buffer, Length, Queue, Result, View, ViewMut};
use puna_kernel::{Element, Frame1, Item, QueueKernelExt, Scatter, Table, Value, func, kernel};

use crate::function::Identity;
use crate::reduce::{Totals, is_integer};
use crate::runs::{MOST_BYTES_IN_CHUNKS, RUN, RUNS, tile_length};
use crate::{Operator, TILE, is_on_cpu};

/// A core's part of a shorter input stays in tiles, which the CPU shares out only if that pays.
const LEAST_STRETCH: usize = 64 * TILE;
/// The elements that the CPU holds at once. A whole run would not fit its registers.
const CPU_RUN: usize = 8;

/// What a scan does, besides whether it is exclusive.
#[derive(Clone, Copy, Value)]
#[puna(crate = puna_kernel)]
struct Scanning<T, O> {
    /// The first result, if it is exclusive.
    initial: Option<T>,
    operator: O,
    /// Whether it reads its output, and not its input.
    is_in_place: bool,
}

#[func(crate = puna_kernel)]
impl<T: Element, O: Operator<T>> Scanning<T, O> {
    fn after(self, before: Option<T>, value: T) -> T {
        match before {
            Some(before) => self.operator.combine(before, value),
            None => value,
        }
    }

    /// The combination of all that precedes `tile`.
    fn before(self, running_totals: &Table<T>, tile: usize) -> Option<T> {
        if tile == 0 {
            self.initial
        } else {
            Some(self.after(self.initial, running_totals[tile - 1]))
        }
    }

    /// # Safety
    ///
    /// The `N` elements from `start` on lie within the views that are in use, and no other item reaches them.
    unsafe fn read<const N: usize>(
        self,
        i: Item,
        input: &Table<T>,
        out: &Scatter<T>,
        start: usize,
    ) -> [T; N] {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_in_place {
                out.read_chunk::<N, 1>(i, start)
            } else {
                input.read_chunk::<N>(start)
            }
        }
    }

    /// Scans `N` elements, where `before` combines all that precede them. It gives the last result and the last
    /// element, so an exclusive scan never applies its operator to the element that no result includes.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read).
    unsafe fn scan<const N: usize, const EXCLUSIVE: bool>(
        self,
        i: Item,
        input: &Table<T>,
        out: &Scatter<T>,
        start: usize,
        before: Option<T>,
    ) -> [T; 2] {
        // SAFETY: the caller's promise.
        let elements = unsafe { self.read::<N>(i, input, out, start) };
        let mut results = elements;
        results[0] =
            if EXCLUSIVE { before.unwrap_or(elements[0]) } else { self.after(before, elements[0]) };
        for step in 1..N {
            results[step] =
                self.operator.combine(results[step - 1], elements[step - EXCLUSIVE as usize]);
        }
        // SAFETY: the caller's promise.
        unsafe { out.write_chunk::<N, 1>(i, start, results) };
        [results[N - 1], elements[N - 1]]
    }

    /// Scans the elements from `start` up to `end`, `N` at a time.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read) of them all.
    unsafe fn scan_stretch<const N: usize, const EXCLUSIVE: bool>(
        self,
        i: Item,
        input: &Table<T>,
        out: &Scatter<T>,
        [start, end]: [usize; 2],
        first_before: Option<T>,
    ) {
        let (mut next, mut before) = (start, first_before);
        while next < end {
            let is_run = const { size_of::<T>() <= MOST_BYTES_IN_CHUNKS } && next + N <= end;
            // SAFETY: the caller's promise.
            let [result, element] = unsafe {
                if const { size_of::<T>() <= MOST_BYTES_IN_CHUNKS } && is_run {
                    self.scan::<N, EXCLUSIVE>(i, input, out, next, before)
                } else {
                    self.scan::<1, EXCLUSIVE>(i, input, out, next, before)
                }
            };
            next += if is_run { N } else { 1 };
            if next < end {
                before =
                    Some(if EXCLUSIVE { self.operator.combine(result, element) } else { result });
            }
        }
    }
}

/// Each run is read twice, the second time from a cache, which spares the registers that would hold it in between.
///
/// # Safety
///
/// The range has an item for each run of `out`. Unless the scan is in place, `input` is as long.
#[kernel(crate = puna_kernel)]
unsafe fn scan_tiles<T: Element, O: Operator<T>, const EXCLUSIVE: bool>(
    mut frame: Frame1<RUNS>,
    input: Table<T>,
    running_totals: Table<T>,
    out: Scatter<T>,
    scanning: Scanning<T, O>,
) {
    let operator = scanning.operator;
    let mut before = frame.map(|i| {
        let start = i.index() * RUN;
        // Nothing follows the last run, so it needs no total, and all others are whole.
        if start + RUN >= out.len() {
            None
        } else if const { size_of::<T>() <= MOST_BYTES_IN_CHUNKS } {
            // SAFETY: the run is this item's.
            let elements = unsafe { scanning.read::<RUN>(i, &input, &out, start) };
            let mut total = elements[0];
            for step in 1..RUN {
                total = operator.combine(total, elements[step]);
            }
            Some(total)
        } else {
            let mut total = None;
            for step in 0..RUN {
                // SAFETY: the run is this item's.
                let [element] = unsafe { scanning.read::<1>(i, &input, &out, start + step) };
                total = Some(scanning.after(total, element));
            }
            total
        }
    });
    let before_tile = scanning.before(&running_totals, frame.index());
    frame.exclusive_scan(&mut before, before_tile, |first, second| match second {
        Some(second) => Some(scanning.after(first, second)),
        None => first,
    });
    frame.for_each(|i| {
        let run = [i.index() * RUN, (i.index() * RUN + RUN).min(out.len())];
        // SAFETY: the run is this item's.
        unsafe { scanning.scan_stretch::<RUN, EXCLUSIVE>(i, &input, &out, run, before[i]) };
    });
}

/// Each item scans a stretch of `length` elements, which are whole tiles.
///
/// # Safety
///
/// Unless the scan is in place, `input` is as long as `out`.
#[kernel(crate = puna_kernel)]
unsafe fn scan_by_item<T: Element, O: Operator<T>, const EXCLUSIVE: bool>(
    i: Item,
    input: Table<T>,
    running_totals: Table<T>,
    out: Scatter<T>,
    scanning: Scanning<T, O>,
    length: usize,
) {
    let start = i.index() * length;
    let stretch = [start, (start + length).min(out.len())];
    let before = scanning.before(&running_totals, start / TILE);
    // SAFETY: the stretch is this item's.
    unsafe { scanning.scan_stretch::<CPU_RUN, EXCLUSIVE>(i, &input, &out, stretch, before) };
}

/// For each tile but perhaps the last, the combination of all elements up to its end. `depth` counts the scans of totals
/// that this is a part of.
#[track_caller]
fn running_totals<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    operator: impl Operator<T>,
    depth: usize,
) -> Result<Buffer<T>> {
    let tile = tile_length(queue, RUNS);
    // Deeper scans have the kernels of the second, so a rehearsal goes that far whatever its length.
    if input.len() <= tile && !(queue.is_rehearsal() && depth < 2) {
        return queue.alloc(0);
    }
    let needed = match input.device_length() {
        Some(_) => input,
        None => input.slice(..input.len().saturating_sub(1) / tile * tile)?,
    };
    let mut totals = Totals::of::<RUNS, _, 1>(queue, needed, Identity, operator)?;
    if totals.values.len() > 1 || queue.is_rehearsal() {
        scan::<T, false>(queue, None, totals.view_mut()?, None, operator, depth + 1)?;
    }
    Ok(totals.values)
}

/// Scans `input`, or without one `out` itself.
#[track_caller]
fn scan<T: Element, const EXCLUSIVE: bool>(
    queue: &Queue,
    input: Option<View<'_, T>>,
    out: ViewMut<'_, T>,
    initial: Option<T>,
    operator: impl Operator<T>,
    depth: usize,
) -> Result<()> {
    let (length, is_in_place) = (out.length(), input.is_none());
    // The kernels go by the length of `out`, so the input's room is all that has to suit them.
    assert!(input.is_none_or(|input| input.len() >= out.len()), "the output has been fitted");
    let scanning = Scanning { initial, operator, is_in_place };
    let stretch = is_on_cpu(queue).then(|| stretch_length::<T>(queue, &length));
    let mut totalled = input.unwrap_or(out.view());
    if let Some(stretch) = stretch.filter(|&stretch| stretch > TILE) {
        // This ends with the first element of the last stretch.
        totalled = totalled.storage().slice(..(out.len() - 1) / stretch * stretch + 1)?;
    }
    let running = running_totals(queue, totalled, operator, depth)?;
    let input = input.map_or(running.view(), View::storage);
    if let Some(stretch) = stretch {
        // SAFETY: the assertion.
        let call =
            unsafe { scan_by_item::<T, _, EXCLUSIVE>(input, &running, out, scanning, stretch) };
        queue.launch(length.div_ceil(stretch), if is_in_place { call } else { call.overwriting() })
    } else {
        // SAFETY: the assertion, and the range has an item for each run.
        let call = unsafe { scan_tiles::<T, _, EXCLUSIVE>(input, &running, out, scanning) };
        queue.launch(length.div_ceil(RUN), if is_in_place { call } else { call.overwriting() })
    }
}

/// The elements that one item scans on the CPU. With one stretch for each core, the first pass can leave out the last
/// stretch. Floats keep to tiles, or their rounding would depend on whether the length is on the host.
fn stretch_length<T: Element>(queue: &Queue, length: &Length) -> usize {
    let for_core = length.capacity().div_ceil(queue.device().properties().multiprocessors);
    match is_integer::<T>() && length.on_host().is_some() && for_core >= LEAST_STRETCH {
        true => for_core.next_multiple_of(TILE),
        false => TILE,
    }
}

/// `out` has been [fitted](crate::lengths::fit) to the length of `input`.
#[track_caller]
pub(crate) fn inclusive<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    operator: impl Operator<T>,
) -> Result<()> {
    scan::<T, false>(queue, Some(input), out, None, operator, 0)
}

/// `out` has been [fitted](crate::lengths::fit) to the length of `input`.
#[track_caller]
pub(crate) fn exclusive<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    initial: T,
    operator: impl Operator<T>,
) -> Result<()> {
    scan::<T, true>(queue, Some(input), out, Some(initial), operator, 0)
}

#[track_caller]
pub(crate) fn inclusive_in_place<T: Element>(
    queue: &Queue,
    values: ViewMut<'_, T>,
    operator: impl Operator<T>,
) -> Result<()> {
    scan::<T, false>(queue, None, values, None, operator, 0)
}

#[track_caller]
pub(crate) fn exclusive_in_place<T: Element>(
    queue: &Queue,
    values: ViewMut<'_, T>,
    initial: T,
    operator: impl Operator<T>,
) -> Result<()> {
    scan::<T, true>(queue, None, values, Some(initial), operator, 0)
}
