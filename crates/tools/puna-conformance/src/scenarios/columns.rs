//! Collections that keep their rows as a struct of arrays.

use puna::ErrorKind::{Aliased, InvalidArgument, KernelAborted};
use puna::prelude::*;
use puna::{DeviceSoa, Element, HostSoa, Soa, Value};

use crate::kit::{Gate, Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    rows_and_scalars_go_to_the_device_and_back,
    a_pipeline_of_rows_is_queued_before_any_length_is_known,
    one_launch_reads_some_columns_and_writes_others,
    frames_append_large_and_generic_rows,
    a_full_collection_fails_or_drops_rows,
    the_columns_of_a_collection_have_one_length,
];

/// As a struct it has padding, and Rust reorders its fields.
#[derive(Clone, Copy, Debug, PartialEq, Value, Soa)]
#[scalars(run: u8, event: u64, origin: [f32; 2])]
struct Hit {
    layer: u8,
    id: u32,
    place: [f32; 2],
    time: u64,
}

#[puna::func]
fn hit(id: u32) -> Hit {
    Hit { layer: id as u8, id, place: [id as f32, -0.5], time: (id as u64) << 33 }
}

fn hits(ids: impl IntoIterator<Item = u32>) -> puna::Result<HostSoa<Hit>> {
    HostSoa::from_rows(&Vec::from_iter(ids.into_iter().map(hit)))
}

fn sorted_rows(queue: &Queue, hits: &DeviceSoa<Hit>) -> puna::Result<Vec<Hit>> {
    let mut rows = Vec::from_iter(hits.download(queue)?.iter());
    rows.sort_by_key(|row| row.id);
    Ok(rows)
}

fn rows_and_scalars_go_to_the_device_and_back(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for length in [0, 1, 64, 257, 5000] {
        let (mut host, rows) =
            (HostSoa::<Hit>::with_capacity(0)?, Vec::from_iter((0..length).map(hit)));
        let scalars = host.columns_mut();
        (*scalars.run, *scalars.event, *scalars.origin) = (7, u64::MAX - 1, [1.0, 2.0]);
        // Growing keeps the scalars.
        rows.iter().try_for_each(|&row| host.push(row))?;
        let mut roomier = DeviceSoa::with_capacity(&queue, host.capacity() + 3)?;
        roomier.write(&queue, &host)?;
        for mut device in [DeviceSoa::upload(&queue, &host)?, roomier] {
            assert_eq!(device.length().download(&queue)?, rows.len());
            assert_same(&queue.download(device.columns().time)?, host.columns().time);
            let earlier = device.download_async(&queue);
            device.clear(&queue)?;
            let (back, cleared) = (pollster::block_on(earlier)?, device.download(&queue)?);
            assert_same(&Vec::from_iter(back.iter()), &rows);
            assert_eq!((back.get(0), back.get(rows.len())), (rows.first().copied(), None));
            let HitColumns { run, event, origin, layer, place, .. } = back.columns();
            assert_eq!((*run, *event, *origin), (7, u64::MAX - 1, [1.0, 2.0]));
            assert_eq!((layer.as_ptr().addr() % 64, place.as_ptr().addr() % 64), (0, 0));
            assert_eq!((cleared.len(), *cleared.columns().event), (0, 0));
        }
    }
    Ok(())
}

#[puna::kernel]
fn select_below(i: Item, all: HitIn<'_>, limit: u32, mut kept: HitAppend<'_>) {
    if all.id[i] < limit {
        kept.push(i, all.row(i));
    }
}

#[derive(puna::Arguments)]
struct Reversal<'a> {
    from: HitTable<'a>,
    to: HitOut<'a>,
}

#[puna::kernel]
fn reverse(i: Item, mut hits: Reversal<'_>) {
    hits.to.set(i, hits.from.row(hits.from.len() - 1 - i.index()));
}

#[puna::kernel]
fn delay(i: Item, mut hits: HitOut<'_>) {
    hits.time[i] += hits.event() + hits.row(i).layer as u64;
}

fn a_pipeline_of_rows_is_queued_before_any_length_is_known(subject: &Subject) -> Outcome {
    let ([queue, other], capacity) = (subject.queues()?, subject.at_most(100_003));
    let all = DeviceSoa::upload(&queue, &hits((0..capacity as u32).rev())?)?;
    let mut kept = DeviceSoa::with_capacity(&queue, capacity)?;
    let mut reversed = DeviceSoa::<Hit>::with_capacity(&queue, capacity + 9)?;
    queue.fill(reversed.columns_mut().event, 1000)?;
    for length in [0, 1, 65, 1029, capacity as u32, 3] {
        let gate = Gate::on(&queue)?;
        kept.clear(&queue)?;
        queue.launch(&all, select_below(&all, length, &mut kept))?;
        other.launch(&kept, reverse(&mut ReversalArgs { from: &kept, to: &mut reversed }))?;
        queue.launch(reversed.length(), delay(&mut reversed))?;
        gate.open();

        assert_same(&sorted_rows(&other, &kept)?, &Vec::from_iter((0..length).map(hit)));
        let delayed = |row: Hit| Hit { time: row.time + 1000 + u64::from(row.layer), ..row };
        let expected = Vec::from_iter(kept.download(&other)?.iter().rev().map(delayed));
        assert_same(&Vec::from_iter(reversed.download(&other)?.iter()), &expected);
    }
    Ok(())
}

#[puna::kernel]
fn stamp(i: Item, id: In<u32>, layer: Table<u8>, mut time: Out<u64>, mut latest: Max<u64>) {
    time[i] = id[i] as u64 + layer[layer.len() - 1] as u64;
    latest.add(i, time[i]);
}

