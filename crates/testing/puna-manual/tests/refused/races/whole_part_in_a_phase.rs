use puna::prelude::*;

#[puna::func]
fn clear_first(part: &mut Part<u32>) {
    part[0] = 0;
}

#[puna::kernel]
fn clear(mut frame: Frame1<8>, mut part: Part<u32>) {
    frame.for_each(|_| clear_first(&mut part));
}

fn main() {}
