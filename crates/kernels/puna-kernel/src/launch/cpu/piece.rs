//! The loop over one piece, into which a kernel's body is inlined, once for each SIMD level.
//!
//! It vectorises because everything that it writes arrives as a `&mut` parameter, so nothing that it reads
//! can change, and because edges are split off, so the common case has no tests.

use std::mem::MaybeUninit;

use super::form::{LEAST_GROUP, LONG_GROUP, ROW_GROUP, UNEVEN_GROUP};
use super::levels::Levels;
use super::walk::Piece;
use super::{CpuLaunch, LENT_OUTPUTS, LentOutputs, StreamedOutput};
use crate::lang::culprit::{FailedChecks, FirstItem, Offset};
use crate::lang::item::{Context, LANES, Placement, Work};
use crate::launch::program::Program;
use crate::launch::{Group, Kernel, Opened};
use crate::param::{Cursor, Hand, Needs, Parameter};

pub type WorkerState<K, const D: usize> = <<K as Kernel<D>>::Parameters as Parameter>::State;
pub type OutputRow<'a> = &'a mut [MaybeUninit<u8>];

/// Runs a piece, and returns the number of a failed check or zero.
///
/// # Safety
///
/// It is from `best` or `streaming_loop`. The launch is running, the state is from its parameters, and nothing else
/// runs the piece.
/// Outputs that are given have room for its one row, and nothing else reaches them.
pub type PieceLoop<K, const D: usize> =
    unsafe fn(&CpuLaunch<K, D>, &mut WorkerState<K, D>, &Piece<D>, Option<&LentOutputs>) -> u32;

type RowLoop<K, const D: usize> = unsafe fn(
    &CpuLaunch<K, D>,
    &mut WorkerState<K, D>,
    [usize; D],
    usize,
    OutputRow<'_>,
    OutputRow<'_>,
    OutputRow<'_>,
    OutputRow<'_>,
) -> u32;

/// The body of a `RowLoop`.
///
/// # Safety
///
/// As for a [`PieceLoop`], and `rows` are that row's part of each `Out`.
#[inline(always)]
pub unsafe fn run_row<K: Kernel<D>, const D: usize, const WIDEST: usize>(
    job: &CpuLaunch<K, D>,
    state: &mut WorkerState<K, D>,
    start: [usize; D],
    length: usize,
    [first, second, third, fourth]: [*mut MaybeUninit<u8>; LENT_OUTPUTS],
) -> u32 {
    let rows: [*mut u8; LENT_OUTPUTS] = [first.cast(), second.cast(), third.cast(), fourth.cast()];
    let outputs: &[*mut u8] = if CpuLaunch::<K, D>::LENDS_OUTPUTS { &rows } else { &[] };
    let has_lanes = Runner::<K, D>::NEEDS.lanes;
    let may_group = job.ready.program.may_group_phases;
    let context = Context {
        globals: job.ready.table,
        failed_checks: FailedChecks::new(),
        has_lanes,
        may_group,
    };
    let mut runner = Runner { job, state, start, outputs, context: &context };
    // SAFETY: the promises of a `PieceLoop`.
    unsafe {
        if const { <K::Work as Work<D>>::FRAME.is_some() } {
            runner.frame()
        } else {
            runner.items::<WIDEST>(length)
        }
    }
    context.failed_checks.finish(<K::Work as Work<D>>::FRAME.map(|_| start), &job.extents)
}

/// The form that suits this CPU. Where the widest vectors lower its clock, they repay only kernels that compute more than
/// they load.
#[cfg(all(target_arch = "x86_64", not(unoptimised)))]
#[inline]
pub(super) fn best<K: Kernel<D>, const D: usize>(program: &Program) -> PieceLoop<K, D> {
    use super::simd::{KEEPS_ITS_CLOCK, LEVEL, Level};
    if const { K::UNGROUPED.is_none() } && program.why_ungrouped.is_none() {
        match *LEVEL {
            Level::Avx512 => return K::Levels::avx512::<K, D, LONG_GROUP>(),
            Level::Avx2 => return K::Levels::avx2::<K, D, LONG_GROUP>(),
            Level::Sse2 => {}
        }
    }
    let streams_numbers = program.summary.pack.is_some();
    match *LEVEL {
        Level::Avx512
            if program.summary.prefers_wide_vectors || streams_numbers && *KEEPS_ITS_CLOCK =>
        {
            K::Levels::avx512::<K, D, 0>()
        }
        Level::Avx512 | Level::Avx2 => K::Levels::avx2::<K, D, 0>(),
        Level::Sse2 => K::Levels::portable::<K, D, 0>(),
    }
}

