use puna::prelude::*;

#[puna::kernel]
fn smooth(i: Item, mut out: Out<f32>) {
    let left = out[i.index() - 1];
    out[i] = left;
}

fn main() {}
