//! The threads that share a kernel.
//!
//! The caller posts its job, works on it, withdraws it, and then waits only for the helpers that
//! joined. So a helper that is asleep, or busy with another queue's kernel, never holds it up. A
//! helper joins only while fewer threads are at work than there are cores, which leaves the cores to
//! the callers when several queues are busy.
//!
//! Each thread starts on its own share of the parts, the same share in every job, and so finds the
//! pages that it touched first. It then takes what is left of the others' shares.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Once, PoisonError};
use std::time::{Duration, Instant};

use puna_core::hal::Workers;
use puna_core::internal::{Mutex, MutexGuard};

/// How long a thread stays awake for what it is waiting for. Waking one takes about as long.
const SPIN: Duration = Duration::from_micros(60);
/// What a main thread usually has, since kernels run on either.
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Pool {
    shared: Arc<Shared>,
    started: Once,
}

struct Shared {
    threads: usize,
    board: Mutex<Board>,
    /// Counts the changes that could give a helper work, so that it can watch without the lock.
    changes: AtomicUsize,
    has_changed: Condvar,
    helper_left: Condvar,
}

#[derive(Default)]
struct Board {
    jobs: Vec<Arc<Job>>,
    /// Callers and helpers.
    at_work: usize,
    asleep: usize,
}

struct Job {
    /// Called only by the caller, and by helpers while they are counted in `helpers`.
    run_part: *const (dyn Fn(usize) + Sync),
    shares: Box<[Share]>,
    /// Changed under the board's lock.
    helpers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is to a `Sync` closure, and the other fields are `Send` and `Sync` themselves.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Job {
    fn has_parts_left(&self) -> bool {
        self.shares.iter().any(|share| share.next.load(Ordering::Relaxed) < share.end)
    }

    fn work(&self, thread: usize) {
        let (before, from_own) = self.shares.split_at(thread % self.shares.len());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in from_own.iter().chain(before) {
                let claim = |part: usize| (part < share.end).then(|| part + 1);
                while let Ok(part) =
                    share.next.try_update(Ordering::Relaxed, Ordering::Relaxed, claim)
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
        let shared = Shared {
            threads,
            board: Mutex::default(),
            changes: AtomicUsize::new(0),
            has_changed: Condvar::new(),
            helper_left: Condvar::new(),
        };
        Self { shared: Arc::new(shared), started: Once::new() }
    }

    fn start_helpers(&self) {
        for thread in 1..self.shared.threads {
            let shared = self.shared.clone();
            let builder = std::thread::Builder::new()
                .name(format!("puna-cpu-{thread}"))
                .stack_size(STACK_BYTES);
            // If the system refuses a thread, the others take its share.
            drop(builder.spawn(move || shared.help(thread)));
        }
    }
}

impl Shared {
    fn help(&self, thread: usize) {
        let mut board = self.board.lock();
        loop {
            let wanting = board.jobs.iter().filter(|job| job.has_parts_left());
            let job = wanting.min_by_key(|job| job.helpers.load(Ordering::Relaxed));
            let Some(job) = job.filter(|_| board.at_work < self.threads).cloned() else {
                board = self.wait_for_change(board);
                continue;
            };
            board.at_work += 1;
            job.helpers.fetch_add(1, Ordering::Relaxed);
            drop(board);
            job.work(thread);
            board = self.board.lock();
            board.at_work -= 1;
            if job.helpers.fetch_sub(1, Ordering::Release) == 1 && board.asleep > 0 {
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

    /// Whoever makes `done` true holds the board's lock, and signals `condition` if anyone is asleep.
    fn sleep_until(&self, condition: &Condvar, done: impl Fn() -> bool) -> MutexGuard<'_, Board> {
        let mut board = self.board.lock();
        board.asleep += 1;
        board = condition.wait_while(board, |_| !done()).unwrap_or_else(PoisonError::into_inner);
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

fn spin_until(done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < SPIN {
        for _ in 0..64 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
    false
}

// SAFETY: the shares divide the parts, and each hands out a part once. `run` catches all panics until
// the job is withdrawn and its last helper has left.
unsafe impl Workers for Pool {
    fn count(&self) -> usize {
        self.shared.threads
    }

    fn run(&self, parts: usize, run_part: &(dyn Fn(usize) + Sync)) {
        let (shared, shares) = (&*self.shared, parts.min(self.shared.threads));
        if shares <= 1 {
            return (0..parts).for_each(run_part);
        }
        self.started.call_once(|| self.start_helpers());
        let start = |share: usize| parts / shares * share + share.min(parts % shares);
        let job = Arc::new(Job {
            // SAFETY: this only erases the lifetime.
            run_part: unsafe {
                std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(
                    run_part,
                )
            },
            shares: (0..shares)
                .map(|share| Share { next: start(share).into(), end: start(share + 1) })
                .collect(),
            helpers: AtomicUsize::new(0),
            panic: Mutex::new(None),
        });

        let mut board = shared.board.lock();
        board.jobs.push(job.clone());
        board.at_work += 1;
        shared.announce(board);
        job.work(0);

        let mut board = shared.board.lock();
        board.jobs.retain(|posted| !Arc::ptr_eq(posted, &job));
        board.at_work -= 1;
        shared.announce(board);
        let is_alone = || job.helpers.load(Ordering::Acquire) == 0;
        if !is_alone() && !spin_until(is_alone) {
            drop(shared.sleep_until(&shared.helper_left, is_alone));
        }
        let panic = job.panic.lock().take();
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    #[test]
    fn each_part_runs_once_whoever_else_calls() {
        let pool = Pool::new(3);
        let count = |parts: usize| {
            let runs: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
            pool.run(parts, &|part| _ = runs[part].fetch_add(1, Ordering::Relaxed));
            assert!(runs.into_iter().all(|runs| runs.into_inner() == 1));
        };
        let rounds = if cfg!(miri) { 8 } else { 2000 };
        std::thread::scope(|scope| {
            (0..4)
                .for_each(|_| _ = scope.spawn(|| (0..rounds).for_each(|round| count(round % 37))));
        });
    }

    #[test]
    fn a_job_does_not_wait_for_a_helper_that_is_busy_elsewhere() {
        let (pool, all_inside, (release, released)) =
            (Pool::new(2), Barrier::new(3), mpsc::channel::<()>());
        let released = Mutex::new(released);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                pool.run(2, &|_| {
                    all_inside.wait();
                    _ = released.lock().recv();
                });
            });
            all_inside.wait();
            let total = AtomicUsize::new(0);
            pool.run(5, &|part| _ = total.fetch_add(part, Ordering::Relaxed));
            drop(release);
            assert_eq!(total.into_inner(), 10);
        });
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (pool, both_inside) = (Pool::new(2), Barrier::new(2));
        let payload = catch_unwind(AssertUnwindSafe(|| {
            pool.run(2, &|part| {
                both_inside.wait();
                if part == 1 {
                    resume_unwind(Box::new(7u8));
                }
            });
        }));
        assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7u8));
    }
}
