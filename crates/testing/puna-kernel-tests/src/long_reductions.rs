//! Reductions, scans, compaction and histograms of many millions of elements, against loops on the host.

use puna::algorithms::{Operator, Transform};
use puna::prelude::*;

/// The second needs three rounds on any device.
const LENGTHS: [usize; 2] = [10_000_000, 4096 * 4097 + 1];

/// Chains affine maps, whose factor and term are the halves of a number. That is not commutative.
#[derive(Clone, Copy, puna::Value)]
struct Chain;

#[puna::func]
impl Operator<u64> for Chain {
    fn combine(self, first: u64, second: u64) -> u64 {
        let factor = second >> 32 | 1;
        ((first >> 32 | 1) * factor) << 32 | (first * factor + second) & 0xffff_ffff
    }
}

#[derive(Clone, Copy, puna::Value)]
struct IsHigh;

#[puna::func]
impl Transform<u64> for IsHigh {
    type Output = bool;

    fn apply(self, number: u64) -> bool {
        number >> 63 == 1
    }
}

fn check(queue: &Queue, length: usize) -> puna::Result<()> {
    let numbers =
        Vec::from_iter((1..=length as u64).map(|at| (at * at).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let mut totals = [&[7], &numbers[..]].concat();
    (1..=length).for_each(|at| totals[at] = Chain.combine(totals[at - 1], totals[at]));
    let (input, mut out, mut total) =
        (queue.upload(&numbers)?, queue.alloc(length)?, queue.alloc(1)?);
    queue.reduce(&input, &mut total, 7, Chain)?;
    assert_eq!(queue.download(&total)?, totals[length..], "reduce");
    queue.exclusive_scan(&input, &mut out, 7, Chain)?;
    assert!(queue.download(&out)? == totals[..length], "exclusive_scan");
    let mut vector = DeviceVec::upload(queue, &[&[7], &numbers[..]].concat(), length + 5000)?;
    queue.inclusive_scan_in_place(&mut vector, Chain)?;
    assert!(queue.download(&vector)? == totals, "inclusive_scan_in_place");

    queue.filter(&input, &mut vector, IsHigh)?;
    let high = numbers.iter().copied().filter(|&number| IsHigh.apply(number));
    assert!(queue.download(&vector)?.into_iter().eq(high), "filter");
    let (mut bins, mut counts) = (queue.alloc(1000)?, vec![0; 1000]);
    queue.integer_histogram(&input, &mut bins, ..)?;
    numbers.iter().for_each(|&number| counts[((u128::from(number) * 1000) >> 64) as usize] += 1);
    assert_eq!(queue.download(&bins)?, counts, "integer_histogram");

    // Some of these are NaNs.
    let floats =
        Vec::from_iter(numbers.iter().map(|&number| f32::from_bits((number >> 32) as u32)));
    let (mut value, mut index) = (queue.alloc(1)?, queue.alloc(1)?);
    queue.arg_min(&queue.upload(&floats)?, &mut value, &mut index)?;
    let least = floats.iter().copied().fold(f32::NAN, f32::min);
    let found = (queue.download(&value)?[0], Some(queue.download(&index)?[0] as usize));
    assert_eq!(found, (least, floats.iter().position(|&float| float == least)), "arg_min");
    Ok(())
}

pub fn run(queue: &Queue) -> puna::Result<()> {
    for length in LENGTHS {
        check(queue, length)?;
        println!("  reductions and scans of {length} elements ... ok");
    }
    Ok(())
}
