//! Shared storage that items update anywhere, that `once` writes freely, or whose length the launch gives.

use puna::ErrorKind::{Compile, InvalidArgument, KernelAborted};
use puna::prelude::*;
use puna::{SharedAtomic, SharedSlice};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    every_atomic_works_on_shared_storage,
    labels_spread_through_a_part_until_none_changes,
    shared_slices_have_the_lengths_of_their_launch,
];

const FRAME: usize = 70;

#[puna::kernel]
fn tally(mut frame: Frame1<FRAME>, input: In<u32>, mut out: FrameOut<[u32; 11]>) {
    let (mut words, mut reals) = (frame.shared_array::<u32, 9>(), frame.shared_array::<f32, 2>());
    let mut marks = frame.shared::<i32>();
    frame.once(|_| (words[1], words[3], reals[1]) = (u32::MAX, u32::MAX, -1.0));
    let swapped = frame.map(|i| {
        let number = input[i];
        words.at(i, 0).fetch_sub(number);
        words.at(i, 1).fetch_min(number);
        words.at(i, 2).fetch_max(number);
        words.at(i, 3).fetch_and(number | 0xf0f0);
        words.at(i, 4).fetch_or(number & 0x0f0f);
        words.at(i, 5).fetch_xor(number);
        reals.at(i, 0).fetch_add((number % 16) as f32);
        reals.at(i, 1).fetch_max((number % 1000) as f32);
        marks.at(i, number as usize % 3).fetch_add(-1);
        if words.at(i, 6).compare_exchange(0, 1) == 0 {
            words.at(i, 7).fetch_add(1);
        }
        words.at(i, 8).swap(number)
    });
    // Each number was swapped out, but for the one that is left.
    let all = frame.sum(&swapped) + words[8];
    let (sum, most, marked) = (reals[0] as u32, reals[1] as u32, -marks[2] as u32);
    let found = [
        words[0], words[1], words[2], words[3], words[4], words[5], words[7], all, sum, most,
        marked,
    ];
    frame.store(&mut out, found);
}

fn every_atomic_works_on_shared_storage(subject: &Subject) -> Outcome {
    let (queue, numbers) = (subject.queue()?, pattern(3 * FRAME + 2, 1));
    let mut out = queue.alloc(4)?;
    queue.launch(numbers.len(), tally(&queue.upload(&numbers)?, &mut out))?;
    let expected = numbers.chunks(FRAME).map(|numbers| {
        let fold = |first, step: fn(u32, u32) -> u32| numbers.iter().copied().fold(first, step);
        [
            fold(0, u32::wrapping_sub),
            fold(u32::MAX, Ord::min),
            fold(0, Ord::max),
            fold(u32::MAX, |all, number| all & (number | 0xf0f0)),
            fold(0, |any, number| any | (number & 0x0f0f)),
            fold(0, |odd, number| odd ^ number),
            1,
            fold(0, u32::wrapping_add),
            fold(0, |sum, number| sum + number % 16),
            fold(0, |most, number| Ord::max(most, number % 1000)),
            fold(0, |count, number| count + u32::from(number % 3 == 2)),
        ]
    });
    assert_same(&queue.download(&out)?, &Vec::from_iter(expected));
    Ok(())
}

/// Gives both the lesser of their labels, and returns whether they differed.
#[puna::func]
fn join<const R: usize>(i: Item<R>, labels: SharedAtomic<u32>, one: usize, other: usize) -> bool {
    let label = labels.at(i, one).load();
    let found = labels.at(i, other).fetch_min(label);
    labels.at(i, one).fetch_min(found);
    found != label
}

/// Labels each run of linked elements with the position of its first.
#[puna::kernel]
fn label_runs(mut frame: Frame1<32>, is_linked: PartIn<u8>, mut labels: Part<u32>) {
    frame.for_range(labels.len(), |p| labels[p] = p.index() as u32);
    let mut changes = frame.shared_array::<u32, 1>();
    loop {
        frame.for_range(labels.len(), |p| {
            let here = p.index();
            if here > 0 && is_linked[p] != 0 && join(p, labels.atomic(), here - 1, here) {
                changes.at(p, 0).store(1);
            }
        });
        if changes[0] == 0 {
            break;
        }
        changes[0] = 0;
    }
}

fn labels_spread_through_a_part_until_none_changes(subject: &Subject) -> Outcome {
    let (queue, offsets) = (subject.queue()?, [0, 5, 5, 105, 137]);
    let links = Vec::from_iter(pattern(137, 2).iter().map(|number| u8::from(number % 5 > 0)));
    let (modules, mut labels) = (Segments::upload(&queue, &offsets)?, queue.alloc(137)?);
    queue.launch(
        &modules,
        label_runs((&queue.upload(&links)?, &modules), (&mut labels, &modules)),
    )?;
    let mut expected = Vec::new();
    for pair in offsets.windows(2) {
        let mut label = 0;
        for (position, &link) in (0..).zip(&links[pair[0]..pair[1]]) {
            label = if link == 0 { position } else { label };
            expected.push(label);
        }
    }
    assert_same(&queue.download(&labels)?, &expected);
    Ok(())
}

/// Tells each item how many of its frame share its key, and which of the keys in use that is.
#[puna::kernel]
fn count_keys(
    mut frame: Frame1<FRAME>,
    keys: In<u32>,
    mut numbers: SharedSlice<u8>,
    mut counts: SharedSlice<u32>,
    mut out: Out<[u32; 2]>,
) {
    frame.for_each(|i| _ = counts.at(i, keys[i] as usize).fetch_add(1));
    frame.once(|_| {
        for key in 1..numbers.len() {
            numbers[key] = numbers[key - 1] + u8::from(counts[key - 1] > 0);
        }
    });
    frame.for_range(counts.len(), |p| counts[p] *= 2);
    frame.for_each(|i| {
        out[i] = [counts[keys[i] as usize] / 2, u32::from(numbers[keys[i] as usize])]
    });
}

#[puna::kernel]
fn frameless(_: Item, _slots: SharedSlice<u32>) {}

fn shared_slices_have_the_lengths_of_their_launch(subject: &Subject) -> Outcome {
    let (queue, most) = (subject.queue()?, subject.device().properties().shared_bytes_per_block);
    let launch = |keys: &[u32], [numbers, counts]: [usize; 2]| {
        let mut out = queue.alloc(keys.len())?;
        queue.launch(keys.len(), count_keys(&queue.upload(keys)?, numbers, counts, &mut out))?;
        queue.download(&out)
    };
    for length in [1, 13, 1001] {
        let keys = Vec::from_iter(pattern(5 * FRAME - 1, 3).iter().map(|key| (key >> 9) % length));
        let expected = keys.chunks(FRAME).flat_map(|frame| {
            let used = std::collections::BTreeSet::from_iter(frame);
            let count = |key| frame.iter().filter(|&other| other == key).count() as u32;
            frame.iter().map(move |key| [count(key), used.range::<u32, _>(..key).count() as u32])
        });
        assert_same(&launch(&keys, [length as usize; 2])?, &Vec::from_iter(expected));
    }
    for lengths in [[1, most / 4], [most + 1, 1], [1, usize::MAX / 2], [usize::MAX; 2]] {
        let words = ["bytes of shared memory", &most.to_string()];
        expect_error(launch(&[0], lengths), InvalidArgument, &words);
    }
    expect_error(queue.launch(1, frameless(4)), Compile, &["only a frame kernel"]);
    expect_error(launch(&[0], [0, 0]), KernelAborted, &["out of bounds for length 0"]);
    Ok(())
}
