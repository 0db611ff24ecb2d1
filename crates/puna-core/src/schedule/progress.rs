//! A counter that only grows, and those who wait for it.
//!
//! # The race: a lost wake-up
//!
//! `reached` is the counter, and `wanted` the lowest target of any waiter. A publisher takes the lock
//! of the waiters only if `wanted` says that one is due. Suppose that a waiter looked before it
//! registered:
//!
//! 1. The waiter loads `reached`, and finds 4 where it wants 5.
//! 2. The publisher stores 5, loads `wanted`, finds nobody, and leaves.
//! 3. The waiter stores `wanted`, and sleeps for ever.
//!
//! So each side stores first and loads second, and all four accesses are sequentially consistent. One of
//! the stores comes first, and the other side's load sees it: either the waiter does not sleep, or the
//! publisher takes the lock, which the waiter holds until it is registered.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::task::Waker;
use std::time::Duration;

use smallvec::SmallVec;

use crate::runtime::contain_and_log;
use crate::runtime::sync::{AtomicU64, Mutex, Ordering, Thread, current_thread, park, spin_until};

const SPIN: Duration = Duration::from_micros(20);
const NOBODY: u64 = u64::MAX;

/// How many threads have taken due calls out of any `Progress`, and not made them all yet.
static CALLING: AtomicUsize = AtomicUsize::new(0);

pub(super) enum Waiter {
    Thread(Thread),
    Future(Waker),
    /// Short work of puna's own that does not block.
    Call(Box<dyn FnOnce() + Send>),
}

/// Names a registered waiter: its target, and a serial number.
pub(super) type WaiterKey = (u64, u64);

#[derive(Default)]
struct Waiters {
    by_target: BTreeMap<WaiterKey, Waiter>,
    serial: u64,
}

/// How far a timeline has got, in issuing or in completing.
pub(super) struct Progress {
    reached: AtomicU64,
    /// No waiter has a lower target.
    wanted: AtomicU64,
    waiters: Mutex<Waiters>,
}

impl Progress {
    pub(super) fn new() -> Self {
        Self {
            reached: AtomicU64::new(0),
            wanted: AtomicU64::new(NOBODY),
            waiters: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn get(&self) -> u64 {
        self.reached.load(Ordering::SeqCst)
    }

    /// Moves the counter on. The caller follows with `notify`, once it holds no lock.
    #[inline]
    pub(super) fn publish(&self, reached: u64) {
        self.reached.fetch_max(reached, Ordering::SeqCst);
    }

    #[inline]
    pub(super) fn notify(&self) {
        if self.wanted.load(Ordering::SeqCst) <= self.get() {
            self.wake_due();
        }
    }

    fn wake_due(&self) {
        let mut waiters = self.waiters.lock();
        let later = waiters.by_target.split_off(&(self.get() + 1, 0));
        let next = later.first_key_value().map_or(NOBODY, |(key, _)| key.0);
        let due = std::mem::replace(&mut waiters.by_target, later);
        // Counted before `wanted` moves on, so that `finish_due_calls` finds these calls either due or
        // under way.
        let calling = due.values().any(|due| matches!(due, Waiter::Call(_))).then(Calling::begin);
        self.wanted.store(next, Ordering::SeqCst);
        drop(waiters);

        // Wakers are the user's code and may be slow, so they run after the calls that free memory.
        let mut wakers = SmallVec::<[Waker; 4]>::new();
        for waiter in due.into_values() {
            match waiter {
                Waiter::Thread(thread) => thread.unpark(),
                Waiter::Future(waker) => wakers.push(waker),
                Waiter::Call(call) => call(),
            }
        }
        drop(calling);
        wakers.into_iter().for_each(|waker| contain_and_log("a waker", || waker.wake()));
    }

    /// Registers `waiter`, or hands it back if `target` is reached already.
    pub(super) fn register(&self, target: u64, waiter: Waiter) -> Result<WaiterKey, Waiter> {
        let mut waiters = self.waiters.lock();
        self.wanted.fetch_min(target, Ordering::SeqCst);
        if self.get() >= target {
            return Err(waiter);
        }
        waiters.serial += 1;
        let key = (target, waiters.serial);
        waiters.by_target.insert(key, waiter);
        Ok(key)
    }

    pub(super) fn cancel(&self, key: WaiterKey) {
        let waiter = self.waiters.lock().by_target.remove(&key);
        // A waker's destructor is user code, so the lock has gone by now.
        drop(waiter);
    }

    /// Calls `call` once `target` is reached, which may be at once. The caller holds no lock.
    pub(super) fn when(&self, target: u64, call: impl FnOnce() + Send + 'static) {
        if let Err(Waiter::Call(call)) = self.register(target, Waiter::Call(Box::new(call))) {
            call();
        }
    }

    /// Blocks until `target` is reached, and says whether it is. Given `patience`, it returns within
    /// that time, and may return early with the target not reached.
    pub(super) fn block_until(&self, target: u64, patience: Option<Duration>) -> bool {
        let is_reached = || self.get() >= target;
        if is_reached() || spin_until(SPIN, 2, is_reached) {
            return true;
        }
        let Ok(key) = self.register(target, Waiter::Thread(current_thread())) else {
            return true;
        };
        while !is_reached() {
            park(patience);
            if patience.is_some() {
                self.cancel(key);
                return is_reached();
            }
        }
        true
    }
}

/// Counts in [`CALLING`] while it lives.
struct Calling;

impl Calling {
    fn begin() -> Self {
        CALLING.fetch_add(1, Ordering::SeqCst);
        Self
    }
}

impl Drop for Calling {
    fn drop(&mut self) {
        CALLING.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Waits for the calls that wait for work that has passed. A thread can see work pass, and ask for
/// its memory, before the thread that completed it has made the call that frees that memory.
#[cfg(not(loom))]
pub(crate) fn finish_due_calls() {
    /// Calls are short, so this runs out only for a thread that is inside one, and would wait for itself.
    const PATIENCE: Duration = Duration::from_secs(1);
    for device in crate::Device::registered() {
        device.timelines().iter().for_each(|timeline| timeline.completed.notify());
    }
    spin_until(PATIENCE, 2, || CALLING.load(Ordering::SeqCst) == 0);
}
