//! The threads that run host tasks, drain queues and wait for fences.
//!
//! A job may block for as long as it likes, so the pool grows whenever all its threads are busy. It
//! calls for one thread at a time, and that thread calls the next if jobs remain. A burst of short
//! jobs is therefore taken by the threads that exist, faster than new ones can start.
//!
//! The system may refuse a thread. So two start with the first queue, where a refusal can be an error,
//! and stay for good, asleep when there is nothing to do. One takes jobs as any other does. The other
//! takes none, so that it is always free to ask again for a thread that was refused.
//!
//! # The race: a job behind one that blocks
//!
//! 1. Job A is queued, and calls for a thread.
//! 2. Job B is queued. A thread has been called already, so it calls none.
//! 3. That thread takes A, which blocks until B has run.
//!
//! So a thread that takes a job first calls for another, if any jobs remain.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::sync::{Condvar, PoisonError};
use std::time::Duration;

use super::contain_and_log;
use super::sync::{Mutex, MutexGuard};
use crate::{Error, ErrorKind, Result};

/// How long a thread with nothing to do stays, unless it is the last.
const IDLE_LIFE: Duration = Duration::from_secs(2);
/// What a main thread usually has, since tasks are the user's code.
const STACK_BYTES: usize = 8 << 20;
const RETRIER_STACK_BYTES: usize = 256 << 10;
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

struct Servers {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// The threads that take jobs, and how many of them are waiting for one.
    count: usize,
    idle: usize,
    /// A thread has been woken or started, and has not looked at `jobs` yet.
    called: bool,
    has_retrier: bool,
    /// A thread was refused, and the jobs have not all been taken since.
    is_starved: bool,
}

static POOL: Mutex<Servers> = Mutex::new(Servers {
    jobs: VecDeque::new(),
    count: 0,
    idle: 0,
    called: false,
    has_retrier: false,
    is_starved: false,
});
static CALL: Condvar = Condvar::new();
static STARVED: Condvar = Condvar::new();

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn on_own_thread() -> bool {
    IS_OURS.get()
}

pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    let job = Box::new(job);
    let mut pool = POOL.lock();
    pool.jobs.push_back(job);
    call_thread(pool);
}

/// Starts the two threads that stay, unless they are there. After this, every job gets a thread in the end.
#[track_caller]
pub(crate) fn start_residents() -> Result<()> {
    let site = std::panic::Location::caller();
    let refused = |cause: io::Error| {
        Error::new(ErrorKind::OutOfMemory, format!("cannot start a thread: {cause}")).at(site)
    };
    let mut pool = POOL.lock();
    if !pool.has_retrier {
        start("puna-retry", RETRIER_STACK_BYTES, retry).map_err(refused)?;
        pool.has_retrier = true;
    }
    if pool.count == 0 {
        start("puna", STACK_BYTES, serve).map_err(refused)?;
        (pool.count, pool.called) = (1, true);
    }
    Ok(())
}

/// Whether jobs are waiting because the system refused a thread.
pub(super) fn is_starved() -> bool {
    POOL.lock().is_starved
}

fn start(name: &str, stack_bytes: usize, body: fn()) -> io::Result<()> {
    std::thread::Builder::new().name(name.to_owned()).stack_size(stack_bytes).spawn(body).map(drop)
}

fn call_thread(mut pool: MutexGuard<'_, Servers>) {
    if pool.jobs.is_empty() || pool.called {
        return;
    }
    pool.called = true;
    let has_idle_thread = pool.idle > 0;
    drop(pool);
    if has_idle_thread {
        return CALL.notify_one();
    }
    let started = start("puna", STACK_BYTES, serve);
    let mut pool = POOL.lock();
    let Err(error) = started else { return pool.count += 1 };
    pool.called = false;
    let was_starved = std::mem::replace(&mut pool.is_starved, true);
    drop(pool);
    if !was_starved {
        STARVED.notify_one();
        tracing::error!(%error, "cannot start a thread; queued work waits until one starts or comes free");
    }
}

/// Asks again for a refused thread. Nobody else can: the program may be asleep until the job has run.
fn retry() {
    let mut pool = POOL.lock();
    loop {
        pool = STARVED
            .wait_while(pool, |pool| !pool.is_starved)
            .unwrap_or_else(PoisonError::into_inner);
        drop(pool);
        std::thread::sleep(RETRY_INTERVAL);
        call_thread(POOL.lock());
        pool = POOL.lock();
        pool.is_starved = !pool.jobs.is_empty();
    }
}

fn serve() {
    IS_OURS.set(true);
    let mut pool = POOL.lock();
    pool.called = false;
    loop {
        if let Some(job) = pool.jobs.pop_front() {
            call_thread(pool);
            contain_and_log("background work", job);
            pool = POOL.lock();
            continue;
        }
        pool.idle += 1;
        if pool.count > 1 {
            let (woken, wait) =
                CALL.wait_timeout(pool, IDLE_LIFE).unwrap_or_else(PoisonError::into_inner);
            pool = woken;
            if wait.timed_out() && pool.jobs.is_empty() && pool.count > 1 {
                (pool.idle, pool.count, pool.called) = (pool.idle - 1, pool.count - 1, false);
                return;
            }
        } else {
            pool = CALL.wait(pool).unwrap_or_else(PoisonError::into_inner);
        }
        pool.idle -= 1;
        pool.called = false;
    }
}
