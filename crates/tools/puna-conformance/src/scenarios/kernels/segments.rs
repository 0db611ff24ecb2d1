//! Segments of any lengths, and the phases that run over them.

use puna::ErrorKind::{InvalidArgument, KernelAborted};
use puna::prelude::*;

use crate::kit::{Gate, Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    frames_sort_their_segments_by_counting,
    ranges_combine_in_order_and_reach_every_output,
    items_own_segments,
    bad_offsets_are_refused,
    lengths_that_do_not_fit_write_nothing,
    offsets_keep_their_order_while_another_thread_changes_the_lengths,
];

/// Around each multiple of the frames here, with empty ones first, last and in a row.
const LENGTHS: [u32; 12] = [0, 1, 47, 48, 49, 0, 0, 255, 256, 257, 700, 0];
const KEYS: usize = 300;

fn ranges(lengths: &[u32]) -> impl Iterator<Item = std::ops::Range<usize>> {
    lengths.iter().scan(0, |end, &length| {
        *end += length as usize;
        Some(*end - length as usize..*end)
    })
}

#[puna::kernel]
fn sort_by_counting(
    mut frame: Frame1<256>,
    keys: PartIn<u32>,
    mut ranks: Part<u32>,
    mut sorted: Part<u32>,
    mut counted: FrameOut<u32>,
) {
    let mut starts = frame.shared_array::<u32, KEYS>();
    frame.for_range(keys.len(), |p| ranks[p] = starts.at(p, keys[p] as usize).fetch_add(1));
    let total = frame.exclusive_scan_all(&mut starts, 0, |a, b| a + b);
    frame.for_range(keys.len(), |p| {
        ranks[p] += starts[keys[p] as usize];
        sorted.at(p, ranks[p] as usize).store(keys[p]);
    });
    frame.store(&mut counted, total);
}

fn frames_sort_their_segments_by_counting(subject: &Subject) -> Outcome {
    let (queue, capacity) = (subject.queue()?, LENGTHS.iter().sum::<u32>() as usize + 5);
    let segments = queue.segments_from_lengths(&queue.upload(&LENGTHS)?, capacity)?;
    let mut keys = Vec::from_iter(pattern(capacity, 1).iter().map(|key| (key >> 9) % KEYS as u32));
    let sort = |keys: &[u32]| {
        let (keys, mut counted) = (queue.upload(keys)?, queue.alloc(segments.len())?);
        let (mut ranks, mut sorted) = (queue.alloc(capacity)?, queue.upload(&vec![7; capacity])?);
        let (ranking, sorting) = ((&mut ranks, &segments), (&mut sorted, &segments));
        queue.launch(
            &segments,
            sort_by_counting((&keys, &segments), ranking, sorting, &mut counted),
        )?;
        puna::Result::Ok([
            queue.download(&ranks)?,
            queue.download(&sorted)?,
            queue.download(&counted)?,
        ])
    };
    let ([ranks, sorted, counted], mut expected) = (sort(&keys)?, vec![7; capacity]);
    for range in ranges(&LENGTHS) {
        expected[range.clone()].copy_from_slice(&keys[range.clone()]);
        expected[range.clone()].sort_unstable();
        let mut taken = ranks[range.clone()].to_vec();
        assert!(range.clone().all(|at| sorted[range.start + ranks[at] as usize] == keys[at]));
        taken.sort_unstable();
        assert!(taken.into_iter().eq(0..range.len() as u32), "two keys of {range:?} have one rank");
    }
    assert_same(&sorted, &expected);
    assert_eq!(counted, LENGTHS);

    keys[capacity - 6] = KEYS as u32;
    let words = ["index 300 is out of bounds for length 300", "segments.rs"];
    expect_error(sort(&keys), KernelAborted, &words);
    Ok(())
}

/// Applies one map `x -> a * x + b` and then another. The order matters.
#[puna::func]
fn then(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
    [first[0].wrapping_mul(second[0]), first[1].wrapping_mul(second[0]).wrapping_add(second[1])]
}

#[puna::kernel]
fn compose(
    mut frame: Frame1<48>,
    mut maps: Part<[u32; 2]>,
    mut totals: FrameOut<[[u32; 2]; 2]>,
    mut sum: Sum<u32>,
    mut lengths: Bins<u32>,
    mut chosen: Append<u32>,
) {
    let number = frame.index();
    frame.for_range(maps.len(), |p| {
        sum.add(p, maps[p][1]);
        lengths.add(p, number, 1);
        if p.index() % 100 != 1 {
            return;
        }
        chosen.push(p, maps[p][1]);
    });
    let reduced = frame.reduce_range(maps.len(), [3, 1], |p| maps[p], then);
    let scanned = frame.exclusive_scan_all(&mut maps, [3, 1], then);
    frame.store(&mut totals, [reduced, scanned]);
}

