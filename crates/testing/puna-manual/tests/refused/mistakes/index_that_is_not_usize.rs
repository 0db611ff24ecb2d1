use puna::prelude::*;

#[puna::kernel]
fn gather(i: Item, from: In<i32>, table: Table<f32>, mut out: Out<f32>) {
    out[i] = table[from[i]];
}

fn main() {}
