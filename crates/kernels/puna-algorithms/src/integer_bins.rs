//! Histograms of integers, whose bins divide a range as evenly as whole numbers can.

use std::ops::{Bound, RangeBounds};

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{Bins, In, Integer, Item, QueueKernelExt, Table, Value, kernel};

use crate::even_bins::{bin_among, room_for_edges};
use crate::lengths::{fit_exactly, invalid, range_of};

/// A value's *offset* is its distance from `low`, and `last` is the greatest that is counted.
#[derive(Clone, Copy, Value)]
#[puna(crate = puna_kernel)]
struct Division {
    low: u64,
    last: u64,
    /// If each bin is a power of two wide, its exponent. There are then no edges.
    shift: Option<u32>,
    bins_per_unit: f32,
}

#[kernel(crate = puna_kernel)]
fn count_integers<T: Integer, const D: usize>(
    i: Item<D>,
    input: In<T, D>,
    edges: Table<u64>,
    mut bins: Bins<u32>,
    division: Division,
) {
    // A value below the range wraps to an offset past it.
    let offset = input[i].cast::<u64>().wrapping_sub(division.low);
    if offset <= division.last {
        let bin = match division.shift {
            Some(shift) => (offset >> shift) as usize,
            None => bin_among(&edges, offset, (offset as f32 * division.bins_per_unit) as usize),
        };
        bins.add(i, bin, 1);
    }
}

fn widened<T: Integer>(value: T) -> i128 {
    if T::MIN < T::ZERO { value.cast::<i64>().into() } else { value.cast::<u64>().into() }
}

#[track_caller]
pub(crate) fn histogram<T: Integer, const D: usize>(
    queue: &Queue,
    input: View<'_, T, D>,
    bins: ViewMut<'_, u32>,
    range: impl RangeBounds<T>,
) -> Result<()> {
    let low = match range.start_bound() {
        Bound::Included(&start) => widened(start),
        Bound::Excluded(&start) => widened(start) + 1,
        Bound::Unbounded => widened(T::MIN),
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => widened(last) + 1,
        Bound::Excluded(&end) => widened(end),
        Bound::Unbounded => widened(T::MAX) + 1,
    };
    let count = bins.len();
    if end <= low {
        return Err(invalid(format!("the range {low}..{end} cannot be divided into {count} bins")));
    }
    let mut bins = fit_exactly(queue, "the bins", bins, count)?;
    if count == 0 && !queue.is_rehearsal() {
        return Ok(());
    }
    let (width, parts) = ((end - low) as u128, count.max(1) as u128);
    let is_shift = width.is_multiple_of(parts) && (width / parts).is_power_of_two();
    let shift = is_shift.then(|| (width / parts).ilog2()).filter(|&shift| shift < u64::BITS);
    let mut edges = Vec::new();
    if shift.is_none() {
        // Only the end can be 2⁶⁴, and a value that seems to lie past the end is put in the last bin.
        let edge = |bin: u128| u64::try_from((bin * width).div_ceil(parts)).unwrap_or(u64::MAX);
        edges = room_for_edges(count)?;
        edges.extend((0..=parts).map(edge));
    }
    let (edges, bins_per_unit) = (queue.upload(&edges)?, count as f32 / width as f32);
    let division = Division { low: low as u64, last: (width - 1) as u64, shift, bins_per_unit };
    queue.fill(bins.view_mut(), 0)?;
    queue.launch(range_of(input), count_integers(input, &edges, bins, division))
}
