//! `arg_min` and `arg_max`. A reduction finds the value, and only the tiles that have it are searched for its place.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{Frame1, Min, Number, Overwrite, QueueKernelExt, Table, kernel};

use crate::Operator;
use crate::function::Identity;
use crate::lengths::fit_exactly;
use crate::reduce::Totals;
use crate::runs::{RUNS, advanced, tile_length};

/// A frame for each tile.
#[kernel(crate = puna_kernel)]
fn find_extreme<T: Number, const D: usize>(
    mut frame: Frame1<RUNS>,
    input: Table<T, D>,
    of_tiles: Table<T>,
    extreme: Table<T>,
    tile_length: usize,
    mut index: Min<u32>,
) {
    let (start, extreme) = (frame.index() * tile_length, extreme[0usize]);
    if of_tiles[frame.index()] == extreme {
        frame.for_range((input.len() - start).min(tile_length), |p| {
            if input[advanced([0; D], start + p.index(), input.extents())] == extreme {
                index.add(p, (start + p.index()) as u32);
            }
        });
    }
}

/// `choose` is `Minimum` or `Maximum`, and `identity` is the integer that it never prefers. The input has at most
/// `u32::MAX` elements.
#[track_caller]
pub(crate) fn find<T: Number, const D: usize>(
    queue: &Queue,
    input: View<'_, T, D>,
    (value, index): (ViewMut<'_, T>, ViewMut<'_, u32>),
    choose: impl Operator<T>,
    identity: T,
) -> Result<()> {
    let mut value = fit_exactly(queue, "the value of an extreme", value, 1)?;
    let index = fit_exactly(queue, "the index of an extreme", index, 1)?;
    let initial = if T::SCALAR.is_float() { T::of(f64::NAN) } else { identity };
    let totals = Totals::of::<RUNS, _, D>(queue, input, Identity, choose)?;
    totals.finish(queue, value.view_mut(), initial, choose)?;
    let tile_length = tile_length(queue, RUNS);
    let call = find_extreme(input, &totals.values, value.view(), tile_length, Overwrite(index));
    queue.launch(totals.tiles.times(RUNS), call)
}
