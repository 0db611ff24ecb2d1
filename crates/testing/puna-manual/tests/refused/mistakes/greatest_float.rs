use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    out[i] = table.iter().copied().max().unwrap_or(0.0);
}

fn main() {}
