#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn clear(mut out: Out<f32>) {
    out[0] = 0.0;
}

fn main() {}
