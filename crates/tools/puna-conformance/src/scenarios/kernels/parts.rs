//! Lines, planes and patches that an item or a frame has to itself.

use puna::ErrorKind::{Compile, InvalidArgument, KernelAborted};
use puna::prelude::*;
use puna::{Batch, BatchMut, SharedSlice};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    items_own_lines_along_any_axis,
    items_own_planes_with_their_axes_in_any_order,
    frames_own_patches,
    parts_are_cut_from_batches,
    parts_work_inside_a_struct_of_arguments,
    parts_that_do_not_fit_their_launch_are_refused,
    a_part_is_written_once_before_a_test_for_the_edge,
    a_part_of_no_axes_is_refused,
];

/// Sweeps each line forwards and then back, as a tridiagonal solver does, and reads `last` at the end.
#[puna::kernel]
fn sweep(i: Item<2>, last: usize, weights: PartIn<u32>, mut line: Part<u32>, mut out: Out<u32, 2>) {
    let mut carried = i.linear() as u32;
    for k in 0..line.len() {
        carried = carried * 3 + line[k] * weights[k];
        line[k] = carried;
    }
    for k in (1..line.len()).rev() {
        line[k - 1] ^= line[k] >> 1;
    }
    out[i] = line[last];
}

fn items_own_lines_along_any_axis(subject: &Subject) -> Outcome {
    // On the CPU a row of 91 makes a group of each width, and a ragged tail. The rim must stay as it is.
    const INNER: [usize; 3] = [3, 4, 91];
    const WHOLE: [usize; 3] = [5, 6, 93];
    let (queue, count) = (subject.queue()?, WHOLE.iter().product());
    let (weights, mut cells) = (pattern(count, 1), pattern(count, 2));
    let (factors, mut grid) =
        (queue.upload(&weights)?.into_shape(WHOLE)?, queue.upload(&cells)?.into_shape(WHOLE)?);
    let inner = || INNER.map(|extent| 1..1 + extent);
    let mut launch = |axis: usize, range: [usize; 2], last| {
        let (weights, lines) = (factors.slice(inner())?, grid.slice_mut(inner())?);
        let mut out = queue.alloc(range)?;
        queue.launch(
            range,
            sweep(last, (weights, Along([axis])), (lines, Along([axis])), &mut out),
        )?;
        puna::Result::Ok((queue.download(&out)?, queue.download(&grid)?))
    };
    let strides = [WHOLE[1] * WHOLE[2], WHOLE[2], 1];
    for (axis, others) in [(0, [1, 2]), (1, [0, 2]), (2, [0, 1])] {
        let (range, mut lasts) = (others.map(|other| INNER[other]), Vec::new());
        for item in 0..range[0] * range[1] {
            let (row, column, mut carried) = (item / range[1], item % range[1], item as u32);
            let start = (row + 1) * strides[others[0]] + (column + 1) * strides[others[1]];
            let at = |k: usize| start + (k + 1) * strides[axis];
            for k in (0..INNER[axis]).map(at) {
                carried = carried.wrapping_mul(3).wrapping_add(cells[k].wrapping_mul(weights[k]));
                cells[k] = carried;
            }
            (1..INNER[axis]).rev().for_each(|k| cells[at(k - 1)] ^= cells[at(k)] >> 1);
            lasts.push(cells[at(1)]);
        }
        let (out, found) = launch(axis, range, 1)?;
        assert_same(&found, &cells);
        assert_same(&out, &lasts);
    }
    let words = ["index 3 is out of bounds for length 3", "parts.rs"];
    let error = expect_error(launch(0, [4, 91], 3), KernelAborted, &words);
    assert!(error.to_string().contains("along axis 0 of `line`"), "{error}");
    Ok(())
}

/// It has no loop, so a driver packs its items.
#[puna::kernel]
fn swap_corners(i: Item, mut plane: Part<[u16; 3], 2>, mut out: Out<u32>) {
    let [rows, columns] = plane.extents();
    (plane[[0, columns - 1]], plane[[rows - 1, 0]]) =
        (plane[[rows - 1, 0]], plane[[0, columns - 1]]);
    plane[[1, 0]][2] = i.index() as u16;
    out[i] = (rows * 10 + columns) as u32;
}

