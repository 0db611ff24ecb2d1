use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<u32>, mut out: Out<f32>) {
    out[i] = table.iter().sum();
}

fn main() {}
