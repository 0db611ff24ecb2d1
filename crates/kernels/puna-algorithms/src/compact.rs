//! `copy_if`: count what each tile keeps, scan the counts, and let each tile fill its own stretch.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{
    Element, Frame1, In, Item, Out, QueueKernelExt, Scatter, Table, Value, func, kernel,
};

use crate::lengths::range_of;
use crate::reduce::Totals;
use crate::runs::RUN;
use crate::segments::SaturatingPlus;
use crate::{Plus, TILE, Transform, scan};

/// One for an element that the predicate keeps.
#[derive(Clone, Copy, Value)]
#[puna(crate = puna_kernel)]
struct Counting<P>(P);

#[func(crate = puna_kernel)]
impl<T, P: Transform<T, Output = bool>> Transform<T> for Counting<P> {
    type Output = u32;

    fn apply(self, element: T) -> u32 {
        self.0.apply(element) as u32
    }
}

/// # Safety
///
/// `ends` never decreases.
#[kernel(crate = puna_kernel)]
unsafe fn compact_tiles<T: Element, P: Transform<T, Output = bool>>(
    mut frame: Frame1<TILE>,
    input: In<T>,
    ends: Table<u32>,
    out: Scatter<T>,
    keep: P,
) {
    let tile = frame.index();
    let (start, end) = (if tile == 0 { 0 } else { ends[tile - 1] }, ends[tile]);
    assert!(
        end as usize <= out.len(),
        "`copy_if` keeps more than the {} elements that fit",
        out.len()
    );
    let is_kept = frame.map(|i| keep.apply(input[i]));
    let mut places = frame.map(|i| is_kept[i] as u32);
    let reached = frame.exclusive_scan(&mut places, start, |first, second| first + second);
    assert!(reached == end, "the predicate of `copy_if` gave two answers for one element");
    frame.for_each(|i| {
        if is_kept[i] {
            // SAFETY: kept items have distinct places within `start..end`, which no other frame shares.
            unsafe { out.write(i, places[i] as usize, input[i]) };
        }
    });
}

#[kernel(crate = puna_kernel)]
fn count_kept(i: Item, ends: Table<u32>, mut kept: Out<u32>) {
    kept[i] = if ends.is_empty() { 0 } else { ends[ends.len() - 1] };
}

/// Sets the one element of `kept`, and the length of `out` if that is a vector. The input has at most `u32::MAX` elements.
#[track_caller]
pub(crate) fn copy_if<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    kept: Option<ViewMut<'_, u32>>,
    keep: impl Transform<T, Output = bool>,
) -> Result<()> {
    if let Some(vector) = out.view().vector() {
        vector.discard(queue)?;
    }
    let (out, length) = out.into_parts()?;
    let mut ends = Totals::of::<{ TILE / RUN }, _, 1>(queue, input, Counting(keep), Plus)?;
    scan::inclusive_in_place(queue, ends.view_mut()?, SaturatingPlus)?;
    // SAFETY: sums that saturate never decrease, whatever a predicate that aborts has left among the counts.
    queue.launch(range_of(input), unsafe { compact_tiles(input, &ends.values, out, keep) })?;
    if let Some(kept) = kept {
        queue.launch(1, count_kept(ends.view()?, kept))?;
    }
    if let Some(length) = length {
        queue.launch(1, count_kept(ends.view()?, length))?;
    }
    Ok(())
}
