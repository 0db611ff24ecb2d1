//! Groups, and what is done with each, agree with sequential loops.

use puna::ErrorKind;
use puna::prelude::*;

use super::sorting::{scrambled, shortened};
use super::{Chain, running};
use crate::kit::{Gate, Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    groups_list_their_positions_in_order,
    a_key_outside_the_groups_is_an_error,
    segments_are_reduced_and_scanned_in_order,
    vectors_are_grouped_before_their_length_is_known,
];

fn groups_list_their_positions_in_order(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    // A sort needs from none to three digits for these.
    for (len, groups) in
        [(0, 0), (0, 3), (1, 1), (300, 1), (4097, 256), (40_000, 257), (999, 70_000)]
    {
        let (len, groups) = (subject.at_most(len), subject.at_most(groups));
        let keys = scrambled::<u32>(len, 1).into_iter().map(|key| (key as usize % groups) as i32);
        let (keys, mut order) = (Vec::from_iter(keys), queue.alloc(len)?);
        let segments = queue.group_by_key(&queue.upload(&keys)?, groups, &mut order)?;

        let mut expected = Vec::from_iter(0..len as u32);
        expected.sort_by_key(|&position| keys[position as usize]);
        let start =
            |group| expected.partition_point(|&position| keys[position as usize] < group) as u32;
        assert_same(&queue.download(&order)?, &expected);
        assert_same(
            &queue.download(segments.offsets())?,
            &Vec::from_iter((0..=groups as i32).map(start)),
        );
        assert_eq!((segments.len(), segments.capacity()), (groups, len));
    }
    Ok(())
}

fn a_key_outside_the_groups_is_an_error(subject: &Subject) -> Outcome {
    let mut order = subject.queue()?.alloc(3)?;
    for (keys, groups, words) in [
        ([0, 4, 3], 4, ["element 1 has the key 4", "4 groups"]),
        ([0, 1, -1], 300, ["element 2 has the key -1", "300 groups"]),
        ([0, 0, 0], 0, ["has the key 0", "0 groups"]),
    ] {
        let queue = subject.queue()?;
        let segments = queue.group_by_key(&queue.upload(&keys)?, groups, &mut order)?;
        expect_error(queue.wait(), ErrorKind::KernelAborted, &words);
        expect_error(subject.queue()?.download(&order), ErrorKind::KernelAborted, &words);
        expect_error(
            subject.queue()?.download(segments.offsets()),
            ErrorKind::KernelAborted,
            &words,
        );
    }
    let queue = subject.queue()?;
    let keys = queue.upload(&[1, 0, 1])?;
    let refused = |result, words| expect_error(result, ErrorKind::InvalidArgument, words);
    refused(queue.group_by_key(keys.slice(..2)?, 2, &mut order), &["has 3 elements, and needs 2"]);
    refused(queue.group_by_key(&keys, usize::MAX, &mut order), &["groups in `u32`"]);
    // A whole new order clears the failure.
    queue.group_by_key(&keys, 2, &mut order)?;
    assert_eq!(queue.download(&order)?, [1, 0, 2]);
    Ok(())
}

