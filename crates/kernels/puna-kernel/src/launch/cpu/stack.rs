//! Stacks for kernels that hold more than an ordinary thread has room for.
//!
//! A kernel runs on whichever thread waits for it, and keeps its variables and its frame's storage on the
//! stack. One that may need much is run on a spare stack, which the thread maps once and keeps. Pages that
//! are never touched cost only addresses, so the estimates here can be far too high.

use puna_core::Result;

use crate::ir::Kernel;

/// The greatest need that is met by the thread's own stack.
const MOST_IN_PLACE: usize = 128 << 10;
/// How many copies of each value an unoptimised build may keep. It inlines a kernel's body up to three
/// times, gives each temporary a slot of its own, and copies whatever is passed by value.
const COPIES: usize = 16;
/// A frame's storage is also copied on its way out of the functions that make it.
const STORAGE_COPIES: usize = 2 * COPIES;
/// Passing a value on unchanged leaves no trace in the IR, but is a copy in such a build. This many are
/// allowed for the largest value.
const UNSEEN_COPIES: usize = 512;
/// The indices, references and other small temporaries around one operation in such a build.
const BYTES_PER_OPERATION: usize = 1 << 10;

/// The stack that the body of `kernel` may need, in any build.
pub(in crate::launch) fn need_of_body(kernel: &Kernel) -> usize {
    let values = (kernel.variables.iter())
        .chain(kernel.ports.iter().map(|port| &port.element))
        .chain(kernel.constants.iter().map(|(ty, _)| ty));
    (values.map(|ty| ty.size().saturating_mul(COPIES)))
        .chain(kernel.storage.iter().map(|storage| storage.bytes().saturating_mul(STORAGE_COPIES)))
        .chain([
            kernel.largest_value.saturating_mul(UNSEEN_COPIES),
            kernel.variables.len() * BYTES_PER_OPERATION,
        ])
        .fold(0, usize::saturating_add)
}

/// What a group of very many `lanes` may need besides, in an optimised build: each variable and a copy of it, for
/// each lane.
pub(in crate::launch) fn need_of_lanes(kernel: &Kernel, lanes: usize) -> usize {
    kernel
        .variables
        .iter()
        .map(|ty| ty.size().saturating_mul(2 * lanes))
        .fold(0, usize::saturating_add)
}

/// The stack that it may take to build or unpack a list of `ports` parameters with `bytes` in all. The list is
/// nested, so each step copies all that follows it.
#[inline]
pub(in crate::launch) fn need_of_parameters(ports: usize, bytes: usize) -> usize {
    bytes.saturating_mul(COPIES * (ports + 1))
}

/// Runs `work` on a stack with room for `need` bytes. The error is `OutOfMemory`, and then `work` has not run.
#[inline(always)]
pub(in crate::launch) fn with_room<R>(need: usize, mut work: impl FnMut() -> R) -> Result<R> {
    if need <= MOST_IN_PLACE { Ok(work()) } else { spare::run(need, true, &mut work) }
}

/// Like [`with_room`], for work that is too rare for the thread to keep the stack.
pub(in crate::launch) fn once_with_room<R>(need: usize, mut work: impl FnMut() -> R) -> Result<R> {
    spare::run(need, false, &mut work)
}

#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", unix)))]
mod spare {
    use std::cell::Cell;
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    use corosensei::stack::DefaultStack;
    use puna_core::{Error, ErrorKind, Result, Si};

    /// Room beyond the estimate, for panic hooks and for code that the IR has folded away.
    const MARGIN: usize = 8 << 20;

    thread_local! {
        /// The thread's spare stack and its size, unless that is in use.
        static KEPT: Cell<Option<(DefaultStack, usize)>> = const { Cell::new(None) };
    }

    pub(super) fn run<R>(need: usize, keeps: bool, work: &mut dyn FnMut() -> R) -> Result<R> {
        let kept = KEPT.try_with(|kept| keeps.then(|| kept.take())?).ok().flatten();
        let (mut stack, size) = match kept.filter(|(_, size)| size - MARGIN >= need) {
            Some(kept) => kept,
            None => map(need)?,
        };
        // Unwinding cannot pass from one stack to another.
        let outcome = corosensei::on_stack(&mut stack, || catch_unwind(AssertUnwindSafe(work)));
        if keeps {
            // A thread that is ending has nowhere to keep it.
            _ = KEPT.try_with(|kept| kept.set(Some((stack, size))));
        }
        Ok(outcome.unwrap_or_else(|payload| resume_unwind(payload)))
    }

    #[cold]
    fn map(need: usize) -> Result<(DefaultStack, usize)> {
        // Rounding spares a thread from mapping again for a kernel that needs a little more.
        let size = need.min(isize::MAX as usize).next_multiple_of(MARGIN) + MARGIN;
        DefaultStack::new(size).map(|stack| (stack, size)).map_err(|cause| {
            let message =
                format!("cannot map a stack of {} for a kernel: {cause}", Si::bytes(size));
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }
}

/// Stacks cannot be switched on this target, so the thread's own has to do.
#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", unix))))]
mod spare {
    pub(super) fn run<R>(
        _need: usize,
        _keeps: bool,
        work: &mut dyn FnMut() -> R,
    ) -> puna_core::Result<R> {
        Ok(work())
    }
}
