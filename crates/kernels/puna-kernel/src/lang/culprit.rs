//! Which item failed on the CPU.
//!
//! No item records where it is, since that store would keep its loop from vectorising. Instead each loop holds a guard,
//! which it forgets when its pass ends well. A failure unwinds through the guards, innermost first: each [`Offset`] adds
//! its loop's position, and the [`Origin`] adds where they all began.

use std::cell::Cell;

use puna_core::hal::Culprit;

#[derive(Clone, Copy)]
struct Trail {
    /// Along the last three axes, if the failure came from an item's code.
    offset: Option<[usize; 3]>,
    culprit: Option<Culprit>,
    /// The greatest number among the failed checks, and an item that failed that one.
    check: Option<(u32, Culprit)>,
}

const NO_TRAIL: Trail = Trail { offset: None, culprit: None, check: None };

thread_local! {
    static TRAIL: Cell<Trail> = const { Cell::new(NO_TRAIL) };
}

/// How far the running item is from the position of the loop outside, along the last `N` axes.
#[derive(Debug)]
pub struct Offset<const N: usize>([usize; N]);

impl<const N: usize> Offset<N> {
    #[inline(always)]
    pub fn __puna_enter(offset: [usize; N]) -> Self {
        Self(offset)
    }

    #[inline(always)]
    pub fn __puna_leave(self) {
        std::mem::forget(self);
    }
}

impl<const N: usize> Drop for Offset<N> {
    /// One call with numbers for arguments. LLVM inlines no more than that into a cleanup, and a guard whose address is
    /// taken would be stored for every item.
    #[inline(always)]
    fn drop(&mut self) {
        let along = |back: usize| if back < N { self.0[N - 1 - back] } else { 0 };
        add_offset(along(2), along(1), along(0));
    }
}

#[cold]
#[inline(never)]
fn add_offset(planes: usize, rows: usize, columns: usize) {
    let trail = TRAIL.get();
    let [z, y, x] = trail.offset.unwrap_or_default();
    let offset = [z.wrapping_add(planes), y.wrapping_add(rows), x.wrapping_add(columns)];
    TRAIL.set(Trail { offset: Some(offset), ..trail });
}

/// The first item of a row or a frame, in a launch with these extents.
pub(crate) struct Origin<'a, const D: usize> {
    pub index: [usize; D],
    pub extents: &'a [usize; D],
}

impl<const D: usize> Origin<'_, D> {
    #[inline(always)]
    pub fn leave(self) {
        std::mem::forget(self);
    }
}

impl<const D: usize> Drop for Origin<'_, D> {
    #[inline(always)]
    fn drop(&mut self) {
        add_origin(&mut { self.index }, self.extents);
    }
}

#[cold]
#[inline(never)]
fn add_origin(index: &mut [usize], extents: &[usize]) {
    let trail = TRAIL.get();
    for (coordinate, distance) in index.iter_mut().rev().zip(trail.offset.iter().flatten().rev()) {
        *coordinate = coordinate.wrapping_add(*distance);
    }
    let frame_bit = if trail.offset.is_none() { Culprit::FRAME } else { 0 };
    TRAIL.set(Trail { culprit: Some(Culprit(number(index, extents) | frame_bit)), ..trail });
}

fn number(index: &[usize], extents: &[usize]) -> u64 {
    let in_rows = |rows: usize, (index, extent): (&usize, &usize)| {
        rows.wrapping_mul(*extent).wrapping_add(*index)
    };
    index.iter().zip(extents).fold(0, in_rows) as u64
}

/// A failure starts to unwind.
pub(super) fn start_trail() {
    TRAIL.set(NO_TRAIL);
}

/// Whoever the last failure on this thread unwound from. It is nobody if the failure came after the items.
pub(crate) fn of_failure() -> Option<Culprit> {
    TRAIL.replace(NO_TRAIL).culprit
}

/// A failed `check` does not unwind. Only an unoptimised build, which has no vectors to lose, notes its item.
pub(super) fn note_check(check: u32, index: &[usize], extents: &[usize]) {
    let trail = TRAIL.get();
    if trail.check.is_none_or(|(known, _)| known < check) {
        TRAIL.set(Trail { check: Some((check, Culprit(number(index, extents)))), ..trail });
    }
}

/// An item that has just failed this check on this thread, if that is known.
pub(crate) fn of_check(check: u32) -> Option<Culprit> {
    TRAIL.replace(NO_TRAIL).check.filter(|(known, _)| *known == check).map(|(_, culprit)| culprit)
}
