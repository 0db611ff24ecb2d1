//! Launches on the CPU.
//!
//! A launch is cut into *shares* for the threads, and a share into *pieces*: a run of items within one row,
//! or a frame. Only the loop over one piece is compiled for each kernel and SIMD level.

mod piece;
#[cfg(all(target_arch = "x86_64", not(unoptimised)))]
mod simd;
mod stream;
mod walk;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use puna_core::hal::Workers;
use puna_core::internal::{Binding, Mutex, launch_host};
use puna_core::{Error, ErrorKind, Queue, Result};

use super::Kernel;
use super::program::{Program, Ready};
use crate::lang::failure::{self, Failure};
use crate::lang::item::Work;
use crate::param::Parameter;
use stream::Staging;

/// How many of a kernel's `Out`s get pointers that the compiler knows to be unique.
const LENT_OUTPUTS: usize = 4;
/// The statements that repay handing them to another thread.
const LEAST_COST_OF_SHARE: usize = 1 << 17;
/// The statements that take no longer than handing them to the queue's thread.
const MOST_BRIEF_COST: usize = 1 << 11;
/// More shares than threads, so that a slow thread or a costly region does not hold up the rest.
const SHARES_PER_THREAD: usize = 16;
/// Shares of items start at multiples of this, so that no two write one cache line.
const SHARE_MULTIPLE: usize = 64;

/// The first element of a piece in one `Out`, and the size of an element.
#[derive(Clone, Copy)]
struct Output {
    start: *mut u8,
    element: usize,
}

type Outputs = [Output; LENT_OUTPUTS];

const NO_OUTPUTS: Outputs = [Output { start: std::ptr::dangling_mut(), element: 0 }; LENT_OUTPUTS];

pub(super) struct Job<K: Kernel<D>, const D: usize> {
    pub raw: <K::Parameters as Parameter>::Raw,
    pub extents: [usize; D],
    pub ready: &'static Ready,
    /// The fewest items that a thread should take.
    pub least_share: usize,
}

impl<K: Kernel<D>, const D: usize> Job<K, D> {
    /// A frame of higher rank has gaps between its rows, which belong to other frames.
    const LENDS_OUTPUTS: bool = D == 1 || <K::Work as Work<D>>::FRAME.is_none();

    /// # Safety
    ///
    /// `raw` was bound for `extents`, or their unflattened form, and yielded `bindings`. No extent is zero.
    #[track_caller]
    #[inline]
    pub unsafe fn launch(self, queue: &Queue, bindings: &[Binding<'_>]) -> Result<()> {
        let Program { kernel, summary, .. } = self.ready.program;
        let items = self.extents.iter().product::<usize>().max(kernel.frame_items());
        let is_brief =
            summary.cost.is_some_and(|cost| cost.saturating_mul(items) <= MOST_BRIEF_COST);
        let run = move |workers: &dyn Workers| {
            let frames = self.units();
            // SAFETY: core runs this while the launch holds its memory, and the shares are disjoint.
            let share =
                |units: Range<usize>, is_alone: bool| unsafe { self.run_share(units, is_alone) };
            divide(workers, self.ready.program, frames.iter().product(), self.least_share, &share)
        };
        // SAFETY: each parameter keeps to the memory and the access that it bound.
        unsafe { launch_host(queue, kernel.name, bindings, is_brief, run) }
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
    /// The launch is running, and nothing else runs these units, or any at all if `is_alone`.
    unsafe fn run_share(&self, units: Range<usize>, is_alone: bool) -> u32 {
        let (program, frame) = (self.ready.program, <K::Work as Work<D>>::FRAME);
        let (mut state, mut failed_check) = (K::Parameters::start(&self.raw, is_alone), 0);
        let run_piece = piece::best::<K, D>(program.summary.prefers_wide_vectors);
        let mut staging = if Self::LENDS_OUTPUTS {
            Staging::for_launch(program, self.extents.iter().product())
        } else {
            None
        };
        walk::pieces(units, &self.units(), frame, &self.extents, &mut |start, length| {
            let mut run = |skipped: usize, length: usize, outputs: &Outputs| {
                let mut start = start;
                start[D - 1] += skipped;
                // SAFETY: the piece lies in this share, and `outputs` is its part of each `Out` or stands in for it.
                let failed =
                    unsafe { piece::run(run_piece, self, &mut state, start, length, outputs) };
                failed_check = failed_check.max(failed);
            };
            let outputs = self.outputs(&start);
            match &mut staging {
                // SAFETY: each output has `length` elements from its start, which are this share's to write.
                Some(staging) => unsafe { staging.run(&outputs, length, &mut run) },
                None => run(0, length, &outputs),
            }
        });
        // SAFETY: the launch is running, and the state is its own.
        unsafe { K::Parameters::finish(&self.raw, &mut state) };
        failed_check
    }

    #[inline]
    fn outputs(&self, start: &[usize; D]) -> Outputs {
        let mut outputs = NO_OUTPUTS;
        if Self::LENDS_OUTPUTS {
            let mut vacant = outputs.iter_mut();
            K::Parameters::outputs(&self.raw, start, &mut |start, element| {
                if let Some(output) = vacant.next() {
                    *output = Output { start, element };
                }
            });
        }
        outputs
    }
}

type RunShare<'a> = &'a (dyn Fn(Range<usize>, bool) -> u32 + Sync);

/// Runs `units` items or frames on as many threads as they can keep busy.
#[inline]
fn divide(
    workers: &dyn Workers,
    program: &Program,
    units: usize,
    least_items: usize,
    run: RunShare<'_>,
) -> Result<()> {
    if units > 1 {
        let least_items =
            least_items.max(program.summary.cost.map_or(1, |cost| LEAST_COST_OF_SHARE / cost));
        let most_shares = units / least_items.div_ceil(program.kernel.frame_items()).max(1);
        if most_shares > 1 && workers.count() > 1 {
            return run_in_shares(workers, program, units, most_shares, run);
        }
    }
    report(program, failure::catch(|| run(0..units, true)))
}

fn run_in_shares(
    workers: &dyn Workers,
    program: &Program,
    units: usize,
    most_shares: usize,
    run: RunShare<'_>,
) -> Result<()> {
    let mut size = units.div_ceil(most_shares.min(workers.count() * SHARES_PER_THREAD));
    if program.kernel.frame.is_none() && size > SHARE_MULTIPLE {
        size = size.next_multiple_of(SHARE_MULTIPLE);
    }
    let (has_failed, outcome) = (AtomicBool::new(false), Mutex::new(Ok(0)));
    workers.run(units.div_ceil(size), &|share| {
        if has_failed.load(Ordering::Relaxed) {
            return;
        }
        let result = failure::catch(|| run(share * size..units.min((share + 1) * size), false));
        if !matches!(result, Ok(0)) && !has_failed.swap(true, Ordering::Relaxed) {
            *outcome.lock() = result;
        }
    });
    let outcome = std::mem::replace(&mut *outcome.lock(), Ok(0));
    report(program, outcome)
}

#[inline]
fn report(program: &Program, outcome: Result<u32, Box<Failure>>) -> Result<()> {
    let kernel = &program.kernel;
    match outcome {
        Ok(0) => Ok(()),
        Ok(check) => Err(match kernel.checks.iter().find(|(number, _)| *number == check) {
            Some(&(_, site)) => kernel.sites[site].error(kernel.name, [0; 2]),
            None => Error::new(
                ErrorKind::KernelAborted,
                format!("kernel `{}` failed a check", kernel.name),
            ),
        }),
        Err(failure) => Err(failure.site.error(kernel.name, failure.values)),
    }
}
