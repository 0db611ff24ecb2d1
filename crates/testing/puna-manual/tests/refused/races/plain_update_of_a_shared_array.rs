use puna::prelude::*;

#[puna::kernel]
fn count(mut frame: Frame1<8>, keys: In<u32>) {
    let mut hist = frame.shared_array::<u32, 16>();
    frame.for_each(|i| hist[keys[i] as usize] += 1);
}

fn main() {}
