use puna::prelude::*;

#[derive(puna::Arguments)]
struct Tracks<'a> {
    energy: Out<'a, f32>,
}

impl Drop for Tracks<'_> {
    fn drop(&mut self) {}
}

fn main() {}
