//! Steps of the `euler` example's own solver, on its blast.

#[allow(dead_code, reason = "the example uses the rest")]
#[path = "../../../../puna/examples/euler"]
mod example {
    pub mod equations;
    pub mod grid;
    pub mod kernels;
    pub mod solver;
}

use anyhow::Result;
use puna::bytemuck::cast_slice;

use crate::baseline::{Array, openmp};
use crate::measure::{Bench, Measurement, device, verify};
use example::equations::AIR;
use example::grid::{Boundary, Grid, SIDE};
use example::solver::Solver;

type State = [f64; 4];

pub fn steps(bench: &Bench) -> Result<Measurement> {
    type Steps = unsafe extern "C" fn(usize, usize, *mut State, *mut State, *mut State, *mut State);
    // SAFETY: this is its type in `euler.c`.
    let c_steps: Steps = unsafe { openmp::function("euler_steps")? };
    let (queue, side, steps) = (device("host")?.queue()?, bench.size(32, 3), bench.size(16, 4));
    let grid = Grid { patches: [side; 2], boundaries: [Boundary::Wall; 2] };
    let pressure = |[y, x]: [f64; 2]| if (y - 0.1).hypot(x - 0.25) < 0.1 { 10.0 } else { 0.1 };
    let mut patches = grid.upload(&queue, |place| AIR.at_rest(1.0, pressure(place)))?;
    let start: Vec<_> =
        patches.iter().map(|patch| queue.download(patch)).collect::<Result<_, _>>()?;
    let (start, mut solver) = (start.concat(), Solver::new(&queue, AIR, grid, &mut patches)?);

    let mut cells = Array::from_fn(start.len(), |cell| start[cell]);
    let on_sides = grid.patch_count() * 4 * SIDE;
    let mut scratch = [start.len(), on_sides, on_sides].map(Array::zeros);
    let mut puna = || {
        (0..steps).try_for_each(|_| solver.step(f64::INFINITY))?;
        Ok(solver.clock().map(drop)?)
    };
    let mut c = || {
        let [within, halos, between] = scratch.each_mut().map(|array| array.as_mut_ptr());
        // SAFETY: the arrays have an element for each cell, or for each cell along each side.
        unsafe { c_steps(steps, side, cells.as_mut_ptr(), within, halos, between) };
        Ok(())
    };
    let measurement = bench.race(queue.device(), steps, &mut [&mut puna, &mut c])?;
    verify::<f64>(cast_slice(&solver.download()?), cast_slice(&grid.stitch(&cells)), 1e-9)?;
    Ok(measurement)
}
