//! What the scheduler stands on under `--cfg loom`: the model checker's threads and atomics.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use loom::sync::atomic::fence;
use loom::sync::{Condvar, Mutex};

/// Starts a thread for each job, so a model covers every order in which the real threads could run them.
pub(crate) mod threads {
    /// In words: loom's default is too small for an unoptimised build.
    const STACK: usize = 1 << 15;

    pub(crate) fn on_own_thread() -> bool {
        false
    }

    pub(crate) fn start_residents() -> crate::Result<()> {
        Ok(())
    }

    pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
        loom::thread::Builder::new().stack_size(STACK).spawn(job).expect("loom has no such limit");
    }
}

pub(crate) mod reaper {
    /// Runs `job` on another thread.
    pub fn defer(job: impl FnOnce() + Send + 'static) {
        super::threads::spawn(job);
    }

    /// Only running out of memory calls this, and no model does.
    pub fn run_deferred() {
        unreachable!("deferred jobs cannot be waited for in a model");
    }
}

/// A thread's parking token. Loom's own `unpark` also wakes a thread that waits for a lock.
#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<(Mutex<bool>, Condvar)>);

impl Thread {
    pub(crate) fn unpark(&self) {
        let (token, given) = &*self.0;
        *token.lock().unwrap() = true;
        given.notify_one();
    }
}

pub(crate) fn current_thread() -> Thread {
    loom::thread_local! {
        static CURRENT: Thread = Thread::default();
    }
    CURRENT.with(Thread::clone)
}

/// A model has no clock, so a wake-up that is lost shows as a deadlock.
pub(crate) fn park(_patience: Option<Duration>) {
    let (token, given) = &*current_thread().0;
    let mut token = token.lock().unwrap();
    while !std::mem::take(&mut *token) {
        token = given.wait(token).unwrap();
    }
}

pub(crate) fn spin_until(_: Duration, _pauses: u32, mut done: impl FnMut() -> bool) -> bool {
    done()
}

/// Loom takes a sequentially consistent access for an acquire or a release, but does model such
/// fences. One after each such write gives the order between a write and a later read.
#[derive(Debug, Default)]
pub(crate) struct AtomicU64(loom::sync::atomic::AtomicU64);

fn fenced<R>(order: Ordering, written: R) -> R {
    if order == Ordering::SeqCst {
        fence(order);
    }
    written
}

impl AtomicU64 {
    pub(crate) fn new(value: u64) -> Self {
        Self(loom::sync::atomic::AtomicU64::new(value))
    }

    pub(crate) fn load(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    pub(crate) fn store(&self, value: u64, order: Ordering) {
        fenced(order, self.0.store(value, order));
    }

    pub(crate) fn swap(&self, value: u64, order: Ordering) -> u64 {
        fenced(order, self.0.swap(value, order))
    }

    pub(crate) fn fetch_max(&self, value: u64, order: Ordering) -> u64 {
        fenced(order, self.0.fetch_max(value, order))
    }

    pub(crate) fn fetch_min(&self, value: u64, order: Ordering) -> u64 {
        fenced(order, self.0.fetch_min(value, order))
    }
}