#[cfg(not(all(target_arch = "x86_64", not(unoptimised))))]
#[inline]
pub(super) fn best<K: Kernel<D>, const D: usize>(program: &Program) -> PieceLoop<K, D> {
    if const { K::UNGROUPED.is_none() } && program.why_ungrouped.is_none() {
        return K::Levels::portable::<K, D, LONG_GROUP>();
    }
    K::Levels::portable::<K, D, 0>()
}

/// The form with a `STREAMING_GROUP`, if the kernel and this CPU have one. Reductions and
/// stages have too few lanes for it. Memory is its limit, so wider vectors would gain nothing.
#[inline]
pub fn streaming_loop<K: Kernel<D>, const D: usize>() -> Option<PieceLoop<K, D>> {
    if const {
        let is_even = K::UNGROUPED.is_none() && !K::HAS_UNEVEN_LOOPS && K::STAGES == 0;
        !cfg!(unoptimised) && is_even && !Runner::<K, D>::NEEDS.lanes
    } {
        #[cfg(all(target_arch = "x86_64", not(unoptimised)))]
        if !matches!(*super::simd::LEVEL, super::simd::Level::Sse2) {
            return Some(K::Levels::avx2::<K, D, { super::form::STREAMING_GROUP }>());
        }
        #[cfg(not(target_arch = "x86_64"))]
        return Some(K::Levels::portable::<K, D, { super::form::STREAMING_GROUP }>());
    }
    None
}

/// `row` comes as a pointer so that LLVM inlines it, and not rustc, which would forget that its parameters are unique.
///
/// # Safety
///
/// As for a [`PieceLoop`], and the CPU has the level of `row`.
#[inline(always)]
pub unsafe fn run_rows<K: Kernel<D>, const D: usize>(
    row: RowLoop<K, D>,
    job: &CpuLaunch<K, D>,
    state: &mut WorkerState<K, D>,
    piece: &Piece<D>,
    staged: Option<&LentOutputs>,
) -> u32 {
    let (length, mut failed_check) = (piece.length, 0);
    // SAFETY: the row of an output has `length` elements, which are the piece's alone.
    let lend = |StreamedOutput { start, element }| unsafe {
        std::slice::from_raw_parts_mut(start.cast(), length * element)
    };
    piece.for_each_row(
        &job.extents,
        #[inline(always)]
        |start| {
            let [first, second, third, fourth] = match staged {
                Some(staged) => *staged,
                None => job.outputs(&start),
            };
            let origin = FirstItem { index: start, extents: &job.extents };
            // SAFETY: the caller's promise.
            let failed = unsafe {
                row(job, state, start, length, lend(first), lend(second), lend(third), lend(fourth))
            };
            origin.leave();
            failed_check = failed_check.max(failed);
        },
    );
    failed_check
}

struct Runner<'a, K: Kernel<D>, const D: usize> {
    job: &'a CpuLaunch<K, D>,
    state: &'a mut WorkerState<K, D>,
    start: [usize; D],
    outputs: &'a [*mut u8],
    context: &'a Context,
}

/// The interior items from the step `first` on.
struct Neighbours<'r, 'a, K: Kernel<D>, const D: usize> {
    runner: &'r mut Runner<'a, K, D>,
    first: usize,
}

