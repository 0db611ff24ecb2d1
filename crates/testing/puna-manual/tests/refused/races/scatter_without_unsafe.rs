use puna::prelude::*;

#[puna::kernel]
fn first(i: Item, out: puna::Scatter<u32>) {
    out.write(i, 0, 1);
}

fn main() {}
