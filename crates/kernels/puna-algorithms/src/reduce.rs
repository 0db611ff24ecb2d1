//! Reductions in row-major order: each round shortens the input by a factor of a tile.
//!
//! The kernels read two tables. One input is passed as both, and the reads that its function ignores are compiled away.

use std::any::TypeId;

use puna_core::{Buffer, Length, Queue, Result, View, ViewMut};
use puna_kernel::{
    Element, Frame1, FrameOut, Item, Out, QueueKernelExt, Table, Value, func, kernel,
};

use crate::function::Identity;
use crate::lengths::{agree, count_of, fit_exactly, invalid};
use crate::runs::{MOST_BYTES_IN_CHUNKS, RUN, RUNS, advanced, along, tile_length};
use crate::{Operator, TILE, Transform, is_on_cpu};

/// A function of the first of two elements.
#[derive(Clone, Copy, Value)]
#[puna(crate = puna_kernel)]
struct OfFirst<F>(F);

#[func(crate = puna_kernel)]
impl<T: Element, F: Transform<T>> Transform<(T, T)> for OfFirst<F> {
    type Output = F::Output;

    fn apply(self, elements: (T, T)) -> F::Output {
        self.0.apply(elements.0)
    }
}

/// # Safety
///
/// `position` lies within both tables.
#[func(crate = puna_kernel)]
unsafe fn value_at<A: Element, B: Element, F: Transform<(A, B)>, const D: usize>(
    first: &Table<A, D>,
    second: &Table<B, D>,
    function: F,
    position: [usize; D],
) -> F::Output {
    // SAFETY: the caller's promise.
    function.apply(unsafe { (first.read_unchecked(position), second.read_unchecked(position)) })
}

/// # Safety
///
/// The tables have the same extents, and the range has an item for each of their runs.
#[kernel(crate = puna_kernel)]
unsafe fn reduce_tiles<
    A: Element,
    B: Element,
    U: Element,
    F: Transform<(A, B), Output = U>,
    O: Operator<U>,
    const D: usize,
    const ITEMS: usize,
>(
    mut frame: Frame1<ITEMS>,
    first: Table<A, D>,
    second: Table<B, D>,
    mut totals: FrameOut<U>,
    function: F,
    operator: O,
) {
    let values = frame.map(|i| {
        let (start, extents) = (i.index() * RUN, first.extents());
        let mut position = advanced([0; D], start, extents);
        if const { size_of::<A>() <= MOST_BYTES_IN_CHUNKS && size_of::<B>() <= MOST_BYTES_IN_CHUNKS }
            && position[D - 1] + RUN <= extents[D - 1]
        {
            // SAFETY: the run lies within a row.
            let (a, b) =
                unsafe { (first.read_chunk::<RUN>(position), second.read_chunk::<RUN>(position)) };
            let mut total = function.apply((a[0], b[0]));
            for step in 1..RUN {
                total = operator.combine(total, function.apply((a[step], b[step])));
            }
            total
        } else {
            // SAFETY: the run starts within the tables, and the loop ends there.
            unsafe {
                let mut total = value_at(&first, &second, function, position);
                for _ in 1..(first.len() - start).min(RUN) {
                    position = advanced(position, 1, extents);
                    total = operator.combine(total, value_at(&first, &second, function, position));
                }
                total
            }
        }
    });
    let total = frame.reduce(&values, |first, second| operator.combine(first, second));
    frame.store(&mut totals, total);
}

/// One running total for each tile, which the compiler vectorises for integers.
///
/// # Safety
///
/// The tables have the same extents, and the range has an item for each of their tiles.
#[kernel(crate = puna_kernel)]
unsafe fn reduce_tile_by_item<
    A: Element,
    B: Element,
    U: Element,
    F: Transform<(A, B), Output = U>,
    O: Operator<U>,
    const D: usize,
