#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn show(i: Item, input: In<f32>) {
    println!("{i:?}: {}", input[i]);
}

fn main() {}
