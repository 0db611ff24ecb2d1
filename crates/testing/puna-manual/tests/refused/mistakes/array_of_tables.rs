use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, near: Table<f32>, far: Table<f32>, mut out: Out<f32>) {
    out[i] = [near, far][i.index() % 2][0];
}

fn main() {}
