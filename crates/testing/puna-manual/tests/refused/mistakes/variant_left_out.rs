use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
enum Mode {
    Fast,
    Exact,
}

#[puna::kernel]
fn compute(i: Item, mode: Mode, mut out: Out<f32>) {
    out[i] = match mode {
        Mode::Fast => 1.0,
    };
}

fn main() {}
