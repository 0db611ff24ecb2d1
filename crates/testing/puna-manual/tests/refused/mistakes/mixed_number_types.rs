use puna::prelude::*;

#[puna::kernel]
fn scale(i: Item, count: u32, mut out: Out<f32>) {
    out[i] = out[i] * count;
}

fn main() {}
