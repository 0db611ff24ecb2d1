//! Sod's shock tube: two gases at rest, between which a wall vanishes. Its exact solution is known.

use anyhow::{Result, ensure};

use super::equations::AIR;
use super::grid::{Boundary, Grid, SIDE};

pub const END: f64 = 0.2;
const GAMMA: f64 = AIR.gamma;
/// The density and the pressure at first, in the right half. In the left half both are 1.
const THIN: [f64; 2] = [0.125, 0.1];
/// A point that lies between the rarefaction and the shock at the end, far from both.
const GAUGE: f64 = 0.68;

pub fn grid(patches: usize) -> Grid {
    Grid { patches: [1, patches], boundaries: [Boundary::Periodic, Boundary::Open] }
}

pub fn start([_, x]: [f64; 2]) -> [f64; 4] {
    if x < 0.5 { AIR.at_rest(1.0, 1.0) } else { AIR.at_rest(THIN[0], THIN[1]) }
}

/// How fast the left gas moves once it has expanded to `pressure`.
fn velocity_after_rarefaction(pressure: f64) -> f64 {
    2.0 * GAMMA.sqrt() / (GAMMA - 1.0) * (1.0 - pressure.powf((GAMMA - 1.0) / (2.0 * GAMMA)))
}

/// The mass that the shock overtakes in a unit of time, if it raises the right gas to `pressure`.
fn swept_mass(pressure: f64) -> f64 {
    (0.5 * THIN[0] * ((GAMMA + 1.0) * pressure + (GAMMA - 1.0) * THIN[1])).sqrt()
}

/// The pressure between the rarefaction and the shock: the one at which both gases move equally fast.
pub fn star_pressure() -> f64 {
    let (mut low, mut high) = (THIN[1], 1.0);
    while high - low > 1e-12 {
        let middle = 0.5 * (low + high);
        match velocity_after_rarefaction(middle) > (middle - THIN[1]) / swept_mass(middle) {
            true => low = middle,
            false => high = middle,
        }
    }
    low
}

/// The exact density at the end, from left to right: still gas, the rarefaction, the two moving gases, and still gas.
fn exact_density(x: f64) -> f64 {
    let (ray, pressure) = ((x - 0.5) / END, star_pressure());
    let (velocity, shock) = (velocity_after_rarefaction(pressure), swept_mass(pressure) / THIN[0]);
    if ray < velocity {
        let sound = (2.0 - (GAMMA - 1.0) * ray / GAMMA.sqrt()) / (GAMMA + 1.0);
        sound.powf(2.0 / (GAMMA - 1.0)).clamp(pressure.powf(1.0 / GAMMA), 1.0)
    } else if ray < shock {
        THIN[0] * shock / (shock - velocity)
    } else {
        THIN[0]
    }
}

/// The star pressure that was found, and the mean error of the density, unless either is too far off.
pub fn check(cells: &[[f64; 4]]) -> Result<(f64, f64)> {
    let length = cells.len() / SIDE;
    let (found, exact) = (AIR.pressure(cells[(GAUGE * length as f64) as usize]), star_pressure());
    let error = |(cell, state): (usize, &[f64; 4])| {
        (state[0] - exact_density(((cell % length) as f64 + 0.5) / length as f64)).abs()
    };
    let mean = cells.iter().enumerate().map(error).sum::<f64>() / cells.len() as f64;
    // A scheme of the first order smears the contact between the gases, so its error falls this slowly.
    let (most, most_off) = (0.27 / (length as f64).sqrt(), 1e-4 + 0.2 / length as f64);
    ensure!(mean <= most, "the density is off by {mean:.1e}, over {most:.1e}");
    ensure!((found - exact).abs() <= most_off, "the star pressure is {found:.5}, not {exact:.5}");
    Ok((found, mean))
}
