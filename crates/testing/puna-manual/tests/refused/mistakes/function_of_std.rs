use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    out[i] = std::hint::black_box(out[i]);
}

fn main() {}
