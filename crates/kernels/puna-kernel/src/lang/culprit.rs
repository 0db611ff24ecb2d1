//! Which item failed on the CPU.
//!
//! No item records where it is, since that store would keep its loop from vectorising. Instead each loop holds a guard,
//! which it forgets when its pass ends well. A failure unwinds through the guards, innermost first: each [`Offset`] adds
//! its loop's position, and the [`FirstItem`] adds where they all began.

use std::cell::Cell;

use puna_core::hal::Culprit;

#[derive(Clone, Copy)]
struct Trail {
    /// Along the last three axes, if the failure came from an item's code.
    offset: Option<[usize; 3]>,
    culprit: Option<Culprit>,
    /// The greatest number among the failed checks, and an item or a frame that failed that one.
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
pub(crate) struct FirstItem<'a, const D: usize> {
    pub index: [usize; D],
    pub extents: &'a [usize; D],
}

impl<const D: usize> FirstItem<'_, D> {
    #[inline(always)]
    pub fn leave(self) {
        std::mem::forget(self);
    }
}

impl<const D: usize> Drop for FirstItem<'_, D> {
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

/// What a row or a frame knows of its failed checks, which do not unwind. Each field is a minimum or a maximum of
/// 32 bits, so that the loop still vectorises.
#[derive(Debug)]
pub(crate) struct FailedChecks {
    /// Among the numbers of their messages, none of which is zero.
    least: Cell<u32>,
    greatest: Cell<u32>,
    last_item: Cell<u32>,
}

impl FailedChecks {
    #[inline(always)]
    pub fn new() -> Self {
        Self { least: Cell::new(u32::MAX), greatest: Cell::new(0), last_item: Cell::new(0) }
    }

    /// A position in a range is no item.
    #[inline(always)]
    pub fn note(&self, holds: bool, check: u32, item: Option<usize>) {
        let Self { least, greatest, last_item } = self;
        least.set(least.get().min(if holds { u32::MAX } else { item.map_or(0, |_| check) }));
        greatest.set(greatest.get().max(if holds { 0 } else { check }));
        last_item.set(last_item.get().max(if holds { 0 } else { item.unwrap_or(0) as u32 }));
    }

    /// The greatest number among the failed checks, or zero. `frame` is where the frame starts, if this is one.
    #[inline(always)]
    pub fn finish<const D: usize>(self, frame: Option<[usize; D]>, extents: &[usize; D]) -> u32 {
        let check = self.greatest.get();
        if check != 0 {
            // Where two checks failed, the last item may belong to either.
            let item = (self.least.get() == check).then_some(self.last_item.get());
            blame(check, item, frame.as_ref().map(|origin| &origin[..]), extents);
        }
        check
    }
}

#[cold]
#[inline(never)]
fn blame(check: u32, item: Option<u32>, frame: Option<&[usize]>, extents: &[usize]) {
    let fits = u32::try_from(extents.iter().product::<usize>()).is_ok();
    let frame = frame.map(|origin| number(origin, extents) | Culprit::FRAME);
    let (trail, culprit) = (TRAIL.get(), item.filter(|_| fits).map(u64::from).or(frame));
    if let Some(culprit) = culprit
        && trail.check.is_none_or(|(known, _)| known < check)
    {
        TRAIL.set(Trail { check: Some((check, Culprit(culprit))), ..trail });
    }
}

/// An item that has just failed this check on this thread, if that is known.
pub(crate) fn of_check(check: u32) -> Option<Culprit> {
    TRAIL.replace(NO_TRAIL).check.filter(|(known, _)| *known == check).map(|(_, culprit)| culprit)
}
