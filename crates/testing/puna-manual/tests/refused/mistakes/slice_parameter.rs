#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn copy(i: Item, input: &[f32], mut out: Out<f32>) {
    out[i] = input[i.index()];
}

fn main() {}