fn items_own_planes_with_their_axes_in_any_order(subject: &Subject) -> Outcome {
    let mut cells = Vec::from_iter((0..2 * 9 * 3).map(|number| [number; 3]));
    let queue = subject.queue()?;
    let (mut grid, mut out) = (queue.upload(&cells)?.into_shape([2, 9, 3])?, queue.alloc(9)?);
    queue.launch(9, swap_corners((&mut grid, Along([2, 0])), &mut out))?;
    for item in 0..9 {
        let at = |row: usize, column: usize| column * 27 + item * 3 + row;
        cells.swap(at(0, 1), at(2, 0));
        cells[at(1, 0)][2] = item as u16;
    }
    assert_same(&queue.download(&grid)?, &cells);
    assert_same(&queue.download(&out)?, &[32; 9]);
    Ok(())
}

/// Each patch is larger than the frame, whose items own its first corner.
#[puna::kernel]
fn turn_patches(mut frame: Frame2<2, 3>, old: PartIn<u32, 2>, mut new: Part<u32, 2>) {
    let ([rows, columns], [down, across]) = (old.extents(), frame.index());
    frame.for_range(new.len(), |p| {
        let [row, column] = p.position_in([rows, columns]);
        new[p] = old[[rows - 1 - row, columns - 1 - column]] - old[p];
    });
    frame.for_each(|i| new[i] += 1);
    new[[3, 0]] = new[[1, 2]] + (10 * down + across) as u32;
}

fn frames_own_patches(subject: &Subject) -> Outcome {
    // An image of 8 by 15, as 2 by 3 patches of 4 by 5.
    let (queue, extents, pixels) = (subject.queue()?, [2, 4, 3, 5], pattern(120, 3));
    let (old, mut new) = (queue.upload(&pixels)?.into_shape(extents)?, queue.alloc(extents)?);
    queue.launch(Frames([2, 3]), turn_patches((&old, Along([1, 3])), (&mut new, Along([1, 3]))))?;
    let mut expected = vec![0; 120];
    for (down, across) in (0..6).map(|patch| (patch / 3, patch % 3)) {
        let at = |row: usize, column: usize| (down * 4 + row) * 15 + across * 5 + column;
        for (row, column) in (0..20).map(|cell| (cell / 5, cell % 5)) {
            let turned = pixels[at(3 - row, 4 - column)].wrapping_sub(pixels[at(row, column)]);
            expected[at(row, column)] = turned.wrapping_add(u32::from(row < 2 && column < 3));
        }
        expected[at(3, 0)] = expected[at(1, 2)].wrapping_add((10 * down + across) as u32);
    }
    assert_same(&queue.download(&new)?, &expected);
    Ok(())
}

#[puna::kernel]
fn add_counts(
    mut frame: Frame2<1, 4>,
    keys: In<u32, 2>,
    mut counts: SharedSlice<u32>,
    mut totals: Part<u32>,
) {
    frame.for_each(|i| _ = counts.at(i, keys[i] as usize).fetch_add(1));
    frame.for_range(totals.len(), |p| totals[p] += counts[p]);
}

fn parts_are_cut_from_batches(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let keys = [queue.upload(&[0, 2, 2, 2])?, queue.upload(&[1, 1, 0, 2])?];
    let member = |first| queue.upload(&[first; 3])?.into_shape([1, 3]);
    let mut totals = [member(10)?, member(20)?];
    let (keys, mut batch) = (Batch::new(4, &keys)?, BatchMut::new([1, 3], &mut totals)?);
    queue.launch([2, 4], add_counts(&keys, 3, (&mut batch, Along([2]))))?;
    assert_eq!(queue.download(&batch)?, [11, 10, 13, 21, 22, 21]);
    Ok(())
}

#[derive(puna::Arguments)]
struct Columns<'a> {
    from: PartIn<'a, u32>,
    to: Part<'a, u32>,
}

#[puna::kernel]
fn reverse_columns(_: Item, mut columns: Columns<'_>) {
    for k in 0..columns.to.len() {
        columns.to[k] = columns.from[columns.from.len() - 1 - k];
    }
}

/// Types cannot follow a field into a phase, so these races are found when the kernel is first launched.
#[puna::kernel]
fn race<const WAY: u32>(mut frame: Frame1<4>, mut columns: Columns<'_>) {
    frame.for_range(columns.from.len(), |p| {
        if const { WAY == 0 } {
            columns.to[columns.from[p] as usize] = 1;
        } else if const { WAY == 1 } {
            columns.to[p] = columns.to[0];
        } else {
            columns.to[p] = columns.to.at(p, 0).load();
        }
    });
}

