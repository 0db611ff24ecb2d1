//! Kernels whose items the CPU runs in groups. Each body is compiled as plain Rust too, which tells what it must give.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    groups_give_what_items_do,
    groups_read_rows_and_columns,
    a_failure_in_a_group_keeps_its_line_and_index,
    kernels_that_cannot_be_grouped_say_why,
];

/// Whole groups of every width, and a ragged tail.
const ITEMS: usize = 64 + 32 + 16 + 5;

/// A CPU's threads would cut so few items into shares that fill no group.
pub(super) fn in_one_share<const D: usize>(
    queue: &Queue,
    extents: [usize; D],
) -> puna::Result<puna::FrameSpec<D>> {
    let spec = |executor| queue.device().frame_spec(executor, extents);
    spec(puna::Executor::Serial).or_else(|_| spec(puna::Executor::Any))
}

macro_rules! helpers {
    ($module:ident $(#[$func:meta])?) => {
        mod $module {
            $(#[$func])?
            pub fn collatz(mut n: u32) -> (u32, bool) {
                for steps in 0..50 {
                    if n <= 1 {
                        return (steps, true);
                    }
                    n = if n & 1 == 0 { halved(n) } else { 3 * n + 1 };
                }
                (0, false)
            }

            $(#[$func])?
            pub fn halved(n: u32) -> u32 {
                n / 2
            }

            $(#[$func])?
            pub fn triangle(last: u32) -> u32 {
                let mut sum = 0;
                for term in 1..=last {
                    sum += term + collatz(term).0;
                }
                sum
            }
        }
    };
}
helpers!(plain);
helpers!(marked #[puna::func]);

/// Each case is a kernel, and the same statements as a plain function of the item's index.
macro_rules! cases {
    ($(fn $name:ident($at:ident, $seed:ident, $table:ident, $result:ident, $helpers:ident) { $($body:tt)* })*) => {
        fn groups_give_what_items_do(subject: &Subject) -> Outcome {
            let queue = subject.queue()?;
            let small = |seed| Vec::from_iter(pattern(ITEMS + 8, seed).into_iter().map(|number| number >> 24));
            let (seeds, table) = (&small(1)[..ITEMS], small(2));
            let (seeds_there, table_there) = (queue.upload(seeds)?, queue.upload(&table)?);
            $({
                let mut out = queue.upload(&[7; ITEMS])?;
                let call = {
                    use marked as $helpers;
                    #[puna::kernel]
                    fn $name(i: Item, seeds: In<u32>, $table: Table<u32>, mut out: Out<u32>) {
                        let ($at, $seed, mut $result) = (i.index(), seeds[i], 0);
                        $($body)*
                        out[i] = $result;
                    }
                    $name(&seeds_there, &table_there, &mut out)
                };
                assert_eq!(call.why_ungrouped()?, None, stringify!($name));
                queue.launch(in_one_share(&queue, [ITEMS])?, call)?;
                let expected = |$at: usize| {
                    use plain as $helpers;
                    let ($seed, $table, mut $result, mut left) = (seeds[$at], &table, 0, 7);
                    let mut body = || {
                        $($body)*
                        left = $result;
                    };
                    body();
                    left
                };
                assert_same(&queue.download(&out)?, &Vec::from_iter((0..ITEMS).map(expected)));
            })*
            Ok(())
        }
    };
}

cases! {
    fn even_loops(at, seed, table, result, helpers) {
        let (width, seed) = (table.len() - ITEMS, helpers::halved(seed));
        for (number, tap) in (0..width).rev().step_by(3).enumerate() {
            let weight = table[tap] % 5;
            for shift in 0..2 {
                result = 3 * result % 1009 + weight * table[at + tap + 1 - shift] + number as u32 + seed;
            }
        }
        // The first and the last group reach outside, but not where the condition holds.
        if at > 2 && 2 * at < ITEMS {
            result += table[at - 3] + table[ITEMS - 2 * at];
        }
    }

    fn uneven_loops(at, seed, table, result, helpers) {
        let mut rest = seed;
        'rounds: for round in 0..table[0] % 4 + 5 {
            let mut inner = round;
            while rest > 3 * inner {
                inner += 1;
                match (rest + inner) % 23 {
                    0 => continue 'rounds,
                    1 => break 'rounds,
                    2 => return,
                    3 => break,
                    4 => continue,
                    _ => result += inner * table[at],
                }
                rest -= 3;
            }
            let mut rest = rest + 1;
            if rest & 1 == 0 {
                for step in round..=rest % 7 {
                    rest += step;
                }
            } else if round > 2 {
                loop {
                    rest = helpers::halved(rest);
                    if rest < 5 {
                        break;
                    }
                }
            }
            result += rest;
        }
        result += 1000 * rest;
    }

    fn folds_and_arrays(at, seed, table, result, helpers) {
        let width = table.len() - ITEMS;
        let taps: u32 = (0..width).map(|tap| table[tap] * table[at + tap]).sum();
        let mut state = ([seed, taps % 99, helpers::halved(seed)], seed as u8);
        for tap in 0..width {
            for axis in 0..3 {
                state.0[axis] = (state.0[2 - axis] + table[at + tap] + state.1 as u32) % 1009;
            }
        }
        result += state.0[0] + 3 * state.0[1] + 9 * state.0[2] + (0..width).filter(|&tap| table[tap] < seed).count() as u32;
    }

    fn helpers_with_loops(at, seed, table, result, helpers) {
        let (steps, is_done) = helpers::collatz(seed + table[at]);
        if is_done {
            for _ in 0..2 {
                result += steps + 2 * helpers::triangle(helpers::halved(seed % 13));
            }
        }
    }
}

#[puna::kernel]
fn product(
    i: Item<2>,
    a: Table<u32, 2>,
    b: Table<u32, 2>,
    mut out: Out<u32, 2>,
    mut total: Sum<u32>,
) {
    let [row, column] = i.index();
    out[i] = 0;
    for k in 0..a.extents()[1] {
        out[i] += a[[row, k]] * b[[k, column]] + b[[k, ITEMS - 1 - column]];
        total.add(i, 1);
    }
}

fn groups_read_rows_and_columns(subject: &Subject) -> Outcome {
    let (queue, a, b) = (subject.queue()?, pattern(3 * 4, 1), pattern(4 * ITEMS, 2));
    let (mut out, mut total) = (queue.alloc([3, ITEMS])?, queue.upload(&[0])?);
    let (left, right) =
        (queue.upload(&a)?.into_shape([3, 4])?, queue.upload(&b)?.into_shape([4, ITEMS])?);
    let call = product(&left, &right, &mut out, &mut total);
    assert_eq!(call.why_ungrouped()?, None);
    queue.launch(in_one_share(&queue, [3, ITEMS])?, call)?;
    let element = |(row, column): (usize, usize)| {
        let term = |k: usize| {
            a[4 * row + k]
                .wrapping_mul(b[ITEMS * k + column])
                .wrapping_add(b[ITEMS * k + ITEMS - 1 - column])
        };
        (0..4).map(term).fold(0, u32::wrapping_add)
    };
    let expected = Vec::from_iter((0..3 * ITEMS).map(|at| element((at / ITEMS, at % ITEMS))));
    assert_same(&queue.download(&out)?, &expected);
    assert_eq!(queue.download(&total)?, [3 * 4 * ITEMS as u32]);
    Ok(())
}

const READ_LINE: u32 = line!() + 6;

#[puna::kernel]
fn smear(i: Item, forbidden: usize, table: Table<u32>, mut out: Out<u32>) {
    for tap in 0..table[0] as usize {
        assert!(i.index() + tap != forbidden, "item {} is forbidden", i.index());
        out[i] += table[i.index() + tap];
    }
}

fn a_failure_in_a_group_keeps_its_line_and_index(subject: &Subject) -> Outcome {
    // Only the last item reads past the end, in its last pass.
    for (forbidden, message, line) in [
        (999, "index 65 is out of bounds for length 65", READ_LINE),
        (65, "item 63 is forbidden", READ_LINE - 1),
    ] {
        let queue = subject.queue()?;
        let (table, mut out) = (queue.upload(&[3; 65])?, queue.upload(&[0; 64])?);
        let call = smear(forbidden, &table, &mut out);
        assert_eq!(call.why_ungrouped()?, None);
        queue.launch(in_one_share(&queue, [64])?, call)?;
        expect_error(
            queue.wait(),
            ErrorKind::KernelAborted,
            &[message, &format!("groups.rs:{line}")],
        );
    }
    Ok(())
}

#[derive(Clone, Copy, puna::Value)]
struct Count(u32);

#[puna::kernel]
fn through_a_reference(i: Item, passes: In<u32>, mut out: Out<u32>) {
    let own = &mut out[i];
    for _ in 0..passes[i] {
        *own += 1;
    }
}

#[puna::kernel]
fn through_a_parameter(i: Item, passes: In<u32>, mut count: Count, mut out: Out<u32>) {
    for _ in 0..passes[i] {
        count.0 += 1;
    }
    out[i] += count.0;
}

#[puna::kernel]
fn through_a_gather(i: Item, passes: In<u32>, ones: Table<u32>, mut out: Out<u32>) {
    for pass in 0..passes[i] {
        out[i] += ones[pass as usize];
    }
}

#[puna::kernel]
fn along_an_array(i: Item, scale: Table<u32>, mut out: Out<[u32; 3]>) {
    for k in 0..3 {
        out[i][k] *= scale[0];
    }
}

fn kernels_that_cannot_be_grouped_say_why(subject: &Subject) -> Outcome {
    fn launch<K: puna::Kernel<1>>(
        queue: &Queue,
        call: puna::Call<'_, K, 1>,
        reason: &str,
    ) -> Outcome {
        let found = call.why_ungrouped()?;
        assert!(
            found.as_ref().is_some_and(|found| found.contains(reason)),
            "{found:?} lacks `{reason}`"
        );
        Ok(queue.launch(ITEMS, call)?)
    }
    let (queue, counts) = (subject.queue()?, Vec::from_iter((0..ITEMS as u32).map(|at| at % 5)));
    let (passes, mut out) = (queue.upload(&counts)?, queue.upload(&[0; ITEMS])?);
    launch(&queue, through_a_reference(&passes, &mut out), "a reference")?;
    launch(&queue, through_a_parameter(&passes, Count(0), &mut out), "by value")?;
    launch(&queue, through_a_gather(&passes, &queue.upload(&[1; 4])?, &mut out), "no pattern")?;
    assert_same(&queue.download(&out)?, &Vec::from_iter(counts.iter().map(|count| 3 * count)));
    let mut triples = queue.upload(&[[1, 2, 3]; ITEMS])?;
    launch(&queue, along_an_array(&queue.upload(&[2])?, &mut triples), "short arrays")?;
    assert_same(&queue.download(&triples)?, &[[2, 4, 6]; ITEMS]);
    Ok(())
}
