use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
struct Metres(f32);

impl std::ops::Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[puna::kernel]
fn compute(i: Item, length: Metres, mut out: Out<f32>) {
    out[i] = (length + length).0;
}

fn main() {}
