//! Work that owns a line or a segment, on the CPU device, against the same in OpenMP C.

use anyhow::Result;
use puna::prelude::*;

use super::cpu::{self, unit_float};
use crate::baseline::{Array, openmp};
use crate::measure::{Bench, Measurement, verify};

/// The Thomas algorithm.
#[puna::kernel]
fn solve_lines(
    _: Item<2>,
    lower: PartIn<f64>,
    diagonal: PartIn<f64>,
    upper: PartIn<f64>,
    right: PartIn<f64>,
    mut ratios: Part<f64>,
    mut x: Part<f64>,
) {
    let (mut ratio, mut value) = (0.0, 0.0);
    for k in 0..x.len() {
        let scale = 1.0 / (diagonal[k] - lower[k] * ratio);
        ratio = upper[k] * scale;
        value = (right[k] - lower[k] * value) * scale;
        ratios[k] = ratio;
        x[k] = value;
    }
    for k in (0..x.len() - 1).rev() {
        value = x[k] - ratios[k] * value;
        x[k] = value;
    }
}

pub fn lines(bench: &Bench) -> Result<Measurement> {
    type Solve = unsafe extern "C" fn(usize, *const *const f64, *mut f64, *mut f64);
    // SAFETY: this is its type in `exact.c`.
    let c_solve: Solve = unsafe { openmp::function("solve_lines")? };
    let (queue, side) = (cpu::queue()?, bench.size(128, 19));
    let (extents, len) = ([side; 3], side * side * side);
    let system = [(0, -1.0), (1, 3.0), (2, -1.0), (3, 0.0)].map(|(seed, least)| {
        Array::from_fn(len, |cell| least + f64::from(unit_float(4 * cell + seed)))
    });
    let upload = |number: usize| queue.upload(&system[number])?.into_shape(extents);
    let given = [upload(0)?, upload(1)?, upload(2)?, upload(3)?];
    let (mut ratios, mut ours) = (queue.alloc(extents)?, queue.alloc(extents)?);
    let (mut c_ratios, mut by_c) = (Array::zeros(len), Array::zeros(len));
    let mut puna = || {
        let [lower, diagonal, upper, right] = given.each_ref().map(|cube| (cube, Along([0])));
        let (ratios, x) = ((&mut ratios, Along([0])), (&mut ours, Along([0])));
        Ok(queue.launch([side; 2], solve_lines(lower, diagonal, upper, right, ratios, x))?)
    };
    let mut c = || {
        let system = system.each_ref().map(|cube| cube.as_ptr());
        // SAFETY: all six arrays have `side` cubed elements.
        unsafe { c_solve(side, system.as_ptr(), c_ratios.as_mut_ptr(), by_c.as_mut_ptr()) };
        Ok(())
    };
    let measurement = bench.race(queue.device(), 1, &mut [&mut puna, &mut c])?;
    verify(&queue.download(&ours)?, &by_c, 1e-12)?;
    Ok(measurement)
}

/// As in `exact.c`.
const KEYS: usize = 256;

/// The place that each key would take if its segment were sorted.
#[puna::kernel]
fn rank_keys(mut frame: Frame1<256>, keys: PartIn<u32>, mut ranks: Part<u32>) {
    let mut next = frame.shared_array::<u32, KEYS>();
    frame.for_range(keys.len(), |p| {
        next.at(p, keys[p] as usize).fetch_add(1);
    });
    frame.exclusive_scan_all(&mut next, 0, |a, b| a + b);
    frame.for_range(keys.len(), |p| ranks[p] = next.at(p, keys[p] as usize).fetch_add(1));
}

pub fn segments(bench: &Bench) -> Result<Measurement> {
    type Rank = unsafe extern "C" fn(usize, *const u32, *const u32, *mut u32);
    // SAFETY: this is its type in `exact.c`.
    let c_rank: Rank = unsafe { openmp::function("rank_keys")? };
    let (queue, count, repeats) = (cpu::queue()?, bench.size(2000, 120), bench.size(50, 1));
    // One segment in a hundred is long, and those hold half of the keys.
    let mut offsets = vec![0];
    for segment in 0..count {
        let most = if segment % 100 == 37 { 3000.0 } else { 30.0 };
        offsets.push(offsets[segment] + (unit_float(segment) * (most + 1.0)) as u32);
    }
    let len = offsets[count] as usize;
    let keys = Array::from_fn(len, |key| (unit_float(count + key) * KEYS as f32) as u32);
    let (segments, input) = (Segments::upload(&queue, &offsets)?, queue.upload(&keys)?);
    let (mut ours, mut by_c) = (queue.alloc(len)?, Array::zeros(len));
    let mut puna = || {
        for _ in 0..repeats {
            queue.launch(&segments, rank_keys((&input, &segments), (&mut ours, &segments)))?;
        }
        Ok(())
    };
    let mut c = || {
        for _ in 0..repeats {
            // SAFETY: the offsets rise to the length of both arrays, and each key is below `KEYS`.
            unsafe { c_rank(count, offsets.as_ptr(), keys.as_ptr(), by_c.as_mut_ptr()) };
        }
        Ok(())
    };
    let measurement = bench.race(queue.device(), repeats, &mut [&mut puna, &mut c])?;
    verify(&queue.download(&ours)?, &by_c, 0.0)?;
    Ok(measurement)
}
