//! Atomics and failures where a kernel's memory is the host's. The bus to a card carries few atomics, or none.

use puna::prelude::*;
use puna::{BatchMut, ErrorKind, MemoryLocation, Pod};

use crate::kit::{Outcome, Subject, enrol, expect_error};

enrol![
    atomics_reach_mapped_memory,
    atomics_reach_unified_memory,
    a_failure_is_reported_on_mapped_memory,
    a_failure_is_reported_on_unified_memory,
];

const ITEMS: usize = 300;
/// What lies beside the cells of `update`.
const GUARD: i32 = 77;

fn on_host<T: Pod>(
    subject: &Subject,
    location: MemoryLocation,
    values: &[T],
) -> Outcome<HostBuffer<T>> {
    let (device, properties) = (subject.device(), subject.device().properties());
    let mut buffer = if location == MemoryLocation::Mapped {
        subject.require(properties.supports_mapped, "kernels that reach mapped memory")?;
        device.alloc_mapped(values.len())?
    } else {
        subject.require(properties.supports_unified, "unified memory")?;
        device.alloc_unified(values.len())?
    };
    buffer.write()?.copy_from_slice(values);
    Ok(buffer)
}

#[puna::kernel]
fn update(
    i: Item,
    limit: usize,
    cells: Atomic<i32, 2>,
    real: Atomic<f32>,
    mut sum: Sum<f32>,
    mut least: Min<i32>,
    mut bins: Bins<u32>,
    mut list: Append<u32>,
) {
    assert!(i.index() < limit, "past the limit");
    let value = i.index() as i32 - 100;
    cells.at(i, [0, 0]).fetch_add(value);
    cells.at(i, [0, 1]).fetch_min(value);
    cells.at(i, [0, 2]).fetch_max(value);
    cells.at(i, [0, 3]).swap(5);
    cells.at(i, [1, 0]).fetch_and(!(1 << (i.index() % 2)));
    cells.at(i, [1, 1]).fetch_or(1 << (i.index() % 8));
    cells.at(i, [1, 2]).fetch_xor(1 << (i.index() % 7));
    cells.at(i, [1, 3]).compare_exchange(7, 9);
    real.at(i, 0).fetch_add(0.5);
    sum.add(i, 2.0);
    least.add(i, value);
    bins.add(i, i.index() % 2, 1);
    if i.index() % 100 == 0 {
        list.push(i, 4);
    }
}

/// Runs `update` with each argument in `location`, and checks the results unless an item is past `limit`.
fn update_in(subject: &Subject, location: MemoryLocation, limit: usize) -> Outcome {
    let (queue, row) = (subject.queue()?, [7, 7, 7, 7, GUARD]);
    let mut cells = on_host(subject, location, [row; 2].as_flattened())?;
    let (mut real, mut sum) =
        (on_host(subject, location, &[1.0])?, on_host(subject, location, &[1.0])?);
    let (mut least, mut bins) =
        (on_host(subject, location, &[0])?, on_host(subject, location, &[1; 2])?);
    let (mut list, mut length) =
        (on_host(subject, location, &[0; 4])?, on_host(subject, location, &[0])?);
    let inner = cells.view_mut().reshape([2, 5])?.slice([0..2, 0..4])?;
    let call =
        update(limit, inner, &mut real, &mut sum, &mut least, &mut bins, (&mut list, &mut length));
    queue.launch(ITEMS, call)?;
    if limit < ITEMS {
        let failed = [queue.wait(), cells.read().map(drop), length.read().map(drop)];
        for outcome in failed {
            expect_error(outcome, ErrorKind::KernelAborted, &["past the limit"]);
        }
        return Ok(());
    }
    let (total, toggled) =
        (7 + (-100..200).sum::<i32>(), (0..ITEMS).fold(7, |bits, n| bits ^ 1 << (n % 7)));
    assert_eq!(*cells.read()?, [total, -100, 199, 5, GUARD, 4, 255, toggled, 9, GUARD]);
    assert_eq!([real.read()?[0], sum.read()?[0]], [151.0, 601.0]);
    assert_eq!((least.read()?[0], bins.read()?), (-100, &[151; 2][..]));
    assert_eq!((list.read()?, length.read()?[0]), (&[4, 4, 4, 0][..], 3));
    Ok(())
}

#[puna::kernel]
fn mark(mut frame: Frame1<32>, mut own: Part<u32>) {
    frame.for_each(|i| {
        own.at(i, 0).fetch_or(1 << (i.index() % 32));
    });
}

fn atomics_reach(subject: &Subject, location: MemoryLocation) -> Outcome {
    update_in(subject, location, ITEMS)?;
    // The parts are the members of a batch, of which only one is the host's.
    let queue = subject.queue()?;
    let (mut near, mut far) = (queue.upload(&[0])?, on_host(subject, location, &[0])?);
    let mut both = BatchMut::new(1, [near.view_mut(), far.view_mut()])?;
    queue.launch(Frames([2]), mark((&mut both, Along([1]))))?;
    assert_eq!(queue.download(&both)?, [u32::MAX; 2]);
    Ok(())
}

fn atomics_reach_mapped_memory(subject: &Subject) -> Outcome {
    atomics_reach(subject, MemoryLocation::Mapped)
}

fn atomics_reach_unified_memory(subject: &Subject) -> Outcome {
    atomics_reach(subject, MemoryLocation::Unified)
}

fn a_failure_is_reported_on_mapped_memory(subject: &Subject) -> Outcome {
    update_in(subject, MemoryLocation::Mapped, ITEMS / 2)
}

fn a_failure_is_reported_on_unified_memory(subject: &Subject) -> Outcome {
    update_in(subject, MemoryLocation::Unified, ITEMS / 2)
}
