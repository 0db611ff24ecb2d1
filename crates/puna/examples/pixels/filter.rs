//! A Kalman filter that fits a track to its hits, from the outermost to the beam.

use super::detector::{
    COLUMN_WIDTH, LAYERS, RADIANS_IN_STEP, RADII, STEPS_IN_ROW, radians, scattering,
};
use super::tracking::Candidate;

// The state at some radius: the distance from the line through the innermost hit, with its first two derivatives by
// the radius; and `z`, with its first.
const OFFSET: usize = 0;
const SLOPE: usize = 1;
const CURVATURE: usize = 2;
const Z: usize = 3;
const DIP: usize = 4;

/// The error of a hit, in pixels.
const RESOLUTION: f32 = 0.1;
/// A track has three degrees of freedom left.
const MOST_CHI_SQUARED: f32 = 30.0;
/// The transverse momentum in GeV of a particle with a curvature of 1, in a field of 3.8 T.
const FIELD: f32 = 0.0114;
/// Straighter tracks cannot be told apart.
const LEAST_CURVATURE: f32 = 2e-4;

type Matrix = [[f32; 5]; 5];

/// A particle, where it left the beam.
#[derive(Clone, Copy, Debug, puna::Value, puna::Soa)]
pub struct Track {
    pub z: f32,
    pub momentum: f32,
}

#[derive(Clone, Copy, puna::Value)]
struct Filter {
    state: [f32; 5],
    covariance: Matrix,
    chi_squared: f32,
}

#[puna::func]
fn dot(one: [f32; 5], other: [f32; 5]) -> f32 {
    let mut sum = 0.0;
    for k in 0..5 {
        sum += one[k] * other[k];
    }
    sum
}

/// `one` times the transpose of `other`.
#[puna::func]
fn times_transposed(one: Matrix, other: Matrix) -> Matrix {
    let mut product = [[0.0; 5]; 5];
    for row in 0..5 {
        for column in 0..5 {
            product[row][column] = dot(one[row], other[column]);
        }
    }
    product
}

#[puna::func]
impl Filter {
    /// A loose guess at the outermost layer, from a path through the beam and two of the hits.
    fn start(hits: Candidate) -> Filter {
        let (last, span) = (LAYERS - 1, RADII[LAYERS - 1] - RADII[0]);
        let (turn, dip) = (radians(hits.phi[0], hits.phi[last]), (hits.z[last] - hits.z[0]) / span);
        let slope = turn + RADII[last] * turn / span;
        let state = [RADII[last] * turn, slope, 2.0 * turn / span, hits.z[last], dip];
        let (errors, mut covariance) = ([0.02, 0.005, 0.001, 0.1, 0.02], [[0.0; 5]; 5]);
        for k in 0..5 {
            covariance[k][k] = errors[k] * errors[k];
        }
        Filter { state, covariance, chi_squared: 0.0 }
    }

    /// Passes through a layer, which deflects the particle, and then moves by `step` in the radius.
    fn advance(&mut self, step: f32) {
        let deflection = scattering(self.state[CURVATURE]);
        self.covariance[SLOPE][SLOPE] += deflection * deflection;
        self.covariance[DIP][DIP] += deflection * deflection;
        let transport = [
            [1.0, step, step * step / 2.0, 0.0, 0.0],
            [0.0, 1.0, step, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 0.0, 1.0, step],
            [0.0, 0.0, 0.0, 0.0, 1.0],
        ];
        let before = self.state;
        self.state = std::array::from_fn(|k| dot(transport[k], before));
        // A covariance is its own transpose.
        self.covariance = times_transposed(times_transposed(transport, self.covariance), transport);
    }

    /// Takes in a measurement of one part of the state.
    fn measure(&mut self, part: usize, value: f32, error: f32) {
        let (residual, with_part) = (value - self.state[part], self.covariance[part]);
        let weight = 1.0 / (with_part[part] + error * error);
        self.chi_squared += residual * residual * weight;
        for row in 0..5 {
            let gain = with_part[row] * weight;
            self.state[row] += gain * residual;
            for column in 0..5 {
                self.covariance[row][column] -= gain * with_part[column];
            }
        }
    }
}

/// The track through these hits, unless they fit one badly.
#[puna::func]
pub fn fit(hits: Candidate) -> Option<Track> {
    let mut filter = Filter::start(hits);
    for layer in (0..LAYERS).rev() {
        let radius = RADII[layer];
        let row_height = radius * STEPS_IN_ROW as f32 * RADIANS_IN_STEP;
        let offset = radius * radians(hits.phi[0], hits.phi[layer]);
        filter.measure(OFFSET, offset, RESOLUTION * row_height);
        filter.measure(Z, hits.z[layer], RESOLUTION * COLUMN_WIDTH);
        if layer > 0 {
            filter.advance(RADII[layer - 1] - radius);
        }
    }
    let z = filter.state[Z] - RADII[0] * filter.state[DIP];
    let momentum = FIELD / filter.state[CURVATURE].abs().max(LEAST_CURVATURE);
    if filter.chi_squared < MOST_CHI_SQUARED { Some(Track { z, momentum }) } else { None }
}
