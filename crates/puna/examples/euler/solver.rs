//! The launches of a step, on two queues.

use puna::prelude::*;
use puna::{BatchMut, Priority, Result};

use super::equations::Equations;
use super::grid::{Grid, SIDE};
use super::kernels::{Clock, advance, flow_between, flow_within, send_halos, tick};

pub struct Solver<'a, E, const V: usize> {
    equations: E,
    grid: Grid,
    /// Does the work within the patches.
    interior: Queue,
    /// Does the work between them, meanwhile.
    exchange: Queue,
    /// The patches' own buffers, which a launch takes as one array.
    cells: BatchMut<'a, [f64; V], 3>,
    within: Buffer<[f64; V], 3>,
    /// These two have an element for each cell along each side of each patch.
    halos: Buffer<[f64; V], 3>,
    between: Buffer<[f64; V], 3>,
    fastest: Buffer<f64>,
    clock: Buffer<Clock>,
}

impl<'a, E: Equations<V>, const V: usize> Solver<'a, E, V> {
    pub fn new(
        queue: &Queue,
        equations: E,
        grid: Grid,
        patches: &'a mut [Buffer<[f64; V], 2>],
    ) -> Result<Self> {
        let (cells, sides) = (BatchMut::new([SIDE; 2], patches)?, [grid.patch_count(), 4, SIDE]);
        Ok(Self {
            equations,
            grid,
            interior: queue.clone(),
            exchange: queue.device().queue_with(QueueOptions::new().priority(Priority::High))?,
            within: queue.alloc(cells.extents())?,
            cells,
            halos: queue.alloc(sides)?,
            between: queue.alloc(sides)?,
            fastest: queue.upload(&[0.0])?,
            clock: queue.upload(&[Clock { time: 0.0, ratio: 0.0, steps: 0 }])?,
        })
    }

    /// Queues a step, and does not wait for it. Once the time is `end`, a step changes nothing.
    ///
    /// There are no events here: puna orders the two queues by what each launch reads and writes. Both only read the
    /// cells, and so run side by side, until `advance` needs the results of both.
    pub fn step(&mut self, end: f64) -> Result<()> {
        let Self { interior, exchange, cells, within, halos, between, fastest, clock, .. } = self;
        let (equations, grid) = (self.equations, self.grid);
        let (each_cell, each_side) = (cells.extents(), halos.extents());

        exchange.launch(each_side, send_halos(&*cells, &mut *halos))?;
        exchange.launch(each_side, flow_between(equations, grid, &*halos, &mut *between))?;

        interior.launch(each_cell, flow_within(equations, &*cells, &mut *within, &mut *fastest))?;
        interior.launch(1, tick(grid, end, fastest, &mut *clock))?;
        interior.launch(each_cell, advance(&*clock, &*within, &*between, cells))
    }

    /// Waits for the steps so far.
    pub fn clock(&self) -> Result<Clock> {
        Ok(self.interior.download(&self.clock)?[0])
    }

    /// Waits too, and gives the cells row by row.
    pub fn download(&self) -> Result<Vec<[f64; V]>> {
        Ok(self.grid.stitch(&self.interior.download(&self.cells)?))
    }
}
