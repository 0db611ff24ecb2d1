use puna::prelude::*;

#[puna::kernel]
fn reverse(mut frame: Frame1<8>) {
    let mut tile = frame.shared::<u32>();
    frame.for_each(|i| tile[i] = tile[7 - i.local()]);
}

fn main() {}
