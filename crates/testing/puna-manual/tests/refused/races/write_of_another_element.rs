use puna::prelude::*;

#[puna::kernel]
fn shift(i: Item, mut out: Out<f32>) {
    out[i.index() + 1] = 0.0;
}

fn main() {}
