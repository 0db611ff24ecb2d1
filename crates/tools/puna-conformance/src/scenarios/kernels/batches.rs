//! Batches as arguments. Each kernel must do to separate buffers what it would do to one.

use puna::prelude::*;
use puna::{Batch, BatchMut, ErrorKind, PrintCapture, Result};

use crate::kit::{
    Gate, Outcome, Subject, assert_filled, assert_same, enrol, expect_error, pattern,
};

enrol![
    items_own_their_elements,
    windows_stay_within_members,
    kernels_reach_other_members,
    frames_lie_in_one_member_or_several,
    parts_lie_in_members_or_span_them,
    lines_and_failures_come_from_any_member,
    unsuitable_batches_are_refused,
];
enrol![under each policy: members_are_tracked_one_by_one];

/// More than one launch takes on PoCL.
const MANY: usize = 150;

/// A buffer for each run of `numbers`.
fn apart<const D: usize>(
    queue: &Queue,
    numbers: &[u32],
    extents: [usize; D],
) -> Result<Vec<Buffer<u32, D>>> {
    let runs = numbers.chunks(extents.iter().product());
    runs.map(|run| queue.upload(run)?.into_shape(extents)).collect()
}

/// The elements of each buffer in turn, read without a batch.
fn joined<const D: usize>(queue: &Queue, buffers: &[Buffer<u32, D>]) -> Result<Vec<u32>> {
    let each: Result<Vec<_>> = buffers.iter().map(|buffer| queue.download(buffer)).collect();
    Ok(each?.concat())
}

#[puna::kernel]
fn triple_and_add(i: Item<3>, input: In<u32, 3>, mut out: Out<u32, 3>) {
    out[i] = 3 * out[i] + input[i];
}

fn items_own_their_elements(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    // The last is shared among the CPU's threads, and not at the members' ends.
    let large = [7, 3, subject.at_most(9001)];
    for extents @ [count, rows, columns] in [[MANY, 2, 4], [1, 2, 3], [3, 1, 1], [5, 1, 2], large] {
        let [first, second] = [1, 2].map(|seed| pattern(count * rows * columns, seed));
        let (inputs, mut outs) =
            (apart(&queue, &first, [rows, columns])?, apart(&queue, &second, [rows, columns])?);
        let input = Batch::new([rows, columns], &inputs)?;
        let mut out = BatchMut::new([rows, columns], &mut outs)?;
        let mut whole = queue.upload(&first)?.into_shape(extents)?;
        queue.launch(extents, triple_and_add(&input, &mut out))?;
        queue.launch(extents, triple_and_add(&out, &mut whole))?;

        let step = |(out, input): (&u32, &u32)| out.wrapping_mul(3).wrapping_add(*input);
        let expected = Vec::from_iter(second.iter().zip(&first).map(step));
        assert_same(&joined(&queue, &outs)?, &expected);
        assert_same(
            &queue.download(&whole)?,
            &Vec::from_iter(first.iter().zip(&expected).map(step)),
        );
    }

    // Members may be boxes of one buffer, at any alignment, and those of an input may repeat.
    let (ones, mut strip) = (queue.upload(&[1; 4])?.into_shape([1, 4])?, queue.upload(&[2; 9])?);
    let (left, right) = strip.view_mut().reshape([1, 9])?.split_at(1, 4)?;
    let mut out = BatchMut::new([1, 4], [left, right.slice((.., 1..))?])?;
    queue.launch([2, 1, 4], triple_and_add(&Batch::new([1, 4], [&ones; 2])?, &mut out))?;
    assert_same(&queue.download(&strip)?, &[7, 7, 7, 7, 2, 7, 7, 7, 7]);

    let mut none: [Buffer<u32, 2>; 0] = [];
    let input = Batch::new([1, 4], [&ones; 0])?;
    queue.launch([0, 1, 4], triple_and_add(&input, &mut BatchMut::new([1, 4], &mut none)?))?;
    let mut hollow = [queue.alloc([0, 4])?, queue.alloc([0, 4])?];
    let input = queue.alloc([2, 0, 4])?;
    queue.launch([2, 0, 4], triple_and_add(&input, &mut BatchMut::new([0, 4], &mut hollow)?))?;
    Ok(queue.wait()?)
}

