use puna::prelude::*;

puna::global! { static GAINS: [f32; 4]; }

#[puna::kernel]
fn reset(i: Item) {
    GAINS.get(i)[0] = 1.0;
}

fn main() {}
