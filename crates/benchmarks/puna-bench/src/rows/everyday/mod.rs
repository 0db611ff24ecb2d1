//! Kernels with no tuning, against OpenMP C on the CPU and against plain OpenCL C or CUDA C on a driver.

mod contest;
mod cuda;
mod kernels;

use anyhow::{Result, ensure};
use puna::Api;
use puna::prelude::*;

use self::contest::{Baseline, race};
use super::cpu::{self, unit_float};
use crate::baseline::Array;
use crate::measure::{Bench, Measurement, device_with_f64, verify};

type Contest = fn(&Bench, &Queue) -> Result<Measurement>;

pub const ALL: [Contest; 8] =
    [forces, product, blur, mandelbrot, stencil3, pair_mass, transpose, select_above];

pub fn on_cpu(bench: &Bench, contest: Contest) -> Result<Measurement> {
    contest(bench, &cpu::queue()?)
}

/// The geometric mean of them all. Each one's ratio goes to the standard error stream.
pub fn on_driver(bench: &Bench, api: &str) -> Result<Measurement> {
    let queue = device_with_f64(api)?.queue()?;
    let each = ALL.iter().map(|contest| contest(bench, &queue)).collect::<Result<Vec<_>>>()?;
    if !bench.is_smoke {
        let ratios: Vec<f64> = each.iter().map(|measurement| measurement.ratio).collect();
        eprintln!("{api}.everyday, in the order of the everyday rows: {ratios:.2?}");
    }
    Ok(Measurement::geometric_mean(&each.iter().collect::<Vec<_>>()))
}

/// The size of a contest: as its kernel's comment has it, or large enough to fill a CUDA card and outgrow its cache.
fn side(bench: &Bench, queue: &Queue, [usual, on_card, smoke]: [usize; 3]) -> usize {
    bench.size(if queue.device().api() == Api::Cuda { on_card } else { usual }, smoke)
}

/// Uniform from 0 to 1, and different for each `stream`.
fn uniform(stream: usize, len: usize) -> Array<f32> {
    Array::from_fn(len, |index| unit_float(stream << 28 | index))
}

pub fn forces(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [4096, 1 << 18, 100]);
    // On a grid, squared distances are exact, so both sides agree on which pairs are within the cut-off.
    let [x, y, z] = [0, 1, 2].map(|axis| {
        Array::from_fn(side, |index| (unit_float(axis * side + index) * 1024.0).floor() / 1024.0)
    });
    let (our_x, our_y, our_z) = (queue.upload(&x)?, queue.upload(&y)?, queue.upload(&z)?);
    let (mut ours, mut theirs) = (queue.alloc(side)?, Array::zeros(side));
    let (inputs, output) = (&[&*x, &*y, &*z], &mut *theirs);
    let baseline = Baseline { name: "forces", side, rank: 1, inputs, output, length: None };
    let launch = || queue.launch(side, kernels::forces(&our_x, &our_y, &our_z, &mut ours));
    // SAFETY: all four arrays have `side` of `f32`.
    let measurement = unsafe { race(bench, queue, 2, baseline, launch)? };
    // Thousands of terms cancel, in an order that C is free to choose.
    verify(&queue.download(&ours)?, &theirs, 1e-2)?;
    Ok(measurement)
}

pub fn product(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [400, 4096, 37]);
    let (a, b, extents) = (uniform(0, side * side), uniform(1, side * side), [side; 2]);
    let (our_a, our_b) =
        (queue.upload(&a)?.into_shape(extents)?, queue.upload(&b)?.into_shape(extents)?);
    let (mut ours, mut theirs) = (queue.alloc(extents)?, Array::zeros(side * side));
    let (inputs, output) = (&[&*a, &*b], &mut *theirs);
    let baseline = Baseline { name: "product", side, rank: 2, inputs, output, length: None };
    let launch = || queue.launch(extents, kernels::product(&our_a, &our_b, &mut ours));
    // SAFETY: all three arrays have `side` squared of `f32`.
    let measurement = unsafe { race(bench, queue, 4, baseline, launch)? };
    verify(&queue.download(&ours)?, &theirs, 1e-5)?;
    Ok(measurement)
}

pub fn blur(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [1500, 8192, 37]);
    let (image, weights) = (uniform(0, (side + 4).pow(2)), uniform(1, 25));
    let our_image = queue.upload(&image)?.into_shape([side + 4; 2])?;
    let our_weights = queue.upload(&weights)?.into_shape([5, 5])?;
    let (mut ours, mut theirs) = (queue.alloc([side; 2])?, Array::zeros(side * side));
    let (inputs, output) = (&[&*image, &*weights], &mut *theirs);
    let baseline = Baseline { name: "blur", side, rank: 2, inputs, output, length: None };
    let launch = || {
        queue.launch([side; 2], kernels::blur((&our_image, Border::Halo), &our_weights, &mut ours))
    };
    // SAFETY: the arrays are of `f32`: a square with a halo of two, 25 weights, and the square alone.
    let measurement = unsafe { race(bench, queue, 8, baseline, launch)? };
    verify(&queue.download(&ours)?, &theirs, 1e-5)?;
    Ok(measurement)
}

