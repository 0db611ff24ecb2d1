//! Reductions in order: each round shortens the input by a factor of a tile.

use std::any::TypeId;

use puna_core::{Buffer, Queue, Result, View, ViewMut};
use puna_kernel::{Element, Frame1, FrameOut, In, Item, Out, QueueKernelExt, Table, kernel};

use crate::function::Identity;
use crate::{Operator, TILE, Transform, is_on_cpu};

#[kernel(crate = puna_kernel)]
pub(crate) fn reduce_tiles<T: Element, U: Element, F: Transform<T, Output = U>, O: Operator<U>>(
    mut frame: Frame1<TILE>,
    input: In<T>,
    mut totals: FrameOut<U>,
    function: F,
    operator: O,
) {
    let values = frame.map(|i| function.apply(input[i]));
    let total = frame.reduce(&values, |first, second| operator.combine(first, second));
    frame.store(&mut totals, total);
}

/// One running total for each tile, which the compiler vectorises for integers.
#[kernel(crate = puna_kernel)]
fn reduce_tile_by_item<T: Element, U: Element, F: Transform<T, Output = U>, O: Operator<U>>(
    i: Item,
    input: Table<T>,
    mut totals: Out<U>,
    function: F,
    operator: O,
) {
    let start = i.index() * TILE;
    let mut total = function.apply(input[start]);
    for position in start + 1..(start + TILE).min(input.len()) {
        // SAFETY: the loop ends within the input.
        total = operator.combine(total, function.apply(unsafe { input.read_unchecked(position) }));
    }
    totals[i] = total;
}

/// Combines neighbours in pairs, then those results in pairs, and so on. A float's rounding error then grows with
/// the logarithm of the length, where with a running total it grows with the length.
#[kernel(crate = puna_kernel)]
fn reduce_tile_by_pairs<T: Element, U: Element, F: Transform<T, Output = U>, O: Operator<U>>(
    i: Item,
    input: Table<T>,
    mut totals: Out<U>,
    function: F,
    operator: O,
) {
    let start = i.index() * TILE;
    let length = (input.len() - start).min(TILE);
    // The first two rounds are one step, over whole fours. Up to three elements after those make a last
    // group, and if there are none this value is never used.
    let (fours, mut count) = (length / 4, length.div_ceil(4));
    let rest = start + (4 * fours).min(length - 1);
    let mut last_group = function.apply(input[rest]);
    for position in rest + 1..start + length {
        last_group = operator.combine(last_group, function.apply(input[position]));
    }
    let mut groups = [last_group; TILE / 4];
    for four in 0..fours {
        let [a, b, c, d] = std::array::from_fn(|step| {
            // SAFETY: a whole four ends within the input.
            function.apply(unsafe { input.read_unchecked(start + 4 * four + step) })
        });
        groups[four] = operator.combine(operator.combine(a, b), operator.combine(c, d));
    }
    while count > 1 {
        for pair in 0..count / 2 {
            groups[pair] = operator.combine(groups[2 * pair], groups[2 * pair + 1]);
        }
        if count % 2 == 1 {
            groups[count / 2] = groups[count - 1];
        }
        count = count.div_ceil(2);
    }
    totals[i] = groups[0];
}

/// Whether the CPU combines values of `U` in pairs. Integers do not round, and a quarter of a tile of the
/// largest values would be more than one variable of a kernel may hold.
fn is_combined_by_pairs<U: Element>() -> bool {
    macro_rules! is_one_of {
        ($($ty:ty)*) => { [$(TypeId::of::<$ty>()),*].contains(&TypeId::of::<U>()) };
    }
    size_of::<U>() <= 256 && !is_one_of!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize)
}

/// `total` is empty if the input was.
#[kernel(crate = puna_kernel)]
fn finish_reduction<T: Element, O: Operator<T>>(
    i: Item,
    initial: T,
    total: Table<T>,
    mut result: Out<T>,
    operator: O,
) {
    result[i] = if total.is_empty() { initial } else { operator.combine(initial, total[0]) };
}

/// The combination of each tile's values.
#[track_caller]
pub(crate) fn tile_totals<T: Element, U: Element>(
    queue: &Queue,
    input: View<'_, T>,
    function: impl Transform<T, Output = U>,
    operator: impl Operator<U>,
) -> Result<Buffer<U>> {
    let mut totals = queue.alloc(input.len().div_ceil(TILE))?;
    if is_on_cpu(queue) && is_combined_by_pairs::<U>() {
        queue.launch(totals.len(), reduce_tile_by_pairs(input, &mut totals, function, operator))?;
    } else if is_on_cpu(queue) {
        queue.launch(totals.len(), reduce_tile_by_item(input, &mut totals, function, operator))?;
    } else {
        queue.launch(input.len(), reduce_tiles(input, &mut totals, function, operator))?;
    }
    Ok(totals)
}

#[track_caller]
pub(crate) fn transform_reduce<T: Element, U: Element>(
    queue: &Queue,
    input: View<'_, T>,
    result: ViewMut<'_, U>,
    initial: U,
    function: impl Transform<T, Output = U>,
    operator: impl Operator<U>,
) -> Result<()> {
    let mut totals = tile_totals(queue, input, function, operator)?;
    while totals.len() > 1 {
        totals = tile_totals(queue, totals.view(), Identity, operator)?;
    }
    queue.launch(1, finish_reduction(initial, &totals, result, operator))
}
