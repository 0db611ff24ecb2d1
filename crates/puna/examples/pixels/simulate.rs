//! Seeded events: several collisions along the beam, whose particles each fire a few pixels in every layer.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use fastrand::Rng;
use puna::HostSoa;

use super::detector::{
    COLUMN_WIDTH, HALF_LENGTH, LADDERS, MODULES, Pixel, RADII, RINGS, SIDE, calibrations,
    scattering,
};

pub const PARTICLES_IN_COLLISION: usize = 64;
/// A pixel fires from this many electrons.
const THRESHOLD: f32 = 500.0;

/// The electrons in each pixel, by module, column and row.
type Charges = BTreeMap<(u16, u8, u8), f32>;

pub struct Event {
    pub pixels: HostSoa<Pixel>,
    /// The true `z` of each collision.
    pub collisions: Vec<f32>,
}

impl Event {
    pub fn simulate(seed: u64, collisions: usize) -> puna::Result<Self> {
        let (mut random, mut charges) = (Rng::with_seed(seed), Charges::new());
        let collisions = Vec::from_iter((0..collisions).map(|_| 4.0 * normal(&mut random)));
        for &z in &collisions {
            for _ in 0..PARTICLES_IN_COLLISION {
                cross_the_layers(z, &mut random, &mut charges);
                let noisy = (random.u16(..MODULES as u16), random.u8(..), random.u8(..));
                *charges.entry(noisy).or_default() += 4000.0 * random.f32();
            }
        }
        let calibrations = calibrations();
        let fired = charges.into_iter().filter(|&(_, charge)| charge >= THRESHOLD);
        let pixels = fired.map(|((module, column, row), charge)| {
            let calibration = calibrations[usize::from(module)];
            let count = calibration.pedestal + (charge / f32::from(calibration.gain)) as u16;
            Pixel { module, column, row, count }
        });
        Ok(Self { pixels: HostSoa::from_rows(&Vec::from_iter(pixels))?, collisions })
    }
}

/// Follows one particle from the beam. The magnet bends it a little, so its azimuth grows evenly with the radius.
fn cross_the_layers(z0: f32, random: &mut Rng, charges: &mut Charges) {
    let mut within = |limit: f32| limit * (2.0 * random.f32() - 1.0);
    let (phi0, curvature, mut dip) = (within(TAU / 2.0), within(0.007), within(1.0));
    // `offset` is the distance from the line at `phi0`, and `slope` its derivative by the radius.
    let (mut offset, mut slope, mut z, mut reached) = (0.0, 0.0, z0, 0.0);
    for (layer, radius) in RADII.into_iter().enumerate() {
        let step = radius - reached;
        offset += step * (slope + step * curvature / 2.0);
        (slope, z, reached) = (slope + step * curvature, z + step * dip, radius);
        let row = (phi0 + offset / radius).rem_euclid(TAU) / TAU * (LADDERS * SIDE) as f32;
        let charge = 20_000.0 + 10_000.0 * random.f32();
        deposit(layer, row, (z + HALF_LENGTH) / COLUMN_WIDTH, charge, charges);
        slope += scattering(curvature) * normal(random);
        dip += scattering(curvature) * normal(random);
    }
}

/// Shares a charge among the four pixels around a place, whose row and column are counted over the whole layer.
fn deposit(layer: usize, row: f32, column: f32, charge: f32, charges: &mut Charges) {
    if !(0.0..(RINGS * SIDE - 1) as f32).contains(&column) {
        return;
    }
    let shares = |at: f32| [(at as usize, 1.0 - at.fract()), (at as usize + 1, at.fract())];
    for (row, across) in shares(row) {
        for (column, along) in shares(column) {
            let module = (layer * LADDERS + row / SIDE % LADDERS) * RINGS + column / SIDE;
            let pixel = (module as u16, (column % SIDE) as u8, (row % SIDE) as u8);
            *charges.entry(pixel).or_default() += charge * across * along;
        }
    }
}

/// Near enough to the standard normal distribution.
fn normal(random: &mut Rng) -> f32 {
    (0..12).map(|_| random.f32()).sum::<f32>() - 6.0
}
