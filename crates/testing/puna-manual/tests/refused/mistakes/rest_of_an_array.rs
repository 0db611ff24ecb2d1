use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, mut out: Out<[f32; 3]>) {
    let [first, rest @ ..] = out[i];
    out[i][0] = first + rest[0];
}

fn main() {}
