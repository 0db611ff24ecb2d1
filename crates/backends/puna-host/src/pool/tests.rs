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
        (0..4).for_each(|_| _ = scope.spawn(|| (0..rounds).for_each(|round| count(round % 37))));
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
