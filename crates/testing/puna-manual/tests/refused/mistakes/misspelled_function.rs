use puna::prelude::*;

#[puna::func]
pub fn half(x: f32) -> f32 {
    x / 2.0
}

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    out[i] = halv(out[i]);
}

fn main() {}
