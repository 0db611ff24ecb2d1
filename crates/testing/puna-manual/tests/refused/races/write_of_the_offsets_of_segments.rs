use puna::prelude::*;

#[puna::kernel]
fn overlap(i: Item, offsets: Atomic<u32>) {
    offsets.store(i, 1, 9);
}

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    let rows = Segments::upload(&queue, &[0, 1, 2])?;
    queue.launch(1, overlap(rows.offsets()))
}
