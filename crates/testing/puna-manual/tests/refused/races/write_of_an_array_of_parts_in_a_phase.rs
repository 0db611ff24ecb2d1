use puna::prelude::*;

#[puna::kernel]
fn clear(mut frame: Frame1<4>, mut parts: [Part<f32>; 2]) {
    frame.for_each(|_| parts[0][0] = 0.0);
}

fn main() {}
