//! Reductions, scans, compaction and histograms over views of any shape and over vectors, against loops on the host.

use puna::ErrorKind;
use puna::algorithms::{Operator, Plus, Transform};
use puna::prelude::*;

use super::algorithms::{Below, Chain, running};
use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    scans_work_in_place_and_at_any_alignment,
    a_long_scan_joins_its_stretches,
    large_elements_are_reduced_and_scanned,
    an_exclusive_scan_leaves_out_the_last_element,
    views_with_gaps_reduce_in_row_major_order,
    two_inputs_reduce_in_pairs,
    an_extreme_is_found_where_it_first_occurs,
    an_extreme_ignores_nans,
    integers_fall_in_exact_bins,
    vectors_are_inputs_and_outputs,
    vectors_that_do_not_fit_fail,
    a_preparation_changes_nothing,
];

/// Around a run, and the tiles of the CPU and of other devices.
const LENGTHS: [usize; 13] = [0, 1, 15, 16, 17, 1023, 1024, 1025, 4095, 4096, 4097, 8192, 8209];
const INITIAL: u32 = 0x3_0007;

fn lengths(subject: &Subject) -> Vec<usize> {
    if subject.is_interpreter() { vec![0, 17, 4097] } else { LENGTHS.into() }
}

fn chained(numbers: impl IntoIterator<Item = u32>) -> u32 {
    numbers.into_iter().fold(INITIAL, |first, second| Chain.combine(first, second))
}

fn chained_before_each(numbers: &[u32]) -> Vec<u32> {
    running(&[&[INITIAL], numbers].concat()[..numbers.len()], Chain)
}

fn scans_work_in_place_and_at_any_alignment(subject: &Subject) -> Outcome {
    let (queue, guard) = (subject.queue()?, [7; 4]);
    for (turn, length) in lengths(subject).into_iter().enumerate() {
        let (numbers, skipped) = (pattern(length, 1), 4 - turn % 2 * (turn % 3));
        let guarded = |numbers: &[u32]| [&guard[..skipped], numbers, &guard].concat();
        let (mut values, mut total) = (queue.upload(&guarded(&numbers))?, queue.alloc(1)?);
        let part = skipped..skipped + length;
        queue.reduce(values.slice(part.clone())?, &mut total, INITIAL, Chain)?;
        assert_eq!(queue.download(&total)?, [chained(numbers.iter().copied())]);
        queue.inclusive_scan_in_place(values.slice_mut(part.clone())?, Chain)?;
        let scanned = running(&numbers, Chain);
        assert_same(&queue.download(&values)?, &guarded(&scanned));
        queue.exclusive_scan_in_place(values.slice_mut(part)?, INITIAL, Chain)?;
        assert_same(&queue.download(&values)?, &guarded(&chained_before_each(&scanned)));
    }
    Ok(())
}

/// The CPU gives each core one stretch of a long input of integers.
fn a_long_scan_joins_its_stretches(subject: &Subject) -> Outcome {
    subject.require(subject.device().runs_on_host(), "the CPU")?;
    let (queue, cores) = (subject.queue()?, subject.device().properties().multiprocessors);
    for length in [cores << 16, (cores << 16) + 1] {
        let numbers = pattern(length, 7);
        let (mut values, mut out) = (queue.upload(&numbers)?, queue.alloc(length)?);
        queue.exclusive_scan(&values, &mut out, INITIAL, Chain)?;
        assert_same(&queue.download(&out)?, &chained_before_each(&numbers));
        queue.inclusive_scan_in_place(&mut values, Chain)?;
        assert_same(&queue.download(&values)?, &running(&numbers, Chain));
    }
    Ok(())
}

/// Chains each component.
#[derive(Clone, Copy, puna::Value)]
struct ChainEach;

#[puna::func]
impl Operator<[u32; 5]> for ChainEach {
    fn combine(self, first: [u32; 5], second: [u32; 5]) -> [u32; 5] {
        std::array::from_fn(|k| Chain.combine(first[k], second[k]))
    }
}

