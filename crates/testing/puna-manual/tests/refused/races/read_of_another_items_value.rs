use puna::prelude::*;

#[puna::kernel]
fn first(mut frame: Frame1<8>, mut out: Out<u32>) {
    let values = frame.per_item(1);
    frame.for_each(|i| out[i] = values[0usize]);
}

fn main() {}