>(
    i: Item,
    first: Table<A, D>,
    second: Table<B, D>,
    mut totals: Out<U>,
    function: F,
    operator: O,
) {
    let (start, extents) = (i.index() * TILE, first.extents());
    let mut position = advanced([0; D], start, extents);
    // SAFETY: the tile starts within the tables, and each stretch ends within its row and within them.
    unsafe {
        let mut total = value_at(&first, &second, function, position);
        let (mut left, mut stretch) = ((first.len() - start).min(TILE) - 1, 1);
        while left > 0 {
            position = advanced(position, stretch, extents);
            stretch = left.min(extents[D - 1] - position[D - 1]);
            for step in 0..stretch {
                let value = value_at(&first, &second, function, along(position, step));
                total = operator.combine(total, value);
            }
            left -= stretch;
        }
        totals[i] = total;
    }
}

/// Combines neighbours in pairs, then those results in pairs, and so on. A float's rounding error then grows with
/// the logarithm of the length, where with a running total it grows with the length.
///
/// # Safety
///
/// As for [`reduce_tile_by_item`].
#[kernel(crate = puna_kernel)]
unsafe fn reduce_tile_by_pairs<
    A: Element,
    B: Element,
    U: Element,
    F: Transform<(A, B), Output = U>,
    O: Operator<U>,
    const D: usize,
