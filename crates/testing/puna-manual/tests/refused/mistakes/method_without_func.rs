use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
struct Cut(f32);

impl Cut {
    fn level(self) -> f32 {
        self.0
    }
}

#[puna::kernel]
fn apply(i: Item, cut: Cut, mut out: Out<f32>) {
    out[i] = cut.level();
}

fn main() {}
