#![allow(unused_imports)]

use puna::prelude::*;

#[puna::func]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[puna::kernel]
fn table(i: Item, mut out: Out<u32>) {
    out[i] = factorial(out[i]);
}

fn main() {}
