//! Cutting a launch into shares for the threads, and gathering how they ended.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use puna_core::hal::{AbortSite, Workers};
use puna_core::{Error, ErrorKind, Result};

use super::form::LEAST_GROUP;
use super::stack;
use crate::lang::culprit;
use crate::lang::failure::{self, Failure};
use crate::lang::print::PrintSink;
use crate::launch::program::{Program, source_of};
use crate::param::share::{PostedSubtotals, Share};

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
    /// The extents of the launch as the user gave them.
    pub range: &'a [usize],
    pub printer: Option<&'a Arc<PrintSink>>,
    /// Runs the items or frames of a share. It returns the number of a failed check, or zero.
    pub run: &'a (dyn Fn(Range<usize>, Share<'_>) -> u32 + Sync),
}

impl Shares<'_> {
    /// Runs `units` items or frames on as many threads as they can keep busy.
    #[inline]
    pub fn divide(&self, workers: &dyn Workers, units: usize, least_items: usize) -> Result<()> {
        match self.printer {
            None => self.run_all(workers, units, least_items),
            Some(printer) => self.run_printing(printer, workers, units, least_items),
        }
    }

    #[cold]
    fn run_printing(
        &self,
        printer: &Arc<PrintSink>,
        workers: &dyn Workers,
        units: usize,
        least_items: usize,
    ) -> Result<()> {
        let run = &|units, share: Share<'_>| printer.serve(|| (self.run)(units, share));
        let outcome = Shares { run, ..*self }.run_all(workers, units, least_items);
        printer.finish();
        outcome
    }

    #[inline]
    fn run_all(&self, workers: &dyn Workers, units: usize, least_items: usize) -> Result<()> {
        let Program { kernel, summary, .. } = self.program;
        if units > 1 {
            let least_items =
                least_items.max(summary.cost.map_or(1, |cost| LEAST_COST_OF_SHARE / cost));
            let most_shares = units / least_items.div_ceil(kernel.frame_items()).max(1);
            if most_shares > 1 && workers.count() > 1 {
                return self.run_in_parallel(workers, units, most_shares);
            }
        }
        self.run_one(0..units, Share::WHOLE)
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
        } else if self.program.why_ungrouped.is_none() && units >= workers.count() * LEAST_GROUP {
            size = size.next_multiple_of(LEAST_GROUP);
        }
        let (first_error, posted, count) =
            (OnceLock::new(), PostedSubtotals::default(), units.div_ceil(size));
        workers.run(count, &|number| {
            let own = number * size..units.min((number + 1) * size);
            if first_error.get().is_none()
                && let Err(error) = self.run_one(own, Share::among(number, count, &posted))
            {
                _ = first_error.set(error);
            }
        });
        first_error.into_inner().map_or(Ok(()), Err)
    }

    #[inline]
    fn run_one(&self, units: Range<usize>, share: Share<'_>) -> Result<()> {
        let run = || failure::catch(|| (self.run)(units.clone(), share));
        match stack::with_room(self.stack_need, run)? {
            Ok(0) => Ok(()),
            Ok(check) => Err(self.error_of_check(check)),
            Err(failure) => Err(self.error_of(&failure)),
        }
    }

    #[cold]
    fn error_of_check(&self, check: u32) -> Error {
        let (Program { kernel, sites, .. }, culprit) = (self.program, culprit::of_check(check));
        let Some(&(_, site)) = kernel.checks.iter().find(|(number, _)| *number == check) else {
            let message = format!("kernel `{}` failed a check", kernel.name);
            return Error::new(ErrorKind::KernelAborted, message);
        };
        let AbortSite { source, message } = &sites[site.0];
        source.error(kernel.name, &message(&[]), culprit, self.range)
    }

    #[cold]
    fn error_of(&self, Failure { location, message, subject }: &Failure) -> Error {
        let kernel = &self.program.kernel;
        let source = source_of(kernel, location.file(), location.line(), *subject);
        source.error(kernel.name, message, culprit::of_failure(), self.range)
    }
}