#[puna::kernel]
fn corners(
    i: Item<3>,
    u: Window<u32, 3, 1>,
    keys: Table<u32, 2>,
    mut out: Out<u32, 3>,
    mut total: Sum<f32>,
) {
    let [patch, _, _] = i.index();
    out[i] = u.get(i, [0, -1, -1]) - u.get(i, [0, 1, 1]) + keys[[patch, 1]];
    total.add(i, patch as f32);
}

fn windows_stay_within_members(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (cells, keys) = (pattern(MANY * 20, 1), pattern(MANY * 2, 2));
    let (patches, key_pairs) = (apart(&queue, &cells, [4, 5])?, apart(&queue, &keys, [2])?);
    let (mut outs, mut total) = (apart(&queue, &cells, [4, 5])?, queue.upload(&[0.0])?);
    let (u, table) = (Batch::new([4, 5], &patches)?, Batch::new(2, &key_pairs)?);
    let mut out = BatchMut::new([4, 5], &mut outs)?;

    // The first two members and the rim of the others are left out.
    let (u, table) = (u.slice((2.., .., ..))?, table.slice((2.., ..))?);
    let inside = out.slice_mut((2.., 1..3, 1..4))?;
    queue.launch(
        inside.extents(),
        corners((u, Border::Clamp, [0, 1, 1]), table, inside, &mut total),
    )?;
    let mut expected = cells.clone();
    for patch in 2..MANY {
        for at in [6, 7, 8, 11, 12, 13].map(|cell| patch * 20 + cell) {
            expected[at] =
                cells[at - 6].wrapping_sub(cells[at + 6]).wrapping_add(keys[2 * patch + 1]);
        }
    }
    assert_same(&joined(&queue, &outs)?, &expected);
    assert_eq!(queue.download(&total)?, [(6 * (0..MANY - 2).sum::<usize>()) as f32]);
    Ok(())
}

#[puna::kernel]
fn pass_on(
    i: Item<2>,
    to: In<u32, 2>,
    u: Window<u32, 2, 1>,
    table: Table<u32, 2>,
    own: Atomic<u32, 2>,
    others: Atomic<u32, 2>,
) {
    let ([member, column], to) = (i.index(), to[i] as usize);
    own.at(i, [member, 0]).fetch_add(u.get(i, [1, 0]));
    others.at(i, [to, column]).fetch_add(table[[to, 2 - column]]);
}

fn kernels_reach_other_members(subject: &Subject) -> Outcome {
    let (queue, numbers) = (subject.queue()?, Vec::from_iter(1..=9));
    let (rows, to) = (apart(&queue, &numbers, [3])?, [2, 2, 0, 2, 0, 0, 1, 1, 0]);
    let (mut owns, mut others) = (apart(&queue, &[100; 3], [1])?, apart(&queue, &[100; 9], [3])?);
    let mut launch = |to: &[u32]| {
        let (to, rows) = (apart(&queue, to, [3])?, Batch::new(3, &rows)?);
        let (mut own, mut other) = (BatchMut::new(1, &mut owns)?, BatchMut::new(3, &mut others)?);
        let to = Batch::new(3, &to)?;
        queue.launch([3, 3], pass_on(&to, (&rows, Border::Wrap), &rows, &mut own, &mut other))?;
        Result::Ok([queue.download(&own)?, queue.download(&other)?])
    };
    let [own, others] = launch(&to)?;
    assert_same(&own, &[115, 124, 106]);
    assert_same(&others, &[100, 102, 103, 106, 105, 100, 118, 108, 100]);
    expect_error(launch(&[0, 0, 0, 0, 3, 0, 0, 0, 0]), ErrorKind::KernelAborted, &["index 3"]);
    Ok(())
}

#[puna::kernel]
fn running_sums<const ROWS: usize>(
    mut frame: Frame2<ROWS, 4>,
    mut data: Out<u32, 2>,
    mut sums: FrameOut<u32, 2>,
) {
    let values = frame.map(|i| data[i]);
    let sum = frame.sum(&values);
    frame.for_each(|i| data[i] = sum - values[i]);
    frame.store(&mut sums, sum);
}

