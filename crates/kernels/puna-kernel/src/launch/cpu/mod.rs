//! Launches on the CPU.
//!
//! A launch is cut into *shares* for the threads, and a share into *pieces*: a box of items from consecutive rows,
//! or a frame. Only the loop over one piece is compiled for each kernel and SIMD level.

pub(super) mod form;
mod lengths;
pub(crate) mod levels;
mod members;
pub(crate) mod piece;
mod shares;
#[cfg(all(target_arch = "x86_64", not(unoptimised)))]
mod simd;
pub(super) mod stack;
mod streaming_stores;
mod walk;

use std::borrow::BorrowMut;
use std::ops::Range;

use puna_core::hal::Workers;
use puna_core::internal::{Binding, launch_host};
use puna_core::{Queue, Result};

use super::Kernel;
use super::program::{Program, Ready};
use crate::bind::batches::InPlace;
use crate::bind::lengths::Lengths;
use crate::bind::part::PartsSummary;
use crate::lang::item::Work;
use crate::lang::print::PrintSink;
use crate::param::{Parameter, Share};
use shares::Shares;
use streaming_stores::StoreStaging;
pub use walk::Piece;

/// How many of a kernel's `Out`s get pointers that the compiler knows to be unique.
const LENT_OUTPUTS: usize = 4;
/// A launch of up to this many statements is run by its submitter, which is quicker than handing it over.
const MOST_BRIEF_COST: usize = 1 << 11;

/// The first element of a piece in one `Out`, and the size of an element.
#[derive(Clone, Copy, Debug)]
pub struct StreamedOutput {
    start: *mut u8,
    element: usize,
}

pub type LentOutputs = [StreamedOutput; LENT_OUTPUTS];

const NO_OUTPUTS: LentOutputs =
    [StreamedOutput { start: std::ptr::dangling_mut(), element: 0 }; LENT_OUTPUTS];

#[expect(missing_debug_implementations, reason = "it is public only for generated code")]
pub struct CpuLaunch<K: Kernel<D>, const D: usize> {
    pub raw: <K::Parameters as Parameter>::Raw,
    pub extents: [usize; D],
    pub(super) ready: &'static Ready,
    /// The fewest items that a thread should take.
    pub least_share: usize,
    pub(super) parts: PartsSummary,
}

impl<K: Kernel<D>, const D: usize> CpuLaunch<K, D> {
    /// Whether a piece's part of each `Out` can be passed as one `&mut` slice. A frame of rank 2 or 3 cannot
    /// be, since the elements between its rows belong to other frames.
    const LENDS_OUTPUTS: bool = D == 1 || <K::Work as Work<D>>::FRAME.is_none();

    /// Queues `job`, which is the job itself or, if that is large, a box.
    ///
    /// # Safety
    ///
    /// `raw` was bound for `range`, which is `extents` or their unflattened form, and yielded `bindings`, `batches` and
    /// `lengths`. If one extent is zero, all are.
    #[track_caller]
    #[inline]
    pub(crate) unsafe fn launch(
        mut job: impl BorrowMut<Self> + Send + 'static,
        queue: &Queue,
        bindings: &[Binding<'_>],
        range: [usize; D],
        batches: Box<[InPlace]>,
        lengths: Option<Box<Lengths>>,
    ) -> Result<()> {
        let Program { kernel, summary, .. } = job.borrow().ready.program;
        let items = job.borrow().extents.iter().product::<usize>().max(kernel.frame_items());
        let is_brief =
            summary.cost.is_some_and(|cost| cost.saturating_mul(items) <= MOST_BRIEF_COST);
        let printer = kernel.prints.is_some().then(|| PrintSink::new(kernel.name));
        let run = move |workers: &dyn Workers| {
            if let Some(lengths) = lengths {
                // SAFETY: core runs this while the launch holds its memory, and no item has started.
                unsafe { job.borrow_mut().follow(&lengths)? };
            }
            let job: &Self = job.borrow();
            let units = job.units().iter().product();
            let streams =
                K::streaming_loop().is_some() && job.should_stream(units / workers.count());
            let (least_share, more_stack) = match streams {
                true => (
                    form::STREAMING_GROUP,
                    stack::need_of_lanes(&job.ready.program.kernel, form::STREAMING_GROUP),
                ),
                false => (1, 0),
            };
            // SAFETY: core runs this while the launch holds its memory, and the shares are disjoint.
            let share = |units: Range<usize>, share: Share<'_>| unsafe {
                job.run_share(&batches, units, share, streams)
            };
            let shares = Shares {
                program: job.ready.program,
                stack_need: job.stack_need().saturating_add(more_stack),
                range: &range,
                printer: printer.as_ref(),
                run: &share,
            };
            shares.divide(workers, units, job.least_share.max(least_share))
        };
        // SAFETY: each parameter keeps to the memory and the access that it bound.
        unsafe { launch_host(queue, kernel.name, bindings, is_brief, run) }
    }

