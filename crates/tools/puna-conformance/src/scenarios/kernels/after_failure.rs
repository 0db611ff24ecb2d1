//! A failed item leaves values unwritten. Each kernel here would loop for ever on them.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Gate, Outcome, Subject, enrol, expect_error};

enrol![
    a_frame_starts_no_loop_after_a_failure,
    a_frame_goes_on_after_a_failed_check,
    later_kernels_of_the_queue_start_no_loop,
    kernels_of_other_queues_start_no_loop,
];

/// Takes `steps` steps that no compiler can shorten.
#[puna::func]
fn wander(steps: u64) -> u32 {
    let mut place = 1u32;
    for _ in 0..steps {
        place = (place ^ (place >> 7)).wrapping_mul(0x9e37_79b1) | 1;
    }
    place
}

/// The assertion keeps `total - 1` from wrapping. One loop is between phases, and one in a phase.
#[puna::kernel]
fn walk_segments(mut frame: Frame1<4>, is_late: bool, lengths: In<u32>, mut out: Out<u32>) {
    let values = frame.map(|i| {
        i.check(lengths[i] < 100, "a long segment");
        assert!(lengths[i] > 0, "an empty segment");
        u64::from(lengths[i])
    });
    let steps = frame.sum(&values) - 1;
    let early = if is_late { 0 } else { wander(steps) };
    frame.for_each(|i| out[i] = if is_late { wander(steps) } else { early });
}

fn walk(subject: &Subject, is_late: bool, lengths: &[u32]) -> puna::Result<Vec<u32>> {
    let queue = subject.queue()?;
    let mut out = queue.upload(&[0; 8])?;
    let used = out.slice_mut(..lengths.len())?;
    queue.launch(lengths.len(), walk_segments(is_late, &queue.upload(lengths)?, used))?;
    queue.download(&out)
}

fn a_frame_starts_no_loop_after_a_failure(subject: &Subject) -> Outcome {
    for is_late in [false, true] {
        let (whole, partial) = (wander(7), wander(3));
        let expected = [whole, whole, whole, whole, partial, partial, 0, 0];
        assert_eq!(walk(subject, is_late, &[2; 6])?, expected);
        let failed = walk(subject, is_late, &[2, 2, 2, 2, 0, 0, 0, 0]);
        expect_error(failed, ErrorKind::KernelAborted, &["an empty segment"]);
    }
    Ok(())
}

/// A check skips nothing, so the loop gets the total that the text says, and ends.
fn a_frame_goes_on_after_a_failed_check(subject: &Subject) -> Outcome {
    expect_error(walk(subject, true, &[100; 4]), ErrorKind::KernelAborted, &["a long segment"]);
    Ok(())
}

/// Makes each node a root. An item that fails leaves its node as it was.
#[puna::kernel]
fn make_roots(i: Item, is_failing: bool, mut parents: Out<u32>) {
    assert!(!is_failing, "no roots today");
    parents[i] = i.index() as u32;
}

#[puna::kernel]
fn find_roots(i: Item, parents: Table<u32>, mut roots: Out<u32>) {
    let mut node = i.index() as u32;
    while parents[node as usize] != node {
        node = parents[node as usize];
    }
    roots[i] = node;
}

/// Two nodes that are each other's parent.
const CYCLE: [u32; 2] = [1, 0];

/// Once a queue has failed it may refuse work, which is the same error by a shorter way.
fn expect_the_failure<T>(submit_and_wait: impl FnOnce() -> puna::Result<T>) {
    expect_error(submit_and_wait(), ErrorKind::KernelAborted, &["make_roots", "no roots today"]);
}

fn later_kernels_of_the_queue_start_no_loop(subject: &Subject) -> Outcome {
    // Drivers' streams keep their news of a failure in one of two places, by turns.
    for good_rounds in 0..3 {
        let queue = subject.queue()?;
        let (mut parents, mut roots) = (queue.upload(&CYCLE)?, queue.alloc(2)?);
        for _ in 0..good_rounds {
            queue.launch(2, make_roots(false, &mut parents))?;
            queue.launch(2, find_roots(&parents, &mut roots))?;
            assert_eq!(queue.download(&roots)?, [0, 1]);
        }
        queue.write(&CYCLE, &mut parents)?;
        // Behind the gate, all reach the driver together, before the host can hear of the failure.
        let gate = Gate::on(&queue)?;
        queue.launch(2, make_roots(true, &mut parents))?;
        for _ in 0..3 {
            queue.launch(2, find_roots(&parents, &mut roots))?;
        }
        gate.open();
        expect_the_failure(|| queue.download(&roots));
    }
    Ok(())
}

fn kernels_of_other_queues_start_no_loop(subject: &Subject) -> Outcome {
    // The cycle reaches the loop directly, by a copy on its queue, and by a copy on a third.
    for copier in [None, Some(1), Some(2)] {
        let queues = subject.queues::<3>()?;
        let [failing, finding, _] = &queues;
        let (mut parents, mut copy) = (failing.upload(&CYCLE)?, failing.upload(&CYCLE)?);
        let mut roots = finding.alloc(2)?;
        failing.wait()?;

        let gate = Gate::on(failing)?;
        failing.launch(2, make_roots(true, &mut parents))?;
        if let Some(copier) = copier {
            queues[copier].copy(&parents, &mut copy)?;
        }
        finding
            .launch(2, find_roots(if copier.is_some() { &copy } else { &parents }, &mut roots))?;
        gate.open();
        expect_the_failure(|| finding.download(&roots));
    }
    Ok(())
}
