use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    for k in 0.. {
        out[i] += table[k];
    }
}

fn main() {}
