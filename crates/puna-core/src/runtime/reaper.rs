//! Clean-up that may block, such as a driver's free, taken off the thread that dropped something.

use std::collections::VecDeque;
use std::sync::{Condvar, PoisonError};
use std::thread::ThreadId;
use std::time::Duration;

use super::sync::Mutex;
use super::{contain_and_log, exit, threads};

const STARVATION_CHECK_INTERVAL: Duration = Duration::from_millis(10);

struct Backlog {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Jobs ever queued, and ever finished.
    queued: u64,
    finished: u64,
    /// The thread that works through the jobs, once it has started.
    worker: Option<ThreadId>,
}

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { jobs: VecDeque::new(), queued: 0, finished: 0, worker: None });
static FINISHED: Condvar = Condvar::new();

/// Runs `job` on a background thread, after the jobs deferred before it.
pub fn defer(job: impl FnOnce() + Send + 'static) {
    let job = Box::new(job);
    let mut backlog = BACKLOG.lock();
    let was_idle = backlog.queued == backlog.finished;
    backlog.queued += 1;
    backlog.jobs.push_back(job);
    drop(backlog);
    if was_idle {
        threads::spawn(work_through);
    }
}

/// Blocks until everything deferred so far has run, and with it the clean-up after work that has
/// passed. Inside a deferred job, or once the process is exiting, it returns at once.
pub fn run_deferred() {
    if exit::is_exiting() || BACKLOG.lock().worker == Some(std::thread::current().id()) {
        return;
    }
    crate::schedule::finish_due_calls();
    let mut backlog = BACKLOG.lock();
    let target = backlog.queued;
    while backlog.finished < target {
        (backlog, _) = FINISHED
            .wait_timeout(backlog, STARVATION_CHECK_INTERVAL)
            .unwrap_or_else(PoisonError::into_inner);
        // The memory that these jobs would free may be what a thread for them is refused for.
        if backlog.worker.is_none() && threads::is_starved() {
            drop(backlog);
            work_through();
            backlog = BACKLOG.lock();
        }
    }
}

fn work_through() {
    let mut backlog = BACKLOG.lock();
    if backlog.worker.is_some() {
        return;
    }
    backlog.worker = Some(std::thread::current().id());
    while let Some(job) = backlog.jobs.pop_front() {
        drop(backlog);
        let call = exit::driver_call();
        contain_and_log("a destructor", job);
        drop(call);
        backlog = BACKLOG.lock();
        backlog.finished += 1;
        FINISHED.notify_all();
    }
    backlog.worker = None;
}
