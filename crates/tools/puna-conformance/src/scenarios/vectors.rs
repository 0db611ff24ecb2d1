//! Vectors, whose length only the device knows.

use puna::ErrorKind::{Aliased, InvalidArgument, KernelAborted};
use puna::algorithms::Transform;
use puna::prelude::*;

use crate::kit::{Gate, Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    a_pipeline_is_queued_before_any_length_is_known,
    frames_and_tables_follow_the_length,
    try_push_fills_the_room_and_drops_the_rest,
    the_host_sets_and_reads_lengths,
    bad_lengths_fail_and_touch_nothing,
    what_cannot_follow_a_length_refuses_it,
    segments_end_within_a_vector,
    a_batch_and_a_vector_share_a_launch,
];

const CAPACITY: usize = 5000;
const GUARD: u32 = 0xdead_beef;

/// A vector of `data`, whose other room holds guards.
fn guarded(queue: &Queue, data: &[u32], capacity: usize) -> puna::Result<DeviceVec<u32>> {
    let mut vec = DeviceVec::with_capacity(queue, capacity)?;
    queue.fill(&mut vec, GUARD)?;
    queue.write(data, &mut vec)?;
    Ok(vec)
}

fn assert_guards(queue: &Queue, room: View<'_, u32>, used: usize) -> Outcome {
    assert_same(&queue.download(room.slice(used..)?)?, &vec![GUARD; room.len() - used]);
    Ok(())
}

fn sorted(mut values: Vec<u32>) -> Vec<u32> {
    values.sort_unstable();
    values
}

#[puna::kernel]
fn select_below(i: Item, input: In<u32>, limit: u32, mut kept: Append<u32>) {
    if input[i] < limit {
        kept.push(i, input[i]);
    }
}

#[derive(Clone, Copy, puna::Value)]
struct Triple;

#[puna::func]
impl Transform<u32> for Triple {
    type Output = u32;

    fn apply(self, value: u32) -> u32 {
        3 * value
    }
}

#[puna::kernel]
fn add_and_count(i: Item, terms: In<u32>, mut sums: Out<u32>, mut items: Sum<u32>) {
    sums[i] += terms[i] + i.extents()[0] as u32;
    items.add(i, 1);
}

fn a_pipeline_is_queued_before_any_length_is_known(subject: &Subject) -> Outcome {
    let [queue, other] = subject.queues()?;
    let capacity = subject.at_most(300_007);
    let input = queue.upload(&Vec::from_iter((0..capacity as u32).rev()))?;
    let mut kept = guarded(&queue, &[], capacity)?;
    let mut tripled = guarded(&queue, &[1, 2], capacity + 9)?;
    for length in [0, 1, 3, 255, 256, 257, 1029, capacity] {
        let mut items = queue.upload(&[0])?;
        let gate = Gate::on(&queue)?;
        kept.clear(&queue)?;
        queue.launch(capacity, select_below(&input, length as u32, &mut kept))?;
        other.transform(&kept, &mut tripled, Triple)?;
        queue.launch(&kept, add_and_count(&kept, &mut tripled, &mut items))?;
        gate.open();

        let expected = Vec::from_iter((0..length as u32).map(|value| 4 * value + length as u32));
        assert_same(&sorted(other.download(&tripled)?), &expected);
        assert_eq!(queue.download(&items)?, [length as u32]);
        assert_guards(&queue, tripled.storage().0, length.max(2))?;
    }
    Ok(())
}

#[puna::kernel]
fn reverse_and_total(
    mut frame: Frame1<64>,
    input: In<u32>,
    table: Table<u32>,
    mut out: Out<u32>,
    mut totals: FrameOut<u32>,
) {
    let values = frame.map(|i| input[i]);
    let total = frame.sum(&values);
    frame.store(&mut totals, total);
    frame.for_each(|i| out[i] = table[table.len() - 1 - i.index()]);
}

fn frames_and_tables_follow_the_length(subject: &Subject) -> Outcome {
    let (queue, capacity) = (subject.queue()?, subject.at_most(CAPACITY));
    let launch = |data: &[u32], listed: &[u32], is_range_on_device: bool| {
        let (input, table) = (guarded(&queue, data, capacity)?, guarded(&queue, listed, capacity)?);
        let range = if is_range_on_device { input.length() } else { data.len().into() };
        let mut totals = queue.upload(&vec![GUARD; range.capacity().div_ceil(64)])?;
        let mut out = guarded(&queue, &[GUARD], capacity)?;
        queue.launch(range, reverse_and_total(&input, &table, &mut out, &mut totals))?;
        puna::Result::Ok((queue.download(&out)?, totals))
    };
    for length in [0, 1, 63, 64, 65, capacity] {
        for is_range_on_device in [true, false] {
            let (data, listed) = (pattern(length, 1), pattern(capacity.min(length + 3), 2));
            let (out, totals) = launch(&data, &listed, is_range_on_device)?;
            assert_same(&out, &Vec::from_iter(listed.iter().rev().copied().take(length)));
            let sum = |chunk: &[u32]| chunk.iter().fold(0u32, |sum, &term| sum.wrapping_add(term));
            let sums = Vec::from_iter(data.chunks(64).map(sum));
            assert_same(&queue.download(totals.slice(..sums.len())?)?, &sums);
            assert_guards(&queue, totals.view(), sums.len())?;
        }
    }
    expect_error(launch(&[1, 2, 3], &[1, 2], true), KernelAborted, &["out of bounds for length 2"]);
    Ok(())
}

