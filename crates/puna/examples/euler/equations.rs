//! What the solver needs to know of a conservation law, and Euler's equations as one.

use puna::Value;

/// A law that conserves `V` quantities. Axis 0 runs down, and axis 1 across.
///
/// `#[puna::func]` lets kernels call these methods, and the host still can.
#[puna::func]
pub trait Equations<const V: usize>: Value {
    /// How much of each quantity flows along `axis`.
    fn flux(self, state: [f64; V], axis: usize) -> [f64; V];

    /// The speed of the fastest wave along `axis`, in either direction.
    fn speed(self, state: [f64; V], axis: usize) -> f64;

    /// The state's image in a mirror that stands across `axis`.
    fn mirrored(self, state: [f64; V], axis: usize) -> [f64; V];
}

/// An ideal gas. Its state is the density, the momentum along each axis, and the energy.
#[derive(Clone, Copy, Value)]
pub struct Gas {
    /// The ratio of its specific heats.
    pub gamma: f64,
}

pub const AIR: Gas = Gas { gamma: 1.4 };

#[puna::func]
impl Gas {
    pub fn at_rest(self, density: f64, pressure: f64) -> [f64; 4] {
        [density, 0.0, 0.0, pressure / (self.gamma - 1.0)]
    }

    pub fn pressure(self, state: [f64; 4]) -> f64 {
        let [density, down, across, energy] = state;
        (self.gamma - 1.0) * (energy - 0.5 * (down * down + across * across) * density.recip())
    }
}

#[puna::func]
impl Equations<4> for Gas {
    fn flux(self, state: [f64; 4], axis: usize) -> [f64; 4] {
        let (velocity, pressure) = (state[1 + axis] * state[0].recip(), self.pressure(state));
        let mut flux = state.map(|quantity| quantity * velocity);
        flux[1 + axis] += pressure;
        flux[3] += pressure * velocity;
        flux
    }

    fn speed(self, state: [f64; 4], axis: usize) -> f64 {
        let volume = state[0].recip();
        (state[1 + axis] * volume).abs() + (self.gamma * self.pressure(state) * volume).sqrt()
    }

    fn mirrored(self, mut state: [f64; 4], axis: usize) -> [f64; 4] {
        state[1 + axis] = -state[1 + axis];
        state
    }
}
