//! Kernels on the CPU device, against the same loops in OpenMP C and in `rayon`.

use anyhow::Result;
use puna::Executor;
use puna::prelude::*;
use rayon::prelude::*;

use super::kernels::{self, SCALAR, SOFTENING, ramp};
use crate::baseline::{Array, openmp};
use crate::measure::{Bench, Measurement, Turn, device, verify};

/// `rayon` works on pieces of this many elements, so that its inner loops vectorise.
const PIECE: usize = 1 << 14;

/// Each launch has ended when it returns, as each OpenMP region has.
pub fn queue() -> Result<Queue> {
    Ok(device("host")?.queue_with(QueueOptions::new().blocking(true))?)
}

/// Times puna, C and `rayon`, of which the last two cannot fail.
fn race(
    bench: &Bench,
    queue: &Queue,
    repeats: usize,
    mut puna: impl FnMut() -> puna::Result<()>,
    mut c: impl FnMut(),
    mut rayon: impl FnMut(),
) -> Result<Measurement> {
    let repeats = bench.size(repeats, 1);
    let repeat = |turn: &mut dyn FnMut()| {
        (0..repeats).for_each(|_| turn());
        Ok(())
    };
    let turns: &mut [Turn<'_>] = &mut [
        &mut || Ok((0..repeats).try_for_each(|_| puna())?),
        &mut || repeat(&mut c),
        &mut || repeat(&mut rayon),
    ];
    bench.race(queue.device(), repeats, turns)
}

/// Checks puna's and `rayon`'s results against C's.
fn verify_all<T: puna::Pod + Into<f64>>(
    ours: &[T],
    by_c: &[T],
    by_rayon: &[T],
    tolerance: f64,
) -> Result<()> {
    verify(ours, by_c, tolerance)?;
    verify(by_rayon, by_c, tolerance)
}

pub fn scrambled(index: usize) -> u32 {
    fastrand::Rng::with_seed(index as u64).u32(..)
}

pub fn unit_float(index: usize) -> f32 {
    (scrambled(index) >> 8) as f32 / (1 << 24) as f32
}

pub fn copy(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_copy: unsafe extern "C" fn(usize, *const f64, *mut f64) =
        unsafe { openmp::function("copy")? };
    let (queue, len) = (queue()?, bench.size(1 << 25, 1000));
    let (a, mut by_c, mut by_rayon) =
        (Array::from_fn(len, ramp), Array::zeros(len), Array::zeros(len));
    let (input, mut ours) = (queue.upload(&a)?, queue.alloc(len)?);
    let measurement = race(
        bench,
        &queue,
        1,
        || queue.launch(len, kernels::copy(&input, &mut ours)),
        // SAFETY: both arrays have `len` elements.
        || unsafe { c_copy(len, a.as_ptr(), by_c.as_mut_ptr()) },
        || {
            (by_rayon.par_chunks_mut(PIECE).zip(a.par_chunks(PIECE)))
                .for_each(|(to, from)| to.copy_from_slice(from))
        },
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 0.0)?;
    Ok(measurement)
}

fn triad_of(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.iter_mut().zip(b.iter().zip(c)).for_each(|(a, (b, c))| *a = b + SCALAR * c);
}

pub fn triad(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_triad: unsafe extern "C" fn(usize, f64, *const f64, *const f64, *mut f64) =
        unsafe { openmp::function("triad")? };
    let (queue, len) = (queue()?, bench.size(1 << 25, 1000));
    let (b, c) = (Array::from_fn(len, ramp), Array::from_fn(len, |index| ramp(index + 7)));
    let (mut by_c, mut by_rayon) = (Array::zeros(len), Array::zeros(len));
    let (our_b, our_c, mut ours) = (queue.upload(&b)?, queue.upload(&c)?, queue.alloc(len)?);
    let measurement = race(
        bench,
        &queue,
        1,
        || queue.launch(len, kernels::triad(SCALAR, &our_b, &our_c, &mut ours)),
        // SAFETY: all three arrays have `len` elements.
        || unsafe { c_triad(len, SCALAR, b.as_ptr(), c.as_ptr(), by_c.as_mut_ptr()) },
        || {
            (by_rayon.par_chunks_mut(PIECE), b.par_chunks(PIECE), c.par_chunks(PIECE))
                .into_par_iter()
                .for_each(|(a, b, c)| triad_of(a, b, c))
        },
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 1e-15)?;
    Ok(measurement)
}