fn frames_lie_in_one_member_or_several(subject: &Subject) -> Outcome {
    fn check<const ROWS: usize>(queue: &Queue, count: usize) -> Outcome {
        let (numbers, frames) = (pattern(count * 6, 1), count.div_ceil(ROWS));
        let mut rows = apart(queue, &numbers, [6])?;
        let mut sums = apart(queue, &vec![0; frames * 2], [2])?;
        let (mut data, mut out) = (BatchMut::new(6, &mut rows)?, BatchMut::new(2, &mut sums)?);
        queue.launch([count, 6], running_sums::<ROWS>(&mut data, &mut out))?;

        let (mut totals, frame) = (vec![0u32; frames * 2], |at| at / 6 / ROWS * 2 + at % 6 / 4);
        for (at, &number) in numbers.iter().enumerate() {
            totals[frame(at)] = totals[frame(at)].wrapping_add(number);
        }
        let rests = (0..count * 6).map(|at| totals[frame(at)].wrapping_sub(numbers[at]));
        assert_same(&joined(queue, &rows)?, &Vec::from_iter(rests));
        assert_same(&joined(queue, &sums)?, &totals);
        Ok(())
    }
    let queue = subject.queue()?;
    check::<1>(&queue, MANY)?;
    check::<2>(&queue, 5)
}

#[puna::kernel]
fn sums_along(_: Item<2>, mut line: Part<u32>) {
    for k in 1..line.len() {
        line[k] += line[k - 1];
    }
}

#[puna::kernel]
fn add_corner(mut frame: Frame1<4>, old: PartIn<u32, 2>, mut new: Part<u32, 2>) {
    frame.for_range(new.len(), |p| new[p] += old[[2, 0]]);
}

fn parts_lie_in_members_or_span_them(subject: &Subject) -> Outcome {
    // The rows are long enough for the CPU's groups.
    let extents @ [count, rows, columns] = [subject.at_most(MANY * 100) / 100, 3, 19];
    let (queue, size) = (subject.queue()?, rows * columns);
    let first = pattern(count * size, 1);
    let (mut patches, mut expected) = (apart(&queue, &first, [rows, columns])?, first.clone());
    let mut batch = BatchMut::new([rows, columns], &mut patches)?;
    for (axis, range, stride) in
        [(0, [rows, columns], size), (1, [count, columns], columns), (2, [count, rows], 1)]
    {
        queue.launch(range, sums_along((&mut batch, Along([axis]))))?;
        for at in (0..expected.len()).filter(|at| at / stride % extents[axis] > 0) {
            expected[at] = expected[at].wrapping_add(expected[at - stride]);
        }
    }
    let olds = apart(&queue, &first, [rows, columns])?;
    let old = Batch::new([rows, columns], &olds)?;
    queue
        .launch(Frames([count]), add_corner((&old, Along([2, 1])), (&mut batch, Along([1, 2]))))?;
    for (at, number) in expected.iter_mut().enumerate() {
        *number = number.wrapping_add(first[at / size * size + 2]);
    }
    assert_same(&joined(&queue, &patches)?, &expected);
    Ok(())
}

