//! The threads that share a kernel.
//!
//! The caller posts its job, works on it, withdraws it, and then waits only for the helpers that
//! joined. So a helper that is asleep, or busy with another queue's kernel, never holds it up. A
//! helper joins only while fewer threads are at work than there are cores, which leaves the cores to
//! the callers when several queues are busy.
//!
//! Each thread starts on its own share of the parts, the same share in every job, and so finds the
//! pages that it touched first. It then takes what is left of the others' shares.
//!
//! # The races
//!
//! A job is *posted* while it is on the board, *withdrawn* once its caller has taken it off, and *over*
//! when it is withdrawn and has no helpers. Only then may the caller return, and free the closure.
//!
//! **A part that outlives its closure.** Suppose that the caller returned as soon as no parts were left:
//!
//! 1. A helper claims the last part, and starts to run it.
//! 2. The caller finds no part to claim, returns, and frees the closure.
//! 3. The helper is still inside that closure.
//!
//! So a helper counts itself before it claims anything, in the step in which it picks the job, under the
//! board's lock. The caller withdraws the job under that lock, after which the count can only fall, and
//! then waits for zero.
//!
//! **A job that nobody is woken for.**
//!
//! 1. A helper finds the board empty, and unlocks it in order to spin.
//! 2. A caller posts a job. Nobody is asleep, so it signals nobody.
//! 3. The helper gives up spinning and sleeps, and the caller does all the work alone.
//!
//! So the helper notes `changes` before it unlocks in step 1, step 2 raises that count, and the helper
//! compares again under the lock before it sleeps.

mod sync;

use std::any::Any;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};

use puna_core::hal::Workers;
use puna_core::internal::{Mutex, MutexGuard};
use smallvec::SmallVec;

use sync::{AtomicUsize, Condvar, spawn, spin_until};

pub(crate) struct Pool {
    crew: Arc<Crew>,
}

/// What the callers and the helpers share.
struct Crew {
    threads: usize,
    board: Apart<Mutex<Board>>,
    /// Counts the changes that could give a helper work, so that it can watch without the lock.
    changes: Apart<AtomicUsize>,
    has_changed: Condvar,
    helper_left: Condvar,
}

/// On cache lines of its own, so that a helper which watches one thing does not slow a caller that changes another.
#[repr(align(128))]
struct Apart<T>(T);

impl<T> Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Default)]
struct Board {
    jobs: SmallVec<[Posted; 2]>,
    /// Callers and helpers that are running parts.
    at_work: usize,
    /// Callers and helpers that wait on either condition.
    asleep: usize,
    /// The helpers that exist.
    started: usize,
    is_closed: bool,
}

/// A job on its caller's stack. It is alive while it is posted, and for a helper that is counted in it.
#[derive(Clone, Copy, PartialEq)]
struct Posted(*const Posting);

// SAFETY: it is only read through, and a `Posting` is `Sync`.
unsafe impl Send for Posted {}

/// A job, while its caller is inside `run`.
struct Posting {
    /// Called only by the caller, and by helpers while they are counted in `helpers`.
    run_part: *const (dyn Fn(usize) + Sync),
    shares: SmallVec<[PoolShare; 8]>,
    /// Raised under the board's lock. A helper that lowers it takes the lock afterwards, to wake a sleeping caller.
    helpers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is to a `Sync` closure, and the other fields are `Sync` themselves.
unsafe impl Sync for Posting {}

/// The parts that one thread starts on.
#[repr(align(128))]
struct PoolShare {
    next: AtomicUsize,
    end: usize,
}

impl Posting {
    fn has_parts_left(&self) -> bool {
        self.shares.iter().any(|share| share.next.load(Ordering::Relaxed) < share.end)
    }

    fn work(&self, thread: usize) {
        let (before, from_own) = self.shares.split_at(thread % self.shares.len());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in from_own.iter().chain(before) {
                let claim = |part: usize| (part < share.end).then(|| part + 1);
                while let Ok(part) =
                    share.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim)
                {
                    // SAFETY: `run`, which borrows it, does not return while this thread is here.
                    unsafe { (*self.run_part)(part) };
                }
            }
        }));
        if let Err(payload) = outcome {
            self.shares.iter().for_each(|share| share.next.store(share.end, Ordering::Relaxed));
            let earlier = self.panic.lock().replace(payload);
            // Its destructor could panic, and nothing may unwind before the helpers have left.
            std::mem::forget(earlier);
        }
    }
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Self {
        let crew = Crew {
            threads,
            board: Apart(Mutex::default()),
            changes: Apart(AtomicUsize::new(0)),
            has_changed: Condvar::new(),
            helper_left: Condvar::new(),
        };
        Self { crew: Arc::new(crew) }
    }

    /// If the system refuses a thread, the others take its share, and the next job asks again.
    fn start_helpers(&self, board: &mut Board) {
        while board.started + 1 < self.crew.threads {
            let (crew, thread) = (self.crew.clone(), board.started + 1);
            if spawn(format!("puna-cpu-{thread}"), move || crew.help(thread)).is_err() {
                return;
            }
            board.started = thread;
        }
    }
}

