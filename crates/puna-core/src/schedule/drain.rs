//! Taking held operations out of the lane, in order.
//!
//! # The states of a lane
//!
//! | State | Means | Left when |
//! |---|---|---|
//! | clear | nothing is held, and nobody is draining | an operation is submitted |
//! | drainable | operations are held, and nothing is known to stop the first | a thread starts draining |
//! | draining | one thread has taken operations out, and runs them with the lane unlocked | it ends its batch, or meets an obstacle |
//! | blocked | the first operation waits for a mark, whose progress will call back | that call comes |
//!
//! Apart from these, a lane is *served* while one of puna's threads is bound to look at it again.
//! Whoever leaves a lane drainable and not served calls for such a thread, before it unlocks.
//!
//! # The race: an operation that nobody runs
//!
//! 1. A waiter takes operation 1 out of the lane, and runs it.
//! 2. Another thread submits operation 2. The lane is draining, so it calls for nobody.
//! 3. The waiter has the result that it wanted, and returns. Operation 2 is held for ever.
//!
//! So every drainer, whoever it is, ends by locking the lane and calling
//! [`call_server`](Timeline::call_server). A server likewise clears `is_served` under the same lock
//! under which it found nothing to drain.
//!
//! # The race: a lane that stays blocked
//!
//! 1. A drainer finds that a dependency has not passed, and asks to be called when it does.
//! 2. It passes at once. The call clears `blocked`, which is not set yet.
//! 3. The drainer sets `blocked`, and no second call comes.
//!
//! So the drainer sets `blocked` first, and asks afterwards. Asking about a mark that has passed makes
//! the call on the spot.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::operation::Operation;
use super::timeline::Lane;
use super::{Dependency, Mark, OperationLabel, Stamp, Timeline, Work, task_context};
use crate::hal::{Engine, Workers};
use crate::runtime::sync::{MutexGuard, spin_until};
use crate::runtime::{contain, threads};
use crate::transfer::OneThread;
use crate::{ErrorKind, Result};

/// How long a server stays with an empty lane, in case more is on its way.
const LINGER: Duration = Duration::from_micros(100);
/// A lingering server looks seldom, as each look takes a cache line from the submitter.
const LINGER_PAUSES: u32 = 64;

/// Who drains a lane, which decides what it may run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Drainer {
    /// The thread that queued the operation, and wants to go on.
    Submitter,
    /// A thread that would otherwise sleep until the operation has ended.
    Waiter,
    /// One of puna's threads.
    Server,
}

/// Why an operation cannot go yet.
enum Obstacle {
    NeedsServer,
    NotIssued(Mark),
    NotPassed(Mark),
}

impl Timeline {
    /// Has one of puna's threads drain the lane, if it is drainable and none is on its way.
    #[inline]
    pub(super) fn call_server(self: &Arc<Self>, mut lane: MutexGuard<'_, Lane>) {
        if !lane.is_served && lane.can_drain() {
            lane.is_served = true;
            drop(lane);
            let timeline = self.clone();
            threads::spawn(move || timeline.serve());
        }
    }

    /// Runs an operation that has nothing ahead of it, without holding it first. The lane is unlocked
    /// meanwhile but counts as draining, so later operations queue up behind.
    #[inline]
    pub(super) fn bypass(self: &Arc<Self>, mut lane: MutexGuard<'_, Lane>, run: impl FnOnce()) {
        lane.is_draining = true;
        drop(lane);
        run();
        let mut lane = self.lane.lock();
        lane.is_draining = false;
        self.call_server(lane);
    }

    fn serve(self: &Arc<Self>) {
        let mut may_linger = self.native.is_none();
        loop {
            let mut lane = self.lane.lock();
            if lane.can_drain() {
                self.drain(lane, Drainer::Server, u64::MAX);
            } else if may_linger && lane.blocked.is_none() {
                let seen = self.last_submitted();
                drop(lane);
                may_linger = self.linger(seen);
            } else {
                lane.is_served = false;
                return;
            }
        }
    }

    /// Waits a moment for a submission after `seen`. One thread in the process does so at a time,
    /// so that many queues do not take the cores from their own kernels.
    fn linger(&self, seen: u64) -> bool {
        static TAKEN: AtomicBool = AtomicBool::new(false);
        if TAKEN.swap(true, Ordering::Relaxed) {
            return false;
        }
        let has_more = spin_until(LINGER, LINGER_PAUSES, || self.last_submitted() != seen);
        TAKEN.store(false, Ordering::Relaxed);
        has_more
    }

    /// Deals with held operations up to number `last`, unless another thread is doing so.
    pub(super) fn drain(self: &Arc<Self>, mut lane: MutexGuard<'_, Lane>, who: Drainer, last: u64) {
        if !lane.can_drain() {
            return;
        }
        lane.is_draining = true;
        let spare = std::mem::take(&mut lane.spare);
        let mut batch = std::mem::replace(&mut lane.held, spare);
        drop(lane);

        let mut obstacle = None;
        while let Some(operation) = batch.front_mut().filter(|next| next.number <= last) {
            if let Err(met) = self.advance(operation, who) {
                obstacle = Some(met);
                break;
            }
            batch.pop_front();
        }
        self.fence_if_wanted();

        let mut lane = self.lane.lock();
        if !batch.is_empty() {
            batch.append(&mut lane.held);
            std::mem::swap(&mut lane.held, &mut batch);
        }
        lane.spare = batch;
        lane.is_draining = false;
        if let Some(Obstacle::NotIssued(mark) | Obstacle::NotPassed(mark)) = &obstacle {
            lane.blocked = lane.held.front().map(|first| (first.number, mark.clone()));
        }
        self.call_server(lane);

        let resume = || {
            let timeline = self.clone();
            move || {
                let mut lane = timeline.lane.lock();
                lane.blocked = None;
                timeline.call_server(lane);
            }
        };
        match obstacle {
            Some(Obstacle::NotIssued(mark)) => mark.timeline.issued.when(mark.number, resume()),
            Some(Obstacle::NotPassed(mark)) => mark.timeline.when_passed(mark.number, resume()),
            Some(Obstacle::NeedsServer) | None => {}
        }
    }