pub fn triad_cached(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_triad: unsafe extern "C" fn(usize, *const f64, *const f64, *mut f64) =
        unsafe { openmp::function("triad_serial")? };
    let (queue, len) = (queue()?, bench.size(1 << 15, 1000));
    let (b, c) = (Array::from_fn(len, ramp), Array::from_fn(len, |index| ramp(index + 7)));
    let (mut by_c, mut by_loop) = (Array::zeros(len), Array::zeros(len));
    let (our_b, our_c, mut ours) = (queue.upload(&b)?, queue.upload(&c)?, queue.alloc(len)?);
    let one_thread = queue.device().frame_spec(Executor::Serial, len)?;
    queue.write_global(&kernels::GLOBAL_SCALAR, SCALAR)?;
    let measurement = race(
        bench,
        &queue,
        1000,
        || queue.launch(one_thread, kernels::triad_with_global(&our_b, &our_c, &mut ours)),
        // SAFETY: all three arrays have `len` elements.
        || unsafe { c_triad(len, b.as_ptr(), c.as_ptr(), by_c.as_mut_ptr()) },
        || triad_of(std::hint::black_box(&mut by_loop), &b, &c),
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_loop, 1e-15)?;
    Ok(measurement)
}

pub fn dot(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `fast_math.c`.
    let c_dot: unsafe extern "C" fn(usize, *const f64, *const f64) -> f64 =
        unsafe { openmp::function("dot")? };
    let (queue, len) = (queue()?, bench.size(1 << 25, 1000));
    let (a, b) = (Array::from_fn(len, ramp), Array::from_fn(len, |index| ramp(index + 7)));
    let (our_a, our_b, mut ours) = (queue.upload(&a)?, queue.upload(&b)?, queue.alloc(1)?);
    let (mut by_c, mut by_rayon) = (0.0, 0.0);
    let piece_dot = |(a, b): (&[f64], &[f64])| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let measurement = race(
        bench,
        &queue,
        1,
        || {
            queue.fill(&mut ours, 0.0)?;
            queue.launch(len, kernels::dot(&our_a, &our_b, &mut ours))
        },
        // SAFETY: both arrays have `len` elements.
        || by_c = unsafe { c_dot(len, a.as_ptr(), b.as_ptr()) },
        || by_rayon = a.par_chunks(PIECE).zip(b.par_chunks(PIECE)).map(piece_dot).sum(),
    )?;
    verify_all(&queue.download(&ours)?, &[by_c], &[by_rayon], 1e-10)?;
    Ok(measurement)
}

pub fn stencil(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_stencil: unsafe extern "C" fn(usize, *const f32, *mut f32) =
        unsafe { openmp::function("stencil")? };
    let (queue, side) = (queue()?, bench.size(4096, 50));
    let cells = Array::from_fn(side * side, unit_float);
    let (mut by_c, mut by_rayon) = (Array::zeros(side * side), Array::zeros(side * side));
    let (input, mut ours) =
        (queue.upload(&cells)?.into_shape([side, side])?, queue.alloc([side, side])?);
    let relax_row = |(y, result): (usize, &mut [f32])| {
        let [above, row, below] =
            [y.saturating_sub(1), y, (y + 1).min(side - 1)].map(|y| &cells[y * side..][..side]);
        let relax = |x: usize, left: f32, right: f32| {
            0.5 * row[x] + 0.125 * (above[x] + below[x] + left + right)
        };
        (1..side - 1).for_each(|x| result[x] = relax(x, row[x - 1], row[x + 1]));
        (result[0], result[side - 1]) =
            (relax(0, row[0], row[1]), relax(side - 1, row[side - 2], row[side - 1]));
    };
    let measurement = race(
        bench,
        &queue,
        4,
        || queue.launch([side, side], kernels::stencil((&input, Border::Clamp), &mut ours)),
        // SAFETY: both arrays are `side` squared.
        || unsafe { c_stencil(side, cells.as_ptr(), by_c.as_mut_ptr()) },
        || by_rayon.par_chunks_mut(side).enumerate().for_each(relax_row),
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 1e-6)?;
    Ok(measurement)
}

