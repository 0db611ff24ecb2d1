//! Atomic loads and stores of every width, and the fence.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![red_black_in_place, a_fence_publishes_stores];

#[puna::func]
fn relax_cell<T: Number>(i: Item<2>, colour: usize, u: Atomic<T, 2>) {
    let [row, pair] = i.index();
    let (y, x) = (row + 1, 1 + 2 * pair + (row + colour) % 2);
    u.store(i, [y, x], u.load(i, [y - 1, x]) + u.load(i, [y, x + 1]) - u.load(i, [y, x - 1]));
}

#[puna::kernel]
fn relax(
    i: Item<2>,
    colour: usize,
    bytes: Atomic<i8, 2>,
    halves: Atomic<u16, 2>,
    reals: Atomic<f32, 2>,
) {
    relax_cell(i, colour, bytes);
    relax_cell(i, colour, halves);
    relax_cell(i, colour, reals);
}

const SIDE: usize = 18;

fn red_black_in_place(subject: &Subject) -> Outcome {
    fn narrowed<T: Number>(cells: &[i32]) -> Vec<T> {
        cells.iter().map(|cell| cell.cast()).collect()
    }
    let queue = subject.queue()?;
    let mut cells = Vec::from_iter(pattern(SIDE * SIDE, 1).iter().map(|&cell| cell as i32 >> 14));
    let mut bytes = queue.upload(&narrowed(&cells))?.into_shape([SIDE, SIDE])?;
    let halves = queue.upload(&narrowed(&cells))?.into_shape([SIDE, SIDE])?;
    let mut reals = queue.upload(&narrowed(&cells))?.into_shape([SIDE, SIDE])?;
    for colour in [0, 1, 0] {
        queue.launch([SIDE - 2, SIDE / 2 - 1], relax(colour, &mut bytes, &halves, &mut reals))?;
        for y in 1..SIDE - 1 {
            for at in (1..SIDE - 1).filter(|x| (x + y) % 2 == colour).map(|x| y * SIDE + x) {
                cells[at] = cells[at - SIDE] + cells[at + 1] - cells[at - 1];
            }
        }
    }
    assert_same(&queue.download(&bytes)?, &narrowed(&cells));
    assert_same(&queue.download(&halves)?, &narrowed(&cells));
    assert_same(&queue.download(&reals)?, &narrowed(&cells));

    let too_wide = queue.launch([1, SIDE / 2], relax(0, &mut bytes, &halves, &mut reals));
    let words = ["index 18", "scattering.rs"];
    expect_error(too_wide.and_then(|()| queue.wait()), ErrorKind::KernelAborted, &words);
    Ok(())
}

#[puna::kernel]
fn last_adds_up(i: Item, input: In<u32>, parts: Atomic<u32>, tally: Atomic<u32>) {
    parts.store(i, i.index(), input[i]);
    i.fence();
    if tally.at(i, 0).fetch_add(1) as usize + 1 == parts.len() {
        i.fence();
        let mut total = 0;
        for k in 0..parts.len() {
            total += parts.load(i, k);
        }
        tally.store(i, 1, total);
    }
}

fn a_fence_publishes_stores(subject: &Subject) -> Outcome {
    let (queue, numbers) = (subject.queue()?, pattern(subject.at_most(20_011), 2));
    let (input, mut tally) = (queue.upload(&numbers)?, queue.upload(&[0, 0])?);
    let mut parts = queue.upload(&vec![0; numbers.len()])?;
    queue.launch(numbers.len(), last_adds_up(&input, &mut parts, &mut tally))?;
    let total = numbers.iter().copied().fold(0, u32::wrapping_add);
    assert_eq!(queue.download(&tally)?, [numbers.len() as u32, total]);
    Ok(())
}
