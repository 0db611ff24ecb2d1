//! Giving an operation its number and its dependencies.
//!
//! # The race: two queues that wait for each other
//!
//! An operation is *admitted* once it has its number, and has swapped the marks of all its allocations
//! for its own. Suppose that it swapped them one at a time, and that queues P and Q each write
//! buffers `a` and `b`:
//!
//! 1. P marks `a`. Nobody has used it, so P depends on nothing.
//! 2. Q marks `b`, and then `a`, where it finds P's mark. Q depends on P.
//! 3. P marks `b`, where it finds Q's mark. P depends on Q, and neither ever runs.
//!
//! So [`admit`](Timeline::admit) keeps each allocation locked until it has marked the last, and all
//! threads take the locks in one order. Step 2 then waits for step 3, and only Q depends on P.

use std::borrow::BorrowMut;
use std::sync::Arc;

use smallvec::SmallVec;

use super::drain::Drainer;
use super::marks::{MOST_ZONES, Use};
use super::operation::Operation;
use super::timeline::Lane;
use super::{Command, Dependencies, Marks, OperationLabel, Timeline, Work};
use crate::Result;
use crate::hal::Workers;
use crate::internal::{Access, Binding};
use crate::memory::ByteBox;
use crate::runtime::sync::{MutexGuard, Ordering};

/// Whether the submitter is about to wait for the operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// The queue is blocking.
    Waits,
    /// It goes on while the operation runs.
    RunsAhead,
    /// It does not wait, but running the operation itself is cheaper than waking another thread for it.
    Brief,
}

/// An operation that has its place, while the lane is still locked.
struct Admitted<'t> {
    lane: MutexGuard<'t, Lane>,
    number: u64,
    dependencies: Dependencies,
    wants_fence: bool,
}

impl Admitted<'_> {
    #[inline]
    fn is_ready(&self) -> bool {
        self.lane.is_clear() && self.dependencies.is_empty()
    }
}

