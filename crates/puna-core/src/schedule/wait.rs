//! Waiting for a mark: by blocking, by being called, or as a future.
//!
//! # The race: a deadlock that shows only later
//!
//! A task on queue P waits for an operation on queue Q, which depends on work behind that task.
//!
//! 1. The task asks whether Q's lane is blocked on P. Nobody has drained Q's lane that far, so it is not.
//! 2. The task sleeps.
//! 3. A drainer reaches the dependency, and marks Q's lane as blocked on P. Neither can go on.
//!
//! So a task sleeps for only [`DEADLOCK_CHECK_INTERVAL`] at a time, and asks again. After step 3 it gets
//! `WouldDeadlock`.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::drain::Drainer;
use super::progress::{Waiter, WaiterKey};
use super::{Dependency, Mark, Timeline, task_context};
use crate::runtime::exit::driver_call;
use crate::runtime::sync::spin_until;
use crate::{Error, ErrorKind, Result};

/// How long a waiter polls a fence before it sleeps in the driver, which takes an interrupt to end.
const POLL: Duration = Duration::from_micros(200);

/// How often a waiting task looks whether what it waits for has come to wait for the task.
pub const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(10);

impl Timeline {
    /// Refuses to wait for operation `number` from a task that it cannot end before.
    #[track_caller]
    #[inline]
    pub(crate) fn check_can_wait(&self, number: u64) -> Result<()> {
        if task_context::in_task() { self.check_task_can_wait(number) } else { Ok(()) }
    }

    /// Follows the lanes that are blocked on each other. They lead to ever earlier submissions.
    #[track_caller]
    fn check_task_can_wait(&self, number: u64) -> Result<()> {
        let mut blockers = std::iter::successors(self.blocker_of(number), |mark| {
            mark.timeline.blocker_of(mark.number)
        });
        let message = if task_context::holds_up(self.id(), number) {
            "a task cannot wait for its own queue, which is waiting for the task"
        } else if blockers.any(|mark| task_context::holds_up(mark.timeline.id(), mark.number)) {
            "a task cannot wait for work that depends on the task, or on later work of its own queue"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::WouldDeadlock, message))
    }

    /// What keeps operation `number` in the lane, if that is known yet.
    fn blocker_of(&self, number: u64) -> Option<Mark> {
        let blocked = self.lane.lock().blocked.clone();
        blocked.filter(|(first, _)| *first <= number).map(|(_, mark)| mark)
    }

    /// Blocks until operation `number` has ended, however it did.
    #[track_caller]
    #[inline]
    pub(crate) fn wait_until_passed(self: &Arc<Self>, number: u64) -> Result<()> {
        if !self.has_passed(number) {
            self.check_can_wait(number)?;
            self.help_until(number);
            self.sleep_until(number)?;
        }
        Ok(())
    }

    #[track_caller]
    fn sleep_until(&self, number: u64) -> Result<()> {
        let patience = task_context::in_task().then_some(DEADLOCK_CHECK_INTERVAL);
        while !self.completed.block_until(number, patience) {
            self.check_can_wait(number)?;
        }
        Ok(())
    }

    /// Does the work, or waits for the driver, itself: that is faster than being woken.
    fn help_until(self: &Arc<Self>, number: u64) {
        if self.issued.get() < number {
            self.drain(self.lane.lock(), Drainer::Waiter, number);
        }
        let checkpoint = self.lock_ledger().and_then(|mut ledger| {
            self.checkpoint(&mut ledger, number).filter(|_| !ledger.has_traced_fences())
        });
        if let Some(checkpoint) = checkpoint {
            if let Some(fence) = &checkpoint.fence {
                let _call = driver_call();
                let is_over = || !fence.is_worth_polling();
                _ = is_over() || spin_until(POLL, 16, is_over);
            }
            self.settle(checkpoint);
        }
    }

    /// Calls `call`, which must not block, once operation `number` has ended.
    pub(crate) fn when_passed(self: &Arc<Self>, number: u64, call: impl FnOnce() + Send + 'static) {
        self.watch(number);
        self.completed.when(number, call);
    }
}

impl Dependency {
    /// Blocks until the work has ended, and returns the failure of the part that is used.
    #[track_caller]
    pub(crate) fn wait(&self) -> Result<()> {
        self.after.timeline.wait_until_passed(self.after.number)?;
        self.after.timeline.outcome(self.uses)
    }
}

/// The future form of [`Dependency::wait`].
pub(crate) struct Passing {
    dependency: Dependency,
    registered: Option<WaiterKey>,
}

impl Passing {
    pub(crate) fn new(dependency: Dependency) -> Self {
        Self { dependency, registered: None }
    }

    fn deregister(&mut self) {
        if let Some(key) = self.registered.take() {
            self.dependency.after.timeline.completed.cancel(key);
        }
    }
}

impl Future for Passing {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.deregister();
        let Mark { timeline, number } = &self.dependency.after;
        if !timeline.has_passed(*number) {
            timeline.check_can_wait(*number)?;
            timeline.watch(*number);
            let waiter = Waiter::Future(context.waker().clone());
            if let Ok(key) = timeline.completed.register(*number, waiter) {
                self.registered = Some(key);
                return Poll::Pending;
            }
        }
        Poll::Ready(timeline.outcome(self.dependency.uses))
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        self.deregister();
    }
}
