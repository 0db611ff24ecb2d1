#![allow(unused_imports)]

use puna::prelude::*;

#[puna::kernel]
fn nest(mut frame: Frame1<8>) {
    frame.for_each(|_| frame.for_each(|_| {}));
}

fn main() {}
