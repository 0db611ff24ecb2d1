//! Frames that can skip their barriers. PoCL 3.1 then loses track of which items are live, unless it is helped.

use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol};

enrol![
    partial_frames_stay_partial_after_a_branch,
    partial_frames_run_each_phase_of_a_kernel_that_could_hang,
    a_scan_writes_nothing_past_its_view
];

/// Each of the ways ends in a phase that only the live items may run.
#[puna::kernel]
fn branch_then_mark(mut frame: Frame1<4>, way: u32, mut out: Out<u32>) {
    assert!(way < 4);
    if way == 0 {
        return;
    }
    if way == 1 {
        let values = frame.map(|_| 1);
        let live = frame.sum(&values);
        frame.for_each(|i| out[i] = live);
    } else if way == 2 {
        frame.for_each(|i| out[i] = 7);
    } else {
        let mut tile = frame.shared::<u32>();
        frame.for_each(|i| tile[i] = 9);
        frame.for_each(|i| out[i] = tile[0]);
    }
}

fn partial_frames_stay_partial_after_a_branch(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for (way, whole, partial) in [(0, 0, 0), (1, 4, 2), (2, 7, 7), (3, 9, 9)] {
        let mut out = queue.upload(&[0; 8])?;
        queue.launch(6, branch_then_mark(way, out.slice_mut(..6)?))?;
        assert_eq!(
            queue.download(&out)?,
            [whole, whole, whole, whole, partial, partial, 0, 0],
            "way {way}"
        );
    }
    Ok(())
}

/// Its open loop has it skip all its barriers if an earlier kernel has failed.
#[puna::kernel]
fn round_up_and_scan(mut frame: Frame1<7>, input: In<u64>, mut out: Out<u64>) {
    let mut own = frame.map(|i| input[i]);
    let mut tile = frame.shared::<u64>();
    frame.for_each(|i| {
        let mut value = own[i] + 1;
        while value % 5 != 0 {
            value += 1;
        }
        own[i] = value;
        tile[i] = value;
    });
    frame.for_each(|i| own[i] += tile[0]);
    let total = frame.scan(&mut own, |a, b| a + b + 1);
    frame.for_each(|i| out[i] = own[i] + total);
}

fn partial_frames_run_each_phase_of_a_kernel_that_could_hang(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.alloc(3)?;
    queue.launch(3, round_up_and_scan(&queue.upload(&[1, 6, 11])?, &mut out))?;
    assert_eq!(queue.download(&out)?, [57, 73, 94]);
    Ok(())
}

/// The two branches of the scan's kernel end in like stores, and one of them can skip the last barrier.
fn a_scan_writes_nothing_past_its_view(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.upload(&[0u32; 2048])?;
    queue.inclusive_scan(
        &queue.upload(&[1; 1977])?,
        out.slice_mut(..1977)?,
        puna::algorithms::Plus,
    )?;
    assert_same(&queue.download(&out)?, &Vec::from_iter((1..=1977).chain([0; 71])));
    Ok(())
}
