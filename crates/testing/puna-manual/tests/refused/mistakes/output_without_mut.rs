use puna::prelude::*;

#[puna::kernel]
fn clear(i: Item, out: Out<f32>) {
    out[i] = 0.0;
}

fn main() {}
