//! Launches of more than 2³² items and sorts of long lists, on the devices that the arguments name. It needs a release
//! build.

mod long_reductions;
mod sorting;

use puna::prelude::*;

const ROWS: usize = 65_537;
const COLUMNS: usize = 65_539;
const ITEMS: usize = ROWS * COLUMNS;

#[puna::kernel]
fn sum_items<const D: usize>(i: Item<D>, mut count: Sum<u64>, mut indices: Sum<u64>) {
    count.add(i, 1);
    indices.add(i, i.linear() as u64);
}

#[puna::kernel]
fn sum_frames(mut frame: Frame1<4096>, mut count: Sum<u64>, mut indices: Sum<u64>) {
    frame.for_each(|i| {
        count.add(i, 1);
        indices.add(i, i.index() as u64);
    });
}

#[puna::kernel]
fn stripe(i: Item, mut out: Out<u8>) {
    out[i] = (i.index() % 251) as u8;
}

fn every_item_runs_once(
    queue: &Queue,
    what: &str,
    launch: impl Fn(&mut Buffer<u64>, &mut Buffer<u64>) -> puna::Result<()>,
) -> puna::Result<()> {
    let (mut count, mut indices) = (queue.upload(&[0])?, queue.upload(&[0])?);
    launch(&mut count, &mut indices)?;
    let items = ITEMS as u64;
    assert_eq!(queue.download(&count)?, [items], "{what}");
    assert_eq!(queue.download(&indices)?, [(items - 1) / 2 * items], "{what}");
    println!("  {what} ... ok");
    Ok(())
}

fn every_element_is_its_own(queue: &Queue) -> puna::Result<()> {
    let mut out = match queue.device().alloc::<u8, 1>(ITEMS) {
        Err(error) if error.kind() == puna::ErrorKind::OutOfMemory => {
            println!("  a buffer ... skipped: {}", error.message());
            return Ok(());
        }
        out => out?,
    };
    queue.launch(ITEMS, stripe(&mut out))?;
    for start in [0, (1 << 31) - 500, (1 << 32) - 500, ITEMS - 1000] {
        let expected = Vec::from_iter((start..start + 1000).map(|index| (index % 251) as u8));
        assert_eq!(queue.download(out.slice(start..start + 1000)?)?, expected, "from {start}");
    }
    println!("  a buffer ... ok");
    Ok(())
}

fn main() -> puna::Result<()> {
    for name in std::env::args().skip(1) {
        let queue = puna::find_device(&name)?.queue()?;
        println!("{}", queue.device());
        every_item_runs_once(&queue, "one dimension", |count, indices| {
            queue.launch(ITEMS, sum_items(count, indices))
        })?;
        every_item_runs_once(&queue, "two dimensions", |count, indices| {
            queue.launch([ROWS, COLUMNS], sum_items(count, indices))
        })?;
        every_item_runs_once(&queue, "frames", |count, indices| {
            queue.launch(ITEMS, sum_frames(count, indices))
        })?;
        every_element_is_its_own(&queue)?;
        long_reductions::run(&queue)?;
        sorting::long_lists_agree_with_std(&queue)?;
    }
    Ok(())
}
