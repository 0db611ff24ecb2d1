//! What the CPU rearranges for speed gives the results of the plain order, and `fuse` gives those of `mul_add`.

use std::ops::{Add, Mul};

use puna::prelude::*;

use super::groups::in_one_share;
use crate::kit::{Outcome, Subject, assert_same, enrol, pattern};

enrol![
    fuse_rounds_products_with_their_sums,
    angles_have_the_same_bits_in_groups_and_alone,
    tiles_and_short_rows_reach_every_item,
    items_append_any_number_of_elements,
];

/// Whole groups of every width, and a ragged tail.
const ITEMS: usize = 2 * 64 + 16 + 5;

#[derive(Clone, Copy, puna::Value)]
struct Metres(f32);

#[puna::func]
impl Mul<f32> for Metres {
    type Output = f32;

    fn mul(self, factor: f32) -> f32 {
        self.0 * factor
    }
}

#[puna::func]
impl Add<Metres> for f32 {
    type Output = f32;

    fn add(self, term: Metres) -> f32 {
        self + term.0
    }
}

#[puna::func(fuse)]
fn line<T: Number>(slope: T, x: T, offset: T) -> T {
    slope * x + offset
}

#[puna::func]
fn unfused_line(slope: f32, x: f32, offset: f32) -> f32 {
    slope * x + offset
}

#[puna::kernel(fuse)]
fn fused(i: Item, input: In<[f32; 3]>, passes: u32, mut out: Out<[f32; 11]>) {
    let [a, b, c] = input[i];
    let (mut rising, mut falling) = (c, [c; 2]);
    for _ in 0..passes {
        rising += a * b;
        falling[line(2, 3, 1) as usize % 2] -= (a * b) * 1.5;
    }
    let around_a_call = a * b + line(a, c, b);
    out[i] = [
        (a * b) + c,
        c - a * b,
        a * b - c,
        a * c + b * c,
        rising,
        falling[1],
        around_a_call,
        unfused_line(a, b, c),
        Metres(a) * b + c,
        a * b + Metres(c),
        line(a, b, c),
    ];
}

fn fuse_rounds_products_with_their_sums(subject: &Subject) -> Outcome {
    let number = |bits: &u32| (bits >> 8) as f32 / (1 << 23) as f32 - 1.0;
    let numbers = Vec::from_iter(pattern(3 * ITEMS, 1).iter().map(number));
    let (queue, (inputs, _)) = (subject.queue()?, numbers.as_chunks::<3>());
    let (there, mut out) = (queue.upload(inputs)?, queue.alloc(ITEMS)?);
    let call = fused(&there, 2, &mut out);
    assert_eq!(call.why_ungrouped()?, None);
    queue.launch(in_one_share(&queue, [ITEMS])?, call)?;
    let expected = inputs.iter().map(|&[a, b, c]| {
        let (fused, plain) = (a.mul_add(b, c), a * b + c);
        [
            fused,
            (-a).mul_add(b, c),
            a.mul_add(b, -c),
            b.mul_add(c, a * c),
            a.mul_add(b, fused),
            (a * b).mul_add(-1.5, (a * b).mul_add(-1.5, c)),
            a.mul_add(b, a.mul_add(c, b)),
            plain,
            plain,
            plain,
            fused,
        ]
    });
    let expected = Vec::from_iter(expected);
    assert!(expected.iter().any(|results| results[0] != results[7]));
    assert_same(&queue.download(&out)?, &expected);
    Ok(())
}

#[puna::func]
fn waves<T: Float>(angle: T) -> [T; 4] {
    let (sine, cosine) = angle.sin_cos();
    [sine, cosine, angle.abs().sqrt() - angle.cos() * angle.sin(), angle.tan()]
}

#[puna::kernel]
fn waves_of<T: Float>(i: Item, angles: In<T>, mut out: Out<[T; 4]>) {
    out[i] = waves(angles[i]);
}

