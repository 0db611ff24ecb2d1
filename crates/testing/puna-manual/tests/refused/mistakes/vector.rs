use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    let values = vec![1.0, 2.0];
    out[i] = values[0];
}

fn main() {}
