use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, weights: Table<f32>, mut out: Out<f32>) {
    for k in 0..weights.lenght() {
        out[i] += weights[k];
    }
}

fn main() {}
