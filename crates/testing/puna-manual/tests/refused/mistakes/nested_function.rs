use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    fn half(x: f32) -> f32 {
        x / 2.0
    }
    out[i] = half(out[i]);
}

fn main() {}
