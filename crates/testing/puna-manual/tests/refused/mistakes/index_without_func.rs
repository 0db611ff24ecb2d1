use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
struct Pair([f32; 2]);

impl std::ops::Index<usize> for Pair {
    type Output = f32;

    fn index(&self, position: usize) -> &f32 {
        &self.0[position]
    }
}

#[puna::kernel]
fn compute(i: Item, pair: Pair, mut out: Out<f32>) {
    out[i] = pair[0];
}

fn main() {}
