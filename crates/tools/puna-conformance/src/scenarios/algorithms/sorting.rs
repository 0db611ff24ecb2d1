//! Sorts and searches agree with `std`, to the bit.

use std::cmp::Ordering;

use puna::bytemuck::{cast_slice, pod_collect_to_vec};
use puna::prelude::*;
use puna::{Element, ErrorKind, SharedSlice};

use crate::kit::{Gate, Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    integers_are_sorted_at_each_boundary,
    a_long_list_is_sorted,
    floats_take_their_total_order_and_equal_keys_keep_theirs,
    keys_and_values_of_other_widths_are_sorted,
    a_frame_sorts_stably,
    lower_bound_follows_the_order_of_sort,
    gather_checks_its_indices,
    unique_keeps_the_first_of_each_run,
    a_vector_is_sorted_up_to_its_length,
    keys_and_values_need_one_length,
];

/// `len` elements of random bits, which are the same for each `seed`.
pub(super) fn scrambled<T: Element>(len: usize, seed: u64) -> Vec<T> {
    let word = |index: u64| {
        let mixed = (index + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 29
    };
    let words = Vec::from_iter((1..).map(word).take((len * size_of::<T>()).div_ceil(8)));
    pod_collect_to_vec(&cast_slice::<u64, u8>(&words)[..len * size_of::<T>()])
}

/// Every other one is a zero, an infinity, a NaN or the like, of either sign.
fn awkward_floats(len: usize, seed: u64) -> Vec<f32> {
    const AWKWARD: [u32; 7] =
        [0, 1, 0x3f80_0000, 0x7f80_0000, 0x7f80_0001, 0x7fc0_0000, 0x7fff_ffff];
    let float = |bits: u32| match bits % 2 {
        0 => f32::from_bits(AWKWARD[bits as usize % AWKWARD.len()] | bits & 1 << 31),
        _ => f32::from_bits(bits),
    };
    scrambled(len, seed).into_iter().map(float).collect()
}

#[track_caller]
fn assert_same_bits<T: Element>(found: &[T], expected: &[T]) {
    assert_same(cast_slice::<T, u8>(found), cast_slice(expected));
}

/// The list lies between two elements that must stay as they are.
fn check_sort(queue: &Queue, keys: &[u32]) -> Outcome {
    let mut expected = [&[u32::MAX], keys, &[0]].concat();
    let mut buffer = queue.upload(&expected)?;
    queue.sort(buffer.slice_mut(1..keys.len() + 1)?)?;
    expected[1..=keys.len()].sort_unstable();
    assert_same(&queue.download(&buffer)?, &expected);
    Ok(())
}

fn check_sort_by_key<K: Number, V: Element>(
    queue: &Queue,
    keys: Vec<K>,
    compare: fn(&K, &K) -> Ordering,
) -> Outcome {
    let values = scrambled::<V>(keys.len(), 9);
    let (mut key_buffer, mut value_buffer) = (queue.upload(&keys)?, queue.upload(&values)?);
    queue.sort_by_key(&mut key_buffer, &mut value_buffer)?;
    let mut rows = Vec::from_iter(keys.into_iter().zip(values));
    rows.sort_by(|a, b| compare(&a.0, &b.0));
    let (keys, values): (Vec<K>, Vec<V>) = rows.into_iter().unzip();
    assert_same_bits(&queue.download(&key_buffer)?, &keys);
    assert_same_bits(&queue.download(&value_buffer)?, &values);
    Ok(())
}

fn integers_are_sorted_at_each_boundary(subject: &Subject) -> Outcome {
    // Those of a team, a tile, and a chunk on the CPU.
    let lengths: &[usize] = match subject.is_interpreter() {
        true => &[0, 4097],
        false => &[0, 1, 2, 255, 256, 257, 4095, 4096, 4097, 16_384, 16_385],
    };
    let queue = subject.queue()?;
    for &len in lengths {
        check_sort(&queue, &scrambled(len, 1))?;
    }
    // Few different digits fill the CPU's runs exactly, and the greatest key is the one that pads a tile.
    check_sort(&queue, &[u32::MAX, 0, 0x0100_00ff].repeat(256))
}

fn a_long_list_is_sorted(subject: &Subject) -> Outcome {
    subject.require(!subject.is_interpreter(), "a device that runs millions of items")?;
    // Each of up to 12 chunks for each multiprocessor gets a second tile.
    let len = subject.device().properties().multiprocessors.max(2) * 12 * 4096 + 1;
    let keys = scrambled::<u32>(len, 2).into_iter().map(|key| key & 0xff03_00ff);
    check_sort_by_key::<u32, u32>(&subject.queue()?, keys.collect(), Ord::cmp)
}

fn floats_take_their_total_order_and_equal_keys_keep_theirs(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for len in [0, 1, subject.at_most(20_000)] {
        check_sort_by_key::<f32, f32>(&queue, awkward_floats(len, 3), f32::total_cmp)?;
    }
    let (mut keys, mut values) = (queue.upload(&[2.0f32, 1.0])?, queue.alloc::<f32, 1>(3)?);
    let refusal = queue.sort_by_key(&mut keys, &mut values);
    expect_error(refusal, ErrorKind::InvalidArgument, &["values", "has 3 elements, and needs 2"]);
    assert_eq!(queue.download(&keys)?, [2.0, 1.0]);
    Ok(())
}

fn keys_and_values_of_other_widths_are_sorted(subject: &Subject) -> Outcome {
    let (queue, len) = (subject.queue()?, subject.at_most(4500));
    check_sort_by_key::<i8, [u16; 3]>(&queue, scrambled(len, 4), Ord::cmp)?;
    // The keys come in pairs that differ in their lower half at most.
    let wide =
        scrambled::<i64>(len / 2, 5).into_iter().flat_map(|key| [key, key ^ key >> 40 & 0x100]);
    check_sort_by_key::<i64, u32>(&queue, wide.collect(), Ord::cmp)
}

/// Sorts each segment by its keys into shared storage, and by their low bits into a part.
#[puna::kernel]
fn sort_twice(
    mut frame: Frame1<48>,
    keys: PartIn<f32>,
    mut order: SharedSlice<u32>,
    mut by_keys: Part<u32>,
    mut by_bits: Part<u32>,
) {
    frame.sort_order(&mut order, keys.len(), |k| keys[k]);
    frame.for_range(keys.len(), |p| by_keys[p] = order[p]);
    frame.sort_order(&mut by_bits, keys.len(), |k| (keys[k].to_bits() as i64) << 61);
}

fn a_frame_sorts_stably(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let lengths = [0, 1, 2, 3, 47, 48, 49, 64, 65, 300];
    let segments = queue.segments_from_lengths(&queue.upload(&lengths)?, 579)?;
    let keys = awkward_floats(579, 6);
    let (input, mut by_keys, mut by_bits) =
        (queue.upload(&keys)?, queue.alloc(579)?, queue.alloc(579)?);
    let sort = |room: usize, by_keys: &mut Buffer<u32>, by_bits: &mut Buffer<u32>| {
        let call =
            sort_twice((&input, &segments), room, (by_keys, &segments), (by_bits, &segments));
        queue.launch(&segments, call)
    };
    sort(300, &mut by_keys, &mut by_bits)?;
    let sorted = |compare: fn(&f32, &f32) -> Ordering| {
        let (mut orders, mut rest) = (Vec::new(), &keys[..]);
        for length in lengths {
            let (own, mut order) = (rest, Vec::from_iter(0..length));
            order.sort_by(|&a, &b| compare(&own[a as usize], &own[b as usize]));
            orders.extend(order);
            rest = &own[length as usize..];
        }
        orders
    };
    assert_same(&queue.download(&by_keys)?, &sorted(f32::total_cmp));
    let low_bits =
        |a: &f32, b: &f32| (i64::from(a.to_bits()) << 61).cmp(&(i64::from(b.to_bits()) << 61));
    assert_same(&queue.download(&by_bits)?, &sorted(low_bits));

    sort(299, &mut by_keys, &mut by_bits)?;
    let error =
        expect_error(queue.wait(), ErrorKind::KernelAborted, &["300 positions", "room for 299"]);
    assert!(error.to_string().contains(file!()), "{error}");
    Ok(())
}

fn lower_bound_follows_the_order_of_sort(subject: &Subject) -> Outcome {
    let (queue, wanted) = (subject.queue()?, awkward_floats(120, 7));
    let (needles, mut places) =
        (queue.upload(&wanted)?.into_shape([3, 40])?, queue.alloc([3, 40])?);
    for len in [0, 1, 2, 1000] {
        let mut sorted = awkward_floats(len, 8);
        sorted.sort_by(f32::total_cmp);
        queue.lower_bound(&queue.upload(&sorted)?, &needles, &mut places)?;
        let place =
            |needle| sorted.partition_point(|element| element.total_cmp(needle).is_lt()) as u32;
        assert_same(&queue.download(&places)?, &Vec::from_iter(wanted.iter().map(place)));
    }
    Ok(())
}

fn gather_checks_its_indices(subject: &Subject) -> Outcome {
    let gather = |source: &[[u16; 3]], indices: &[i32]| {
        let queue = subject.queue()?;
        let mut out = queue.alloc(indices.len())?;
        queue.gather(&queue.upload(source)?, &queue.upload(indices)?, &mut out)?;
        queue.download(&out)
    };
    let source = scrambled(5, 10);
    assert_eq!(gather(&source, &[4, 0, 4, 2])?, [4, 0, 4, 2].map(|index| source[index]));
    assert!(gather(&[], &[])?.is_empty());
    expect_error(
        gather(&source, &[1, 5]),
        ErrorKind::KernelAborted,
        &["index 5", "has 5 elements"],
    );
    expect_error(gather(&source, &[-1, 3]), ErrorKind::KernelAborted, &["index -1"]);
    expect_error(gather(&[], &[0]), ErrorKind::KernelAborted, &["has 0 elements"]);
    Ok(())
}

fn unique_keeps_the_first_of_each_run(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    // Those of an item's stretch and of a tile. At the last, each of up to 8 chunks for each multiprocessor has two tiles.
    let long = subject.device().properties().multiprocessors * 8 * 2048 + 1;
    let mut out = DeviceVec::with_capacity(&queue, subject.at_most(long))?;
    for len in [0, 1, 8, 9, 2047, 2048, 2049, long].map(|len| subject.at_most(len)) {
        let runs = awkward_floats(len, 11).into_iter().zip(scrambled::<u8>(len, 12));
        let floats = runs.flat_map(|(float, run)| std::iter::repeat_n(float, run as usize % 4 + 1));
        let mut floats = Vec::from_iter(floats.take(len));
        queue.unique(&DeviceVec::upload(&queue, &floats, len + 3)?, &mut out)?;
        floats.dedup_by_key(|float| float.to_bits());
        assert_same_bits(&queue.download(&out)?, &floats);
    }
    let mut pair = DeviceVec::with_capacity(&queue, 2)?;
    let failing = subject.queue()?;
    failing.unique(&failing.upload(&[1i8, 2, 1])?, &mut pair)?;
    expect_error(failing.download(&pair), ErrorKind::KernelAborted, &["length 3", "capacity of 2"]);
    queue.unique(&queue.upload(&[1, 1, -1])?, &mut pair)?;
    assert_eq!(queue.download(&pair)?, [1, -1]);
    Ok(())
}

/// A vector of the first `len` elements of `room`, which holds the rest too.
pub(super) fn shortened<T: Element>(
    queue: &Queue,
    room: &[T],
    len: usize,
) -> puna::Result<DeviceVec<T>> {
    let mut vec = DeviceVec::upload(queue, room, room.len())?;
    vec.set_length_from(queue, &queue.upload(&[len as u32])?)?;
    Ok(vec)
}

fn a_vector_is_sorted_up_to_its_length(subject: &Subject) -> Outcome {
    let (queue, capacity) = (subject.queue()?, subject.at_most(70_000));
    let (keys, values) = (scrambled::<i8>(capacity, 13), scrambled::<u64>(capacity - 1, 14));
    for len in [0, 1, subject.at_most(4100) - 3, capacity - 1] {
        let (mut key_vec, mut value_vec) =
            (shortened(&queue, &keys, len)?, shortened(&queue, &values, len)?);
        let mut places = DeviceVec::with_capacity(&queue, capacity)?;
        let wanted = shortened(&queue, &[0, i8::MAX, 5], 2)?;
        // Nothing runs until all is queued, so nothing can have asked for a length.
        let gate = Gate::on(&queue)?;
        queue.sort_by_key(&mut key_vec, &mut value_vec)?;
        queue.lower_bound(&key_vec, &wanted, &mut places)?;
        gate.open();

        let (mut keys, mut values) = (keys.clone(), values.clone());
        let mut rows = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()).take(len));
        rows.sort_by_key(|row| row.0);
        for (position, row) in rows.into_iter().enumerate() {
            (keys[position], values[position]) = row;
        }
        assert_same(&queue.download(key_vec.storage().0)?, &keys);
        assert_same(&queue.download(value_vec.storage().0)?, &values);
        let place = |bound| keys[..len].partition_point(|&key| key < bound) as u32;
        assert_eq!(queue.download(&places)?, [0, i8::MAX].map(place));
    }
    let mut keys = shortened(&queue, &[3i8, -1, 2, 0], 3)?;
    queue.sort(&mut keys)?;
    assert_eq!(queue.download(keys.storage().0)?, [-1, 2, 3, 0]);
    Ok(())
}

fn keys_and_values_need_one_length(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut keys = shortened(&queue, &[3i8, -1, 2, 0], 3)?;
    let mut plain = queue.upload(&[10u32, 11, 12, 13, 14])?;
    let refusal = queue.sort_by_key(&mut keys, plain.slice_mut(..3)?);
    expect_error(refusal, ErrorKind::InvalidArgument, &["has 3 elements, and may need 4"]);
    queue.sort_by_key(&mut keys, &mut plain)?;
    assert_eq!(queue.download(&plain)?, [11, 12, 10, 13, 14]);

    let mut values = shortened(&queue, &[10u32, 11, 12, 13], 2)?;
    queue.sort_by_key(&mut keys, &mut values)?;
    expect_error(queue.download(&values), ErrorKind::KernelAborted, &["length 2, and needs 3"]);
    Ok(())
}