fn angles_have_the_same_bits_in_groups_and_alone(subject: &Subject) -> Outcome {
    fn check<T: Float>(queue: &Queue) -> Outcome {
        let mut angles = Vec::from_iter((0..ITEMS).map(|at| T::of(at as f64 * 0.77 - 40.0)));
        // Only the second group has huge ones.
        (angles[70], angles[71]) = (T::of(3e30), T::of(-2e15));
        let (angles, mut together) = (queue.upload(&angles)?, queue.alloc(ITEMS)?);
        let (call, mut alone) = (waves_of(&angles, &mut together), queue.alloc(ITEMS)?);
        assert_eq!(call.why_ungrouped()?, None);
        queue.launch(in_one_share(queue, [ITEMS])?, call)?;
        for at in 0..ITEMS {
            queue.launch(1, waves_of(angles.slice(at..=at)?, alone.slice_mut(at..=at)?))?;
        }
        assert_same(&queue.download(&together)?, &queue.download(&alone)?);
        Ok(())
    }
    let queue = subject.queue()?;
    check::<f32>(&queue)?;
    if queue.device().properties().supports_f64 { check::<f64>(&queue) } else { Ok(()) }
}

#[puna::kernel]
fn transposed_sums(i: Item<3>, input: Table<u32, 3>, terms: u32, mut out: Out<u32, 3>) {
    let [plane, row, column] = i.index();
    for _ in 0..terms {
        out[i] += input[[plane, column, row]];
    }
}

fn tiles_and_short_rows_reach_every_item(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    for extents @ [planes, rows, columns] in [[2, 35, ITEMS], [40, 8, 8], [3, 2, 27]] {
        let input = Vec::from_iter(0..(planes * rows * columns) as u32);
        let there = queue.upload(&input)?.into_shape([planes, columns, rows])?;
        let mut out = queue.upload(&vec![1; input.len()])?.into_shape(extents)?;
        queue.launch(in_one_share(&queue, extents)?, transposed_sums(&there, 2, &mut out))?;
        let expected = (0..input.len()).map(|at| {
            let (plane, row, column) = (at / columns / rows, at / columns % rows, at % columns);
            1 + 2 * input[(plane * columns + column) * rows + row]
        });
        assert_same(&queue.download(&out)?, &Vec::from_iter(expected));
    }
    Ok(())
}

#[puna::kernel]
fn repeat(i: Item, times: In<u32>, mut narrow: Append<u32>, mut wide: Append<[u32; 9]>) {
    let at = i.index() as u32;
    if times[i] > 0 {
        narrow.push(i, 4 * at);
        wide.push(i, [at; 9]);
    }
    if times[i] > 2 {
        narrow.push(i, 4 * at + 1);
        narrow.push(i, 4 * at + 2);
    }
}

fn items_append_any_number_of_elements(subject: &Subject) -> Outcome {
    let (queue, items) = (subject.queue()?, 16 * ITEMS);
    let mut times = Vec::from_iter(pattern(items, 1).iter().map(|bits| bits >> 30));
    times[64..200].fill(0);
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    for (at, &times) in (0..).zip(&times) {
        narrow.extend((4 * at..).take([0, 1, 1, 3][times as usize]));
        wide.extend((times > 0).then_some([at; 9]));
    }
    let (mut narrow_out, mut wide_out) = (queue.alloc(narrow.len())?, queue.alloc(wide.len())?);
    let (mut narrow_length, mut wide_length) = (queue.upload(&[0])?, queue.upload(&[0])?);
    let lists = ((&mut narrow_out, &mut narrow_length), (&mut wide_out, &mut wide_length));
    queue.launch(items, repeat(&queue.upload(&times)?, lists.0, lists.1))?;
    let (mut narrow_found, mut wide_found) =
        (queue.download(&narrow_out)?, queue.download(&wide_out)?);
    narrow_found.sort_unstable();
    wide_found.sort_unstable();
    assert_same(&narrow_found, &narrow);
    assert_same(&wide_found, &wide);
    Ok(())
}
