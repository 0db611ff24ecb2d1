//! Operations within warps give the same bits, whatever the width of the device's own.

use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    warps_of_any_width_combine_in_order,
    warps_skip_the_holes_of_a_partial_frame,
    warps_can_be_wider_than_a_ballot
];

/// Applies one map `x -> a * x + b` of 16-bit numbers and then another. The order matters.
#[puna::func]
fn then(first: u32, second: u32) -> u32 {
    let (factor, offset) = (second >> 16, second & 0xffff);
    ((first >> 16) * factor) << 16 | ((first & 0xffff) * factor + offset) & 0xffff
}

/// It is a multiple of no width here, so the last warp of each frame is short.
const FRAME: usize = 100;

#[puna::kernel]
fn collect<const W: usize>(mut frame: Frame1<FRAME>, input: In<u32>, mut out: Out<[u64; 7]>) {
    let mut maps = frame.map(|i| input[i] | 1 << 16);
    let mut warps = frame.warps::<W>();
    let totals = warps.reduce(&maps, then);
    let (shuffled, third) =
        (warps.shuffle(&maps, |i| input[i] as usize >> 9), warps.broadcast(&maps, 2));
    let (any, all) = (warps.any(|i| input[i] % 29 == 0), warps.all(|i| input[i] % 29 != 1));
    let odd = warps.ballot(|i| input[i] % 3 == 1);
    warps.scan(&mut maps, then);
    frame.for_each(|i| {
        let words = [totals[i], shuffled[i], third[i], maps[i]].map(|word| word as u64);
        out[i] = [words[0], words[1], words[2], words[3], any[i] as u64, all[i] as u64, odd[i]];
    });
}

fn check_width<const W: usize>(queue: &Queue) -> Outcome {
    let numbers = pattern(2 * FRAME + 38, W as u32);
    let mut out = queue.alloc(numbers.len())?;
    queue.launch(numbers.len(), collect::<W>(&queue.upload(&numbers)?, &mut out))?;
    let expected = numbers.chunks(FRAME).flat_map(|frame| frame.chunks(W)).flat_map(|warp| {
        let map = |lane: usize| u64::from(warp[lane] | 1 << 16);
        let up_to = move |end| {
            (1..end).fold(map(0), |total, lane| then(total as u32, map(lane) as u32).into())
        };
        let votes =
            warp.iter().rev().fold(0, |bits, number| bits << 1 | u64::from(number % 3 == 1));
        let any = warp.iter().any(|number| number % 29 == 0).into();
        let all = warp.iter().all(|number| number % 29 != 1).into();
        (0..warp.len()).map(move |lane| {
            let from = |source: usize| map(if source % W < warp.len() { source % W } else { lane });
            [
                up_to(warp.len()),
                from(warp[lane] as usize >> 9),
                from(2),
                up_to(lane + 1),
                any,
                all,
                votes,
            ]
        })
    });
    assert_same(&queue.download(&out)?, &Vec::from_iter(expected));
    Ok(())
}

fn warps_of_any_width_combine_in_order(subject: &Subject) -> Outcome {
    // One divides every device's warp, one only a warp of 64, and one none.
    let queue = subject.queue()?;
    check_width::<8>(&queue)?;
    check_width::<64>(&queue)?;
    check_width::<3>(&queue)
}

#[puna::kernel]
fn sum_rows(mut frame: Frame2<40, 20>, input: In<f32, 2>, mut out: Out<[f32; 2], 2>) {
    let values = frame.map(|i| input[i]);
    let sums = frame.warps::<32>().reduce(&values, |a, b| {
        assert!(a < 1e30, "a sum is too large");
        a + b
    });
    let next = frame.warps::<32>().shuffle(&values, |i| i.local_linear() + 1);
    frame.for_each(|i| out[i] = [sums[i], next[i]]);
}

/// Adds as a warp does: neighbours first, then neighbouring pairs, and so on.
fn tree_sum(lanes: &[Option<f32>]) -> Option<f32> {
    if let [only] = lanes {
        return *only;
    }
    let (lower, upper) = lanes.split_at(lanes.len() / 2);
    tree_sum(lower).into_iter().chain(tree_sum(upper)).reduce(|a, b| a + b)
}

fn warps_skip_the_holes_of_a_partial_frame(subject: &Subject) -> Outcome {
    // The frame has more slots than a block has threads, and in the second each row ends early.
    const EXTENTS: [usize; 2] = [37, 27];
    let queue = subject.queue()?;
    let mut cells = Vec::from_iter(pattern(37 * 27, 5).iter().map(|&cell| cell as f32 / 7.0));
    let sum = |cells: &[f32]| {
        let (input, mut out) = (queue.upload(cells)?.into_shape(EXTENTS)?, queue.alloc(EXTENTS)?);
        queue.launch(EXTENTS, sum_rows(&input, &mut out))?;
        queue.download(&out)
    };
    let expected = (0..cells.len()).map(|at| {
        let (row, column) = (at / 27, at % 27);
        let (left, slot) = (column - column % 20, row * 20 + column % 20);
        let warp = Vec::from_iter((slot - slot % 32..).take(32).map(|slot| {
            let (row, column) = (slot / 20, left + slot % 20);
            (row < 37 && column < 27).then(|| cells[row * 27 + column])
        }));
        [tree_sum(&warp), warp[(slot + 1) % 32]].map(|value| value.unwrap_or(cells[at]))
    });
    assert_same(&sum(&cells)?, &Vec::from_iter(expected));
    cells[0] = 1e31;
    expect_error(sum(&cells), puna::ErrorKind::KernelAborted, &["a sum is too large"]);
    Ok(())
}

#[puna::kernel]
fn find_zeros(mut frame: Frame1<FRAME>, input: In<u8>, mut out: Out<u8>) {
    let is_full = frame.warps::<80>().all(|i| input[i] > 0);
    frame.for_each(|i| out[i] = is_full[i] as u8);
}

fn warps_can_be_wider_than_a_ballot(subject: &Subject) -> Outcome {
    let (queue, mut numbers) = (subject.queue()?, [1; FRAME + 7]);
    numbers[79] = 0;
    let mut out = queue.alloc(numbers.len())?;
    queue.launch(numbers.len(), find_zeros(&queue.upload(&numbers)?, &mut out))?;
    assert_same(&queue.download(&out)?, &[&[0; 80][..], &[1; 27]].concat());
    Ok(())
}
