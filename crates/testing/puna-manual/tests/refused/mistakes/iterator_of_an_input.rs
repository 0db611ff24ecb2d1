use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, input: In<f32>, mut out: Out<f32>) {
    out[i] = input.iter().sum();
}

fn main() {}
