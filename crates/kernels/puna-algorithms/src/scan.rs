//! Scans in two passes over the input: one finds each tile's total, and one scans each tile from the totals
//! before it. No frame waits for another, which not every device could promise.

use puna_core::{Buffer, Queue, Result, View, ViewMut};
use puna_kernel::{Element, Frame1, In, Item, Out, QueueKernelExt, Scatter, Table, kernel};

use crate::function::Identity;
use crate::reduce::tile_totals;
use crate::{Operator, TILE, is_on_cpu};

#[kernel(crate = puna_kernel)]
fn scan_tiles<T: Element, O: Operator<T>>(
    mut frame: Frame1<TILE>,
    input: In<T>,
    running_totals: Table<T>,
    mut out: Out<T>,
    operator: O,
) {
    let (tile, mut values) = (frame.index(), frame.map(|i| input[i]));
    frame.scan(&mut values, |first, second| operator.combine(first, second));
    if tile == 0 {
        frame.for_each(|i| out[i] = values[i]);
    } else {
        let before = running_totals[tile - 1];
        frame.for_each(|i| out[i] = operator.combine(before, values[i]));
    }
}

#[kernel(crate = puna_kernel)]
fn exclusive_scan_tiles<T: Element, O: Operator<T>>(
    mut frame: Frame1<TILE>,
    input: In<T>,
    running_totals: Table<T>,
    mut out: Out<T>,
    initial: T,
    operator: O,
) {
    let (tile, mut values) = (frame.index(), frame.map(|i| input[i]));
    let before =
        if tile == 0 { initial } else { operator.combine(initial, running_totals[tile - 1]) };
    frame.exclusive_scan(&mut values, before, |first, second| operator.combine(first, second));
    frame.for_each(|i| out[i] = values[i]);
}

/// Elements for each turn of a tile's loop. A constant count is unrolled, which removes the loop's own tests.
const RUN: usize = 16;

/// `initial` is `(true, first value)` for an exclusive scan, and `(false, anything)` for an inclusive one.
#[kernel(crate = puna_kernel)]
fn scan_tile_by_item<T: Element, O: Operator<T>>(
    i: Item,
    input: Table<T>,
    running_totals: Table<T>,
    out: Scatter<T>,
    initial: (bool, T),
    operator: O,
) {
    let (tile, (is_exclusive, initial)) = (i.index(), initial);
    let (start, end) = (tile * TILE, (tile * TILE + TILE).min(input.len()).min(out.len()));
    let first = if is_exclusive { initial } else { input[start] };
    let mut total = match (tile, is_exclusive) {
        (0, _) => first,
        (_, true) => operator.combine(first, running_totals[tile - 1]),
        (_, false) => operator.combine(running_totals[tile - 1], first),
    };
    // SAFETY: the positions lie in this item's tile, and within both views.
    unsafe {
        out.write(i, start, total);
        let mut next = start + 1;
        while next + RUN <= end {
            for offset in 0..RUN {
                total = operator
                    .combine(total, input.read_unchecked(next + offset - is_exclusive as usize));
                out.write_unchecked(i, next + offset, total);
            }
            next += RUN;
        }
        for position in next..end {
            total = operator.combine(total, input.read_unchecked(position - is_exclusive as usize));
            out.write_unchecked(i, position, total);
        }
    }
}

/// For each tile but the last, the combination of all elements up to its end.
#[track_caller]
fn running_totals<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    operator: impl Operator<T>,
) -> Result<Buffer<T>> {
    let whole_tiles = input.slice(..input.len().saturating_sub(1) / TILE * TILE)?;
    let totals = tile_totals(queue, whole_tiles, Identity, operator)?;
    if totals.len() <= 1 {
        return Ok(totals);
    }
    let mut running = queue.alloc_like(&totals)?;
    inclusive(queue, totals.view(), running.view_mut(), operator)?;
    Ok(running)
}

#[track_caller]
pub(crate) fn inclusive<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    operator: impl Operator<T>,
) -> Result<()> {
    let running = running_totals(queue, input, operator)?;
    if is_on_cpu(queue) {
        let call = scan_tile_by_item(input, &running, out, (false, T::zeroed()), operator);
        return queue.launch(input.len().div_ceil(TILE), call.overwriting());
    }
    queue.launch(input.len(), scan_tiles(input, &running, out, operator))
}

#[track_caller]
pub(crate) fn exclusive<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    initial: T,
    operator: impl Operator<T>,
) -> Result<()> {
    let running = running_totals(queue, input, operator)?;
    if is_on_cpu(queue) {
        let call = scan_tile_by_item(input, &running, out, (true, initial), operator);
        return queue.launch(input.len().div_ceil(TILE), call.overwriting());
    }
    queue.launch(input.len(), exclusive_scan_tiles(input, &running, out, initial, operator))
}