fn members_are_tracked_one_by_one(subject: &Subject) -> Outcome {
    let ([first, second, third], extents) = (subject.queues()?, [3, 1, 4]);
    let (mut inputs, mut outs) =
        (apart(&first, &[1; 12], [1, 4])?, apart(&first, &[2; 16], [1, 4])?);
    first.wait()?;

    let gate = Gate::on(&first)?;
    first.fill(&mut inputs[1], 10)?;
    let (input, mut out) = (Batch::new([1, 4], &inputs)?, BatchMut::new([1, 4], &mut outs)?);
    second.launch(extents, triple_and_add(&input, out.slice_mut((..3, .., ..))?))?;
    drop((input, out));
    drop(inputs);
    // A member that the launch leaves out does not wait for it.
    assert_filled(&third.download(&outs[3])?, 2);
    let downloads = [0, 1].map(|member| third.download_async(&outs[member]));
    gate.open();
    assert_eq!(
        downloads.map(pollster::block_on).map(Result::ok),
        [7, 16].map(|n| Some(vec![n; 4]))
    );

    // A failure reaches every member that the launch writes, whether it stays in place or not.
    let (rows, to) = (apart(&first, &[0; 6], [3])?, first.upload(&[9; 6])?.into_shape([2, 3])?);
    let (mut owns, mut others) = (apart(&first, &[0; 2], [1])?, apart(&first, &[0; 6], [3])?);
    let (mut own, mut other) = (BatchMut::new(1, &mut owns)?, BatchMut::new(3, &mut others)?);
    let rows = Batch::new(3, &rows)?;
    let call = pass_on(&to, (&rows, Border::Wrap), &rows, &mut own, &mut other);
    expect_error(
        first.launch([2, 3], call).and_then(|()| first.wait()),
        ErrorKind::KernelAborted,
        &[],
    );
    for member in [&owns[1], &others[1]] {
        expect_error(subject.queue()?.download(member), ErrorKind::KernelAborted, &["index 9"]);
    }
    second.fill(&mut BatchMut::new(3, &mut others)?, 5)?;
    assert_filled(&joined(&third, &others)?, 5);
    Ok(())
}

#[puna::kernel]
fn tell(i: Item<3>, input: In<u32, 3>) {
    if input[i] > 0 {
        println!("{}", input[i]);
    }
    assert!(input[i] != 9);
}

fn lines_and_failures_come_from_any_member(subject: &Subject) -> Outcome {
    let (queue, mut numbers) = (subject.queue()?, vec![0; MANY * 6]);
    (numbers[0], numbers[MANY * 6 - 2]) = (8, 9);
    let (patches, capture) = (apart(&queue, &numbers, [2, 3])?, PrintCapture::start());
    queue.launch([MANY, 2, 3], tell(&Batch::new([2, 3], &patches)?))?;
    let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &[]);
    assert!(error.to_string().contains("[149, 1, 1]"), "{error}");
    let lines = capture.take();
    assert!(lines == "8\n9\n" || lines == "9\n8\n", "{lines}");
    Ok(())
}

puna::global! { static CELLS: [[u32; 4]; 3]; }

fn unsuitable_batches_are_refused(subject: &Subject) -> Outcome {
    let (queue, device) = (subject.queue()?, subject.device());
    let (inputs, mut outs) = (apart(&queue, &[1; 8], [1, 4])?, apart(&queue, &[2; 12], [1, 4])?);
    let (input, mut out) = (Batch::new([1, 4], &inputs)?, BatchMut::new([1, 4], &mut outs)?);
    let launched = queue.launch([3, 1, 4], triple_and_add(&input, &mut out));
    expect_error(launched, ErrorKind::InvalidArgument, &["`input`", "[2, 1, 4]"]);

    // The borrow checker cannot see what views of a global share.
    let row = |row: usize| CELLS.view_mut(device)?.slice((row, ..));
    let twice = BatchMut::<u32, 3>::new([1, 4], [row(0)?, row(1)?, row(0)?]);
    expect_error(twice, ErrorKind::Aliased, &["members 0 and 2"]);
    let read = Batch::new([1, 4], [row(1)?, row(2)?])?;
    let mut written = BatchMut::new([1, 4], [row(0)?, row(1)?])?;
    expect_error(
        queue.launch([2, 1, 4], triple_and_add(&read, &mut written)),
        ErrorKind::Aliased,
        &[],
    );

    let stranger = subject.second_device()?.alloc([1, 4])?;
    if !device.can_access(&stranger) {
        let input = Batch::new([1, 4], [&inputs[0], &inputs[1], &stranger])?;
        assert!(!device.can_access(&input) && device.can_access(input.slice((..2, .., ..))?));
        let launched = queue.launch([3, 1, 4], triple_and_add(&input, &mut out));
        expect_error(launched, ErrorKind::Inaccessible, &[]);
    }
    assert_filled(&queue.download(&out)?, 2);
    Ok(())
}
