//! One step of a finite-volume scheme: each cell gains what flows in through its four faces.
//!
//! The first axis of every array here runs over the patches. No kernel knows that each patch is a buffer of its own.

use puna::prelude::*;
use puna::{Element, Value};

use super::equations::Equations;
use super::grid::{Boundary, Grid, SIDE};

/// The share of a cell that the fastest wave may cross in one step.
const COURANT: f64 = 0.9;
const LAST: usize = SIDE - 1;

// The sides of a patch. Side `s` lies across axis `s / 2`, and faces side `s ^ 1` of its neighbour.
const TOP: usize = 0;
const BOTTOM: usize = 1;
const LEFT: usize = 2;
const RIGHT: usize = 3;

/// It stays on the device, so the host can queue a step before it knows how long the last one was.
#[derive(Clone, Copy, Element)]
#[repr(C)]
pub struct Clock {
    pub time: f64,
    /// The length of the current step, over the side of a cell.
    pub ratio: f64,
    pub steps: u64,
}

/// All that its faces need to know of a cell.
#[derive(Clone, Copy, Value)]
struct Flow<const V: usize> {
    state: [f64; V],
    fluxes: [[f64; V]; 2],
    speeds: [f64; 2],
}

#[puna::func]
fn flow<E: Equations<V>, const V: usize>(equations: E, state: [f64; V]) -> Flow<V> {
    Flow {
        state,
        fluxes: [equations.flux(state, 0), equations.flux(state, 1)],
        speeds: [equations.speed(state, 0), equations.speed(state, 1)],
    }
}

/// Rusanov's flux from one cell into the next along `axis`.
#[puna::func]
fn through_face<const V: usize>(from: Flow<V>, to: Flow<V>, axis: usize) -> [f64; V] {
    let speed = from.speeds[axis].max(to.speeds[axis]);
    let (out_of, into) = (from.fluxes[axis], to.fluxes[axis]);
    std::array::from_fn(|k| 0.5 * (out_of[k] + into[k] - speed * (to.state[k] - from.state[k])))
}

/// Adds `factor` times `more` to `total`.
#[puna::func]
fn add<const V: usize>(total: &mut [f64; V], factor: f64, more: [f64; V]) {
    for k in 0..V {
        total[k] += factor * more[k];
    }
}

/// What each cell gains from the others of its patch, which needs no halo. A frame takes a patch and shares the
/// flows, so that each is worked out once, and not for each of its faces.
#[puna::kernel]
pub fn flow_within<E: Equations<V>, const V: usize>(
    mut frame: Frame3<1, SIDE, SIDE>,
    equations: E,
    cells: In<[f64; V], 3>,
    mut gains: Out<[f64; V], 3>,
    mut fastest: Max<f64>,
) {
    let mut flows = frame.shared::<Flow<V>>();
    frame.for_each(|i| flows[i] = flow(equations, cells[i]));
    frame.for_each(|i| {
        let ([_, y, x], own, mut gain) = (i.local(), flows[i], [0.0; V]);
        if y > 0 {
            add(&mut gain, 1.0, through_face(flows[[0, y - 1, x]], own, 0));
        }
        if y < LAST {
            add(&mut gain, -1.0, through_face(own, flows[[0, y + 1, x]], 0));
        }
        if x > 0 {
            add(&mut gain, 1.0, through_face(flows[[0, y, x - 1]], own, 1));
        }
        if x < LAST {
            add(&mut gain, -1.0, through_face(own, flows[[0, y, x + 1]], 1));
        }
        gains[i] = gain;
        fastest.add(i, own.speeds[0] + own.speeds[1]);
    });
}

/// Copies the cells along each side of each patch to one buffer, where the neighbours find them. An item reads only
/// its own patch, so every device uses the batch in place.
#[puna::kernel]
pub fn send_halos<const V: usize>(
    i: Item<3>,
    cells: Table<[f64; V], 3>,
    mut halos: Out<[f64; V], 3>,
) {
    let [patch, side, along] = i.index();
    let (y, x) = match side {
        TOP => (0, along),
        BOTTOM => (LAST, along),
        LEFT => (along, 0),
        _ => (along, LAST),
    };
    halos[i] = cells[[patch, y, x]];
}

/// What each cell at the side of a patch gains through that side.
#[puna::kernel]
pub fn flow_between<E: Equations<V>, const V: usize>(
    i: Item<3>,
    equations: E,
    grid: Grid,
    halos: Table<[f64; V], 3>,
    mut gains: Out<[f64; V], 3>,
) {
    let [patch, side, along] = i.index();
    let (axis, is_after) = (side / 2, side % 2 == 1);
    let (neighbour, is_at_end) = grid.neighbour(patch, axis, is_after);
    let beyond = match grid.boundaries[axis] {
        Boundary::Wall if is_at_end => equations.mirrored(halos[i], axis),
        Boundary::Open if is_at_end => halos[i],
        _ => halos[[neighbour, side ^ 1, along]],
    };
    let (own, beyond) = (flow(equations, halos[i]), flow(equations, beyond));
    gains[i] = match is_after {
        true => through_face(own, beyond, axis).map(|flux| -flux),
        false => through_face(beyond, own, axis),
    };
}

/// Chooses the longest step that is stable and does not pass `end`. It also resets `fastest` for the next step.
#[puna::kernel]
pub fn tick(i: Item, grid: Grid, end: f64, mut fastest: Out<f64>, mut clock: Out<Clock>) {
    let Clock { time, steps, .. } = clock[i];
    let next = end.min(time + COURANT * grid.spacing() / fastest[i]);
    assert!(next > time || time >= end, "time stands still at {time}: a wave is too fast");
    let ratio = (next - time) / grid.spacing();
    clock[i] = Clock { time: next, ratio, steps: steps + (next > time) as u64 };
    fastest[i] = 0.0;
}

#[puna::kernel]
pub fn advance<const V: usize>(
    i: Item<3>,
    clock: Table<Clock>,
    within: In<[f64; V], 3>,
    between: Table<[f64; V], 3>,
    mut cells: Out<[f64; V], 3>,
) {
    let ([patch, y, x], mut gain) = (i.index(), within[i]);
    if y == 0 || y == LAST {
        add(&mut gain, 1.0, between[[patch, if y == 0 { TOP } else { BOTTOM }, x]]);
    }
    if x == 0 || x == LAST {
        add(&mut gain, 1.0, between[[patch, if x == 0 { LEFT } else { RIGHT }, y]]);
    }
    add(&mut cells[i], clock[0].ratio, gain);
}