pub fn nbody<const FRAME: usize>(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `fast_math.c`.
    let c_nbody: unsafe extern "C" fn(usize, f32, *const f32, *mut f32) =
        unsafe { openmp::function("nbody")? };
    let (queue, count) = (queue()?, bench.size(4096, 100));
    let columns = Array::from_fn(4 * count, |index| {
        unit_float(index) / if index < 3 * count { 1.0 } else { count as f32 }
    });
    let bodies: Vec<[f32; 4]> =
        (0..count).map(|body| [0, 1, 2, 3].map(|column| columns[column * count + body])).collect();
    let (mut by_c, mut by_rayon) = (Array::zeros(3 * count), vec![[0.0f32; 3]; count]);
    let (our_bodies, mut ours) = (queue.upload(&bodies)?, queue.alloc::<[f32; 3], 1>(count)?);
    let pull_on = |own: &[f32; 4]| {
        bodies.iter().fold([0.0f32; 3], |pull, other| {
            let apart = [0, 1, 2].map(|axis| other[axis] - own[axis]);
            let inverse = (apart.iter().map(|d| d * d).sum::<f32>() + SOFTENING).sqrt().recip();
            [0, 1, 2].map(|axis| pull[axis] + apart[axis] * other[3] * inverse.powi(3))
        })
    };
    let measurement = race(
        bench,
        &queue,
        4,
        || queue.launch(count, kernels::nbody::<FRAME>(&our_bodies, &our_bodies, &mut ours)),
        // SAFETY: the arrays hold four and three columns of `count`.
        || unsafe { c_nbody(count, SOFTENING, columns.as_ptr(), by_c.as_mut_ptr()) },
        || bodies.par_iter().map(pull_on).collect_into_vec(&mut by_rayon),
    )?;
    let by_c: Vec<f32> = (0..3 * count).map(|index| by_c[index % 3 * count + index / 3]).collect();
    verify_all(queue.download(&ours)?.as_flattened(), &by_c, by_rayon.as_flattened(), 1e-4)?;
    Ok(measurement)
}

pub fn matmul(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `fast_math.c`.
    let c_matmul: unsafe extern "C" fn(usize, *const f32, *const f32, *mut f32) =
        unsafe { openmp::function("matmul")? };
    let (queue, side) = (queue()?, bench.size(1024, 48));
    let (a, b) = (
        Array::from_fn(side * side, unit_float),
        Array::from_fn(side * side, |index| unit_float(!index)),
    );
    let (mut by_c, mut by_rayon) = (Array::zeros(side * side), Array::zeros(side * side));
    let (our_a, our_b) =
        (queue.upload(&a)?.into_shape([side, side])?, queue.upload(&b)?.into_shape([side, side])?);
    let mut ours = queue.alloc([side, side])?;
    let multiply_band = |(band, result): (usize, &mut [f32])| {
        for left in (0..side).step_by(16) {
            let mut sums = [[0.0f32; 16]; 16];
            for step in (0..side).step_by(16) {
                let tile = |matrix: &[f32], top: usize, left: usize| -> [[f32; 16]; 16] {
                    std::array::from_fn(|y| {
                        *matrix[(top + y) * side + left..].first_chunk().expect("whole tiles")
                    })
                };
                let (from_a, from_b) = (tile(&a, band * 16, step), tile(&b, step, left));
                for (sums, from_a) in sums.iter_mut().zip(from_a) {
                    for (factor, row) in from_a.into_iter().zip(&from_b) {
                        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
                    }
                }
            }
            (result.chunks_mut(side).zip(sums))
                .for_each(|(row, sums)| row[left..left + 16].copy_from_slice(&sums));
        }
    };
    let measurement = race(
        bench,
        &queue,
        1,
        || queue.launch([side, side], kernels::matmul(&our_a, &our_b, &mut ours)),
        // SAFETY: all three arrays are `side` squared, which is a multiple of the tile.
        || unsafe { c_matmul(side, a.as_ptr(), b.as_ptr(), by_c.as_mut_ptr()) },
        || by_rayon.par_chunks_mut(16 * side).enumerate().for_each(multiply_band),
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 1e-5)?;
    Ok(measurement)
}

