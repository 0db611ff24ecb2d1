use puna::prelude::*;

#[puna::kernel]
fn clear(i: Item, input: In<f32>) {
    input[i] = 0.0;
}

fn main() {}
