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
use super::operation::Operation;
use super::timeline::Lane;
use super::{Command, Dependencies, Label, Timeline, Work};
use crate::Result;
use crate::hal::Workers;
use crate::internal::{Access, Binding, Record};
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
        label: Label,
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
        label: Label,
        bindings: &[Binding<'_>],
        command: impl Command,
    ) -> u64 {
        self.submit_lent_command(label, bindings, command, |command| command)
    }

    /// Like `submit_command`, for one that is large: `keep` makes it owned only if it has to be held.
    #[inline]
    pub(crate) fn submit_lent_command<C: Command, L: BorrowMut<C>>(
        self: &Arc<Self>,
        label: Label,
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

    /// Queues any work, behind `after` as well as its bindings' conflicts, and returns its number.
    pub(crate) fn submit_work(
        self: &Arc<Self>,
        label: Label,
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
        let uses = self.distinct_uses(bindings);
        let lane = self.lane.lock();
        let number = self.submitted.load(Ordering::Relaxed) + 1;
        self.submitted.store(number, Ordering::Release);

        let mut dependencies = Dependencies::new();
        let mut wants_fence = false;
        let mut locked = SmallVec::<[_; 8]>::with_capacity(uses.len());
        for &(record, access) in &uses {
            let mut marks = record.lock_marks();
            let is_shared = marks.record(self, number, access, &mut dependencies);
            wants_fence |= is_shared || record.is_host_visible();
            locked.push(marks);
        }
        Admitted { lane, number, dependencies, wants_fence }
    }

    /// Each allocation once, in address order, with an access that covers all its bindings.
    #[inline]
    fn distinct_uses<'a>(&self, bindings: &[Binding<'a>]) -> SmallVec<[(&'a Record, Access); 8]> {
        let used = bindings.iter().filter(|binding| !binding.is_empty()).map(|binding| {
            let access = match binding.access() {
                Access::Atomic if !self.device().capabilities().allows_concurrent_changes => {
                    Access::Write
                }
                access => access,
            };
            (binding.record(), access)
        });
        let mut uses = SmallVec::<[(&Record, Access); 8]>::new();
        if bindings.len() > uses.inline_size() {
            // A batch lists its members in order, so this sort only merges a few runs.
            let mut uses = Vec::with_capacity(bindings.len());
            uses.extend(used);
            uses.sort_by_key(|(record, _)| record.lock_rank());
            uses.dedup_by(|repeat, kept| {
                let is_repeat = std::ptr::eq(repeat.0, kept.0);
                kept.1 = if is_repeat { kept.1.and(repeat.1) } else { kept.1 };
                is_repeat
            });
            return SmallVec::from_vec(uses);
        }
        for (record, access) in used {
            let place = uses.partition_point(|known| known.0.lock_rank() < record.lock_rank());
            match uses.get_mut(place) {
                Some(known) if std::ptr::eq(known.0, record) => known.1 = known.1.and(access),
                _ => uses.insert(place, (record, access)),
            }
        }
        uses
    }

    #[inline]
    fn hold(self: &Arc<Self>, admitted: Admitted<'_>, label: Label, pace: Pace, work: Work) {
        let Admitted { mut lane, number, dependencies, wants_fence } = admitted;
        let is_first = lane.is_clear();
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