/// Lets the helpers end. The device's pool is never dropped, but those of tests and models are.
impl Drop for Pool {
    fn drop(&mut self) {
        let mut board = self.crew.board.lock();
        board.is_closed = true;
        self.crew.changes.fetch_add(1, Ordering::Relaxed);
        self.crew.has_changed.notify_all();
    }
}

impl Crew {
    fn help(&self, thread: usize) {
        let mut board = self.board.lock();
        while !board.is_closed {
            // SAFETY: they are posted, and this thread is counted in the one that it keeps before it unlocks.
            let jobs = board.jobs.iter().map(|job| unsafe { &*job.0 });
            let wanting = jobs.filter(|job| job.has_parts_left());
            let job = wanting.min_by_key(|job| job.helpers.load(Ordering::Relaxed));
            let Some(job) = job.filter(|_| board.at_work < self.threads) else {
                board = self.wait_for_change(board);
                continue;
            };
            board.at_work += 1;
            job.helpers.fetch_add(1, Ordering::Relaxed);
            drop(board);
            job.work(thread);
            // The caller need not wait for the lock to change hands. From here on the job may be gone.
            let was_last = job.helpers.fetch_sub(1, Ordering::Release) == 1;
            board = self.board.lock();
            board.at_work -= 1;
            if was_last && board.asleep > 0 {
                self.helper_left.notify_all();
            }
        }
    }

    fn wait_for_change<'s>(&'s self, board: MutexGuard<'s, Board>) -> MutexGuard<'s, Board> {
        let seen = self.changes.load(Ordering::Relaxed);
        let has_spare_core = board.at_work < self.threads;
        drop(board);
        let has_changed = || self.changes.load(Ordering::Relaxed) != seen;
        if has_spare_core {
            spin_until(has_changed);
        }
        self.sleep_until(&self.has_changed, has_changed)
    }

    /// Whoever makes `done` true holds or then takes the board's lock, and signals `condition` if anyone is asleep.
    fn sleep_until(&self, condition: &Condvar, done: impl Fn() -> bool) -> MutexGuard<'_, Board> {
        let mut board = self.board.lock();
        board.asleep += 1;
        while !done() {
            board = condition.wait(board).unwrap_or_else(PoisonError::into_inner);
        }
        board.asleep -= 1;
        board
    }

    fn announce(&self, board: MutexGuard<'_, Board>) {
        if board.jobs.is_empty() || board.at_work >= self.threads {
            return;
        }
        self.changes.fetch_add(1, Ordering::Relaxed);
        let has_sleepers = board.asleep > 0;
        drop(board);
        if has_sleepers {
            self.has_changed.notify_all();
        }
    }
}

// SAFETY: the shares divide the parts, and each hands out a part once. `run` catches all panics until
// the job is withdrawn and its last helper has left.
unsafe impl Workers for Pool {
    fn count(&self) -> usize {
        self.crew.threads
    }

    fn run(&self, parts: usize, run_part: &(dyn Fn(usize) + Sync)) {
        let (crew, shares) = (&*self.crew, parts.min(self.crew.threads));
        if shares <= 1 {
            return (0..parts).for_each(run_part);
        }
        let start = |share: usize| parts / shares * share + share.min(parts % shares);
        let job = &Posting {
            // SAFETY: this only erases the lifetime.
            run_part: unsafe {
                std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(
                    run_part,
                )
            },
            shares: (0..shares)
                .map(|share| PoolShare {
                    next: AtomicUsize::new(start(share)),
                    end: start(share + 1),
                })
                .collect(),
            helpers: AtomicUsize::new(0),
            panic: Mutex::new(None),
        };

        let mut board = crew.board.lock();
        self.start_helpers(&mut board);
        board.jobs.push(Posted(job));
        board.at_work += 1;
        crew.announce(board);
        job.work(0);

        let mut board = crew.board.lock();
        board.jobs.retain(|posted| *posted != Posted(job));
        board.at_work -= 1;
        crew.announce(board);
        let is_alone = || job.helpers.load(Ordering::Acquire) == 0;
        if !is_alone() && !spin_until(is_alone) {
            drop(crew.sleep_until(&crew.helper_left, is_alone));
        }
        let panic = job.panic.lock().take();
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
    }
}

#[cfg(all(test, loom))]
mod models;
#[cfg(all(test, not(loom)))]
mod tests;
