#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn choose(i: Item, mut out: Out<u32>) {
    if let 0 = out[i] {
        out[i] = 1;
    }
}

fn main() {}
