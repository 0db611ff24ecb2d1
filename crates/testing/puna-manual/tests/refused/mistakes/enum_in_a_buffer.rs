use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
enum Mode {
    Fast,
    Exact,
}

#[puna::kernel]
fn compute(i: Item, modes: In<Mode>, mut out: Out<f32>) {
    out[i] = modes[i] as u8 as f32;
}

fn main() {}
