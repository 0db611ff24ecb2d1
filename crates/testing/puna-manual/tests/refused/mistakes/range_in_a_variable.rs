use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    let range = 0..2;
    out[i] = table[range][0];
}

fn main() {}
