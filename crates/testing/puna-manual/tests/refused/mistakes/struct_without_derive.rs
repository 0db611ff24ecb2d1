use puna::prelude::*;

#[derive(Clone, Copy)]
struct Cut(f32);

#[puna::kernel]
fn apply(i: Item, cut: Cut, mut out: Out<f32>) {
    out[i] = cut.0;
}

fn main() {}
