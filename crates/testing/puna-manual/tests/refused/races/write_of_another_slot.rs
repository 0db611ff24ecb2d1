use puna::prelude::*;

#[puna::kernel]
fn shift(mut frame: Frame1<8>) {
    let mut tile = frame.shared::<u32>();
    frame.for_each(|i| tile[7 - i.local()] = 1);
}

fn main() {}
