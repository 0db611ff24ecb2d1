//! Narrow indices, arrays of parameters, and arguments that are used again.

use puna::prelude::*;
use puna::{BatchMut, ErrorKind};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    tables_take_narrow_numbers_and_items,
    parameters_come_in_arrays,
    arrays_of_parameters_serve_phases,
    arguments_are_used_again,
    parts_come_in_arrays_and_are_used_again,
];

#[puna::kernel]
fn gather(i: Item, from: In<u32>, short: u16, table: Table<u32>, mut out: Out<[u32; 4]>) {
    // Only the brackets give these a type, and it is `usize`.
    let (first, mut total) = (0, table[0]);
    total += table[first] + (first - 1 > 0) as u32;
    for k in 1..3 {
        total += table[k] * k.min(2) as u32;
    }
    let own = i.index() as u32;
    for pass in 0..u32::from(short) {
        total += table[own + pass] + table[short];
    }
    out[i] = [table[from[i]], table[from[i] as u8 / 2], table[i], total];
}

#[puna::kernel]
fn corner(mut frame: Frame2<2, 2>, table: Table<u32, 2>, mut out: Out<u32, 2>) {
    frame.for_each(|i| out[i] = table[i]);
}

fn tables_take_narrow_numbers_and_items(subject: &Subject) -> Outcome {
    const ITEMS: usize = 100;
    let (queue, numbers) =
        (subject.queue()?, Vec::from_iter(pattern(300, 1).iter().map(|n| n >> 8)));
    let from = Vec::from_iter((0..ITEMS as u32).map(|k| 299 - 3 * k));
    let (table, mut out) = (queue.upload(&numbers)?, queue.alloc(ITEMS)?);
    queue.launch(ITEMS, gather(&queue.upload(&from)?, 3, &table, &mut out))?;
    let common = 2 * numbers[0] + 1 + numbers[1] + 2 * numbers[2] + 3 * numbers[3];
    let expected = from.iter().enumerate().map(|(k, &from)| {
        let total = common + numbers[k..k + 3].iter().sum::<u32>();
        [numbers[from as usize], numbers[from as usize % 256 / 2], numbers[k], total]
    });
    assert_same(&queue.download(&out)?, &Vec::from_iter(expected));

    let (grid, mut part) = (table.view().reshape([30, 10])?, queue.alloc([3, 1])?);
    queue.launch([3, 1], corner(grid, &mut part))?;
    assert_same(&queue.download(&part)?, &[numbers[0], numbers[10], numbers[20]]);
    queue.launch([3, 1], corner(grid.slice((..2, ..))?, &mut part))?;
    expect_error(queue.wait(), ErrorKind::KernelAborted, &["index 2", "length 2"]);

    let queue = subject.queue()?;
    queue.launch(1, gather(&queue.upload(&[u32::MAX])?, 0, &table, out.slice_mut(..1)?))?;
    expect_error(queue.wait(), ErrorKind::KernelAborted, &["index 4294967295"]);
    Ok(())
}

#[puna::func]
fn total_of<const N: usize>(i: Item<2>, inputs: [In<u32, 2>; N]) -> u32 {
    inputs.iter().map(|input| input[i]).sum()
}

#[puna::kernel]
fn spread(
    i: Item<2>,
    inputs: [In<u32, 2>; 2],
    tables: [Table<u32>; 2],
    none: [In<u32, 2>; 0],
    mut outs: [Out<u32, 2>; 5],
    mut sums: [Sum<u32>; 2],
) {
    let [choice, _] = inputs;
    for k in 0..outs.len() {
        outs[k][i] = 10 * k as u32 + total_of(i, inputs) + !none.is_empty() as u32;
    }
    for (k, out) in outs.iter_mut().enumerate().skip(3) {
        out[i] += 100 * k as u32;
    }
    outs[0][i] += tables[choice[i] as usize % 2][choice[i] / 2];
    sums[choice[i] as usize / 4].add(i, 1);
}