pub fn mandelbrot(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [512, 4096, 64]);
    let (mut ours, mut theirs) = (queue.alloc([side; 2])?, Array::<u32>::zeros(side * side));
    let (inputs, output): (&[&[u32]], _) = (&[], &mut *theirs);
    let baseline = Baseline { name: "mandelbrot", side, rank: 2, inputs, output, length: None };
    let launch = || queue.launch([side; 2], kernels::mandelbrot(&mut ours));
    // SAFETY: the array has `side` squared of `u32`.
    let measurement = unsafe { race(bench, queue, 1, baseline, launch)? };
    let steps_at = |pixel: usize| {
        let real = (pixel % side) as f32 * (3.0 / side as f32) - 2.0;
        let imaginary = (pixel / side) as f32 * (2.0 / side as f32) - 1.0;
        let next = |&(x, y): &(f32, f32)| Some((x * x - y * y + real, 2.0 * x * y + imaginary));
        let orbit = std::iter::successors(Some((0.0, 0.0)), next);
        orbit.take(256).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    let exact = Array::from_fn(side * side, steps_at);
    verify(&queue.download(&ours)?, &exact, 0.0)?;
    // The baselines fuse products with sums, which moves a few points on the edge of the set.
    let moved = theirs.iter().zip(&*exact).filter(|(theirs, exact)| theirs != exact).count();
    ensure!(moved <= side * side / 100, "the baseline differs at {moved} points");
    Ok(measurement)
}

pub fn stencil3(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [200, 400, 11]);
    let cells = Array::from_fn((side + 2).pow(3), |index| f64::from(unit_float(index)));
    let our_cells = queue.upload(&cells)?.into_shape([side + 2; 3])?;
    let (mut ours, mut theirs) = (queue.alloc([side; 3])?, Array::zeros(side.pow(3)));
    let (inputs, output) = (&[&*cells], &mut *theirs);
    let baseline = Baseline { name: "stencil3", side, rank: 3, inputs, output, length: None };
    let launch =
        || queue.launch([side; 3], kernels::stencil3((&our_cells, Border::Halo), &mut ours));
    // SAFETY: the arrays are of `f64`: a cube with a halo of one, and the cube alone.
    let measurement = unsafe { race(bench, queue, 2, baseline, launch)? };
    verify(&queue.download(&ours)?, &theirs, 1e-14)?;
    Ok(measurement)
}

pub fn pair_mass(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [1 << 20, 1 << 25, 1000]);
    let [pt, eta, phi] = [0, 1, 2].map(|column| {
        Array::from_fn(side, |index| 0.5 + f64::from(unit_float(column * side + index)))
    });
    let (our_pt, our_eta, our_phi) = (queue.upload(&pt)?, queue.upload(&eta)?, queue.upload(&phi)?);
    let (mut ours, mut theirs) = (queue.alloc(side)?, Array::zeros(side));
    let (inputs, output) = (&[&*pt, &*eta, &*phi], &mut *theirs);
    let baseline = Baseline { name: "pair_mass", side, rank: 1, inputs, output, length: None };
    let launch = || queue.launch(side, kernels::pair_mass(&our_pt, &our_eta, &our_phi, &mut ours));
    // SAFETY: all four arrays have `side` of `f64`.
    let measurement = unsafe { race(bench, queue, 4, baseline, launch)? };
    verify(&queue.download(&ours)?, &theirs, 1e-13)?;
    Ok(measurement)
}

pub fn transpose(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [4000, 8192, 96]);
    let matrix = uniform(0, side * side);
    let our_matrix = queue.upload(&matrix)?.into_shape([side; 2])?;
    let (mut ours, mut theirs) = (queue.alloc([side; 2])?, Array::zeros(side * side));
    let (inputs, output) = (&[&*matrix], &mut *theirs);
    let baseline = Baseline { name: "transpose", side, rank: 2, inputs, output, length: None };
    let launch = || queue.launch([side; 2], kernels::transpose(&our_matrix, &mut ours));
    // SAFETY: both arrays have `side` squared of `f32`, and `side` is a multiple of the tile.
    let measurement = unsafe { race(bench, queue, 1, baseline, launch)? };
    verify(&queue.download(&ours)?, &theirs, 0.0)?;
    Ok(measurement)
}

pub fn select_above(bench: &Bench, queue: &Queue) -> Result<Measurement> {
    let side = side(bench, queue, [1 << 22, 1 << 26, 1000]);
    let values = uniform(0, side);
    let (our_values, mut our_length) = (queue.upload(&values)?, queue.alloc(1)?);
    let (mut ours, mut theirs, mut their_length) = (queue.alloc(side)?, Array::zeros(side), 0);
    let (inputs, output, length) = (&[&*values], &mut *theirs, Some(&mut their_length));
    let baseline = Baseline { name: "select_above", side, rank: 1, inputs, output, length };
    let launch = || {
        queue.fill(&mut our_length, 0)?;
        queue.launch(side, kernels::select_above(&our_values, (&mut ours, &mut our_length)))
    };
    // SAFETY: both arrays have `side` of `f32`.
    let measurement = unsafe { race(bench, queue, 4, baseline, launch)? };
    let sorted = |list: &[f32], length: u32| {
        let mut kept = list[..length as usize].to_vec();
        kept.sort_unstable_by(f32::total_cmp);
        kept
    };
    let ours = sorted(&queue.download(&ours)?, queue.download(&our_length)?[0]);
    verify(&ours, &sorted(&theirs, their_length), 0.0)?;
    Ok(measurement)
}
