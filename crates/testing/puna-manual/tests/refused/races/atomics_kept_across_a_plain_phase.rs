use puna::prelude::*;

#[puna::kernel]
fn follow(mut frame: Frame1<8>, mut labels: Part<u32>) {
    let cells = labels.atomic();
    frame.for_each(|i| cells.at(i, 0).store(labels[1]));
}

fn main() {}
