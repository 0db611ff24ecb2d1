use puna::prelude::*;

#[derive(Clone, Copy, puna::Element)]
#[repr(C)]
struct Hit {
    layer: u8,
    energy: f32,
}

#[puna::kernel]
fn clear(i: Item, mut hits: Out<Hit>) {
    hits[i].energy = 0.0;
}

fn main() {}
