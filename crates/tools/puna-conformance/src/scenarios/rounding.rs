//! Rounding neither moves a value out of its bin nor builds up along a reduction.

use puna::algorithms::{Operator, Plus};
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol};

enrol![
    a_single_on_an_edge_is_in_the_bin_above,
    a_double_on_an_edge_is_in_the_bin_above,
    a_long_reduction_stays_accurate,
    a_reduction_of_floats_keeps_its_order
];

fn histogram<T: Float>(
    queue: &Queue,
    values: &[T],
    range: [T; 2],
    bins: usize,
) -> Outcome<Vec<u32>> {
    let mut counts = queue.alloc(bins)?;
    queue.histogram(&queue.upload(values)?, &mut counts, range[0]..range[1])?;
    Ok(queue.download(&counts)?)
}

fn edges_belong_to_the_bin_above<T: Float>(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let whole = (1..=if subject.is_interpreter() { 50 } else { 200 })
        .map(|width| Vec::from_iter((0..=10).map(|bin| T::of(f64::from(bin * width)))));
    // These two have whole ends, so each edge is the float nearest to its fraction.
    let tenths = Vec::from_iter((0..=10).map(|step| T::of(step.into()) / T::of(10.0)));
    let thirtieths = Vec::from_iter((-30..=60).map(|step| T::of(step.into()) / T::of(30.0)));
    for edges in whole.chain([tenths, thirtieths]) {
        let (bins, range) = (edges.len() - 1, [edges[0], edges[edges.len() - 1]]);
        assert_eq!(histogram(&queue, &edges, range, bins)?, vec![1; bins], "on {edges:?}");
        // A device may take the subnormal just below zero for zero.
        let below = |&edge: &T| if edge == T::ZERO { -T::MIN_POSITIVE } else { edge.next_down() };
        let below = Vec::from_iter(edges.iter().map(below));
        assert_eq!(histogram(&queue, &below, range, bins)?, vec![1; bins], "below {edges:?}");
    }

    // Floats are one apart here, so only every eighth bin has a value that can lie in it.
    let low = T::ONE / T::EPSILON;
    let values = [0.0, 1.0, 2.0, 3.0].map(|step| low + T::of(step));
    let every_eighth = Vec::from_iter((0..32).map(|bin| u32::from(bin % 8 == 0)));
    assert_same(&histogram(&queue, &values, [low, low + T::of(4.0)], 32)?, &every_eighth);
    assert_same(&histogram(&queue, &values, [low, low + T::ONE], 0)?, &[]);
    Ok(())
}

fn a_single_on_an_edge_is_in_the_bin_above(subject: &Subject) -> Outcome {
    edges_belong_to_the_bin_above::<f32>(subject)
}

fn a_double_on_an_edge_is_in_the_bin_above(subject: &Subject) -> Outcome {
    subject.require(subject.device().properties().supports_f64, "`f64`")?;
    edges_belong_to_the_bin_above::<f64>(subject)
}

fn a_long_reduction_stays_accurate(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for terms in [1000, subject.at_most(100_003)] {
        let (mut tenths, mut total) = (queue.alloc(terms)?, queue.alloc(1)?);
        queue.fill(&mut tenths, 0.1f32)?;
        queue.reduce(&tenths, &mut total, 0.0, Plus)?;
        let found = f64::from(queue.download(&total)?[0]);
        let error = found / (f64::from(0.1f32) * terms as f64) - 1.0;
        assert!(error.abs() <= 1e-6, "{terms} tenths make {found}");
    }
    Ok(())
}

/// Joins two spans that meet, and gives NaNs for any others.
#[derive(Clone, Copy, puna::Value)]
struct Join;

#[puna::func]
impl Operator<[f32; 2]> for Join {
    fn combine(self, first: [f32; 2], second: [f32; 2]) -> [f32; 2] {
        if first[1] == second[0] { [first[0], second[1]] } else { [f32::NAN; 2] }
    }
}

fn a_reduction_of_floats_keeps_its_order(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let spans = Vec::from_iter((0..2051u16).map(|start| [start, start + 1].map(f32::from)));
    let (spans, mut joined) = (queue.upload(&spans)?, queue.alloc(1)?);
    for length in [1, 2, 3, 4, 5, 11, 28, 1021, 1024, 1025, 2051u16] {
        queue.reduce(spans.slice(..usize::from(length))?, &mut joined, [-1.0, 0.0], Join)?;
        assert_eq!(queue.download(&joined)?, [[-1.0, f32::from(length)]]);
    }
    Ok(())
}
