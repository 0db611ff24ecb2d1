use puna::prelude::*;

#[puna::func]
fn half(x: f32) -> f32 {
    x / 2.0
}

#[puna::func]
fn twice(x: f32, change: impl Fn(f32) -> f32) -> f32 {
    change(change(x))
}

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    out[i] = twice(out[i], half);
}

fn main() {}
