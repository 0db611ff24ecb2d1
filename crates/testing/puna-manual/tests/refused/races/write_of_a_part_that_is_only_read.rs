use puna::prelude::*;

#[puna::kernel]
fn clear(_: Item, mut row: PartIn<u32>) {
    row[0] = 0;
}

fn main() {}