>(
    i: Item,
    first: Table<A, D>,
    second: Table<B, D>,
    mut totals: Out<U>,
    function: F,
    operator: O,
) {
    let (start, extents) = (i.index() * TILE, first.extents());
    let length = (first.len() - start).min(TILE);
    let value = |from: [usize; D], steps: usize| {
        // SAFETY: each call stays within the tile.
        unsafe { value_at(&first, &second, function, advanced(from, steps, extents)) }
    };
    // The first two rounds are one step, over whole fours. Up to three elements after those make a last
    // group, and if there are none this value is never used.
    let (fours, mut count) = (length / 4, length.div_ceil(4));
    let (mut position, rest) = (advanced([0; D], start, extents), (4 * fours).min(length - 1));
    let mut last_group = value(position, rest);
    for step in rest + 1..length {
        last_group = operator.combine(last_group, value(position, step));
    }
    let mut groups = [last_group; TILE / 4];
    for four in 0..fours {
        let [a, b, c, d] = std::array::from_fn(|step| value(position, step));
        groups[four] = operator.combine(operator.combine(a, b), operator.combine(c, d));
        position = advanced(position, 4, extents);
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

/// Integers do not round, so no result shows how they were grouped.
pub(crate) fn is_integer<U: Element>() -> bool {
    macro_rules! is_one_of {
        ($($ty:ty)*) => { [$(TypeId::of::<$ty>()),*].contains(&TypeId::of::<U>()) };
    }
    is_one_of!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize)
}

/// Whether the CPU combines values of `U` in pairs. A quarter of a tile of the largest values would be more than one
/// variable of a kernel may hold.
fn is_combined_by_pairs<U: Element>() -> bool {
    size_of::<U>() <= 256 && !is_integer::<U>()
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

/// A value for each tile of an input, whose length may be on the device.
pub(crate) struct Totals<U: Element> {
    pub values: Buffer<U>,
    pub tiles: Length,
}

impl<U: Element> Totals<U> {
    /// The combination of each tile's values, where a frame has `ITEMS` runs.
    #[track_caller]
    pub fn of<const ITEMS: usize, T: Element, const D: usize>(
        queue: &Queue,
        input: View<'_, T, D>,
        function: impl Transform<T, Output = U>,
        operator: impl Operator<U>,
    ) -> Result<Self> {
        // SAFETY: the views are one.
        unsafe { Self::of_two::<ITEMS, _, _, D>(queue, input, input, OfFirst(function), operator) }
    }

    /// # Safety
    ///
    /// The views have the same extents, and the same length on the device if they have one.
    #[track_caller]
    pub unsafe fn of_two<const ITEMS: usize, A: Element, B: Element, const D: usize>(
        queue: &Queue,
        first: View<'_, A, D>,
        second: View<'_, B, D>,
        function: impl Transform<(A, B), Output = U>,
        operator: impl Operator<U>,
    ) -> Result<Self> {
        let count = count_of(first);
        let tiles = count.div_ceil(tile_length(queue, ITEMS));
        let mut values = queue.alloc(tiles.capacity())?;
        let out = values.view_mut().up_to(&tiles)?;
        // SAFETY: the caller's promise, and each range is the one that its kernel needs.
        unsafe {
            if !is_on_cpu(queue) {
                let call =
                    reduce_tiles::<_, _, _, _, _, D, ITEMS>(first, second, out, function, operator);
                queue.launch(count.div_ceil(RUN), call)?;
            } else if is_combined_by_pairs::<U>() {
                queue
                    .launch(&tiles, reduce_tile_by_pairs(first, second, out, function, operator))?;
            } else {
                queue
                    .launch(&tiles, reduce_tile_by_item(first, second, out, function, operator))?;
            }
        }
        Ok(Self { values, tiles })
    }

    #[track_caller]
    pub fn view(&self) -> Result<View<'_, U>> {
        self.values.view().up_to(&self.tiles)
    }

    #[track_caller]
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, U>> {
        self.values.view_mut().up_to(&self.tiles)
    }

    /// Sets the one element of `result` to the combination of `initial` and all the totals.
    #[track_caller]
    pub fn finish(
        &self,
        queue: &Queue,
        result: ViewMut<'_, U>,
        initial: U,
        operator: impl Operator<U>,
    ) -> Result<()> {
        let round =
            |totals: &Self| Self::of::<RUNS, _, 1>(queue, totals.view()?, Identity, operator);
        // All later rounds are one kernel, which a rehearsal has to meet whatever its length.
        let mut last =
            (self.values.len() > 1 || queue.is_rehearsal()).then(|| round(self)).transpose()?;
        while let Some(totals) = last.as_ref().filter(|totals| totals.values.len() > 1) {
            last = Some(round(totals)?);
        }
        let total = last.as_ref().unwrap_or(self).view()?;
        queue.launch(1, finish_reduction(initial, total, result, operator))
    }
}

const RESULT: &str = "the result of a reduction";

#[track_caller]
pub(crate) fn transform_reduce<T: Element, U: Element, const D: usize>(
    queue: &Queue,
    input: View<'_, T, D>,
    result: ViewMut<'_, U>,
    initial: U,
    function: impl Transform<T, Output = U>,
    operator: impl Operator<U>,
) -> Result<()> {
    let result = fit_exactly(queue, RESULT, result, 1)?;
    Totals::of::<RUNS, _, D>(queue, input, function, operator)?
        .finish(queue, result, initial, operator)
}

#[track_caller]
pub(crate) fn zip_reduce<A: Element, B: Element, U: Element, const D: usize>(
    queue: &Queue,
    (first, second): (View<'_, A, D>, View<'_, B, D>),
    result: ViewMut<'_, U>,
    initial: U,
    function: impl Transform<(A, B), Output = U>,
    operator: impl Operator<U>,
) -> Result<()> {
    let lengths = [count_of(first), count_of(second)];
    let has_vector = lengths.iter().any(|length| length.on_host().is_none());
    if !has_vector && first.extents() != second.extents() {
        let (first, second) = (first.extents(), second.extents());
        return Err(invalid(format!(
            "the inputs of `zip_reduce` have extents {first:?} and {second:?}"
        )));
    }
    let result = fit_exactly(queue, RESULT, result, 1)?;
    let totals = if const { D == 1 } && has_vector {
        agree(queue, "the second input of `zip_reduce`", &lengths[1], &lengths[0])?;
        // The lengths are equal by now, and this one fits both views.
        let length = &lengths[usize::from(second.len() < first.len())];
        let first = first.storage().reshape(first.len())?.up_to(length)?;
        let second = second.storage().reshape(second.len())?.up_to(length)?;
        // SAFETY: both have that length.
        unsafe { Totals::of_two::<RUNS, _, _, 1>(queue, first, second, function, operator)? }
    } else {
        // SAFETY: the extents are equal, and only a view of rank 1 has a length on the device.
        unsafe { Totals::of_two::<RUNS, _, _, D>(queue, first, second, function, operator)? }
    };
    totals.finish(queue, result, initial, operator)
}
