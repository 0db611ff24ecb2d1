use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<[u32; 3]>) {
    out[i].sort();
}

fn main() {}
