//! `copy_if`: count what each tile keeps, scan the counts, and let each tile fill its own stretch.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{Element, Frame1, In, QueueKernelExt, Scatter, Table, Value, func, kernel};

use crate::reduce::reduce_tiles;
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

/// The input has at most `u32::MAX` elements, and `kept` has one.
#[track_caller]
pub(crate) fn copy_if<T: Element>(
    queue: &Queue,
    input: View<'_, T>,
    out: ViewMut<'_, T>,
    kept: ViewMut<'_, u32>,
    keep: impl Transform<T, Output = bool>,
) -> Result<()> {
    let tiles = input.len().div_ceil(TILE);
    if tiles == 0 {
        return queue.fill(kept, 0);
    }
    let (mut counts, mut ends) = (queue.alloc(tiles)?, queue.alloc(tiles)?);
    // A predicate that aborts leaves its tile's count unwritten, and a garbage count could make `ends` wrap.
    queue.fill(&mut counts, 0)?;
    queue.launch(input.len(), reduce_tiles(input, &mut counts, Counting(keep), Plus))?;
    scan::inclusive(queue, counts.view(), ends.view_mut(), Plus)?;
    // SAFETY: no count exceeds its tile's length, so their sums never wrap.
    queue.launch(input.len(), unsafe { compact_tiles(input, &ends, out, keep) })?;
    queue.copy(ends.slice(tiles - 1..)?, kept)
}