fn large_elements_are_reduced_and_scanned(subject: &Subject) -> Outcome {
    let (queue, numbers) = (subject.queue()?, pattern(subject.at_most(4133), 2));
    let spread = |numbers: &[u32]| Vec::from_iter(numbers.iter().map(|&number| [number; 5]));
    let (input, mut total) = (queue.upload(&spread(&numbers))?, queue.alloc(1)?);
    let mut out = queue.alloc_like(&input)?;
    queue.inclusive_scan(&input, &mut out, ChainEach)?;
    assert_same(&queue.download(&out)?, &spread(&running(&numbers, Chain)));
    queue.reduce(&input, &mut total, [INITIAL; 5], ChainEach)?;
    assert_eq!(queue.download(&total)?, [[chained(numbers); 5]]);
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
struct CheckedPlus;

#[puna::func]
impl Operator<u32> for CheckedPlus {
    fn combine(self, first: u32, second: u32) -> u32 {
        assert!(first <= u32::MAX - second, "the sum overflows");
        first + second
    }
}

fn an_exclusive_scan_leaves_out_the_last_element(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for length in [2, 32, 4096] {
        let mut values = queue.upload(&[vec![1; length - 1], vec![u32::MAX]].concat())?;
        queue.exclusive_scan_in_place(&mut values, 0, CheckedPlus)?;
        assert_same(&queue.download(&values)?, &Vec::from_iter(0..length as u32));
    }
    let mut values = queue.upload(&[1, u32::MAX, 0])?;
    queue.exclusive_scan_in_place(&mut values, 0, CheckedPlus)?;
    expect_error(queue.download(&values), ErrorKind::KernelAborted, &["the sum overflows"]);
    Ok(())
}

/// Puts a number in an array, which the CPU combines in pairs as it does floats.
#[derive(Clone, Copy, puna::Value)]
struct Spread;

#[puna::func]
impl Transform<u32> for Spread {
    type Output = [u32; 5];

    fn apply(self, number: u32) -> [u32; 5] {
        [number; 5]
    }
}

fn views_with_gaps_reduce_in_row_major_order(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut total, mut spread) = (queue.alloc(1)?, queue.alloc(1)?);
    let shapes = [[2, 3, 0], [1, 1, 1], [3, 5, 37], [30, 47, 3], [2, 1, 2048], [1100, 1, 1]];
    for [planes, rows, columns] in shapes {
        let whole = [planes, rows + 1, columns + 3];
        let numbers = queue.upload(&pattern(whole.iter().product(), 3))?.into_shape(whole)?;
        let view = numbers.slice([0..planes, 1..rows + 1, 2..columns + 2])?;
        let expected = chained(queue.download(view)?);
        queue.reduce_nd(view, &mut total, INITIAL, Chain)?;
        assert_eq!(queue.download(&total)?, [expected], "{view:?}");
        queue.transform_reduce_nd(view, &mut spread, [INITIAL; 5], Spread, ChainEach)?;
        assert_eq!(queue.download(&spread)?, [[expected; 5]], "{view:?}");
    }
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
struct Mix;

#[puna::func]
impl Transform<(u32, u8)> for Mix {
    type Output = u32;

    fn apply(self, (number, byte): (u32, u8)) -> u32 {
        number ^ (byte as u32) << 9
    }
}

fn two_inputs_reduce_in_pairs(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut total = queue.alloc(1)?;
    let (numbers, bytes) = (pattern(4200, 4), Vec::from_iter((0..=250).cycle().take(4400)));
    let mixed = |numbers: &[u32], bytes: &[u8]| {
        [chained(numbers.iter().zip(bytes).map(|(&number, &byte)| Mix.apply((number, byte))))]
    };
    let first = queue.upload(&numbers)?.into_shape([100, 42])?;
    let padded = queue.upload(&bytes)?.into_shape([100, 44])?;
    let second = padded.slice((.., 1..43))?;
    queue.zip_reduce(&first, second, &mut total, INITIAL, Mix, Chain)?;
    assert_eq!(queue.download(&total)?, mixed(&numbers, &queue.download(second)?));
    let refused = queue.zip_reduce(&first, &padded, &mut total, INITIAL, Mix, Chain);
    expect_error(refused, ErrorKind::InvalidArgument, &["[100, 42] and [100, 44]"]);

    let first = DeviceVec::upload(&queue, &numbers[..99], 5000)?;
    let mut second = DeviceVec::upload(&queue, &bytes[..99], 100)?;
    queue.zip_reduce(&first, &second, &mut total, INITIAL, Mix, Chain)?;
    assert_eq!(queue.download(&total)?, mixed(&numbers[..99], &bytes));
    queue.zip_reduce(&first, &queue.upload(&bytes[1..100])?, &mut total, INITIAL, Mix, Chain)?;
    assert_eq!(queue.download(&total)?, mixed(&numbers[..99], &bytes[1..]));
    second.set_length(&queue, 98)?;
    queue.zip_reduce(&first, &second, &mut total, INITIAL, Mix, Chain)?;
    expect_error(queue.download(&total), ErrorKind::KernelAborted, &["length 98, and needs 99"]);
    Ok(())
}

fn an_extreme_is_found_where_it_first_occurs(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (mut value, mut index) = (queue.alloc(1)?, queue.alloc(1)?);
    for length in lengths(subject) {
        // Each extreme occurs late, and then again.
        let numbers =
            Vec::from_iter((0..length).map(|at| (at * 7 / (length + 1) * (at % 5)) as i16));
        let negated = Vec::from_iter(numbers.iter().map(|&number| -number));
        let most = numbers.iter().copied().max();
        let place = numbers.iter().position(|&number| Some(number) == most);
        let place = [place.map_or(u32::MAX, |place| place as u32)];
        queue.arg_max(&queue.upload(&numbers)?, &mut value, &mut index)?;
        assert_eq!(queue.download(&value)?, [most.unwrap_or(i16::MIN)]);
        assert_eq!(queue.download(&index)?, place);
        queue.arg_min(&DeviceVec::upload(&queue, &negated, 9000)?, &mut value, &mut index)?;
        assert_eq!(queue.download(&value)?, [most.map_or(i16::MAX, |most| -most)]);
        assert_eq!(queue.download(&index)?, place);
    }
    Ok(())
}

fn an_extreme_ignores_nans(subject: &Subject) -> Outcome {
    let (queue, nan, infinity) = (subject.queue()?, f32::NAN, f32::INFINITY);
    let (mut value, mut index) = (queue.alloc(1)?, queue.alloc(1)?);
    let mut least = |numbers: [f32; 4]| -> puna::Result<(f32, u32)> {
        let mut grid = vec![nan; 2 * 2200];
        [grid[1], grid[2198], grid[2200], grid[4398]] = numbers;
        grid[2199] = -infinity;
        let grid = queue.upload(&grid)?.into_shape([2, 2200])?;
        queue.arg_min(grid.slice((.., ..2199))?, &mut value, &mut index)?;
        Ok((queue.download(&value)?[0], queue.download(&index)?[0]))
    };
    assert_eq!(least([3.0, nan, 2.5, -1.0])?, (-1.0, 4397));
    assert_eq!(least([nan, nan, infinity, infinity])?, (infinity, 2199));
    assert_eq!(least([1.0, 0.0, -0.0, nan])?, (0.0, 2198));
    assert!(matches!(least([nan; 4])?, (value, u32::MAX) if value.is_nan()));
    Ok(())
}

fn integers_fall_in_exact_bins(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (least, most) = (i64::MIN, i64::MAX);
    let ranges = [(0, 15), (-7, 992), (5, 7), (least, most), (least, -1), (-3, most), (most, most)];
    for ((low, last), count) in
        ranges.into_iter().flat_map(|range| [1, 4, 7].map(|count| (range, count)))
    {
        let width = i128::from(last) - i128::from(low) + 1;
        let near_edges =
            (0..=count).flat_map(|bin| (-1..=1).map(move |step| bin * width / count + step));
        let offsets = Vec::from_iter(
            near_edges.filter(|offset| i64::try_from(i128::from(low) + offset).is_ok()),
        );
        let values = Vec::from_iter(offsets.iter().map(|offset| (i128::from(low) + offset) as i64));
        let mut expected = vec![0; count as usize];
        for offset in offsets.into_iter().filter(|offset| (0..width).contains(offset)) {
            expected[(offset * count / width) as usize] += 1;
        }
        let mut bins = queue.upload(&vec![9; count as usize])?;
        queue.integer_histogram(&queue.upload(&values)?, &mut bins, low..=last)?;
        assert_eq!(queue.download(&bins)?, expected, "{count} bins of {low}..={last}");
    }
    let (bytes, mut bins) = (queue.upload(&Vec::from_iter(i8::MIN..=i8::MAX))?, queue.alloc(3)?);
    queue.integer_histogram(&bytes, &mut bins, ..)?;
    assert_eq!(queue.download(&bins)?, [86, 85, 85]);
    queue.integer_histogram(&bytes, &mut bins, -2..4)?;
    assert_eq!(queue.download(&bins)?, [2; 3]);
    let refused = queue.integer_histogram(&bytes, &mut bins, 4..4);
    expect_error(refused, ErrorKind::InvalidArgument, &["4..4 cannot be divided into 3 bins"]);
    Ok(())
}

fn vectors_are_inputs_and_outputs(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let vector = |capacity| DeviceVec::<u32>::with_capacity(&queue, capacity);
    // The input has room for three rounds on any device. What lies past its length must not count.
    let capacity = if subject.is_interpreter() { 9000 } else { 4096 * 4096 + 1 };
    let (mut input, mut out, mut total, mut bins) =
        (vector(capacity)?, vector(9000)?, vector(2)?, vector(2)?);
    for length in lengths(subject).into_iter().rev() {
        let numbers = pattern(length, 5);
        queue.write(&numbers, &mut input)?;
        queue.reduce(&input, &mut total, INITIAL, Chain)?;
        assert_eq!(queue.download(&total)?, [chained(numbers.iter().copied())]);
        queue.exclusive_scan(&input, &mut out, INITIAL, Chain)?;
        assert_same(&queue.download(&out)?, &chained_before_each(&numbers));

        let low = Vec::from_iter(numbers.iter().copied().filter(|&number| number < 1 << 31));
        queue.filter(&input, &mut out, Below(1 << 31))?;
        assert_same(&queue.download(&out)?, &low);
        queue.inclusive_scan_in_place(&mut out, Chain)?;
        assert_same(&queue.download(&out)?, &running(&low, Chain));
        queue.integer_histogram(&input, &mut bins, ..)?;
        assert_eq!(queue.download(&bins)?, [low.len() as u32, (length - low.len()) as u32]);
    }
    queue.copy_if(&queue.upload(&[4, 9, 2])?, &mut out, &mut total, Below(5))?;
    assert_eq!((queue.download(&out)?, queue.download(&total)?), (vec![4, 2], vec![2]));
    let mut floats = DeviceVec::upload(&queue, &[0.1f32, 0.7, f32::NAN, 0.2, 0.3], 8)?;
    floats.set_length(&queue, 4)?;
    queue.histogram(&floats, &mut bins, 0.0..1.0)?;
    assert_eq!(queue.download(&bins)?, [2, 1]);
    Ok(())
}

fn vectors_that_do_not_fit_fail(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (input, mut small) =
        (DeviceVec::upload(&queue, &[1, 2, 3], 9)?, DeviceVec::with_capacity(&queue, 2)?);
    let refused = queue.inclusive_scan(&input, &mut queue.alloc(3)?, Chain);
    expect_error(refused, ErrorKind::InvalidArgument, &["has 3 elements, and may need 9"]);
    let failing = subject.queue()?;
    failing.inclusive_scan(&input, &mut small, Chain)?;
    expect_error(failing.download(&small), ErrorKind::KernelAborted, &["3", "capacity of 2"]);
    let failing = subject.queue()?;
    failing.filter(&input, &mut small, Below(9))?;
    expect_error(failing.download(&small), ErrorKind::KernelAborted, &["more than the 2 elements"]);
    queue.filter(&input, &mut small, Below(3))?;
    assert_eq!(queue.download(&small)?, [1, 2], "the failure is cleared");
    Ok(())
}

fn a_preparation_changes_nothing(subject: &Subject) -> Outcome {
    let (queue, preparation) = (subject.queue()?, subject.device().prepare_algorithms()?);
    let (input, mut out) = (queue.upload(&[1, 2, 3])?, queue.upload(&[7; 3])?);
    let mut vector = DeviceVec::upload(&queue, &[8], 4)?;
    preparation.inclusive_scan(&input, &mut out, Plus)?;
    preparation.integer_histogram(&input, &mut out, 0..10)?;
    preparation.reduce(&input, &mut vector, INITIAL, Chain)?;
    preparation.filter(&input, &mut vector, Below(9))?;
    let segments = preparation.segments_from_lengths(&input, 6)?;
    assert_eq!((queue.download(&out)?, queue.download(&vector)?), (vec![7; 3], vec![8]));
    assert_eq!(queue.download(segments.offsets())?, [0; 4]);
    let refused = preparation.inclusive_scan(&input, out.slice_mut(..2)?, Plus);
    expect_error(refused, ErrorKind::InvalidArgument, &["has 2 elements, and needs 3"]);
    Ok(())
}
