#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn total(mut frame: Frame1<8>, input: In<u32>) {
    let mut sum = 0u32;
    frame.for_each(|i| sum += input[i]);
}

fn main() {}
