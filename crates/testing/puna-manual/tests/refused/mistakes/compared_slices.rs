use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    if table[..1] == table[1..] {
        out[i] = 1.0;
    }
}

fn main() {}
