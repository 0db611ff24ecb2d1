//! Tests and clamps of an item's position, reads down columns, and helpers' loops, which the CPU treats as one for a
//! whole group where it can.

use std::ops::Index;

use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, pattern};

enrol![
    guards_at_edges,
    guards_after_an_effect,
    clamped_and_periodic_positions,
    narrow_positions_wrap,
    columns_read_again,
    helpers_with_shared_and_own_lengths,
    checks_of_positions_still_fail,
    floats_are_cast_as_in_rust,
];

/// Whole groups of every width, and a ragged tail.
const EXTENTS: [usize; 2] = [3, 2 * 64 + 16 + 8 + 5];
const TABLE: [usize; 2] = [EXTENTS[1], EXTENTS[1]];

/// A table as plain Rust reads it.
struct Plain<'a>(&'a [u32]);

impl Index<[usize; 2]> for Plain<'_> {
    type Output = u32;

    fn index(&self, [row, column]: [usize; 2]) -> &u32 {
        &self.0[row * TABLE[1]..][..TABLE[1]][column]
    }
}

/// A scenario that runs the same statements as a kernel and as plain Rust, for each of some numbers.
macro_rules! like_rust {
    ($name:ident, $numbers:expr, |$y:ident, $x:ident, $t:ident, $n:ident, $out:ident, $i:ident| { $($body:tt)* }) => {
        fn $name(subject: &Subject) -> Outcome {
            #[puna::kernel]
            fn kernel($i: Item<2>, $t: Table<u32, 2>, $n: i32, mut $out: Out<u32, 2>) {
                let [$y, $x] = $i.index();
                $($body)*
            }

            fn plain([$y, $x]: [usize; 2], $t: &Plain<'_>, $n: i32, $out: &mut [u32]) {
                let $i = $y * EXTENTS[1] + $x;
                $($body)*
            }

            let elements = Vec::from_iter(pattern(TABLE[0] * TABLE[1], 1).iter().map(|bits| bits % 1000));
            let queue = subject.queue()?;
            let table = queue.upload(&elements)?.into_shape(TABLE)?;
            for number in $numbers {
                let mut expected = vec![7; EXTENTS[0] * EXTENTS[1]];
                let mut out = queue.upload(&expected)?.into_shape(EXTENTS)?;
                for item in 0..expected.len() {
                    plain([item / EXTENTS[1], item % EXTENTS[1]], &Plain(&elements), number, &mut expected);
                }
                let call = kernel(&table, number, &mut out);
                assert_eq!(call.why_ungrouped()?, None);
                queue.launch(EXTENTS, call)?;
                assert_same(&queue.download(&out)?, &expected);
            }
            Ok(())
        }
    };
}

like_rust!(guards_at_edges, [1, 17, 70, 157], |y, x, t, n, out, i| {
    if y == 0 || x == 0 {
        out[i] += 1;
        return;
    }
    let left = t[[y - 1, x - 1]];
    if x + 1 >= n as usize && x != 100 + y {
        let x = x - 1;
        out[i] += left + t[[x, y]];
    } else if x < 40 {
        return;
    } else {
        out[i] += if x + 1 < TABLE[1] { t[[y, x + 1]] } else { 5 };
    }
    out[i] *= 2;
});

like_rust!(guards_after_an_effect, [0, 33], |y, x, t, n, out, i| {
    out[i] += 1;
    if x < n as usize {
        return;
    }
    for step in -2..=2isize {
        let column = x as isize + step;
        if column >= 0 && column < TABLE[1] as isize {
            out[i] += t[[y, column as usize]];
        }
    }
});

like_rust!(clamped_and_periodic_positions, [3, 50, 156], |y, x, t, n, out, i| {
    let (last, period) = (n as usize, n as usize + 1);
    let (x, before) = ((x + 1).min(last), x.saturating_sub(20));
    let mut sum = t[[y, x]] + 2 * t[[y.max(1), before]] + 3 * t[[y, (before + last) % period]];
    sum += t[[(before + 60) / period, (x + TABLE[1] / 2) % TABLE[1]]];
    for step in -3..4 {
        sum += t[[y, (before as i32 - 30 + 9 * step).clamp(0, n) as usize]];
        sum += t[[y, if before > 70 { before - 70 } else { 2 * before }]];
    }
    out[i] += sum;
});

