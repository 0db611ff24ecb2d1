use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    out[i] = (out[i] as u128) as f32;
}

fn main() {}