fn segments_are_reduced_and_scanned_in_order(subject: &Subject) -> Outcome {
    const INITIAL: u32 = 0x3_0007;
    let queue = subject.queue()?;
    // Two elements at the start and one at the end lie in no segment.
    let offsets = running(&[2, 0, 1, 2, 63, 64, 65, 0, 128, 1024, 1025, 0], puna::algorithms::Plus);
    let segments = Segments::upload(&queue, &offsets)?;
    let numbers = scrambled::<u32>(segments.capacity() + 1, 2);
    let (mut inclusive, mut exclusive, mut totals) =
        (vec![7; numbers.len()], vec![7; numbers.len()], Vec::new());
    for ends in offsets.windows(2) {
        let range = ends[0] as usize..ends[1] as usize;
        let mut from_initial = running(&[&[INITIAL], &numbers[range.clone()]].concat(), Chain);
        totals.extend(from_initial.pop());
        exclusive[range.clone()].copy_from_slice(&from_initial);
        inclusive[range.clone()].copy_from_slice(&running(&numbers[range], Chain));
    }

    let (input, mut out) = (queue.upload(&numbers)?, queue.upload(&vec![7; numbers.len()])?);
    queue.segmented_inclusive_scan(&input, &segments, &mut out, Chain)?;
    assert_same(&queue.download(&out)?, &inclusive);
    queue.segmented_exclusive_scan(&input, &segments, &mut out, INITIAL, Chain)?;
    assert_same(&queue.download(&out)?, &exclusive);
    let mut results = queue.alloc(segments.len())?;
    queue.segmented_reduce(&input, &segments, &mut results, INITIAL, Chain)?;
    assert_same(&queue.download(&results)?, &totals);

    let none = Segments::upload(&queue, &[0])?;
    queue.segmented_reduce(&input, &none, results.slice_mut(..0)?, INITIAL, Chain)?;
    let refused = |result, words| expect_error(result, ErrorKind::InvalidArgument, words);
    refused(
        queue.segmented_reduce(&input, &none, &mut results, 0, Chain),
        &["has 11 elements, and needs 0"],
    );
    refused(
        queue.segmented_inclusive_scan(&input, &segments, &mut results, Chain),
        &["has 11 elements"],
    );
    refused(
        queue.segmented_reduce(input.slice(..9)?, &segments, &mut results, 0, Chain),
        &["has 9 elements, but its segments need 2374"],
    );
    assert_same(&queue.download(&results)?, &totals);
    Ok(())
}

fn vectors_are_grouped_before_their_length_is_known(subject: &Subject) -> Outcome {
    const GROUPS: usize = 11;
    let (queue, capacity) = (subject.queue()?, subject.at_most(40_000));
    let values = scrambled::<u32>(capacity, 3);
    // The outputs have less room than the inputs, and their lengths change from one turn to the next.
    let vector = || DeviceVec::<u32>::with_capacity(&queue, capacity - 1);
    let (mut order, mut grouped, mut sums, mut totals) =
        (vector()?, vector()?, vector()?, vector()?);
    for len in [capacity - 1, 0, 1, 500] {
        // Past the length, the keys lie outside the groups.
        let mut keys =
            Vec::from_iter(values[..len].iter().map(|&key| (key as usize % GROUPS) as i32));
        keys.resize(capacity, -1);
        let (key_vec, value_vec) =
            (shortened(&queue, &keys, len)?, shortened(&queue, &values, len)?);
        let gate = Gate::on(&queue)?;
        let segments = queue.group_by_key(&key_vec, GROUPS, &mut order)?;
        queue.gather(&value_vec, &order, &mut grouped)?;
        queue.segmented_inclusive_scan(&grouped, &segments, &mut sums, Chain)?;
        queue.segmented_reduce(&grouped, &segments, &mut totals, 1 << 16, Chain)?;
        gate.open();

        let members = |group| (0..len).filter(|&k| keys[k] == group).map(|k| values[k]).collect();
        let groups: Vec<Vec<u32>> = (0..GROUPS as i32).map(members).collect();
        assert_same(&queue.download(&grouped)?, &groups.concat());
        let scans = groups.iter().flat_map(|group| running(group, Chain));
        assert_same(&queue.download(&sums)?, &Vec::from_iter(scans));
        let total =
            |group: &Vec<u32>| running(&[&[1 << 16], &group[..]].concat(), Chain)[group.len()];
        assert_same(&queue.download(&totals)?, &Vec::from_iter(groups.iter().map(total)));
    }
    queue.group_by_key(&shortened(&queue, &vec![0; capacity], capacity)?, GROUPS, &mut order)?;
    let words = [&format!("length {capacity}")[..], "past its capacity"];
    expect_error(queue.wait(), ErrorKind::KernelAborted, &words);
    Ok(())
}