fn parameters_come_in_arrays(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let grid = |numbers: [u32; 4]| queue.upload(&numbers)?.into_shape([2, 2]);
    let (ones, mut rows) = (grid([1; 4])?, [queue.alloc(2)?, queue.alloc(2)?]);
    let tables = [queue.upload(&[1000, 3000, 5000, 0, 0, 0])?, queue.upload(&[2000, 4000])?];
    let mut sums = [queue.upload(&[0])?, queue.upload(&[0])?];
    let mut launch = |choices| {
        let (choices, mut batch) = (grid(choices)?, BatchMut::new(2, &mut rows)?);
        let [mut a, mut b, mut d, mut e] =
            [grid([0; 4])?, grid([0; 4])?, grid([0; 4])?, grid([0; 4])?];
        let outs = [a.view_mut(), b.view_mut(), batch.view_mut(), d.view_mut(), e.view_mut()];
        queue.launch([2, 2], spread([&choices, &ones], &tables, [&ones; 0], outs, &mut sums))?;
        let each =
            [a.view(), b.view(), batch.view(), d.view(), e.view()].map(|out| queue.download(out));
        each.into_iter().collect::<puna::Result<Vec<_>>>()
    };
    let expected = [
        [1001, 2002, 4004, 5005],
        [11, 12, 14, 15],
        [21, 22, 24, 25],
        [331, 332, 334, 335],
        [441, 442, 444, 445],
    ];
    assert_eq!(launch([0, 1, 3, 4])?, expected);
    assert_eq!([queue.download(&sums[0])?, queue.download(&sums[1])?], [[3], [1]]);

    for (choice, words) in [(5, "`tables[1]`"), (8, "index 2 is out of bounds for length 2")] {
        let queue = subject.queue()?;
        let choices = queue.upload(&[choice; 4])?.into_shape([2, 2])?;
        let mut outs = [(); 5].map(|()| queue.alloc([2, 2]).expect("there is room"));
        let mut sums = [queue.upload(&[0])?, queue.upload(&[0])?];
        queue.launch([2, 2], spread([&choices; 2], &tables, [&ones; 0], &mut outs, &mut sums))?;
        let error = expect_error(queue.wait(), ErrorKind::KernelAborted, &[]);
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[puna::kernel]
fn differences(mut frame: Frame1<4>, fields: [Window<i32, 1, 1>; 2], mut outs: [Out<i32>; 2]) {
    frame.for_each(|i| {
        for k in 0..2 {
            outs[k][i] = fields[k].get(i, 1) - fields[1 - k].get(i, -1);
        }
    });
    frame.for_each(|i| outs[1][i] += outs[0][i]);
}

fn arrays_of_parameters_serve_phases(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (low, high) = (queue.upload(&[1, 2, 3, 4, 5])?, queue.upload(&[10, 20, 30, 40, 50])?);
    let (fields, mut outs) =
        ([(&low, Border::Wrap), (&high, Border::Clamp)], [queue.alloc(5)?, queue.alloc(4)?]);
    let launched = queue.launch(5, differences(fields, &mut outs));
    expect_error(launched, ErrorKind::InvalidArgument, &["`outs[1]`", "[4]"]);
    outs[1] = queue.alloc(5)?;
    queue.launch(5, differences(fields, &mut outs))?;
    assert_same(&queue.download(&outs[0])?, &[-8, -7, -16, -25, -39]);
    assert_same(&queue.download(&outs[1])?, &[7, 22, 22, 22, 7]);
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
struct Gain(u32);

#[derive(puna::Arguments)]
struct Sources<'a> {
    gains: [Gain; 2],
    input: Window<'a, u32, 1, 1>,
}

// The derive leaves these to its user.
impl<G: Copy, I: Copy> Copy for SourcesArgs<G, I> {}

impl<G: Copy, I: Copy> Clone for SourcesArgs<G, I> {
    fn clone(&self) -> Self {
        *self
    }
}

#[derive(puna::Arguments)]
struct Stage<'a> {
    sources: Sources<'a>,
    offset: u32,
    outs: [Out<'a, u32>; 2],
    lists: [Append<'a, u32>; 1],
}

#[puna::kernel]
fn accumulate(i: Item, mut stage: Stage<'_>) {
    for (out, gain) in stage.outs.iter_mut().zip(stage.sources.gains) {
        out[i] += gain.0 * stage.sources.input.get(i, 1) + stage.offset;
    }
    stage.lists[0].push(i, stage.offset);
}

fn arguments_are_used_again(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (input, mut both) = (queue.upload(&[1, 2])?, queue.upload(&[0; 4])?);
    let (mut list, mut length) = (queue.alloc(8)?, queue.upload(&[0])?);
    let sources = SourcesArgs { gains: [Gain(1), Gain(10)], input: (&input, Border::Wrap) };
    let (outs, lists) = (both.view_mut().split_at(0, 2)?.into(), [(&mut list, &mut length)]);
    let mut stage = StageArgs::<_, _, [_; 2], _> { sources, offset: 0, outs, lists };
    queue.launch(2, accumulate(&mut stage))?;
    stage.offset = 100;
    queue.launch(2, accumulate(&mut stage))?;
    queue.launch(2, accumulate(StageArgs { sources, ..stage }))?;
    assert_same(&queue.download(&both)?, &[206, 203, 260, 230]);
    assert_same(&queue.download(list.slice(..6)?)?, &[0, 0, 100, 100, 100, 100]);
    Ok(())
}

#[derive(puna::Arguments)]
struct Lines<'a> {
    terms: [PartIn<'a, u32>; 2],
    sums: [Part<'a, u32>; 2],
}

#[puna::kernel]
fn add_up(_: Item, mut lines: Lines<'_>) {
    for field in 0..2 {
        let mut sum = 0;
        for k in 0..lines.terms[field].len() {
            sum += lines.terms[field][k];
            lines.sums[1 - field][k] += sum;
        }
    }
}

fn parts_come_in_arrays_and_are_used_again(subject: &Subject) -> Outcome {
    const COLUMNS: usize = 40;
    let (queue, numbers) = (subject.queue()?, Vec::from_iter(0..2 * COLUMNS as u32));
    let grid = |numbers: &[u32]| queue.upload(numbers)?.into_shape([2, COLUMNS]);
    let terms = [grid(&numbers)?, grid(&[1; 2 * COLUMNS])?];
    let mut sums = [grid(&[0; 2 * COLUMNS])?, grid(&[0; 2 * COLUMNS])?];
    let mut lines = LinesArgs {
        terms: terms.each_ref().map(|grid| (grid, Along([0]))),
        sums: sums.each_mut().map(|grid| (grid, Along([0]))),
    };
    (0..2).try_for_each(|_| queue.launch(COLUMNS, add_up(&mut lines)))?;
    assert_same(&queue.download(&sums[0])?, &[[2; COLUMNS], [4; COLUMNS]].concat());
    let twice = |&n: &u32| 2 * (n + n.saturating_sub(COLUMNS as u32));
    assert_same(&queue.download(&sums[1])?, &Vec::from_iter(numbers.iter().map(twice)));
    Ok(())
}
