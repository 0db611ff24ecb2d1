use puna::prelude::*;

puna::global! { atomic static HITS: u32; }

#[puna::kernel]
fn peek(i: Item, mut out: Out<u32>) {
    out[i] = HITS.get(i);
}

fn main() {}
