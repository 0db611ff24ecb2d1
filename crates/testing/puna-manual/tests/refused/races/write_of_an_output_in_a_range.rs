use puna::prelude::*;

#[puna::kernel]
fn clear(mut frame: Frame1<8>, length: usize, mut out: Out<u32>) {
    frame.for_range(length, |p| out[p] = 0);
}

fn main() {}
