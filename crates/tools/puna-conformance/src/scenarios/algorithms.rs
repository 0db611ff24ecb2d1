//! The algorithms agree with sequential loops, at lengths around each multiple of a tile.

mod grouping;
mod sorting;

use puna::ErrorKind;
use puna::algorithms::{Maximum, Operator, Plus, Transform};
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    iota_transform_and_histogram,
    reductions_and_scans_keep_their_order,
    a_scan_of_three_levels,
    copy_if_keeps_the_order,
    a_whole_result_clears_a_failure,
    views_that_do_not_fit_are_refused,
];

const LENGTHS: [usize; 5] = [0, 1, 1024, 1025, 3001];

/// The remainder of a division.
#[derive(Clone, Copy, puna::Value)]
struct Modulo(u32);

#[puna::func]
impl Transform<u32> for Modulo {
    type Output = f32;

    fn apply(self, number: u32) -> f32 {
        (number % self.0) as f32
    }
}

fn iota_transform_and_histogram(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut numbers, mut rests) = (queue.alloc_pitched([7, 100])?, queue.alloc([7, 100])?);
    let mut bins = queue.upload(&[9; 4])?;
    queue.iota(&mut numbers, 5, 3)?;
    queue.transform(&numbers, &mut rests, Modulo(10))?;
    queue.histogram(&rests, &mut bins, 1.0..7.0)?;
    assert_same(&queue.download(&numbers)?, &Vec::from_iter((5..).step_by(3).take(700)));
    assert_eq!(queue.download(&rests)?[..4], [5.0, 8.0, 1.0, 4.0]);
    assert_eq!(queue.download(&bins)?, [140, 70, 140, 70]);
    Ok(())
}

/// The halves of a number are the factor and the term of an affine map. Chaining maps is not commutative.
#[derive(Clone, Copy, puna::Value)]
pub(super) struct Chain;

#[puna::func]
impl Operator<u32> for Chain {
    fn combine(self, first: u32, second: u32) -> u32 {
        let factor = second >> 16 | 1;
        ((first >> 16 | 1) * factor) << 16 | (first * factor + second) & 0xffff
    }
}

pub(super) fn running(numbers: &[u32], operator: impl Operator<u32>) -> Vec<u32> {
    let mut totals = numbers.to_vec();
    for next in 1..totals.len() {
        totals[next] = operator.combine(totals[next - 1], totals[next]);
    }
    totals
}

fn reductions_and_scans_keep_their_order(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for len in LENGTHS {
        let numbers = pattern(len, 1);
        let (input, mut out, mut total) =
            (queue.upload(&numbers)?, queue.alloc(len)?, queue.alloc(1)?);
        queue.inclusive_scan(&input, &mut out, Chain)?;
        assert_same(&queue.download(&out)?, &running(&numbers, Chain));

        let from_initial = running(&[&[0x3_0007], &numbers[..]].concat(), Chain);
        queue.exclusive_scan(&input, &mut out, from_initial[0], Chain)?;
        assert_same(&queue.download(&out)?, &from_initial[..len]);
        queue.reduce(&input, &mut total, from_initial[0], Chain)?;
        assert_eq!(queue.download(&total)?, from_initial[len..]);

        let mut most = queue.alloc(1)?;
        queue.transform_reduce(&input, &mut most, -1.0, Modulo(1 << 20), Maximum)?;
        let rests = numbers.iter().map(|&number| Modulo(1 << 20).apply(number));
        assert_eq!(queue.download(&most)?, [rests.fold(-1.0, f32::max)]);
    }
    Ok(())
}

fn a_scan_of_three_levels(subject: &Subject) -> Outcome {
    subject.require(!subject.is_interpreter(), "a device that runs millions of items")?;
    let (queue, numbers) = (subject.queue()?, pattern(1026 * 1024 + 1, 2));
    let (input, mut out) = (queue.upload(&numbers)?, queue.alloc(numbers.len())?);
    queue.inclusive_scan(&input, &mut out, Plus)?;
    assert_same(&queue.download(&out)?, &running(&numbers, Plus));
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
pub(super) struct Below(pub u32);

#[puna::func]
impl Transform<u32> for Below {
    type Output = bool;

    fn apply(self, number: u32) -> bool {
        number < self.0
    }
}

fn copy_if_keeps_the_order(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for (len, limit) in LENGTHS.into_iter().zip([1, u32::MAX, 0, u32::MAX, 1 << 30]) {
        let numbers = pattern(len, 3);
        let expected = Vec::from_iter(numbers.iter().copied().filter(|&number| number < limit));
        let (input, mut out, mut kept) =
            (queue.upload(&numbers)?, queue.alloc(expected.len())?, queue.alloc(1)?);
        queue.copy_if(&input, &mut out, &mut kept, Below(limit))?;
        assert_eq!(queue.download(&kept)?, [expected.len() as u32]);
        assert_same(&queue.download(&out)?, &expected);
    }
    let (input, mut out, mut kept) = (queue.upload(&[1, 2, 3])?, queue.alloc(2)?, queue.alloc(1)?);
    queue.copy_if(&input, &mut out, &mut kept, Below(9))?;
    expect_error(queue.download(&kept), ErrorKind::KernelAborted, &["more than the 2 elements"]);
    Ok(())
}

fn a_whole_result_clears_a_failure(subject: &Subject) -> Outcome {
    let spoilt = |len: usize| -> puna::Result<Buffer<u32>> {
        let queue = subject.queue()?;
        let (input, mut count) = (queue.upload(&vec![0; len + 1])?, queue.alloc(1)?);
        let mut out = queue.alloc(len)?;
        queue.copy_if(&input, &mut out, &mut count, Below(1))?;
        expect_error(queue.download(&out), ErrorKind::KernelAborted, &["more than"]);
        Ok(out)
    };
    let queue = subject.queue()?;
    let (input, mut sums, mut before, mut total) =
        (queue.upload(&[1, 2, 3])?, spoilt(3)?, spoilt(3)?, spoilt(1)?);
    queue.inclusive_scan(&input, &mut sums, Plus)?;
    queue.exclusive_scan(&input, &mut before, 0, Chain)?;
    queue.reduce(&input, &mut total, 0, Chain)?;
    assert_eq!(queue.download(&sums)?, [1, 3, 6]);
    assert_eq!(queue.download(&before)?, running(&[0, 1, 2], Chain));
    assert_eq!(queue.download(&total)?, running(&[0, 1, 2, 3], Chain)[3..]);

    let mut longer = spoilt(4)?;
    queue.inclusive_scan(&input, longer.slice_mut(..3)?, Plus)?;
    expect_error(queue.download(&longer), ErrorKind::KernelAborted, &["more than"]);
    Ok(())
}

fn views_that_do_not_fit_are_refused(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (input, mut out) = (queue.upload(&[1, 2, 3])?, queue.upload(&[7, 7])?);
    let refused = |result, words| expect_error(result, ErrorKind::InvalidArgument, words);
    refused(queue.inclusive_scan(&input, &mut out, Plus), &["has 2 elements, and needs 3"]);
    refused(queue.reduce(&input, &mut out, 0, Chain), &["has 2 elements, and needs 1"]);
    refused(queue.histogram(&queue.alloc::<f32, 2>([1, 1])?, &mut out, 1.0..f32::NAN), &["1..NaN"]);
    assert_eq!(queue.download(&out)?, [7, 7]);
    Ok(())
}
