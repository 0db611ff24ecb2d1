use puna::prelude::*;

#[puna::kernel]
fn repeat(i: Item, old: Table<u32>, mut new: Append<u32>) {
    new.push(i, old[i]);
}

fn main() -> puna::Result<()> {
    let queue = puna::default_device()?.queue()?;
    let mut list = DeviceVec::upload(&queue, &[1], 4)?;
    queue.launch(1, repeat(&list, &mut list))
}