fn parts_work_inside_a_struct_of_arguments(subject: &Subject) -> Outcome {
    let (queue, cells) = (subject.queue()?, pattern(2 * 40, 4));
    let (from, mut to) = (queue.upload(&cells)?.into_shape([2, 40])?, queue.alloc([2, 40])?);
    macro_rules! columns {
        () => {
            ColumnsArgs { from: (&from, Along([0])), to: (&mut to, Along([0])) }
        };
    }
    queue.launch(40, reverse_columns(columns!()))?;
    for (launched, advice) in [
        (queue.launch(Frames([40]), race::<0>(columns!())), "use `at(i, position)`"),
        (queue.launch(Frames([40]), race::<1>(columns!())), "read those in the next phase"),
        (queue.launch(Frames([40]), race::<2>(columns!())), "atomically and also indexes it"),
    ] {
        expect_error(launched, Compile, &["columns.to", advice, "parts.rs"]);
    }
    assert_same(&queue.download(&to)?, &[&cells[40..], &cells[..40]].concat());
    Ok(())
}

fn parts_that_do_not_fit_their_launch_are_refused(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let launch = |items: usize, extents: [usize; 3], axes| {
        let (mut grid, mut out) = (queue.alloc(extents)?, queue.alloc(items)?);
        queue.launch(items, swap_corners((&mut grid, Along(axes)), &mut out))
    };
    for (launched, problem) in [
        (launch(4, [2, 3, 4], [1, 1]), "is cut along [1, 1], which must be different axes"),
        (launch(4, [2, 3, 4], [0, 3]), "of its view of rank 3"),
        (launch(4, [2, 3, 4], [0, 2]), "has [3] parts, but the launch has [4] items"),
    ] {
        expect_error(launched, InvalidArgument, &["`plane`", problem]);
    }
    launch(0, [2, 3, 0], [0, 1])?;
    queue.wait()?;
    let hollow = launch(4, [0, 3, 4], [0, 1]).and_then(|()| queue.wait());
    expect_error(hollow, KernelAborted, &["out of bounds for length 0"]);
    Ok(())
}

/// On the CPU, the group in which the test changes its outcome cannot start again once it has written.
#[puna::kernel]
fn count_and_sum(i: Item, steps: PartIn<u32>, mut line: Part<u32>) {
    let step = steps[0];
    line[0] += step;
    if i.index() > 3 {
        line[1] += step;
    }
    for k in 2..line.len() {
        line[k] += line[k - 1];
    }
}

#[puna::kernel]
fn count_and_sum_in_struct(i: Item, mut columns: Columns<'_>, rows: usize) {
    columns.to[0] += columns.from[0];
    if i.index() > 3 {
        columns.to[1] += columns.from[0];
    }
    for k in 2..rows {
        columns.to[k] += columns.to[k - 1];
    }
}

fn a_part_is_written_once_before_a_test_for_the_edge(subject: &Subject) -> Outcome {
    const ITEMS: usize = 150;
    let queue = subject.queue()?;
    let steps = queue.upload(&[1; ITEMS])?.into_shape([1, ITEMS])?;
    let mut grid = queue.upload(&[0; 3 * ITEMS])?.into_shape([3, ITEMS])?;
    queue.launch(ITEMS, count_and_sum((&steps, Along([0])), (&mut grid, Along([0]))))?;
    let columns = ColumnsArgs { from: (&steps, Along([0])), to: (&mut grid, Along([0])) };
    queue.launch(ITEMS, count_and_sum_in_struct(columns, 3))?;
    let inside = |count: u32| (0..ITEMS).map(move |item| if item > 3 { count } else { 0 });
    let expected = Vec::from_iter([2; ITEMS].into_iter().chain(inside(2)).chain(inside(3)));
    assert_same(&queue.download(&grid)?, &expected);
    Ok(())
}

#[puna::kernel]
fn count_positions(mut frame: Frame1<4>, mut count: Part<u32, 0>) {
    frame.for_range(100, |p| count[p] += 1);
}

fn a_part_of_no_axes_is_refused(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let launched = queue.launch(4, count_positions((&mut queue.upload(&[0])?, Along([]))));
    expect_error(launched, InvalidArgument, &["`count` is cut along no axis", "`FrameOut`"]);
    Ok(())
}
