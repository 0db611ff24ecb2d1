//! Finding out how operations ended, and moving the completed count.
//!
//! An operation on a stream is *issued* once the driver has it, *ended* once a fence behind it has passed,
//! and *settled* once its failure, if any, is recorded and the completed count covers it.
//!
//! # The race: a failure that arrives too late
//!
//! Queue P's kernel writes a buffer and aborts. Queue Q's stream waits for it, and copies the buffer.
//!
//! 1. Both streams run to their ends, since an abort does not stop a stream.
//! 2. Q's fence is settled first. P has not recorded the abort yet, so Q finds no failure.
//! 3. The user's wait on Q returns `Ok`, with a copy of garbage.
//!
//! So Q notes each wait that it gives its stream. Before it moves its count, it blocks until P has
//! settled that operation too, and takes on its failure. P in turn records an abort before it moves its
//! own count.

use std::sync::Arc;

use super::stream::Checkpoint;
use super::{Dependency, Epilogue, OperationLabel, Timeline};
use crate::hal::{AbortRecord, AbortSite, Function, RangeExtents};
use crate::runtime::exit::driver_call;
use crate::{Error, ErrorKind};

/// Something about an issued operation that matters when it has ended.
pub(super) enum Note {
    /// A kernel, which may have aborted, and whose code has to stay loaded until then.
    Launch {
        label: OperationLabel,
        sites: &'static [AbortSite],
        range: RangeExtents,
        _function: Arc<dyn Function>,
    },
    /// Something to do when the operation has ended, and before anybody sees that it has.
    Epilogue(Arc<Epilogue>),
    /// The stream waited for work elsewhere, which may have failed.
    After(Dependency),
}

/// What a launch writes into the abort record. Never zero, and distinct among launches in flight.
pub(super) fn ticket(number: u64) -> u32 {
    number as u32 | 1 << 31
}

impl Timeline {
    /// Completes an operation that ran on the host, after all before it had passed.
    #[inline]
    pub(super) fn complete_on_host(&self, number: u64) {
        if let Some(mut ledger) = self.lock_ledger() {
            ledger.fenced = number;
            self.completed.publish(number);
            self.issued.publish(number);
            drop(ledger);
            self.issued.notify();
        } else {
            self.completed.publish(number);
        }
        self.completed.notify();
    }

    /// Settles each fence in turn, until there are none.
    pub(super) fn watch_fences(&self) {
        while let Some(mut ledger) = self.lock_ledger() {
            let Some(oldest) = ledger.fences.front().cloned() else {
                ledger.is_watched = false;
                return;
            };
            drop(ledger);
            self.settle(oldest);
        }
    }

    /// Waits for a fence, and completes the operations before it.
    pub(super) fn settle(&self, Checkpoint { number, fence, traced }: Checkpoint) {
        let span = traced.map(|label| self.running(number, label));
        let call = driver_call();
        let outcome = fence.map_or(Ok(None), |fence| fence.wait());
        drop((call, span));
        let abort = outcome.unwrap_or_else(|error| {
            // Under this lock no other thread can move the completed count between the test and its use.
            if let Some(_ledger) = self.lock_ledger().filter(|_| !self.has_passed(number)) {
                self.give_up_on_stream(self.last_completed() + 1, error);
            }
            None
        });
        self.inherit_failures(number);
        let abort = abort.and_then(|abort| self.error_of(number, &abort));
        self.run_epilogues(number, abort.as_ref().map(|(aborted, _)| *aborted));

        let Some(mut ledger) = self.lock_ledger() else {
            return;
        };
        if let Some((aborted, error)) = abort {
            self.fail(aborted, error);
        }
        let ended = ledger.notes.partition_point(|(noted, _)| *noted <= number);
        let notes: Vec<_> = ledger.notes.drain(..ended).collect();
        let passed = ledger.fences.partition_point(|checkpoint| checkpoint.number <= number);
        ledger.fences.drain(..passed);
        self.completed.publish(number);
        drop(ledger);

        self.completed.notify();

        // Dropping a note may unload a kernel, which can wait for the whole device. So it comes after
        // waking the waiters.
        let _call = driver_call();
        drop(notes);
    }

    /// Spreads the failures of the work that operations up to `last` waited for.
    ///
    /// That work has ended, but its own timeline may not have settled it yet. Waiting for that
    /// cannot form a cycle: each timeline settles its fences in order, and the fence that a stream
    /// waits for is always older than the wait.
    fn inherit_failures(&self, last: u64) {
        let waits: Vec<(u64, Dependency)> = (self.lock_ledger().iter())
            .flat_map(|ledger| ledger.notes.iter().take_while(|(number, _)| *number <= last))
            .filter_map(|(number, note)| match note {
                Note::After(dependency) => Some((*number, dependency.clone())),
                Note::Launch { .. } | Note::Epilogue(_) => None,
            })
            .collect();
        for (number, Dependency { after, uses }) in waits {
            after.timeline.completed.block_until(after.number, None);
            if let Some(error) = after.timeline.failure_of(uses) {
                self.fail(number, error);
            }
        }
    }

    /// The operation up to `last` that wrote `abort` and its error, unless it is settled already.
    fn error_of(&self, last: u64, abort: &AbortRecord) -> Option<(u64, Error)> {
        let ledger = self.lock_ledger()?;
        let mut notes = ledger.notes.iter().take_while(|(number, _)| *number <= last);
        let (number, label, sites, range) = notes.find_map(|(number, note)| match note {
            Note::Launch { label, sites, range, .. } if ticket(*number) == abort.ticket => {
                Some((*number, *label, *sites, range.clone()))
            }
            _ => None,
        })?;
        // The wording may run the user's code.
        drop(ledger);
        let error = match sites.get(abort.site as usize) {
            Some(AbortSite { source, message }) => {
                source.error(label.name, &message(&abort.values), Some(abort.culprit), &range)
            }
            None => Error::new(ErrorKind::KernelAborted, format!("kernel `{}` failed", label.name)),
        };
        Some((number, error.at(label.site)))
    }

    /// Runs the epilogues of the operations up to `last`, in order. Those of work that ran on the results of
    /// a failure are dropped, as the CPU would not have run it. The kernel that `aborted` keeps its own.
    fn run_epilogues(&self, last: u64, aborted: Option<u64>) {
        let Some(ledger) = self.lock_ledger().filter(|ledger| ledger.has_epilogues) else { return };
        let due: Vec<_> = (ledger.notes.iter().take_while(|(number, _)| *number <= last))
            .filter_map(|(number, note)| match note {
                Note::Epilogue(epilogue) => Some((*number, epilogue.clone())),
                Note::Launch { .. } | Note::After(_) => None,
            })
            .collect();
        drop(ledger);
        // An epilogue may hold fences.
        let _call = driver_call();
        for (number, epilogue) in due {
            epilogue
                .finish(!self.has_failed(number) && aborted.is_none_or(|first| number <= first));
        }
    }
}
