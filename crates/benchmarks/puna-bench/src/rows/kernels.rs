//! The kernels under test, written as a user would write them.

use puna::prelude::*;

pub const SCALAR: f64 = 0.5;
pub const SOFTENING: f32 = 0.01;
const TILE: usize = 16;

puna::global! { pub static GLOBAL_SCALAR: f64; }

/// Input that differs from element to element, and that sums exactly.
#[puna::func]
pub fn ramp(index: usize) -> f64 {
    (index % 1021) as f64 / 1024.0
}

#[puna::kernel]
pub fn fill_ramp(i: Item, mut out: Out<f64>) {
    out[i] = ramp(i.index());
}

#[puna::kernel]
pub fn empty(_i: Item) {}

#[puna::kernel]
pub fn count_up(i: Item, mut counter: Out<u32>) {
    counter[i] += 1;
}

/// Each item waits until `everyone` have arrived, so no thread can run two of them. It gives up in the end, since
/// nothing promises that items run at the same time.
#[puna::kernel]
pub fn meet(i: Item, everyone: u32, arrivals: Atomic<u32>) {
    let (mut arrived, mut patience) = (arrivals.at(i, 0).fetch_add(1) + 1, 1u32 << 20);
    while arrived < everyone && patience > 0 {
        arrived = arrivals.at(i, 0).load();
        patience -= 1;
    }
}

#[puna::kernel]
pub fn add(i: Item, a: In<f32>, b: In<f32>, mut sum: Out<f32>) {
    sum[i] = a[i] + b[i];
}

#[puna::kernel]
pub fn add_repeatedly(i: Item, rounds: u32, term: In<f32>, mut sum: Out<f32>) {
    let mut total = 0.0;
    for _ in 0..rounds {
        total += term[i];
    }
    sum[i] = total;
}

#[puna::kernel]
pub fn copy(i: Item, a: In<f64>, mut c: Out<f64>) {
    c[i] = a[i];
}

#[puna::kernel]
pub fn triad(i: Item, scalar: f64, b: In<f64>, c: In<f64>, mut a: Out<f64>) {
    a[i] = b[i] + scalar * c[i];
}

#[puna::kernel]
pub fn triad_with_global(i: Item, b: In<f64>, c: In<f64>, mut a: Out<f64>) {
    a[i] = b[i] + GLOBAL_SCALAR.get(i) * c[i];
}

#[puna::kernel]
pub fn dot(i: Item, a: In<f64>, b: In<f64>, mut total: Sum<f64>) {
    total.add(i, a[i] * b[i]);
}

#[puna::kernel]
pub fn stencil(i: Item<2>, cells: Window<f32, 2, 1>, mut out: Out<f32, 2>) {
    let around =
        cells.get(i, [-1, 0]) + cells.get(i, [1, 0]) + cells.get(i, [0, -1]) + cells.get(i, [0, 1]);
    out[i] = 0.5 * cells.get(i, [0, 0]) + 0.125 * around;
}

/// A body is its position and its mass.
#[puna::kernel]
pub fn nbody<const FRAME: usize>(
    mut frame: Frame1<FRAME>,
    own: In<[f32; 4]>,
    all: Table<[f32; 4]>,
    mut pull: Out<[f32; 3]>,
) {
    let (x, y, z) = (frame.map(|i| own[i][0]), frame.map(|i| own[i][1]), frame.map(|i| own[i][2]));
    let (mut ax, mut ay, mut az) =
        (frame.per_item(0.0f32), frame.per_item(0.0f32), frame.per_item(0.0f32));
    for other in 0..all.len() {
        let [other_x, other_y, other_z, mass] = all[other];
        frame.for_each(|i| {
            let (dx, dy, dz) = (other_x - x[i], other_y - y[i], other_z - z[i]);
            let inverse = dx.mul_add(dx, dy.mul_add(dy, dz.mul_add(dz, SOFTENING))).rsqrt();
            let strength = mass * inverse * inverse * inverse;
            ax[i] = dx.mul_add(strength, ax[i]);
            ay[i] = dy.mul_add(strength, ay[i]);
            az[i] = dz.mul_add(strength, az[i]);
        });
    }
    frame.for_each(|i| pull[i] = [ax[i], ay[i], az[i]]);
}

#[puna::kernel]
pub fn matmul(
    mut frame: Frame2<TILE, TILE>,
    a: Table<f32, 2>,
    b: Table<f32, 2>,
    mut c: Out<f32, 2>,
) {
    let ([top, left], [_, depth]) = (frame.origin(), a.extents());
    let (mut from_a, mut from_b) = (frame.shared::<f32>(), frame.shared::<f32>());
    let mut sum = frame.per_item(0.0f32);
    for step in 0..depth / TILE {
        let tile_a = a.tile::<TILE, TILE>([top, step * TILE]);
        let tile_b = b.tile::<TILE, TILE>([step * TILE, left]);
        frame.for_each(|i| {
            from_a[i] = tile_a[i.local()];
            from_b[i] = tile_b[i.local()];
        });
        frame.for_each(|i| {
            let [row, column] = i.local();
            for k in 0..TILE {
                sum[i] = from_a[[row, k]].mul_add(from_b[[k, column]], sum[i]);
            }
        });
    }
    frame.for_each(|i| c[i] = sum[i]);
}

#[puna::kernel]
pub fn histogram(i: Item, keys: In<u32>, mut bins: Bins<u32>) {
    bins.add(i, (keys[i] >> 24) as usize, 1);
}

#[puna::kernel]
pub fn math(i: Item, input: In<f32>, mut out: Out<f32>) {
    let x = input[i];
    out[i] = x.exp() + x.ln() + x.sin() + (2.0 * x).cos();
}
