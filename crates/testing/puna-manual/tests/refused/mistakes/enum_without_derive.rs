use puna::prelude::*;

#[derive(Clone, Copy)]
pub enum Mode {
    Fast,
    Exact,
}

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    let mode = if out[i] > 0.0 { Mode::Fast } else { return };
    out[i] = mode as u8 as f32;
}

fn main() {}
