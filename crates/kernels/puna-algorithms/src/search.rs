//! Looking elements up: by their position, or in a sorted list.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::total_order::ordinal;
use puna_kernel::{Element, In, Integer, Item, Number, Out, QueueKernelExt, Table, kernel};

use crate::lengths::range_of;
use crate::queue::require_countable;

#[kernel(crate = puna_kernel)]
fn gather_each<T: Element, I: Integer, const D: usize>(
    i: Item<D>,
    source: Table<T>,
    indices: In<I, D>,
    mut out: Out<T, D>,
) {
    // A negative index becomes one that is too large.
    let (index, length) = (indices[i], source.len());
    assert!(
        index.cast::<u64>() < length as u64,
        "`gather` is given the index {index}, but its source has {length} elements"
    );
    out[i] = source[index.cast::<usize>()];
}

#[track_caller]
pub(crate) fn gather<T: Element, I: Integer, const D: usize>(
    queue: &Queue,
    source: View<'_, T>,
    indices: View<'_, I, D>,
    out: ViewMut<'_, T, D>,
) -> Result<()> {
    queue.launch(range_of(indices), gather_each(source, indices, out))
}

#[kernel(crate = puna_kernel)]
fn find_each<T: Number, const D: usize>(
    i: Item<D>,
    sorted: Table<T>,
    wanted: In<T, D>,
    mut out: Out<u32, D>,
) {
    let bound = ordinal(wanted[i]);
    out[i] = sorted[..].partition_point(|&element| ordinal(element) < bound) as u32;
}

#[track_caller]
pub(crate) fn lower_bound<T: Number, const D: usize>(
    queue: &Queue,
    sorted: View<'_, T>,
    wanted: View<'_, T, D>,
    out: ViewMut<'_, u32, D>,
) -> Result<()> {
    require_countable("lower_bound", sorted.len())?;
    queue.launch(range_of(wanted), find_each(sorted, wanted, out))
}