like_rust!(narrow_positions_wrap, [0, -30, i32::MAX - 40], |y, x, t, n, out, i| {
    let wrapped = (x as i32).wrapping_add(n);
    let (signed, unsigned) = (wrapped as i64, wrapped as u32 as u64);
    let side = if signed < 0 { 1 } else { 2 } + if unsigned > 50 { 10 } else { 20 };
    out[i] += side + t[[y, unsigned.min(150) as usize]];
});

like_rust!(columns_read_again, [5, 32, 75], |y, x, t, n, out, i| {
    let mut sum = 0;
    for pass in 0..3 {
        for column in 0..n as usize {
            sum += t[[x, column]] * (pass + 1) as u32 + t[[x, TABLE[1] - 1 - column]];
            sum += t[[TABLE[0] - 1 - x, column + pass + y]] + t[[(x * pass).min(156), column]];
        }
    }
    out[i] += sum;
});

#[puna::func]
fn series(term: u32, terms: i32) -> u32 {
    let mut sum = 0;
    for power in 0..terms {
        if sum > 9000 {
            return sum + power as u32;
        }
        sum += term;
    }
    sum
}

like_rust!(helpers_with_shared_and_own_lengths, [0, 12], |y, x, t, n, out, i| {
    let own = t[[y, x]];
    out[i] += series(own, n) + series(800, own as i32 % 16);
    if own < 300 {
        return;
    }
    out[i] += series(own + 1, n);
});

#[puna::kernel]
fn limited(i: Item, table: Table<u32>, limits: [usize; 2], period: usize, mut out: Out<u32>) {
    let ([low, high], mut sum) = (limits, 0);
    for pass in 0..2 {
        if pass > 0 && period != 1 {
            sum += table[(i.index() + pass).clamp(low, high)] + table[i.index() % period];
        }
    }
    out[i] = sum;
}

fn checks_of_positions_still_fail(subject: &Subject) -> Outcome {
    for (limits, period, message) in [
        ([9, 2], 1, None),
        ([900, 800], 200, Some("the limits of `clamp` are out of order")),
        ([2, 1], 200, Some("the limits of `clamp` are out of order")),
        ([0, 9], 0, Some("by zero")),
        ([0, 128], 200, Some("index 128")),
    ] {
        let queue = subject.queue()?;
        let (table, mut out) = (queue.upload(&[1; 128])?, queue.alloc(128)?);
        let outcome =
            queue.launch(128, limited(&table, limits, period, &mut out)).and_then(|_| queue.wait());
        match (outcome, message) {
            (Err(error), Some(message)) => assert!(error.message().contains(message), "{error}"),
            (outcome, message) => assert_eq!((outcome.is_ok(), message), (true, None)),
        }
    }
    Ok(())
}

#[puna::func]
fn casts(x: f32) -> [i64; 6] {
    let (byte, short, whole, natural, index) = (x as u8, x as i16, x as i32, x as u32, x as usize);
    [byte as i64, short as i64, whole as i64, natural as i64, index as i64, x as i64]
}

#[puna::kernel]
fn cast(i: Item, input: In<f32>, mut out: Out<[i64; 6]>) {
    out[i] = casts(input[i]);
}

fn floats_are_cast_as_in_rust(subject: &Subject) -> Outcome {
    let powers = (0..66).map(|exponent| 2f32.powi(exponent));
    let near =
        powers.flat_map(|power| [power, power.next_down()]).chain([0.0, f32::NAN, f32::INFINITY]);
    let (queue, numbers) = (subject.queue()?, Vec::from_iter(near.flat_map(|x| [x, -x])));
    let (input, mut out) = (queue.upload(&numbers)?, queue.alloc(numbers.len())?);
    queue.launch(numbers.len(), cast(&input, &mut out))?;
    let plain = |&x: &f32| {
        let narrow: [i64; 4] =
            [(x as u8).into(), (x as i16).into(), (x as i32).into(), (x as u32).into()];
        [narrow[0], narrow[1], narrow[2], narrow[3], x as usize as i64, x as i64]
    };
    assert_same(&queue.download(&out)?, &Vec::from_iter(numbers.iter().map(plain)));
    Ok(())
}