fn one_launch_reads_some_columns_and_writes_others(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut device = DeviceSoa::with_capacity(&queue, 300)?;
    device.write(&queue, &hits([5, 9, 2])?)?;
    let (all, HitColumns { id, layer, time, event, .. }) = (device.length(), device.columns_mut());
    queue.launch(all, stamp(id, layer, time, event))?;
    let back = device.download(&queue)?;
    assert_eq!((back.columns().time, *back.columns().event), (&[7, 11, 4][..], 11));
    assert_eq!(back.columns().id, [5, 9, 2]);
    let mut ids = DeviceVec::upload(&queue, &[1], 301)?;
    queue.copy(device.columns().id, &mut ids)?;
    assert_eq!(queue.download(&ids)?, [5, 9, 2]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Value, Soa)]
struct Sample<T, const N: usize> {
    owner: u16,
    values: [T; N],
}

#[puna::kernel]
fn sample<T: Number + Element, const N: usize>(
    mut frame: Frame1<32>,
    count: usize,
    mut samples: SampleAppend<'_, T, N>,
) {
    let owner = frame.index();
    frame.for_range(count, |p| {
        samples.push(p, Sample { owner: owner as u16, values: [p.index().cast(); N] });
    });
}

fn frames_append_large_and_generic_rows(subject: &Subject) -> Outcome {
    fn check<T: Number + Element + Ord + std::fmt::Debug, const N: usize>(
        queue: &Queue,
    ) -> Outcome {
        let mut samples = DeviceSoa::with_capacity(queue, 3 * 70)?;
        queue.launch(Frames([3]), sample::<T, N>(70, &mut samples))?;
        let mut rows = Vec::from_iter(samples.download(queue)?.iter());
        rows.sort_by_key(|row| (row.owner, row.values));
        let expected = |k: usize| Sample { owner: (k / 70) as u16, values: [(k % 70).cast(); N] };
        assert_same(&rows, &Vec::from_iter((0..3 * 70).map(expected)));
        Ok(())
    }
    let queue = subject.queue()?;
    check::<u8, 1>(&queue)?;
    check::<u32, 25>(&queue)
}

#[puna::kernel]
fn offer(i: Item, mut hits: HitAppend<'_>, mut places: Out<u32>) {
    places[i] = hits.try_push(i, hit(i.index() as u32)).map_or(u32::MAX, |place| place as u32);
}

fn a_full_collection_fails_or_drops_rows(subject: &Subject) -> Outcome {
    let (queue, items) = (subject.queue()?, subject.at_most(50_000));
    let (mut few, mut places) = (DeviceSoa::with_capacity(&queue, 70)?, queue.alloc(items)?);
    queue.launch(items, offer(&mut few, &mut places))?;
    let (rows, places) = (few.download(&queue)?, queue.download(&places)?);
    assert_eq!((rows.len(), places.iter().filter(|&&place| place != u32::MAX).count()), (70, 70));
    let is_in_place =
        |(at, row): (usize, Hit)| row == hit(row.id) && places[row.id as usize] == at as u32;
    assert!(rows.iter().enumerate().all(is_in_place));

    let (failing, all) = (subject.queue()?, DeviceSoa::upload(&queue, &hits(0..1)?)?);
    failing.launch(&all, select_below(&all, 1, &mut few))?;
    let words = ["appended more than the 70 elements that fit"];
    let error = expect_error(few.download(&failing), KernelAborted, &words);
    assert_eq!(
        error.kernel_failure().and_then(|failure| failure.parameter.as_deref()),
        Some("kept")
    );
    // Writing it whole clears the failure.
    few.write(&queue, &hits([4])?)?;
    assert_eq!(sorted_rows(&queue, &few)?, [hit(4)]);
    expect_error(queue.launch(few.length(), select_below(&all, 1, &mut few)), Aliased, &[]);
    Ok(())
}

#[puna::kernel]
fn number(i: Item, mut id: Out<u32>) {
    id[i] = i.index() as u32;
}

fn the_columns_of_a_collection_have_one_length(subject: &Subject) -> Outcome {
    let host = hits([1, 2, 3])?;
    let uneven = HostSoa::<Hit>::from_columns(HitColumns { time: &[1, 2], ..host.columns() });
    expect_error(uneven, InvalidArgument, &["column `time` has 2 elements, but `layer` has 3"]);
    expect_error(HostSoa::<Hit>::with_capacity(usize::MAX), InvalidArgument, &["`u32`"]);

    let queue = subject.queue()?;
    let mut device = DeviceSoa::with_capacity(&queue, 4)?;
    device.write(&queue, &host)?;
    let past = ["a length of 5 is past the capacity of 4"];
    expect_error(device.write(&queue, &hits(0..5)?), InvalidArgument, &past);
    expect_error(queue.write(&[1], device.columns_mut().id), InvalidArgument, &["one length"]);
    assert_same(&sorted_rows(&queue, &device)?, &[1, 2, 3].map(hit));

    // A kernel that overwrites one column cannot give it a length of its own.
    let failing = subject.queue()?;
    failing.launch(2, number(device.columns_mut().id))?;
    expect_error(failing.wait(), KernelAborted, &["`id` has length 3, but the launch is over 2"]);

    device.clear(&queue)?;
    device.set_length_from(&queue, &queue.upload(&[5])?)?;
    expect_error(device.download(&queue), InvalidArgument, &past);
    let failing = subject.queue()?;
    failing.launch(device.length(), delay(&mut device))?;
    expect_error(failing.wait(), KernelAborted, &["length 5, which is past its capacity of 4"]);
    Ok(())
}
