//! The counts and times of a queue's work.

use puna::prelude::*;
use puna::{Api, ErrorKind, Profile, QueueOptions};

use crate::kit::{Gate, Outcome, Subject, enrol, expect_error};

enrol![each_kernel_copy_and_fill_is_counted, work_after_a_failure_is_not_counted];

#[puna::kernel]
fn advance(i: Item, most: u32, mut steps: Out<u32>) {
    assert!(steps[i] < most);
    steps[i] += 1;
}

#[track_caller]
fn assert_counts(profile: &Profile, expected: &[(&str, u64)]) {
    let rows = profile.rows();
    let mut counts = Vec::from_iter(rows.iter().map(|row| (&*row.name, row.count)));
    counts.sort_unstable();
    assert_eq!(counts, expected);
}

fn each_kernel_copy_and_fill_is_counted(subject: &Subject) -> Outcome {
    let profile = Profile::new();
    let (queue, other) =
        (subject.queue_with(QueueOptions::new().profile(&profile))?, subject.queue()?);
    let (mut steps, mut copy) = (queue.alloc(5000)?, queue.alloc(5000)?);
    queue.wait()?;
    profile.clear();

    // Work that is held is timed like work that is not.
    let gate = Gate::on(&queue)?;
    queue.fill(&mut steps, 1)?;
    gate.open();
    for _ in 0..70 {
        queue.launch(5000, advance(100, &mut steps))?;
    }
    other.launch(5000, advance(100, &mut steps))?;
    queue.copy(&steps, &mut copy)?;
    assert_eq!(queue.download(&copy)?[4999], 72);

    let copies: &[_] = match subject.device().api() {
        Api::Host => &[("copy", 2)],
        _ => &[("copy", 1), ("copy to host", 1)],
    };
    assert_counts(&profile, &[&[("advance", 70)], copies, &[("fill", 1)]].concat());
    let rows = profile.rows();
    assert!(rows.iter().all(|row| row.device == *subject.device()));
    assert!(rows.is_sorted_by(|first, second| first.time >= second.time));
    assert!((rows.iter().map(|row| row.share).sum::<f64>() - 1.0).abs() < 1e-9, "{profile}");
    assert!(queue.record().elapsed_since(&queue.record()).is_err(), "events have no times");
    Ok(())
}

fn work_after_a_failure_is_not_counted(subject: &Subject) -> Outcome {
    let (profile, mut steps) = (Profile::new(), subject.queue()?.upload(&[0])?);
    let queue = subject.queue_with(QueueOptions::new().profile(&profile))?;
    let launched = (0..5).try_for_each(|_| queue.launch(1, advance(2, &mut steps)));
    expect_error(launched.and_then(|()| queue.wait()), ErrorKind::KernelAborted, &["most"]);
    assert_counts(&profile, &[("advance", 3)]);
    Ok(())
}