#[puna::kernel]
fn offer(i: Item, pushes: usize, mut list: Append<u32>, mut places: Out<u32>) {
    if i.index() < pushes {
        list.push(i, GUARD);
    }
    places[i] = list.try_push(i, i.index() as u32).map_or(u32::MAX, |place| place as u32);
}

fn try_push_fills_the_room_and_drops_the_rest(subject: &Subject) -> Outcome {
    let (queue, many) = (subject.queue()?, subject.at_most(200_000));
    for (items, capacity) in [(5, 0), (5, 9), (many, 700), (many, many + 1)] {
        let (mut list, mut places) = (guarded(&queue, &[], capacity)?, queue.alloc(items)?);
        queue.launch(items, offer(0, &mut list, &mut places))?;
        let (list, places) = (queue.download(&list)?, queue.download(&places)?);
        assert_eq!(list.len(), items.min(capacity));
        assert_eq!(places.iter().filter(|&&place| place != u32::MAX).count(), list.len());
        assert!(list.iter().enumerate().all(|(at, &item)| places[item as usize] == at as u32));
    }
    // An item's `push` has its room before its `try_push` asks for some.
    let (mut list, mut places) = (guarded(&queue, &[4], 2)?, queue.alloc(1)?);
    queue.launch(1, offer(1, &mut list, &mut places))?;
    assert_eq!(
        (queue.download(&list)?, queue.download(&places)?),
        (vec![4, GUARD], vec![u32::MAX])
    );
    // A bad length is not made good.
    list.set_length_from(&queue, &queue.upload(&[u32::MAX])?)?;
    queue.launch(1, offer(0, &mut list, &mut places))?;
    expect_error(queue.download(&list), InvalidArgument, &["4294967295", "capacity of 2"]);
    Ok(())
}

fn the_host_sets_and_reads_lengths(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    // A large vector is downloaded in two steps.
    for capacity in [6, 100_000] {
        let mut vec = DeviceVec::upload(&queue, &[1, 2, 3, 4, 5], capacity)?;
        let mut other = DeviceVec::with_capacity(&queue, capacity)?;
        assert_eq!((vec.capacity(), other.length().download(&queue)?), (capacity, 0));
        queue.copy(&vec, &mut other)?;
        vec.set_length(&queue, 2)?;
        assert_eq!(queue.download(&vec)?, [1, 2]);
        vec.set_length_from(&queue, &queue.upload(&[4])?)?;
        assert_eq!(queue.download(&vec)?, [1, 2, 3, 4]);
        vec.set_length(&queue, other.length())?;
        let earlier = queue.download_async(&vec);
        vec.clear(&queue)?;
        assert_eq!(pollster::block_on(earlier)?, [1, 2, 3, 4, 5]);
        assert_eq!((queue.download(&vec)?, queue.download(&other)?.len()), (vec![], 5));

        let words = [&(capacity + 1).to_string()[..], "past the capacity"];
        expect_error(other.set_length(&queue, capacity + 1), InvalidArgument, &words);
        expect_error(queue.write(&vec![0; capacity + 1], &mut other), InvalidArgument, &words);
        assert_eq!(queue.download(&other)?, [1, 2, 3, 4, 5]);
        other.set_length_from(&queue, &queue.upload(&[capacity as u32 + 1])?)?;
        expect_error(queue.download(&other), InvalidArgument, &words);
        expect_error(pollster::block_on(queue.download_async(&other)), InvalidArgument, &words);
        expect_error(other.length().download(&queue), InvalidArgument, &words);
    }
    expect_error(DeviceVec::upload(&queue, &[1, 2], 1), InvalidArgument, &["past the capacity"]);
    expect_error(DeviceVec::<u8>::with_capacity(&queue, usize::MAX), InvalidArgument, &["`u32`"]);
    Ok(())
}

