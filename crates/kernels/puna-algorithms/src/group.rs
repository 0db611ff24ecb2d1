//! `group_by_key`. A GPU sorts by the bits that a key can have. A CPU thread can keep a counter for every group in its
//! cache, and so needs one pass.

use puna_core::{Queue, Result, View, ViewMut};
use puna_kernel::{
    Along, Atomic, In, Integer, Item, Out, Part, QueueKernelExt, Segments, Table, func, kernel,
};

use crate::chunks::Chunks;
use crate::lengths::{fit, invalid};
use crate::queue::require_countable;
use crate::sort::{self, Rows};
use crate::{is_on_cpu, segments};

/// Shorter chunks are not worth another thread.
const LEAST_CHUNK: usize = 1 << 14;

#[func(crate = puna_kernel)]
fn group_of<K: Integer>(key: K, position: usize, groups: usize) -> usize {
    // A negative key becomes one that is too large.
    assert!(
        key.cast::<u64>() < groups as u64,
        "element {position} has the key {key}, but `group_by_key` has {groups} groups"
    );
    key.cast()
}

#[kernel(crate = puna_kernel)]
fn number_keys<K: Integer>(
    i: Item,
    keys: In<K>,
    groups: usize,
    mut copies: Out<u32>,
    mut order: Out<u32>,
) {
    copies[i] = group_of(keys[i], i.index(), groups) as u32;
    order[i] = i.index() as u32;
}

#[kernel(crate = puna_kernel)]
fn find_groups(i: Item, sorted: Table<u32>, mut offsets: Out<u32>) {
    offsets[i] = sorted[..].partition_point(|&key| key < i.index() as u32) as u32;
}

#[track_caller]
fn by_sorting<K: Integer>(
    queue: &Queue,
    keys: View<'_, K>,
    groups: usize,
    order: ViewMut<'_, u32>,
) -> Result<Segments> {
    let (mut sorted, mut offsets) = (queue.alloc(keys.len())?, queue.alloc(groups + 1)?);
    let (length, mut order) = (keys.length(), order.storage());
    queue.launch(&length, number_keys(keys, groups, &mut sorted, &mut order))?;
    // A sort by one digit has every kernel that another can have.
    let greatest = if queue.is_rehearsal() { 1 } else { groups.saturating_sub(1) };
    let bits = usize::BITS - greatest.leading_zeros();
    sort::by_low_bits(queue, Rows::new(&length, sorted.view_mut(), order.view_mut())?, bits)?;
    queue.launch(groups + 1, find_groups(sorted.view().up_to(&length)?, &mut offsets))?;
    // SAFETY: a binary search for a greater key never ends further left, and none ends past the keys.
    Ok(unsafe { Segments::from_offsets(offsets, keys.len()) })
}

#[kernel(crate = puna_kernel)]
fn count_groups<K: Integer>(i: Item, keys: Table<K>, chunks: Chunks, mut counts: Part<u32>) {
    let (start, end) = chunks.bounds(i.index(), keys.len());
    if start < end {
        let tally = &mut counts[..];
        tally.fill(0);
        for (step, &key) in keys[start..end].iter().enumerate() {
            let group = group_of(key, start + step, tally.len());
            tally[group] += 1;
        }
    }
}

/// Replaces each chunk's count of one group by that of the chunks before it.
#[kernel(crate = puna_kernel)]
fn total_groups<K: Integer>(
    i: Item,
    keys: Table<K>,
    chunks: Chunks,
    mut counts: Part<u32>,
    mut totals: Out<u32>,
) {
    let mut total = 0;
    for chunk in 0..chunks.used(keys.len()) {
        let count = counts[chunk];
        counts[chunk] = total;
        total += count;
    }
    totals[i] = total;
}

/// Another thread can launch atomic updates of the keys after they were counted, so places may meet.
#[kernel(crate = puna_kernel)]
fn place_in_groups<K: Integer>(
    i: Item,
    keys: Table<K>,
    chunks: Chunks,
    offsets: Table<u32>,
    mut before: Part<u32>,
    order: Atomic<u32>,
) {
    let (start, end) = chunks.bounds(i.index(), keys.len());
    if start < end {
        let next = &mut before[..];
        for (place, offset) in next.iter_mut().zip(offsets.iter()) {
            *place += *offset;
        }
        for (step, &key) in keys[start..end].iter().enumerate() {
            let place = next[key.cast::<usize>()];
            next[key.cast::<usize>()] = place + 1;
            order.store(i, place as usize, (start + step) as u32);
        }
    }
}

#[track_caller]
fn by_counting<K: Integer>(
    queue: &Queue,
    keys: View<'_, K>,
    groups: usize,
    order: ViewMut<'_, u32>,
) -> Result<Segments> {
    // A chunk with far fewer keys than groups would spend its time on its counters.
    let chunks = Chunks::new(queue, 1, LEAST_CHUNK.max(groups / 2), keys.len());
    let (mut counts, mut totals) = (queue.alloc([chunks.count, groups])?, queue.alloc(groups)?);
    let (rows, columns) = (Along([1]), Along([0]));
    queue.launch(chunks.count, count_groups(keys, chunks, (&mut counts, rows)))?;
    queue.launch(groups, total_groups(keys, chunks, (&mut counts, columns), &mut totals))?;
    let segments = segments::from_lengths(queue, totals.view(), keys.len())?;
    let call = place_in_groups(keys, chunks, segments.offsets(), (&mut counts, rows), order);
    queue.launch(chunks.count, call.overwriting())?;
    Ok(segments)
}

#[track_caller]
pub(crate) fn group_by_key<K: Integer>(
    queue: &Queue,
    keys: View<'_, K>,
    groups: usize,
    order: ViewMut<'_, u32>,
) -> Result<Segments> {
    require_countable("group_by_key", keys.len())?;
    if u32::try_from(groups).is_err() {
        return Err(invalid(format!(
            "`group_by_key` numbers its groups in `u32`, and is asked for {groups}"
        )));
    }
    let given = keys.length();
    let order = fit(queue, "the order of `group_by_key`", order, &given)?;
    // The two lengths are now equal, and both lists have room for that of the order.
    let length = order.length();
    let keys = keys.up_to(&length)?;
    // With no groups there are no counts through which a bad key's failure could reach the results.
    match is_on_cpu(queue) && groups > 0 {
        true => by_counting(queue, keys, groups, order),
        false => by_sorting(queue, keys, groups, order),
    }
}
