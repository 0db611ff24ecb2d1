//! Float totals stay accurate however their terms are spread over items, frames and threads.

use puna::prelude::*;
use puna::{Executor, FrameSpec, Result};

/// An unoptimised build has time only for enough terms to show a running `f32` total drifting.
const TERMS: usize = if cfg!(debug_assertions) { 1_000_000 } else { 1_000_000_000 };

#[track_caller]
fn assert_tenths(found: &[f32], terms: usize) {
    let error = f64::from(found[0]) / (f64::from(0.1f32) * terms as f64) - 1.0;
    assert!(error.abs() <= 1e-6, "{terms} tenths make {found:?}");
}

#[puna::kernel]
fn by_items(i: Item, each: usize, mut total: Sum<f32>, mut bins: Bins<f32>) {
    for _ in 0..each {
        total.add(i, 0.1);
        bins.add(i, 1, 0.1);
    }
}

#[puna::kernel]
fn by_frames(mut frame: Frame1<100>, mut total: Sum<f32>) {
    frame.for_each(|i| total.add(i, 0.1));
}

#[test]
fn equal_terms_add_up_however_they_are_spread() -> Result<()> {
    let queue = crate::cpu().queue()?;
    for executor in [Executor::Threads, Executor::Serial] {
        let range = |items| FrameSpec::new(executor, [items], [1]);
        for items in [TERMS, 1000, 1] {
            let (mut total, mut bins) = (queue.upload(&[0.0])?, queue.upload(&[0.0; 2])?);
            queue.launch(range(items)?, by_items(TERMS / items, &mut total, &mut bins))?;
            assert_tenths(&queue.download(&total)?, TERMS);
            if executor == Executor::Serial {
                assert_tenths(&queue.download(&bins)?[1..], TERMS);
            }
        }
        let mut total = queue.upload(&[0.0])?;
        queue.launch(range(TERMS)?, by_frames(&mut total))?;
        assert_tenths(&queue.download(&total)?, TERMS);
    }
    Ok(())
}

/// Each share's part is under half a unit in the last place of the element, so rounding at each merge loses all.
#[test]
fn a_sum_is_rounded_once_however_many_shares_merge() -> Result<()> {
    let (queue, start) = (crate::cpu().queue()?, 2f32.powi(35));
    let (mut total, mut bins) = (queue.upload(&[start])?, queue.upload(&[0.0; 2])?);
    queue.launch(1024, by_items(80, &mut total, &mut bins))?;
    assert_eq!(queue.download(&total)?, [start + 8192.0]);
    Ok(())
}

#[puna::kernel]
fn extremes<T: puna::AtomicNumber>(
    i: Item,
    values: In<T>,
    mut least: Min<T>,
    mut greatest: Max<T>,
) {
    least.add(i, values[i]);
    greatest.add(i, values[i]);
}

#[test]
fn an_infinity_replaces_a_nan_and_a_nan_replaces_nothing() -> Result<()> {
    let (queue, nan) = (crate::cpu().queue()?, f32::from_bits(0x7fc0_0123));
    for (start, values, expected) in [
        (nan, &[f32::INFINITY][..], f32::INFINITY),
        (nan, &[f32::NAN, f32::NEG_INFINITY], f32::NEG_INFINITY),
        (nan, &[f32::NAN], nan),
        (nan, &[], nan),
        (2.0, &[f32::NAN], 2.0),
    ] {
        let (mut least, mut greatest) = (queue.upload(&[start])?, queue.upload(&[start])?);
        queue.launch(values.len(), extremes(&queue.upload(values)?, &mut least, &mut greatest))?;
        for result in [least, greatest] {
            assert_eq!(queue.download(&result)?[0].to_bits(), expected.to_bits(), "{values:?}");
        }
    }
    Ok(())
}