    /// Runs or issues `operation`, whose predecessors have all been run or issued.
    #[inline]
    fn advance(self: &Arc<Self>, operation: &mut Operation, who: Drainer) -> Result<(), Obstacle> {
        let Operation { number, label, wants_fence, .. } = *operation;
        let on_stream =
            self.native.is_some() && !matches!(operation.work, Work::Job(_) | Work::Task(_));
        let is_guarded = matches!(&operation.work, Work::Command(command) if command.is_guarded());
        if is_guarded && let Some(number) = self.unsettled_import() {
            return Err(Obstacle::NotPassed(Mark { timeline: self.clone(), number }));
        }
        while let Some(dependency) = operation.dependencies.last() {
            self.resolve(number, label, dependency, on_stream, is_guarded)?;
            operation.dependencies.pop();
        }
        if !on_stream && !self.has_passed(number - 1) {
            return Err(Obstacle::NotPassed(Mark { timeline: self.clone(), number: number - 1 }));
        }
        if !self.may_run(&operation.work, who) {
            return Err(Obstacle::NeedsServer);
        }

        if on_stream {
            self.issue_work(number, label, wants_fence, &mut operation.work);
            self.issued.notify();
        } else {
            self.run_work(number, label, &mut operation.work);
            self.complete_on_host(number);
        }
        Ok(())
    }

    #[inline]
    fn may_run(&self, work: &Work, who: Drainer) -> bool {
        match work {
            Work::Nothing | Work::Stamp(_) => true,
            Work::Job(_) => who != Drainer::Submitter,
            Work::Command(command) => who != Drainer::Submitter || !command.may_block(),
            // A thread records one running task, for deadlock checks, so it starts no second inside it.
            Work::Foreign(_) if self.native.is_some() => !task_context::in_task(),
            Work::Foreign(_) | Work::Task(_) => who == Drainer::Server,
        }
    }

    /// Orders operation `number` after `dependency`, and arranges for a failure to spread.
    fn resolve(
        &self,
        number: u64,
        label: OperationLabel,
        dependency: &Dependency,
        on_stream: bool,
        is_guarded: bool,
    ) -> Result<(), Obstacle> {
        let Mark { timeline: other, number: after } = &dependency.after;
        if !other.has_passed(*after)
            && on_stream
            && !self.has_failed(number)
            && self.device().shares_driver_with(other.device())
        {
            if other.issued.get() < *after {
                return Err(Obstacle::NotIssued(dependency.after.clone()));
            }
            let is_in_doubt = other.may_fail(dependency.uses);
            if !(is_guarded && is_in_doubt) && self.wait_on_stream(number, label, dependency) {
                if is_in_doubt {
                    self.note_import(number);
                }
                return Ok(());
            }
        }
        if !other.has_passed(*after) {
            return Err(Obstacle::NotPassed(dependency.after.clone()));
        }
        if let Some(error) = other.failure_of(dependency.uses) {
            self.fail(number, error);
        }
        Ok(())
    }

    #[inline]
    fn run_work(&self, number: u64, label: OperationLabel, work: &mut Work) {
        if let Work::Job(job) = work {
            return self.run_job(number, label, &mut **job);
        }
        match std::mem::replace(work, Work::Nothing) {
            Work::Task(task) => {
                let _span = self.running(number, label);
                self.run_user_code(number, label, task);
            }
            Work::Foreign(foreign) => {
                let _span = self.running(number, label);
                self.run_user_code(number, label, || foreign(0));
            }
            Work::Stamp(stamp) => drop(stamp.set(Stamp::Host(Instant::now()))),
            Work::Nothing | Work::Job(_) | Work::Command(_) => {}
        }
    }

    #[inline]
    pub(super) fn run_job(
        &self,
        number: u64,
        label: OperationLabel,
        job: impl FnOnce(&dyn Workers) -> Result<()>,
    ) {
        if self.has_failed(number) {
            return;
        }
        let workers = match self.device().engine() {
            Engine::Cpu(workers) => workers,
            Engine::Native(_) => &OneThread,
        };
        let _span = self.running(number, label);
        let timed = self.recorder.as_ref().map(|recorder| (recorder, Instant::now()));
        self.fail_if(number, label, contain(ErrorKind::KernelAborted, label.name, || job(workers)));
        if let Some((recorder, start)) = timed {
            recorder.add(label.name, start.elapsed());
        }
    }

    /// Runs `code`. On a failed timeline it only drops it, as carefully, since its destructors are the
    /// user's code too.
    pub(super) fn run_user_code(
        &self,
        number: u64,
        label: OperationLabel,
        code: impl FnOnce() -> Result<()>,
    ) {
        let skip = self.has_failed(number);
        let outcome = task_context::run_as(self.id(), number, || {
            contain(ErrorKind::TaskFailed, label.name, move || if skip { Ok(()) } else { code() })
        });
        self.fail_if(number, label, outcome);
    }
}
