use puna::prelude::*;

fn half(x: f32) -> f32 {
    x / 2.0
}

#[puna::kernel]
fn halve(i: Item, mut out: Out<f32>) {
    out[i] = half(out[i]);
}

fn main() {}
