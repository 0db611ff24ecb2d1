use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    out[i] = table.get(0).unwrap() * 2.0;
}

fn main() {}
