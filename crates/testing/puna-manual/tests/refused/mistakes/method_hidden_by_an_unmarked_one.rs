use puna::prelude::*;

#[derive(Clone, Copy, puna::Value)]
struct Square(u32);

#[puna::func]
trait Shape {
    fn area(&self) -> u32;
}

#[puna::func]
impl Shape for Square {
    fn area(&self) -> u32 {
        self.0 * self.0
    }
}

impl Square {
    fn area(&self) -> u32 {
        999
    }
}

#[puna::kernel]
fn measure(i: Item, mut out: Out<u32>) {
    out[i] = Square(3).area();
}

fn main() {}
