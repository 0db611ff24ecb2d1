use puna::prelude::*;

#[puna::kernel]
fn keep(mut frame: Frame1<8>) {
    let _items = frame.map(|i| i);
}

fn main() {}