fn ranges_combine_in_order_and_reach_every_output(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    // The first segment need not start at zero.
    let ends = ranges(&LENGTHS).map(|range| range.end + 2);
    let segments = Segments::upload(&queue, &Vec::from_iter([2].into_iter().chain(ends)))?;
    let numbers = pattern(segments.capacity() + 1, 2);
    let mut maps = Vec::from_iter(numbers.iter().map(|&number| [number >> 3 | 1, number]));
    let (mut buffer, mut totals) = (queue.upload(&maps)?, queue.alloc(LENGTHS.len())?);
    let (mut sum, mut lengths) = (queue.upload(&[0])?, queue.upload(&[0; LENGTHS.len()])?);
    let (mut list, mut listed) = (queue.alloc(64)?, queue.upload(&[0])?);
    let (parts, list_room) = ((&mut buffer, &segments), (&mut list, &mut listed));
    queue.launch(&segments, compose(parts, &mut totals, &mut sum, &mut lengths, list_room))?;

    let (mut expected_totals, mut expected_sum, mut chosen) = (Vec::new(), 0u32, Vec::new());
    for range in ranges(&LENGTHS) {
        let (segment, mut total) = (&mut maps[2..][range], [3, 1]);
        chosen.extend(segment.iter().skip(1).step_by(100).map(|map| map[1]));
        for map in segment {
            expected_sum = expected_sum.wrapping_add(map[1]);
            total = then(total, std::mem::replace(map, total));
        }
        expected_totals.push([total; 2]);
    }
    assert_same(&queue.download(&buffer)?, &maps);
    assert_same(&queue.download(&totals)?, &expected_totals);
    assert_eq!(queue.download(&sum)?, [expected_sum]);
    assert_eq!(queue.download(&lengths)?, LENGTHS);
    let mut found = queue.download(list.slice(..queue.download(&listed)?[0] as usize)?)?;
    [&mut found, &mut chosen].into_iter().for_each(|list| list.sort_unstable());
    assert_same(&found, &chosen);
    Ok(())
}

#[puna::kernel]
fn number_rows(i: Item, mut row: Part<u32>) {
    for k in 0..row.len() {
        row[k] = (1000 * i.index() + k) as u32;
    }
}

fn items_own_segments(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for count in [0, 1, subject.at_most(3001)] {
        let lengths = Vec::from_iter(pattern(count, 3).iter().map(|length| length >> 30));
        let capacity = lengths.iter().sum::<u32>() as usize;
        let rows = queue.segments_from_lengths(&queue.upload(&lengths)?, capacity)?;
        let mut cells = queue.upload(&vec![9; capacity + 2])?;
        queue.launch(&rows, number_rows((cells.slice_mut(1..)?, &rows)))?;
        let numbers =
            (0..).zip(&lengths).flat_map(|(row, &length)| (0..length).map(move |k| 1000 * row + k));
        assert_same(
            &queue.download(&cells)?,
            &Vec::from_iter([9].into_iter().chain(numbers).chain([9])),
        );
    }
    for offsets in [&[][..], &[0], &[0, 0, 0]] {
        let rows = Segments::upload::<u32>(&queue, offsets)?;
        assert_eq!(rows.len(), offsets.len().saturating_sub(1));
        queue.launch(&rows, number_rows((&mut queue.alloc(0)?, &rows)))?;
    }
    Ok(queue.wait()?)
}

fn bad_offsets_are_refused(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let launch = |offsets: &[i64], items: usize, elements: usize| {
        let rows = Segments::upload(&queue, offsets)?;
        queue.launch(items, number_rows((&mut queue.alloc(elements)?, &rows)))
    };
    for (launched, problem) in [
        (launch(&[0, 3, 2], 2, 9), "offset 2 of the segments is 2, which is less than the 3"),
        (launch(&[0, 1 << 32], 1, 9), "4294967296, which does not fit a `u32`"),
        (launch(&[-1, 0], 1, 9), "-1, which does not fit"),
        (launch(&[0, 3, 10], 2, 9), "`row` has 9 elements, but its segments need 10"),
        (launch(&[0, 3, 9], 3, 9), "`row` has [2] segments, but the launch has [3] items"),
    ] {
        expect_error(launched, InvalidArgument, &[problem]);
    }
    Ok(queue.wait()?)
}

fn lengths_that_do_not_fit_write_nothing(subject: &Subject) -> Outcome {
    let cases = [([5, 4], "need 9 elements, but their capacity is 8"), ([u32::MAX, 9], "overflow")];
    for (lengths, problem) in cases {
        let [queue, reader] = subject.queues()?;
        let (lengths, mut cells) = (queue.upload(&lengths)?, queue.upload(&[9; 8])?);
        let gate = Gate::on(&queue)?;
        let rows = queue.segments_from_lengths(&lengths, 8)?;
        queue.launch(&rows, number_rows((&mut cells, &rows)))?;
        gate.open();
        expect_error(queue.download(&cells), KernelAborted, &[problem]);
        // The segments carry the failure to any queue.
        let mut other = reader.upload(&[9; 8])?;
        let again = reader.launch(&rows, number_rows((&mut other, &rows)));
        expect_error(again.and_then(|()| reader.wait()), KernelAborted, &[problem]);
    }
    let queue = subject.queue()?;
    let refused = queue.segments_from_lengths(&DeviceVec::upload(&queue, &[1, 2], 4)?, 8);
    expect_error(refused, InvalidArgument, &["the number of segments"]);
    Ok(())
}

#[puna::kernel]
fn toggle_first(i: Item, lengths: Atomic<u32>) {
    lengths.at(i, 0).fetch_xor(9);
}

fn offsets_keep_their_order_while_another_thread_changes_the_lengths(subject: &Subject) -> Outcome {
    subject.require(!subject.device().executors().contains(&puna::Executor::Gpu), "the CPU")?;
    let [queue, other] = subject.queues()?;
    // More than one tile of a scan.
    let lengths = queue.upload(&[0; 1100])?;
    std::thread::scope(|scope| {
        let scans = scope.spawn(|| {
            (0..300).try_for_each(|_| {
                let offsets =
                    queue.download(queue.segments_from_lengths(&lengths, 9)?.offsets())?;
                assert!(offsets.is_sorted(), "segments overlap");
                puna::Result::<()>::Ok(())
            })
        });
        while !scans.is_finished() {
            other.launch(1, toggle_first(&lengths))?;
            other.wait()?;
        }
        scans.join().expect("the offsets do not decrease")
    })?;
    Ok(())
}
