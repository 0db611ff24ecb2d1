//! Safe forms of scattered data, each against the nearest form that is `unsafe` or regular.

use anyhow::{Result, ensure};
use puna::prelude::*;
use puna::{Batch, BatchMut, Scatter};

use super::cpu::{self, unit_float};
use crate::measure::{Bench, Measurement};

#[puna::func]
fn cell_of(i: Item<2>, colour: usize) -> [usize; 2] {
    let [row, pair] = i.index();
    [row + 1, 1 + 2 * pair + (row + colour) % 2]
}

#[puna::kernel]
fn relax(i: Item<2>, colour: usize, u: Atomic<f64, 2>) {
    let [y, x] = cell_of(i, colour);
    let around = u.load(i, [y - 1, x])
        + u.load(i, [y + 1, x])
        + u.load(i, [y, x - 1])
        + u.load(i, [y, x + 1]);
    u.store(i, [y, x], 0.25 * around);
}

#[puna::kernel]
fn relax_unsafely(i: Item<2>, colour: usize, u: Scatter<f64, 2>) {
    let [y, x] = cell_of(i, colour);
    // SAFETY: an item writes one cell of this colour, and reads only cells of the other.
    unsafe {
        let around = u.read(i, [y - 1, x])
            + u.read(i, [y + 1, x])
            + u.read(i, [y, x - 1])
            + u.read(i, [y, x + 1]);
        u.write(i, [y, x], 0.25 * around);
    }
}

pub fn red_black(bench: &Bench) -> Result<Measurement> {
    let (queue, side, sweeps) = (cpu::queue()?, bench.size(1024, 18), bench.size(20, 2));
    let start = Vec::from_iter((0..side * side).map(|cell| f64::from(unit_float(cell))));
    let grid = || queue.upload(&start)?.into_shape([side; 2]);
    let (mut ours, mut theirs, range) = (grid()?, grid()?, [side - 2, side / 2 - 1]);
    let colours = || (0..sweeps).flat_map(|_| [0, 1]);
    let mut safely =
        || Ok(colours().try_for_each(|colour| queue.launch(range, relax(colour, &mut ours)))?);
    let mut unsafely = || {
        Ok(colours()
            .try_for_each(|colour| queue.launch(range, relax_unsafely(colour, &mut theirs)))?)
    };
    let measurement = bench.race(queue.device(), sweeps, &mut [&mut safely, &mut unsafely])?;
    let ours = queue.download(&ours)?;
    ensure!(ours != start && ours == queue.download(&theirs)?, "the two forms disagree");
    Ok(measurement)
}

/// The density, the two momenta and the energy of a gas.
type Gas = [f64; 4];

const CELLS: usize = 8;
const GAMMA: f64 = 1.4;

/// The flux of `q` along `axis`, and the speed of its fastest wave.
#[puna::func]
fn flux(q: Gas, axis: usize) -> (Gas, f64) {
    let volume = 1.0 / q[0];
    let pressure = (GAMMA - 1.0) * (q[3] - 0.5 * volume * (q[1] * q[1] + q[2] * q[2]));
    let speed = q[1 + axis] * volume;
    let mut flux = [q[0] * speed, q[1] * speed, q[2] * speed, (q[3] + pressure) * speed];
    flux[1 + axis] += pressure;
    (flux, speed.abs() + (GAMMA * pressure * volume).sqrt())
}

/// Rusanov's flux through the face between two cells.
#[puna::func]
fn face(left: Gas, right: Gas, axis: usize) -> Gas {
    let ((from_left, left_wave), (from_right, right_wave)) = (flux(left, axis), flux(right, axis));
    let wave = left_wave.max(right_wave);
    std::array::from_fn(|k| 0.5 * (from_left[k] + from_right[k] - wave * (right[k] - left[k])))
}

#[puna::kernel]
fn euler_step(i: Item<3>, ratio: f64, old: Window<Gas, 3, 1>, mut new: Out<Gas, 3>) {
    let q = old.get(i, [0, 0, 0]);
    let (west, east) = (face(old.get(i, [0, 0, -1]), q, 0), face(q, old.get(i, [0, 0, 1]), 0));
    let (south, north) = (face(old.get(i, [0, -1, 0]), q, 1), face(q, old.get(i, [0, 1, 0]), 1));
    new[i] = std::array::from_fn(|k| q[k] - ratio * (east[k] - west[k] + north[k] - south[k]));
}

pub fn batch(bench: &Bench) -> Result<Measurement> {
    const WIDE: usize = CELLS + 2;
    let (queue, count, steps) = (cpu::queue()?, bench.size(1024, 5), bench.size(20, 1));
    let state = |cell: usize| {
        let [density, across, along, energy] =
            [0, 1, 2, 3].map(|k| f64::from(unit_float(4 * cell + k)));
        [1.0 + density, across - 0.5, along - 0.5, 2.5 + energy]
    };
    let gas = Vec::from_iter((0..count * WIDE * WIDE).map(state));
    let (mut olds, mut news) = (Vec::new(), Vec::new());
    for patch in gas.chunks(WIDE * WIDE) {
        olds.push(queue.upload(patch)?.into_shape([WIDE; 2])?);
        news.push(queue.alloc([CELLS; 2])?);
    }
    let (old, mut new) = (Batch::new([WIDE; 2], &olds)?, BatchMut::new([CELLS; 2], &mut news)?);
    let whole_old = queue.upload(&gas)?.into_shape([count, WIDE, WIDE])?;
    let mut whole_new = queue.alloc([count, CELLS, CELLS])?;
    let run = |old: View<'_, Gas, 3>, mut new: ViewMut<'_, Gas, 3>| {
        let old = (old, Border::Clamp, [0, 1, 1]);
        (0..steps)
            .try_for_each(|_| Ok(queue.launch(new.extents(), euler_step(0.1, old, &mut new))?))
    };
    let measurement = bench.race(
        queue.device(),
        steps,
        &mut [&mut || run(old.view(), new.view_mut()), &mut || {
            run(whole_old.view(), whole_new.view_mut())
        }],
    )?;
    let ours = queue.download(&new)?;
    let is_a_gas = ours.iter().all(|q| q[0] > 0.0 && q[3] > 0.0);
    ensure!(is_a_gas && ours == queue.download(&whole_new)?, "the two forms disagree");
    Ok(measurement)
}
