//! How a driver's threads and blocks merge `Sum`, `Min` and `Max` of floats.

use puna::Executor;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, enrol};

enrol![long_float_sums_stay_accurate, infinities_replace_a_nan];

/// Each item adds its term to both sums `repeats` times, with opposite signs.
#[puna::kernel]
fn add_up(i: Item, term: f32, repeats: u32, mut up: Sum<f32>, mut down: Sum<f32>) {
    for _ in 0..repeats {
        up.add(i, term);
        down.add(i, -term);
    }
}

fn require_driver(subject: &Subject) -> Outcome {
    subject.require(subject.device().executors().contains(&Executor::Gpu), "a driver")
}

fn long_float_sums_stay_accurate(subject: &Subject) -> Outcome {
    require_driver(subject)?;
    let queue = subject.queue()?;
    let sums = |start: f32, items: usize, term: f32, repeats: usize| {
        let (mut up, mut down) = (queue.upload(&[start])?, queue.upload(&[-start])?);
        queue.launch(items, add_up(term, repeats as u32, &mut up, &mut down))?;
        Ok::<_, puna::Error>([queue.download(&up)?[0], -queue.download(&down)?[0]])
    };
    // One thread's total; the totals of many blocks; and blocks that each add less than half the
    // last place of what the element holds.
    let (long, wide) = (subject.at_most(1 << 22), subject.at_most(3_000_000));
    for (start, items, repeats) in [(0.0, 1, long), (0.0, wide, 1), (1e9, wide.min(100_000), 1)] {
        let exact = f64::from(start) + f64::from(0.1f32) * (items * repeats) as f64;
        for sum in sums(start, items, 0.1, repeats)? {
            let error = (f64::from(sum) - exact).abs() / exact;
            assert!(error < 2e-7, "{items} items of {repeats} terms gave {sum}, not {exact}");
        }
    }
    // What is carried between additions must not turn an infinite sum into a NaN.
    for (start, term) in [(0.0, f32::INFINITY), (0.0, f32::MAX), (f32::INFINITY, 1.0)] {
        assert_eq!(sums(start, 600, term, 3)?, [f32::INFINITY; 2]);
    }
    assert!(sums(0.0, 600, f32::NAN, 3)?.iter().all(|sum| sum.is_nan()));
    assert_eq!(sums(0.0, 600, 1.0, 3)?, [1800.0; 2], "an earlier launch left something behind");
    Ok(())
}

#[puna::kernel]
fn bound(i: Item, contributors: usize, value: f32, mut least: Min<f32>, mut greatest: Max<f32>) {
    if i.index() < contributors {
        least.add(i, value);
        greatest.add(i, -value);
    }
}

fn infinities_replace_a_nan(subject: &Subject) -> Outcome {
    const MARKED_NAN: f32 = f32::from_bits(0x7fc0_0123);
    require_driver(subject)?;
    let queue = subject.queue()?;
    for (start, contributors, value, expected) in [
        (MARKED_NAN, 1, f32::INFINITY, f32::INFINITY),
        (MARKED_NAN, 0, 1.0, MARKED_NAN),
        (MARKED_NAN, 300, f32::NAN, MARKED_NAN),
        (2.0, 300, f32::NAN, 2.0),
        (2.0, 300, f32::INFINITY, 2.0),
        (2.0, 300, 1.0, 1.0),
    ] {
        let (mut least, mut greatest) = (queue.upload(&[start])?, queue.upload(&[-start])?);
        queue.launch(300, bound(contributors, value, &mut least, &mut greatest))?;
        let found = [queue.download(&least)?[0], -queue.download(&greatest)?[0]];
        assert_eq!(found.map(f32::to_bits), [expected.to_bits(); 2], "{start} and {value}");
    }
    Ok(())
}
