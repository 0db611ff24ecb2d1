use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    out[i] = *Box::new(1.0);
}

fn main() {}
