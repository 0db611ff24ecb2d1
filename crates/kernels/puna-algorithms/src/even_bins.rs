//! Histograms whose bins divide a range evenly.
//!
//! Scaling a value to its bin rounds, and can put a value that lies on an edge in the bin below. So the host
//! works out every edge, and the kernel uses the scaled value only as a guess, which it checks against them.

use std::ops::Range;

use puna_core::{Error, ErrorKind, Result};
use puna_kernel::{Bins, Float, In, Item, Number, Table, func, kernel};

/// `edges` never decrease, and are one more than `bins`.
#[kernel(crate = puna_kernel)]
pub(crate) fn histogram<T: Float, const D: usize>(
    i: Item<D>,
    input: In<T, D>,
    edges: Table<T>,
    mut bins: Bins<u32>,
    range: [T; 2],
    bins_per_unit: T,
) {
    let (value, [low, high]) = (input[i], range);
    if value >= low && value < high {
        bins.add(i, bin_among(&edges, value, ((value - low) * bins_per_unit).cast::<usize>()), 1);
    }
}

/// The last bin whose edge is not above `value`. There is one bin fewer than `edges`, and at least one.
#[func(crate = puna_kernel)]
pub(crate) fn bin_among<T: Number>(edges: &Table<T>, value: T, guess: usize) -> usize {
    let mut end = edges.len() - 1;
    let mut bin = guess.min(end - 1);
    if value < edges[bin] || value >= edges[bin + 1] {
        // Bins can be narrower than the guess is precise, so the right one need not be a neighbour.
        bin = 0;
        while end - bin > 1 {
            let middle = bin + (end - bin) / 2;
            if value < edges[middle] { end = middle } else { bin = middle }
        }
    }
    bin
}

#[track_caller]
pub(crate) fn room_for_edges<T>(count: usize) -> Result<Vec<T>> {
    let mut edges = Vec::new();
    if edges.try_reserve_exact(count + 1).is_err() {
        let message = format!("cannot allocate the edges of {count} bins");
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    Ok(edges)
}

/// The least value of each of `count` bins, and then the end of `range`, which is finite and not empty.
#[track_caller]
pub(crate) fn edges<T: Float>(range: Range<T>, count: usize) -> Result<Vec<T>> {
    let mut edges = room_for_edges(count)?;
    let (low, high) = (range.start.cast::<f64>(), range.end.cast::<f64>());
    let mut previous = range.start;
    edges.push(previous);
    for bin in 1..count {
        let (nearest, excess) = interpolate(low, high, bin as f64, count as f64);
        let mut edge = T::of(nearest);
        // Rounded down onto the edge before, it would take the values of a bin that they really lie in.
        if edge <= previous && (edge.cast::<f64>(), 0.0) < (nearest, excess) {
            edge = edge.next_up();
        }
        previous = previous.max(edge);
        edges.push(previous);
    }
    edges.push(range.end);
    Ok(edges)
}

/// `(low × (count − step) + high × step) / count`, as the nearest `f64` and a number with the sign of what that
/// leaves out. Each rounding error on the way is carried along, which doubles the precision.
fn interpolate(low: f64, high: f64, step: f64, count: f64) -> (f64, f64) {
    // A power of two keeps the products from overflowing, and their errors from underflowing.
    let scale = 2f64.powi(if low.abs().max(high.abs()) > 1.0 { -128 } else { 128 });
    let (from_low, low_error) = product_and_error(low * scale, count - step);
    let (from_high, high_error) = product_and_error(high * scale, step);
    let (sum, sum_error) = sum_and_error(from_low, from_high);
    let (errors, errors_error) = sum_and_error(low_error, high_error);
    let (total, total_error) = sum_and_error(sum, errors);
    let quotient = total / count;
    let remainder = (-quotient).mul_add(count, total) + (sum_error + errors_error + total_error);
    let (scaled, excess) = sum_and_error(quotient, remainder / count);
    // Scaling back rounds only if the result is subnormal.
    let nearest = scaled / scale;
    (nearest, (scaled - nearest * scale) + excess)
}

fn product_and_error(a: f64, b: f64) -> (f64, f64) {
    (a * b, a.mul_add(b, -(a * b)))
}

/// Knuth's two-sum.
fn sum_and_error(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With whole ends the numerator is exact, so one division gives the nearest float to each edge.
    #[test]
    fn edges_are_the_nearest_floats_at_every_magnitude() -> Result<()> {
        for (low, high) in [(0, 1), (-1, 1), (-7, 410), (-1000, -999), (3, 10_007)] {
            for count in 1..=60 {
                let numerators = (0..=count).map(|bin| low * (count - bin) + high * bin);
                let singles = numerators.clone().map(|top| top as f32 / count as f32);
                assert_eq!(
                    edges(low as f32..high as f32, count as usize)?,
                    Vec::from_iter(singles)
                );
                for unit in [1.0, 2f64.powi(1005), 2f64.powi(-1000)] {
                    let range = f64::from(low) * unit..f64::from(high) * unit;
                    let doubles =
                        numerators.clone().map(|top| f64::from(top) / f64::from(count) * unit);
                    assert_eq!(edges(range, count as usize)?, Vec::from_iter(doubles));
                }
            }
        }
        Ok(())
    }

    #[test]
    fn edges_that_are_floats_are_exact_where_their_products_are_not() -> Result<()> {
        let (low, width) = (-(1i64 << 52) + 12_345, (1i64 << 43) + 1);
        let exact = Vec::from_iter((0..=999).map(|bin| (low + bin * width) as f64));
        assert_eq!(edges(exact[0]..exact[999], 999)?, exact);
        Ok(())
    }
}
