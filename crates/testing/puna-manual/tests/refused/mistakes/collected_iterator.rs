use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, table: Table<f32>, mut out: Out<f32>) {
    let values: Vec<f32> = table.iter().copied().collect();
    out[i] = values[0];
}

fn main() {}
