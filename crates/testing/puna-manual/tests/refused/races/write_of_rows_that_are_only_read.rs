use puna::prelude::*;

#[derive(Clone, Copy, puna::Value, puna::Soa)]
struct Hit {
    x: f32,
}

#[puna::kernel]
fn clear(i: Item, mut hits: HitIn<'_>) {
    hits.x[i] = 0.0;
}

fn main() {}
