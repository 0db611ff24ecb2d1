//! Cutting a launch into shares for the threads, and gathering how they ended.

use std::ops::Range;
use std::sync::OnceLock;

use puna_core::hal::Workers;
use puna_core::{Error, ErrorKind, Result};

use super::stack;
use crate::lang::failure;
use crate::launch::program::Program;

/// A share has at least this many statements to run, or handing it to another thread would not pay.
const LEAST_COST_OF_SHARE: usize = 1 << 17;
/// More shares than threads, so that a slow thread or a costly region does not hold up the rest.
const SHARES_PER_THREAD: usize = 16;
/// Shares of items start at multiples of this, so that no two write one cache line.
const SHARE_MULTIPLE: usize = 64;

/// A launch without its types, so that this code is compiled once for all kernels.
pub(super) struct Shares<'a> {
    pub program: &'a Program,
    pub stack_need: usize,
    /// Runs some items or frames, given whether they are all that there are. It returns the number of a
    /// failed check, or zero.
    pub run: &'a (dyn Fn(Range<usize>, bool) -> u32 + Sync),
}

impl Shares<'_> {
    /// Runs `units` items or frames on as many threads as they can keep busy.
    #[inline]
    pub fn divide(&self, workers: &dyn Workers, units: usize, least_items: usize) -> Result<()> {
        let Program { kernel, summary, .. } = self.program;
        if units > 1 {
            let least_items =
                least_items.max(summary.cost.map_or(1, |cost| LEAST_COST_OF_SHARE / cost));
            let most_shares = units / least_items.div_ceil(kernel.frame_items()).max(1);
            if most_shares > 1 && workers.count() > 1 {
                return self.run_in_parallel(workers, units, most_shares);
            }
        }
        self.run_one(0..units, true)
    }

    fn run_in_parallel(
        &self,
        workers: &dyn Workers,
        units: usize,
        most_shares: usize,
    ) -> Result<()> {
        let mut size = units.div_ceil(most_shares.min(workers.count() * SHARES_PER_THREAD));
        if self.program.kernel.frame.is_none() && size > SHARE_MULTIPLE {
            size = size.next_multiple_of(SHARE_MULTIPLE);
        }
        let first_error = OnceLock::new();
        workers.run(units.div_ceil(size), &|share| {
            if first_error.get().is_none()
                && let Err(error) = self.run_one(share * size..units.min((share + 1) * size), false)
            {
                _ = first_error.set(error);
            }
        });
        first_error.into_inner().map_or(Ok(()), Err)
    }

    #[inline]
    fn run_one(&self, units: Range<usize>, is_alone: bool) -> Result<()> {
        let kernel = &self.program.kernel;
        let run = || failure::catch(|| (self.run)(units.clone(), is_alone));
        match stack::with_room(self.stack_need, run)? {
            Ok(0) => Ok(()),
            Ok(check) => Err(match kernel.checks.iter().find(|(number, _)| *number == check) {
                Some(&(_, site)) => self.program.sites[site.0].error(kernel.name, [0; 2]),
                None => Error::new(
                    ErrorKind::KernelAborted,
                    format!("kernel `{}` failed a check", kernel.name),
                ),
            }),
            Err(failure) => Err(failure.site.error(kernel.name, failure.values)),
        }
    }
}
