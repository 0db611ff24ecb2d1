use puna::prelude::*;

#[puna::kernel]
fn follow(mut frame: Frame1<8>, mut labels: Part<u32>) {
    frame.for_range(labels.len(), |p| labels.at(p, 0).store(labels[p]));
}

fn main() {}
