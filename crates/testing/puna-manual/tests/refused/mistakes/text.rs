use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<f32>) {
    let letter = 'a';
    out[i] = letter as u8 as f32;
}

fn main() {}
