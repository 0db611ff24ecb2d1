use puna::prelude::*;

#[puna::kernel]
fn take(mut frame: Frame1<8>, mut part: Part<u32>) {
    frame.reduce_range(4, 0, |_| std::mem::replace(&mut part[0], 0), |a, b| a + b);
}

fn main() {}