pub fn histogram(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_histogram: unsafe extern "C" fn(usize, *const u32, *mut u32) =
        unsafe { openmp::function("histogram")? };
    let (queue, len) = (queue()?, bench.size(1 << 25, 1000));
    let (keys, mut by_c, mut by_rayon) = (Array::from_fn(len, scrambled), [0u32; 256], [0u32; 256]);
    let (our_keys, mut ours) = (queue.upload(&keys)?, queue.alloc(256)?);
    let count = |mut bins: [u32; 256], keys: &[u32]| {
        keys.iter().for_each(|key| bins[(key >> 24) as usize] += 1);
        bins
    };
    let merge = |a: [u32; 256], b: [u32; 256]| std::array::from_fn(|bin| a[bin] + b[bin]);
    let measurement = race(
        bench,
        &queue,
        1,
        || {
            queue.fill(&mut ours, 0)?;
            queue.launch(len, kernels::histogram(&our_keys, &mut ours))
        },
        // SAFETY: there are `len` keys and 256 bins.
        || unsafe { c_histogram(len, keys.as_ptr(), by_c.as_mut_ptr()) },
        || by_rayon = keys.par_chunks(PIECE).fold(|| [0; 256], count).reduce(|| [0; 256], merge),
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 0.0)?;
    Ok(measurement)
}

pub fn math(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `fast_math.c`.
    let c_math: unsafe extern "C" fn(usize, *const f32, *mut f32) =
        unsafe { openmp::function("math")? };
    let (queue, len) = (queue()?, bench.size(1 << 20, 1000));
    let values = Array::from_fn(len, |index| 0.1 + 9.9 * unit_float(index));
    let (mut by_c, mut by_rayon) = (Array::zeros(len), Array::zeros(len));
    let (input, mut ours) = (queue.upload(&values)?, queue.alloc(len)?);
    let measurement = race(
        bench,
        &queue,
        10,
        || queue.launch(len, kernels::math(&input, &mut ours)),
        // SAFETY: both arrays have `len` elements.
        || unsafe { c_math(len, values.as_ptr(), by_c.as_mut_ptr()) },
        || {
            (by_rayon.par_iter_mut().zip(&*values))
                .for_each(|(out, x)| *out = x.exp() + x.ln() + x.sin() + (2.0 * x).cos())
        },
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 1e-5)?;
    Ok(measurement)
}

pub fn scan(bench: &Bench) -> Result<Measurement> {
    // SAFETY: this is its type in `exact.c`.
    let c_scan: unsafe extern "C" fn(usize, *const u32, *mut u32) =
        unsafe { openmp::function("scan")? };
    let (queue, len) = (queue()?, bench.size(1 << 25, 100_000));
    let (terms, mut by_c, mut by_rayon) =
        (Array::from_fn(len, |index| scrambled(index) % 100), Array::zeros(len), Array::zeros(len));
    let (input, mut ours) = (queue.upload(&terms)?, queue.alloc(len)?);
    let running_sums = |sums: &mut [u32], terms: &[u32], mut running: u32| {
        for (sum, term) in sums.iter_mut().zip(terms) {
            running += term;
            *sum = running;
        }
    };
    let measurement = race(
        bench,
        &queue,
        1,
        || queue.inclusive_scan(&input, &mut ours, puna::algorithms::Plus),
        // SAFETY: both arrays have `len` elements.
        || unsafe { c_scan(len, terms.as_ptr(), by_c.as_mut_ptr()) },
        || {
            let totals: Vec<u32> =
                terms.par_chunks(PIECE).map(|piece| piece.iter().sum()).collect();
            let mut starts = vec![0; totals.len() + 1];
            running_sums(&mut starts[1..], &totals, 0);
            (by_rayon.par_chunks_mut(PIECE), terms.par_chunks(PIECE), starts)
                .into_par_iter()
                .for_each(|(sums, terms, start)| running_sums(sums, terms, start));
        },
    )?;
    verify_all(&queue.download(&ours)?, &by_c, &by_rayon, 0.0)?;
    Ok(measurement)
}
