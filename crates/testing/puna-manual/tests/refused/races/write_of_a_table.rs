use puna::prelude::*;

#[puna::kernel]
fn count(_: Item, counts: Table<u32>) {
    counts[0] += 1;
}

fn main() {}
