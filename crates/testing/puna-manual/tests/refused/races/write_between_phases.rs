use puna::prelude::*;

#[puna::kernel]
fn seed(frame: Frame1<8>) {
    let tile = frame.shared::<u32>();
    tile[0usize] = 1;
}

fn main() {}
