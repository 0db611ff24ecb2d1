use puna::prelude::*;

#[allow(non_snake_case)]
fn Swapped(a: u32, b: u32) -> (u32, u32) {
    (b, a)
}

#[puna::kernel]
fn first(i: Item, mut out: Out<u32>) {
    out[i] = Swapped(1, 2).0;
}

fn main() {}
