//! The real pool, under every interleaving that loom finds within a bound on preemptions. A lost wake-up
//! shows as a deadlock, and a part that outlives its job as a race.

use loom::cell::UnsafeCell;
use loom::sync::mpsc;

use super::*;

fn check(preemptions: usize, program: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    let runs = Arc::new(std::sync::atomic::AtomicU64::new(0));
    let counted = runs.clone();
    model.check(move || {
        counted.fetch_add(1, Ordering::Relaxed);
        program();
    });
    println!("{runs:?} interleavings");
}

/// How often a part has run. Loom fails the model if two uses are not ordered.
#[derive(Default)]
struct Runs(UnsafeCell<u32>);

// SAFETY: loom checks every access.
unsafe impl Sync for Runs {}

impl Runs {
    fn add(&self, more: u32) -> u32 {
        // SAFETY: as above.
        self.0.with_mut(|runs| unsafe {
            *runs += more;
            *runs
        })
    }
}

fn run_each_part_once(pool: &Pool, parts: usize) {
    let runs = Vec::from_iter((0..parts).map(|_| Runs::default()));
    pool.run(parts, &|part| _ = runs[part].add(1));
    assert!(runs.iter().all(|runs| runs.add(0) == 1));
}

#[test]
fn every_part_has_ended_when_its_job_returns() {
    check(3, || {
        let pool = Pool::new(2);
        run_each_part_once(&pool, 3);
        run_each_part_once(&pool, 2);
    });
}

#[test]
fn a_caller_waits_for_the_last_of_two_helpers() {
    check(2, || run_each_part_once(&Pool::new(3), 3));
}

#[test]
fn two_callers_share_one_helper() {
    check(3, || {
        let pool = Arc::new(Pool::new(2));
        let theirs = pool.clone();
        let other = loom::thread::spawn(move || run_each_part_once(&theirs, 2));
        run_each_part_once(&pool, 2);
        other.join().unwrap();
    });
}

/// The caller's own part ends only when a helper has run the other.
#[test]
fn an_idle_helper_is_woken_for_the_next_job() {
    check(3, || {
        let pool = Pool::new(2);
        run_each_part_once(&pool, 2);
        let (sender, receiver) = mpsc::channel();
        let (sender, receiver) = (Mutex::new(sender), Mutex::new(receiver));
        pool.run(2, &|part| match part {
            0 => receiver.lock().recv().unwrap(),
            _ => sender.lock().send(()).unwrap(),
        });
    });
}

#[test]
fn a_panic_reaches_the_caller_only_after_the_other_part_has_ended() {
    check(4, || {
        let (pool, other) = (Pool::new(2), Runs::default());
        let job =
            |part: usize| if part == 0 { resume_unwind(Box::new(7u8)) } else { _ = other.add(1) };
        let payload = catch_unwind(AssertUnwindSafe(|| pool.run(2, &job))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&7u8));
        assert!(other.add(0) <= 1);
    });
}
