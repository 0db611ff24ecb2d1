use puna::prelude::*;

#[puna::kernel]
fn compute(i: Item, cut: Option<f32>, mut out: Out<f32>) {
    if let Some(ref cut) = cut {
        out[i] = *cut;
    }
}

fn main() {}
