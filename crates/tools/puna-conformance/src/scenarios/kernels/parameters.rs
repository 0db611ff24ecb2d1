//! The parameter types beyond `In` and `Out`.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![reductions_and_bins, windows_under_every_border, a_halo_for_each_axis, tables_and_appends];

#[puna::kernel]
fn summarise(
    i: Item,
    input: In<u32>,
    mut sum: Sum<u32>,
    mut mean: Sum<f32>,
    mut least: Min<i32>,
    mut most: Max<f32>,
    mut bins: Bins<u32>,
) {
    let number = input[i];
    sum.add(i, number);
    mean.add(i, (number % 4) as f32);
    least.add(i, number as i32);
    most.add(i, number as f32);
    bins.add(i, number as usize % bins.len(), 2);
}

fn reductions_and_bins(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for (len, bin_count) in [(1, 1), (1000, 10_007), (subject.at_most(100_003), 61)] {
        let numbers = pattern(len, 3);
        let (input, mut bins) = (queue.upload(&numbers)?, queue.upload(&vec![1; bin_count])?);
        let (mut sum, mut mean) = (queue.upload(&[5])?, queue.upload(&[0.0])?);
        let (mut least, mut most) = (queue.upload(&[i32::MAX])?, queue.upload(&[f32::NAN])?);
        queue.launch(
            len,
            summarise(&input, &mut sum, &mut mean, &mut least, &mut most, &mut bins),
        )?;

        let each = || numbers.iter().copied();
        assert_eq!(queue.download(&sum)?, [each().fold(5, u32::wrapping_add)]);
        assert_eq!(queue.download(&mean)?, [each().map(|number| number % 4).sum::<u32>() as f32]);
        assert_eq!(
            queue.download(&least)?,
            [each().map(u32::cast_signed).fold(i32::MAX, i32::min)]
        );
        assert_eq!(queue.download(&most)?, [each().fold(0, u32::max) as f32]);
        let mut expected = vec![1; bin_count];
        each().for_each(|number| expected[number as usize % bin_count] += 2);
        assert_same(&queue.download(&bins)?, &expected);
    }
    Ok(())
}

#[puna::kernel]
fn mix(i: Item<2>, cells: Window<u32, 2, 2>, mut out: Out<u32, 2>) {
    out[i] = cells.get(i, [-2, 1]) + 3 * cells.get(i, [0, -2]) + 5 * cells.get(i, [1, 2]);
}

/// The cell that stands for `index`, if any does.
fn inside(index: isize, extent: isize, border: Border<u32>) -> Option<isize> {
    match border {
        _ if (0..extent).contains(&index) => Some(index),
        Border::Clamp => Some(index.clamp(0, extent - 1)),
        Border::Wrap => Some(index.rem_euclid(extent)),
        Border::Mirror => {
            inside(if index < 0 { -1 - index } else { 2 * extent - 1 - index }, extent, border)
        }
        _ => None,
    }
}

fn windows_under_every_border(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for border in [Border::Clamp, Border::Wrap, Border::Mirror, Border::Constant(11), Border::Halo]
    {
        for extents in [[1, 1], [3, 2], [9, 140]] {
            let margin = if border == Border::Halo { 2 } else { 0 };
            let [rows, columns] = extents.map(|extent| extent as isize + 2 * margin);
            let numbers = pattern((rows * columns) as usize, 4);
            let cells = queue.upload(&numbers)?.into_shape([rows as usize, columns as usize])?;
            let mut out = queue.alloc(extents)?;
            queue.launch(extents, mix((&cells, border), &mut out))?;

            let cell =
                |row, column| match (inside(row, rows, border), inside(column, columns, border)) {
                    (Some(row), Some(column)) => numbers[(row * columns + column) as usize],
                    _ => 11,
                };
            let mixed = |y: isize, x: isize| {
                let terms = [
                    cell(y - 2, x + 1),
                    cell(y, x - 2).wrapping_mul(3),
                    cell(y + 1, x + 2).wrapping_mul(5),
                ];
                terms.into_iter().fold(0, u32::wrapping_add)
            };
            let row = |y| (margin..columns - margin).map(move |x| mixed(y, x));
            assert_same(
                &queue.download(&out)?,
                &(margin..rows - margin).flat_map(row).collect::<Vec<_>>(),
            );
        }
    }
    Ok(())
}

/// The items of a launch with a halo see what those of a launch over the whole view do.
fn a_halo_for_each_axis(subject: &Subject) -> Outcome {
    let (queue, extents) = (subject.queue()?, [9, 140]);
    let cells = queue.upload(&pattern(9 * 140, 5))?.into_shape(extents)?;
    let mut whole = queue.alloc(extents)?;
    for (border, halo @ [rows, columns]) in [
        (Border::Wrap, [2, 0]),
        (Border::Mirror, [0, 1]),
        (Border::Constant(11), [1, 3]),
        (Border::Halo, [2, 4]),
    ] {
        let beyond = if border == Border::Halo { Border::Clamp } else { border };
        queue.launch(extents, mix((&cells, beyond), &mut whole))?;
        let expected = whole.slice((rows..9 - rows, columns..140 - columns))?;
        let mut out = queue.alloc_like(expected)?;
        queue.launch(out.extents(), mix((&cells, border, halo), &mut out))?;
        assert_same(&queue.download(&out)?, &queue.download(expected)?);
    }
    let mut refused = |border, halo, words: &[&str]| {
        let launched = queue.launch(extents, mix((&cells, border, halo), &mut whole));
        expect_error(launched, ErrorKind::InvalidArgument, words);
    };
    refused(Border::Clamp, [1, 0], &["`cells`", "halo of [1, 0]"]);
    refused(Border::Clamp, [0, usize::MAX / 2 + 1], &["`cells`", "halo of [0, "]);
    refused(Border::Halo, [2, 0], &["`cells`", "axis 1", "`Border`"]);
    Ok(())
}

#[puna::kernel]
fn pick_odd(i: Item, positions: In<u32>, table: Table<u32>, mut odd: Append<u32>) {
    let number = table[positions[i] as usize];
    if number % 2 == 1 {
        odd.push(i, number);
    }
}

fn tables_and_appends(subject: &Subject) -> Outcome {
    let run = |positions: &[u32], room: usize| -> puna::Result<Vec<u32>> {
        let queue = subject.queue()?;
        let (positions, table) =
            (queue.upload(positions)?, queue.upload(&Vec::from_iter(100..1100))?);
        let (mut odd, mut length) = (queue.alloc(room)?, queue.upload(&[0])?);
        queue.launch(positions.len(), pick_odd(&positions, &table, (&mut odd, &mut length)))?;
        let mut found = queue.download(odd.slice(..queue.download(&length)?[0] as usize)?)?;
        found.sort_unstable();
        Ok(found)
    };
    let all = Vec::from_iter((0..1000).rev());
    assert_same(&run(&all, 500)?, &Vec::from_iter((101..1100).step_by(2)));
    expect_error(run(&all, 499), ErrorKind::KernelAborted, &["`pick_odd`", "499", "parameters.rs"]);
    expect_error(
        run(&[1, 1000], 2),
        ErrorKind::KernelAborted,
        &["index 1000", "length 1000", "parameters.rs"],
    );
    Ok(())
}