    /// Replaces capacities by the lengths that the device now has.
    ///
    /// # Safety
    ///
    /// As for [`Lengths::follow`].
    #[inline]
    unsafe fn follow(&mut self, lengths: &Lengths) -> Result<()> {
        // SAFETY: the caller's promise.
        let extents = unsafe { lengths.follow(&self.ready.program.kernel, &mut self.extents[0])? };
        K::Parameters::lengths(&mut self.raw, &mut lengths::setter(&extents));
        Ok(())
    }

    /// Whether its parts come from beyond the cache, and its rows and each thread's items fill the longest groups.
    fn should_stream(&self, items_per_thread: usize) -> bool {
        self.ready.program.why_ungrouped.is_none()
            && !self.parts.are_scattered
            && self.parts.bytes > *crate::cache::LAST_LEVEL_BYTES
            && self.extents[D - 1].min(items_per_thread) >= form::STREAMING_GROUP
    }

    #[inline]
    fn stack_need(&self) -> usize {
        let program = self.ready.program;
        let bytes = size_of::<<K::Parameters as Parameter>::State>()
            + size_of::<<K::Parameters as Parameter>::Open<'_>>();
        program
            .stack_need
            .saturating_add(stack::need_of_parameters(program.kernel.ports.len(), bytes))
            .saturating_add(K::STAGES * form::BYTES_OF_STAGES)
    }

    /// The extents in items, or for a frame kernel in frames.
    #[inline]
    fn units(&self) -> [usize; D] {
        let frame = <K::Work as Work<D>>::FRAME.unwrap_or([1; D]);
        std::array::from_fn(|axis| self.extents[axis].div_ceil(frame[axis]))
    }

    /// Runs some of the items or frames, and returns the number of a failed check or zero.
    ///
    /// # Safety
    ///
    /// The launch is running, the batches are its own, and nothing else runs these units, or any at all if
    /// the share is alone.
    #[inline(never)] // Its stack frame must not be taken before the stack has been chosen.
    unsafe fn run_share(
        &self,
        batches: &[InPlace],
        mut units: Range<usize>,
        share: Share<'_>,
        streams: bool,
    ) -> u32 {
        let program = self.ready.program;
        let (mut state, mut failed_check) = (K::Parameters::start(&self.raw, share.is_alone()), 0);
        let run_piece =
            K::streaming_loop().filter(|_| streams).unwrap_or_else(|| piece::best::<K, D>(program));
        let mut staging = if Self::LENDS_OUTPUTS {
            StoreStaging::for_launch(program, &self.extents)
        } else {
            None
        };
        let mut moved = None;
        while !units.is_empty() {
            let (job, own) = match batches {
                [] => (self, std::mem::take(&mut units)),
                _ => self.at_next_member(&mut moved, batches, &mut units),
            };
            let mut run = |piece: Piece<D>, staged: Option<&LentOutputs>| {
                // SAFETY: the piece lies in this share, and `staged` stands in for its one row of each `Out`.
                failed_check =
                    failed_check.max(unsafe { run_piece(job, &mut state, &piece, staged) });
            };
            let visit = &mut |piece: Piece<D>| match &mut staging {
                None => run(piece, None),
                Some(staging) => piece.for_each_row(&self.extents, |row| {
                    let mut run = |skipped: usize, length: usize, staged: &LentOutputs| {
                        let mut start = row;
                        start[D - 1] += skipped;
                        // The inputs go on arriving while this run is sent to memory.
                        K::Parameters::fetch_ahead(&job.raw, &start, length);
                        run(Piece { start, length, rows: 1 }, Some(staged));
                    };
                    // SAFETY: each output has that many elements from its start, which are this share's to write.
                    unsafe { staging.run(&job.outputs(&row), piece.length, &mut run) }
                }),
            };
            match const { <K::Work as Work<D>>::FRAME } {
                Some(size) => walk::frames(own, &self.units(), size, &self.extents, visit),
                None => walk::items(own, &self.extents, program.summary.prefers_tiles, visit),
            }
        }
        // SAFETY: the launch is running, and the state is its own.
        unsafe { K::Parameters::finish(&self.raw, &mut state, share) };
        failed_check
    }

    #[inline(always)]
    fn outputs(&self, start: &[usize; D]) -> LentOutputs {
        let mut outputs = NO_OUTPUTS;
        if Self::LENDS_OUTPUTS {
            let mut vacant = outputs.iter_mut();
            K::Parameters::outputs(&self.raw, start, &mut |start, element| {
                if let Some(output) = vacant.next() {
                    *output = StreamedOutput { start, element };
                }
            });
        }
        outputs
    }
}
