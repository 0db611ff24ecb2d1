//! A disc of high pressure bursts in a closed box, and its shock comes back from the walls.

use std::path::Path;

use anyhow::{Result, ensure};

use super::equations::AIR;
use super::grid::{Boundary, Grid};

pub const END: f64 = 0.25;

pub fn grid(patches: usize) -> Grid {
    Grid { patches: [patches; 2], boundaries: [Boundary::Wall; 2] }
}

pub fn start([y, x]: [f64; 2]) -> [f64; 4] {
    AIR.at_rest(1.0, if (y - 0.35).hypot(x - 0.35) < 0.1 { 10.0 } else { 0.1 })
}

/// There is no exact solution. But nothing leaves the box, and the blast stays symmetric about the diagonal.
pub fn check(before: &[[f64; 4]], after: &[[f64; 4]]) -> Result<()> {
    for (quantity, name) in [(0, "mass"), (3, "energy")] {
        let total = |cells: &[[f64; 4]]| cells.iter().map(|state| state[quantity]).sum::<f64>();
        let change = total(after) / total(before) - 1.0;
        ensure!(change.abs() < 1e-9, "the {name} in the box has changed by {change:.1e}");
    }
    let side = after.len().isqrt();
    for (y, x) in (0..side).flat_map(|y| (0..y).map(move |x| (y, x))) {
        let difference = after[y * side + x][0] - after[x * side + y][0];
        ensure!(difference.abs() < 1e-9, "the blast is lopsided at row {y}, column {x}");
    }
    Ok(())
}

/// One pixel for each cell, from black through red and yellow to white at the greatest density.
pub fn draw(path: &Path, cells: &[[f64; 4]]) -> Result<()> {
    let densest = cells.iter().fold(0.0, |most, state| state[0].max(most));
    let colour = |state: &[f64; 4]| {
        [0.0, 1.0, 2.0].map(|third| (255.0 * (3.0 * state[0] / densest - third)) as u8)
    };
    let side = cells.len().isqrt() as u32;
    let mut encoder = png::Encoder::new(std::fs::File::create(path)?, side, side);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(cells.iter().flat_map(colour)))?;
    Ok(writer.finish()?)
}
