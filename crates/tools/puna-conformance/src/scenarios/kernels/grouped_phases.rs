//! Phases with loops, whose items the CPU runs in groups.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![phases_with_loops_give_what_items_do];

const FRAME: usize = 40;

/// Each item sums up to `taps` slots from its own on, stops at the first multiple of 7, and leaves early on one of 31.
#[puna::kernel]
fn sum_ahead(
    mut frame: Frame1<FRAME>,
    taps: usize,
    input: In<u32>,
    mut out: Out<u32>,
    mut reads: Sum<u32>,
) {
    let (mut tile, mut sums) = (frame.shared::<u32>(), frame.per_item(1u32));
    let mut weights = frame.shared_array::<u32, 8>();
    frame.fill_with(&mut weights, |tap| tap as u32 + 1);
    frame.for_each(|i| tile[i] = input[i]);
    frame.for_each(|i| {
        let (own, mut sum) = (i.local(), 0);
        for tap in 0..taps {
            if own + tap >= FRAME || tile[own + tap] % 7 == 0 {
                break;
            }
            reads.add(i, 1);
            if tile[own + tap] % 31 == 0 {
                return;
            }
            sum += weights[tap] * tile[own + tap];
        }
        sums[i] += sum;
    });
    frame.for_each(|i| out[i] = sums[i]);
}

fn phases_with_loops_give_what_items_do(subject: &Subject) -> Outcome {
    // The last frame has one group and a ragged tail.
    let numbers = Vec::from_iter(pattern(2 * FRAME + 19, 3).into_iter().map(|number| number >> 20));
    let (queue, mut reads) = (subject.queue()?, 0);
    let sum_from = |at: usize| {
        let ahead = numbers[at..]
            .iter()
            .take(5.min(FRAME - at % FRAME))
            .take_while(|&&number| number % 7 != 0);
        let mut sum = 1;
        for (weight, number) in (1..).zip(ahead) {
            reads += 1;
            if number % 31 == 0 {
                return 1;
            }
            sum += weight * number;
        }
        sum
    };
    let expected = Vec::from_iter((0..numbers.len()).map(sum_from));
    let (input, mut out, mut total) =
        (queue.upload(&numbers)?, queue.alloc(numbers.len())?, queue.upload(&[0])?);
    queue.launch(numbers.len(), sum_ahead(5, &input, &mut out, &mut total))?;
    assert_same(&queue.download(&out)?, &expected);
    assert_eq!(queue.download(&total)?, [reads]);

    queue.launch(
        FRAME,
        sum_ahead(9, &queue.upload(&[1; FRAME])?, &mut queue.alloc(FRAME)?, &mut total),
    )?;
    expect_error(
        queue.wait(),
        ErrorKind::KernelAborted,
        &["index 8 is out of bounds for length 8"],
    );
    Ok(())
}