impl Timeline {
    /// Queues work for the CPU, and returns its number.
    #[inline]
    pub(crate) fn submit_job(
        self: &Arc<Self>,
        label: OperationLabel,
        bindings: &[Binding<'_>],
        pace: Pace,
        job: impl FnOnce(&dyn Workers) -> Result<()> + Send + 'static,
    ) -> u64 {
        let admitted = self.admit(bindings);
        let number = admitted.number;
        if pace == Pace::RunsAhead || self.native.is_some() || !admitted.is_ready() {
            self.hold(admitted, label, pace, Work::job(job));
            return number;
        }
        self.bypass(admitted.lane, || {
            self.run_job(number, label, job);
            self.complete_on_host(number);
        });
        number
    }

    /// Queues work for the stream, and returns its number.
    pub(crate) fn submit_command(
        self: &Arc<Self>,
        label: OperationLabel,
        bindings: &[Binding<'_>],
        command: impl Command,
    ) -> u64 {
        self.submit_lent_command(label, bindings, command, |command| command)
    }

    /// Like `submit_command`, for one that is large: `keep` makes it owned only if it has to be held.
    #[inline]
    pub(crate) fn submit_lent_command<C: Command, L: BorrowMut<C>>(
        self: &Arc<Self>,
        label: OperationLabel,
        bindings: &[Binding<'_>],
        mut command: L,
        keep: impl FnOnce(L) -> C,
    ) -> u64 {
        let admitted = self.admit(bindings);
        let number = admitted.number;
        let awaits_news = command.borrow().is_guarded() && self.unsettled_import().is_some();
        if admitted.is_ready() && !command.borrow().may_block() && !awaits_news {
            let Admitted { lane, wants_fence, .. } = admitted;
            self.bypass(lane, || self.issue(number, label, wants_fence, command.borrow_mut()));
            self.issued.notify();
        } else {
            self.hold(admitted, label, Pace::RunsAhead, Work::Command(Box::new(keep(command))));
        }
        number
    }

    /// Queues an operation that only marks its bindings, and returns its number. No thread is woken just for that.
    pub(crate) fn submit_marks(
        self: &Arc<Self>,
        label: OperationLabel,
        bindings: &[Binding<'_>],
    ) -> u64 {
        let admitted = self.admit(bindings);
        let number = admitted.number;
        if self.native.is_none() && admitted.is_ready() {
            self.bypass(admitted.lane, || self.complete_on_host(number));
        } else {
            self.hold(admitted, label, Pace::RunsAhead, Work::Nothing);
        }
        number
    }

    /// Queues any work, behind `after` as well as its bindings' conflicts, and returns its number.
    pub(crate) fn submit_work(
        self: &Arc<Self>,
        label: OperationLabel,
        bindings: &[Binding<'_>],
        after: Dependencies,
        work: Work,
    ) -> u64 {
        let mut admitted = self.admit(bindings);
        let number = admitted.number;
        admitted.dependencies.extend(after);
        self.hold(admitted, label, Pace::RunsAhead, work);
        number
    }

    #[inline]
    fn admit<'t>(self: &'t Arc<Self>, bindings: &[Binding<'_>]) -> Admitted<'t> {
        // It is filled in place, since moving it just after would stall on the stores.
        let mut ordered = SmallVec::new();
        put_in_lock_order(bindings, &mut ordered);
        let bindings = &*ordered;
        let lane = self.lane.lock();
        let number = self.submitted.load(Ordering::Relaxed) + 1;
        self.submitted.store(number, Ordering::Release);

        let mut dependencies = Dependencies::new();
        let mut wants_fence = false;
        let mut locked = SmallVec::<[_; 8]>::new();
        locked.reserve(bindings.len());
        for of_one in bindings.chunk_by(|one, next| std::ptr::eq(one.record(), next.record())) {
            let record = of_one[0].record();
            let mut marks = record.lock_marks();
            self.record_uses(&mut marks, number, of_one, &mut dependencies);
            wants_fence |= marks.is_likely_awaited(record.is_host_visible());
            locked.push(marks);
        }
        Admitted { lane, number, dependencies, wants_fence }
    }

    /// Records all the `bindings` that operation `number` has of one allocation.
    #[inline]
    fn record_uses(
        self: &Arc<Self>,
        marks: &mut Marks,
        number: u64,
        bindings: &[&Binding<'_>],
        dependencies: &mut Dependencies,
    ) {
        let mut record = |access, bytes: Option<&ByteBox>| {
            let access = match access {
                Access::Atomic if !self.device().capabilities().allows_concurrent_changes => {
                    Access::Write
                }
                access => access,
            };
            marks.record(Use { timeline: self, number, access }, bytes, dependencies);
        };
        match bindings {
            [only] => record(only.access(), only.partial_box()),
            // Their boxes would be merged anyway, one at a time.
            [first, rest @ ..] if rest.len() >= MOST_ZONES => {
                let access = rest.iter().fold(first.access(), |all, one| all.and(one.access()));
                let hull = first.partial_box().and_then(|&first| {
                    rest.iter().try_fold(first, |hull, one| Some(hull.hull(one.partial_box()?)))
                });
                record(access.keeping_failures(), hull.as_ref());
            }
            // An overwrite would clear a failure before the next binding had met it.
            _ => bindings
                .iter()
                .for_each(|one| record(one.access().keeping_failures(), one.partial_box())),
        }
    }

    #[inline]
    fn hold(
        self: &Arc<Self>,
        admitted: Admitted<'_>,
        label: OperationLabel,
        pace: Pace,
        work: Work,
    ) {
        let Admitted { mut lane, number, dependencies, wants_fence } = admitted;
        let is_first = lane.is_clear();
        // An operation is large, and many queues never hold a second.
        if lane.held.capacity() == 0 {
            lane.held.reserve_exact(1);
        }
        lane.held.push_back(Operation { number, label, dependencies, wants_fence, work });
        if pace == Pace::Waits {
            self.drain(lane, Drainer::Waiter, number);
        } else if is_first && self.native.is_some() {
            self.drain(lane, Drainer::Submitter, number);
        } else {
            self.call_server(lane);
        }
    }
}

/// Lists the bindings that have any bytes, in the order in which their allocations are locked.
#[inline]
fn put_in_lock_order<'b, 'a>(
    bindings: &'b [Binding<'a>],
    used: &mut SmallVec<[&'b Binding<'a>; 8]>,
) {
    used.reserve(bindings.len());
    bindings.iter().filter(|binding| !binding.is_empty()).for_each(|binding| used.push(binding));
    // A batch lists its members in order, so this sort only merges a few runs.
    used.sort_by_key(|binding: &&Binding<'_>| binding.record().lock_rank());
}