fn bad_lengths_fail_and_touch_nothing(subject: &Subject) -> Outcome {
    let healthy = subject.queue()?;
    let mut input = guarded(&healthy, &[1; 8], 8)?;
    let mut out = guarded(&healthy, &[], 6)?;
    let mut transform = |length: u32, words: &[&str]| {
        let queue = subject.queue()?;
        input.set_length_from(&healthy, &healthy.upload(&[length])?)?;
        queue.transform(&input, &mut out, Triple)?;
        let error = expect_error(queue.download(&out), KernelAborted, words);
        assert_eq!(error.kernel_failure().and_then(|failure| failure.item.clone()), None);
        Outcome::Ok(())
    };
    transform(9, &["its range has length 9, which is past its capacity of 8"])?;
    transform(u32::MAX, &["length 4294967295"])?;
    transform(7, &["`out` would get length 7, which is past its capacity of 6"])?;
    // Clearing a vector clears its failure, and so does a kernel that overwrites it.
    out.clear(&healthy)?;
    assert_guards(&healthy, out.storage().0, 0)?;
    let queue = subject.queue()?;
    queue.transform(&input, &mut out, Triple)?;
    expect_error(queue.wait(), KernelAborted, &[]);
    input.set_length(&healthy, 2)?;
    healthy.transform(&input, &mut out, Triple)?;
    assert_eq!(healthy.download(&out)?, [3, 3]);

    // An output that is also read keeps its length, which has to be the launch's.
    let (queue, mut items) = (subject.queue()?, healthy.upload(&[0])?);
    input.set_length(&healthy, 3)?;
    queue.launch(&input, add_and_count(&input, &mut out, &mut items))?;
    expect_error(queue.wait(), KernelAborted, &["`sums` has length 2, but the launch is over 3"]);
    Ok(())
}

#[puna::kernel]
fn before(i: Item, input: Window<u32, 1, 1>, mut out: Out<u32>) {
    out[i] = input.get(i, -1);
}

fn what_cannot_follow_a_length_refuses_it(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut vec, mut plain) = (guarded(&queue, &[1, 2], 4)?, queue.upload(&[0; 4])?);
    let refused = |result: puna::Result<()>, words| expect_error(result, InvalidArgument, &[words]);
    refused(vec.view().slice(..1).map(drop), "its length is on the device");
    refused(vec.view().reshape([2, 2]).map(drop), "its length is on the device");
    refused(vec.view().cast::<u8>().map(drop), "its length is on the device");
    refused(vec.view_mut().split_at(0, 1).map(drop), "its length is on the device");
    refused(puna::Batch::<u32, 2>::new(4, [&vec]).map(drop), "its length on the device");
    refused(queue.copy(&vec, &mut plain), "its length is on the device");
    refused(queue.copy(&plain, &mut vec), "its length is on the device");
    // SAFETY: it does nothing.
    refused(unsafe { queue.enqueue_native(vec.view(), |_, _| Ok(())) }, "cannot take a collection");
    refused(queue.launch(4, before((&vec, Border::Clamp), &mut plain)), "`input` cannot follow");
    let window = (&queue.upload(&[0; 4])?, Border::Clamp);
    refused(queue.launch(&vec, before(window, &mut plain)), "cannot follow a range");
    refused(queue.copy(&vec, &mut guarded(&queue, &[], 3)?), "with as much room");
    refused(queue.transform(&vec, plain.slice_mut(..3)?, Triple), "has 3 elements, but a range");
    refused(queue.transform(&queue.upload(&[0; 5])?, &mut vec, Triple), "has a capacity of 4");

    let growing = queue.launch(vec.length(), select_below(&plain, 9, &mut vec));
    expect_error(growing, Aliased, &["the length of its range"]);
    assert_eq!(queue.download(&vec)?, [1, 2]);
    Ok(())
}

#[puna::kernel]
fn segment_sums(i: Item, segment: PartIn<u32>, mut out: Out<u32>) {
    out[i] = segment.iter().sum();
}

fn segments_end_within_a_vector(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (segments, mut sums) = (Segments::upload(&queue, &[0, 2, 3])?, queue.alloc(2)?);
    let mut vec = guarded(&queue, &[1, 2, 4], 9)?;
    queue.launch(&segments, segment_sums((&vec, &segments), &mut sums))?;
    assert_eq!(queue.download(&sums)?, [3, 4]);
    vec.set_length(&queue, 2)?;
    queue.launch(&segments, segment_sums((&vec, &segments), &mut sums))?;
    expect_error(queue.wait(), KernelAborted, &["`segment` has length 2, but its segments need 3"]);
    Ok(())
}

fn a_batch_and_a_vector_share_a_launch(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let rows = (0..300).map(|row| queue.upload(&[row, 1])).collect::<puna::Result<Vec<_>>>()?;
    let batch = puna::Batch::<u32, 2>::new(2, &rows)?;
    let short = guarded(&queue, &[0; 7], rows.len())?;
    for (range, length) in [(rows.len().into(), rows.len()), (short.length(), 7)] {
        let mut sums = guarded(&queue, &[], 400)?;
        queue.launch(range, segment_sums((&batch, Along([1])), &mut sums))?;
        assert_same(&queue.download(&sums)?, &Vec::from_iter(1..=length as u32));
        assert_guards(&queue, sums.storage().0, length)?;
    }
    Ok(())
}