impl<K: Kernel<D>, const D: usize> Group<K, D> for Neighbours<'_, '_, K, D> {
    #[inline(always)]
    unsafe fn __puna_open(&mut self, lane: usize) -> Opened<'_, K, D> {
        let (Runner { job, state, start, outputs, context }, step) =
            (&mut *self.runner, self.first + lane);
        let mut origin = *start;
        origin[D - 1] += step;
        let placement = Placement { origin, live: [1; D], extents: job.extents, lane };
        let mut cursor = Cursor {
            origin: start,
            step,
            frame: &[],
            outputs,
            is_interior: true,
            own_lane: None,
            hands: &[],
            is_in_group: true,
        };
        // SAFETY: the lane's step lies within the piece, and the borrow of `self` keeps one item open at a time.
        unsafe {
            (K::Work::open(placement, context), K::Parameters::open(&job.raw, state, &mut cursor))
        }
    }
}

/// Each method relies on the promises of a [`PieceLoop`].
impl<K: Kernel<D>, const D: usize> Runner<'_, K, D> {
    const NEEDS: Needs = <K::Parameters as Parameter>::NEEDS;

    #[inline(always)]
    unsafe fn call(
        &mut self,
        placement: Placement<D>,
        frame: &[usize],
        step: usize,
        is_interior: bool,
        own_lane: Option<usize>,
    ) {
        let (mut one, mut other) = (Hand::EMPTY, Hand::EMPTY);
        let hands = &[&raw mut one, &raw mut other][..];
        let mut cursor = Cursor {
            origin: &self.start,
            step,
            frame,
            outputs: self.outputs,
            is_interior,
            own_lane,
            hands,
            is_in_group: false,
        };
        // SAFETY: the placement and the cursor name the same place, within the piece.
        unsafe {
            let parameters = K::Parameters::open(&self.job.raw, self.state, &mut cursor);
            K::run(K::Work::open(placement, self.context), parameters);
            if let Some(lane) = own_lane {
                K::Parameters::end_item(self.state, lane, &mut { hands });
            }
        }
    }

    #[inline(always)]
    unsafe fn item(&mut self, step: usize, own_lane: Option<usize>, is_interior: bool) {
        let (mut origin, lane) = (self.start, own_lane.unwrap_or(0));
        origin[D - 1] += step;
        let offset = Offset::__puna_enter([step]);
        // SAFETY: `step` is within the piece.
        unsafe {
            self.call(
                Placement { origin, live: [1; D], extents: self.job.extents, lane },
                &[],
                step,
                is_interior,
                own_lane,
            )
        };
        offset.__puna_leave();
    }

    /// Runs up to [`LANES`] interior items, each in a lane of its own.
    #[inline(always)]
    unsafe fn lanes(&mut self, first: usize, count: usize) {
        for lane in 0..count {
            // SAFETY: the step is within the piece and away from every edge, and the lanes go in order.
            unsafe { self.item(first + lane, Some(lane), true) };
        }
        // SAFETY: this many items have just ended.
        unsafe { K::Parameters::end_lanes(&self.job.raw, self.state, count) };
    }

    /// Whether `size` indices from the start of `axis` lie in the launch, with every window's radius around them.
    #[inline(always)]
    fn is_interior(&self, axis: usize, size: usize) -> bool {
        let rim = K::Parameters::rim(&self.job.raw, axis);
        self.start[axis] >= rim && self.job.extents[axis] - self.start[axis] >= size + rim
    }

    #[inline(always)]
    unsafe fn items<const WIDEST: usize>(&mut self, length: usize) {
        let (mut first, mut end) = (0, length);
        if const { Self::NEEDS.radius > 0 } {
            let (column, columns, radius) = (
                self.start[D - 1],
                self.job.extents[D - 1],
                K::Parameters::rim(&self.job.raw, D - 1),
            );
            first = radius.saturating_sub(column).min(length);
            end = (columns - column).saturating_sub(radius).clamp(first, length);
            if !(0..D - 1).all(|axis| self.is_interior(axis, 1)) {
                end = first;
            }
            for on_rim in 0..length - (end - first) {
                // SAFETY: these are the steps before `first`, and those from `end`.
                unsafe {
                    self.item(
                        if on_rim < first { on_rim } else { on_rim + (end - first) },
                        None,
                        false,
                    )
                };
            }
        }
        // After a group has declined, ever more items run one by one, so that little is lost if all do.
        let mut singles = 1;
        loop {
            let mut stop = end;
            if const { WIDEST > 0 } && !(Self::NEEDS.has_parts && self.job.parts.are_scattered) {
                // SAFETY: the steps from `first` to `end` are away from every edge.
                let rest = unsafe { self.groups_of_each_width::<WIDEST>(first, end) };
                if const { K::MAY_DECLINE } && end - rest > LEAST_GROUP {
                    singles = if rest > first { 1 } else { 2 * singles };
                    stop = end.min(rest + singles);
                }
                first = rest;
            }
            // SAFETY: as above.
            unsafe { self.one_by_one(first, stop) };
            if stop == end {
                return;
            }
            first = stop;
        }
    }

    /// Runs interior items from the step `first` on, and returns the first step that is left.
    #[inline(always)]
    unsafe fn groups_of_each_width<const WIDEST: usize>(
        &mut self,
        mut first: usize,
        end: usize,
    ) -> usize {
        // SAFETY: the steps are those of interior items.
        unsafe {
            if const { WIDEST > LONG_GROUP } {
                first = self.groups::<WIDEST>(first, end);
            }
            if const { cfg!(unoptimised) } {
            } else if const { K::HAS_UNEVEN_LOOPS } {
                first = self.groups::<UNEVEN_GROUP>(first, end);
            } else {
                first = self.groups::<LONG_GROUP>(first, end);
            }
            first = self.groups::<LEAST_GROUP>(first, end);
            if const { D > 1 && !cfg!(unoptimised) } {
                first = self.groups::<ROW_GROUP>(first, end);
            }
        }
        first
    }

    /// Runs the interior items from the step `first` to `end`.
    #[inline(always)]
    unsafe fn one_by_one(&mut self, mut first: usize, end: usize) {
        if const { Self::NEEDS.lanes || Self::NEEDS.own_lanes } {
            while end - first >= LANES {
                // SAFETY: the steps lie between `first` and `end`, away from every edge.
                unsafe { self.lanes(first, LANES) };
                first += LANES;
            }
            // SAFETY: as above.
            unsafe { self.lanes(first, (end - first) % LANES) };
        } else {
            for step in first..end {
                // SAFETY: as above.
                unsafe { self.item(step, None, true) };
            }
        }
    }

    /// Runs whole groups of interior items from the step `first` on, and returns the first step that is left.
    #[inline(always)]
    unsafe fn groups<const WIDTH: usize>(&mut self, mut first: usize, end: usize) -> usize {
        while end - first >= WIDTH {
            // A group reads in one burst and then computes, so the CPU's own prefetcher would fall behind.
            let mut at = self.start;
            at[D - 1] += first;
            K::Parameters::fetch_ahead(&self.job.raw, &at, WIDTH);
            let offset = Offset::__puna_enter([first]);
            // SAFETY: the group ends before `end`.
            let has_run = unsafe { K::run_group::<WIDTH>(&mut Neighbours { runner: self, first }) };
            offset.__puna_leave();
            if !has_run {
                break;
            }
            first += WIDTH;
        }
        first
    }

    #[inline(always)]
    unsafe fn frame(&mut self) {
        let size = <K::Work as Work<D>>::FRAME.unwrap_or([1; D]);
        let (origin, extents) = (self.start, self.job.extents);
        let (mut position, mut live, mut is_interior) = ([0; D], size, true);
        for axis in 0..D {
            position[axis] = origin[axis] / size[axis];
            live[axis] = size[axis].min(extents[axis] - origin[axis]);
            is_interior &= self.is_interior(axis, size[axis]);
        }
        // SAFETY: the live part of the frame lies within the launch, and all of an interior one does.
        unsafe {
            if is_interior {
                self.call(
                    Placement { origin, live: size, extents, lane: 0 },
                    &position,
                    0,
                    true,
                    None,
                );
            } else {
                self.call(Placement { origin, live, extents, lane: 0 }, &position, 0, false, None);
            }
        }
    }
}
