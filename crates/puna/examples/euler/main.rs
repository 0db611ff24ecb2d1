//! Solves Euler's equations of a gas on many small patches. It checks a shock tube, and draws a blast.
//!
//! ```sh
//! cargo run --release --example euler -- [--patches N] [--picture OUT.png]
//! ```
//!
//! Read `equations.rs` and `grid.rs` for what kernels can be given, then `kernels.rs`, and then `solver.rs` for their
//! launches. The two problems, in `sod.rs` and `blast.rs`, are plain Rust.
#![forbid(unsafe_code)]

mod blast;
mod equations;
mod grid;
mod kernels;
mod sod;
mod solver;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use indicatif::ProgressBar;
use puna::Si;
use puna::prelude::*;

use equations::{AIR, Equations};
use solver::Solver;

/// Only the device knows how many steps it will take, so the host looks at its clock after this many.
const STEPS_PER_LOOK: usize = 16;
const PERCENT: u64 = 100;

/// Solves Euler's equations on patches of 16 x 16 cells. PUNA_DEVICE chooses the device, which needs f64.
#[derive(Parser)]
struct Options {
    /// Patches along the tube, and along each side of the blast's box.
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(4..=256))]
    patches: u16,
    /// Where to draw the blast.
    #[arg(long, value_name = "OUT.png", default_value = "euler.png")]
    picture: PathBuf,
}

fn main() -> Result<()> {
    let (options, queue) = (Options::parse(), puna::default_device()?.queue()?);
    println!("device: {}", queue.device());
    shock_tube(&queue, options.patches.into(), &ProgressBar::new(PERCENT))?;
    burst(&queue, options.patches.into(), &options.picture, &ProgressBar::new(PERCENT))
}

fn shock_tube(queue: &Queue, patches: usize, progress: &ProgressBar) -> Result<()> {
    let grid = sod::grid(patches);
    let mut patches = grid.upload(queue, sod::start)?;
    let mut solver = Solver::new(queue, AIR, grid, &mut patches)?;
    let (pressure, error) = sod::check(&solve("tube", &mut solver, sod::END, progress)?)?;
    println!("star pressure: {pressure:.5}, and exactly {:.5}", sod::star_pressure());
    println!("mean error of the density: {error:.1e}");
    Ok(())
}

fn burst(queue: &Queue, patches: usize, picture: &Path, progress: &ProgressBar) -> Result<()> {
    let grid = blast::grid(patches);
    let mut patches = grid.upload(queue, blast::start)?;
    let mut solver = Solver::new(queue, AIR, grid, &mut patches)?;
    let (before, after) = (solver.download()?, solve("blast", &mut solver, blast::END, progress)?);
    blast::check(&before, &after)?;
    blast::draw(picture, &after).with_context(|| format!("cannot write {}", picture.display()))?;
    println!("picture: {}", picture.display());
    Ok(())
}

/// The cells at the time `end`.
fn solve<E: Equations<V>, const V: usize>(
    name: &str,
    solver: &mut Solver<'_, E, V>,
    end: f64,
    progress: &ProgressBar,
) -> Result<Vec<[f64; V]>> {
    let (start, mut clock) = (Instant::now(), solver.clock()?);
    while clock.time < end {
        for _ in 0..STEPS_PER_LOOK {
            solver.step(end)?;
        }
        clock = solver.clock()?;
        progress.set_position((clock.time / end * PERCENT as f64) as u64);
    }
    let (cells, seconds) = (solver.download()?, start.elapsed().as_secs_f64());
    progress.abandon();

    let (steps, count) = (clock.steps, cells.len());
    let rate = Si::new(count as f64 * steps as f64 / seconds, "cells/s");
    println!("{name}: {steps} steps of {count} cells in {:.1}: {rate:.1}", Si::new(seconds, "s"));
    Ok(cells)
}
