//! A type's own `Index`, and references and tables that are chosen at run time.

use puna::prelude::*;

use super::samples::samples;
use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    references_mean_what_they_do_in_rust,
    tables_and_outputs_are_chosen_at_run_time,
    groups_run_or_decline_each_construct,
    a_table_is_assigned_for_good_and_not_by_a_phase,
];

samples! {
    references_mean_what_they_do_in_rust: own_indices, own_operators, chosen, reassigned, optional, shrinking;

    {
        use std::ops::{AddAssign, Index, IndexMut, Mul};

        /// It keeps its columns, so that its `Index` has something to do.
        #[derive(Clone, Copy, puna::Value)]
        struct Matrix<T, const N: usize>([[T; N]; N]);

        #[derive(Clone, Copy, puna::Value)]
        struct Point {
            x: i32,
            y: i32,
        }

        #[derive(Clone, Copy, puna::Value)]
        enum Axis {
            X,
            Y,
        }

        static SQUARES: [i32; 20] = [0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361];
    }

    @func {
        impl<T: puna::Value, const N: usize> Index<(usize, usize)> for Matrix<T, N> {
            type Output = T;

            fn index(&self, (row, column): (usize, usize)) -> &Self::Output {
                &self.0[column][row]
            }
        }

        impl<T: puna::Value, const N: usize> IndexMut<(usize, usize)> for Matrix<T, N> {
            fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
                &mut self.0[column][row]
            }
        }

        impl<T: puna::Value, const N: usize> Index<u8> for Matrix<T, N> {
            type Output = [T];

            fn index(&self, column: u8) -> &[T] {
                &self.0[column as usize][..=column as usize]
            }
        }

        impl Index<Axis> for Point {
            type Output = i32;

            fn index(&self, axis: Axis) -> &i32 {
                match axis {
                    Axis::X => &self.x,
                    Axis::Y => &self.y,
                }
            }
        }

        impl IndexMut<Axis> for Point {
            fn index_mut(&mut self, axis: Axis) -> &mut i32 {
                // It differs from `index`, so that it shows which of the two is called.
                self.y += 1000;
                if let Axis::X = axis { &mut self.x } else { &mut self.y }
            }
        }

        fn own_indices(n: i32) -> i32 {
            let (mut matrix, at) = (Matrix([[1, 2, 3], [4, 5, 6], [7, 8, n]]), n as usize % 3);
            matrix[(at, 1)] = matrix[(2, at)] * 3;
            matrix[(0, at)] += 20;
            let mut points = [Point { x: n, y: 5 }; 2];
            let axis = if n % 2 == 0 { Axis::X } else { Axis::Y };
            points[at % 2][axis] -= matrix[1][1];
            std::mem::swap(&mut points[0][Axis::Y], &mut matrix[(at, at)]);
            matrix[at as u8].iter().sum::<i32>() + 7 * points[0][axis] + 13 * points[1][Axis::Y].abs()
        }

        impl Mul<Point> for &i32 {
            type Output = i32;

            fn mul(self, point: Point) -> i32 {
                *self * point.x
            }
        }

        /// It differs from the one above, so that it shows whether a reference was read first.
        impl Mul<Point> for i32 {
            type Output = i32;

            fn mul(self, point: Point) -> i32 {
                self * point.y
            }
        }

        impl<'a> Mul<&'a i32> for Point {
            type Output = i32;

            fn mul(self, factor: &'a i32) -> i32 {
                self.x - factor
            }
        }

        impl<'a> AddAssign<&'a i32> for Point {
            fn add_assign(&mut self, step: &'a i32) {
                self.y += step;
            }
        }

        fn scaled(factor: &i32, mut point: Point) -> i32 {
            point += factor;
            factor * point + 3 * (*factor * point) + 5 * (point * factor) + factor * factor - -factor
        }

        fn own_operators(n: i32) -> i32 {
            scaled(&n, Point { x: 2, y: 7 })
        }

        fn larger<'a>(a: &'a mut i32, b: &'a mut i32) -> &'a mut i32 {
            if *a > *b {
                return a;
            }
            b
        }

        fn chosen(n: i32) -> i32 {
            let (mut a, mut b, mut all) = (n % 7, n % 5, [1, 2, 3]);
            *larger(&mut a, &mut b) += 10;
            let (first, second) = match n % 3 {
                0 => (&mut a, &mut b),
                1 => (&mut b, &mut all[n as usize % 2]),
                _ => (&mut all[2], &mut a),
            };
            *first -= *second;
            *second *= 2;
            let values: &[i32] = if n % 4 == 0 { &all } else if n % 4 == 1 { &SQUARES[3..9] } else { &SQUARES };
            a + 30 * b + 900 * values.iter().rev().skip(1).sum::<i32>() + values[values.len() / 2]
        }

        fn reassigned(n: i32) -> i32 {
            let (mut even, mut odd) = ([n, 1, 2], [3, 4, n % 9]);
            let (mut old, mut new) = (&mut even, &mut odd);
            for _ in 0..n % 5 {
                for k in 0..3 {
                    new[k] = old[k] - old[(k + 1) % 3];
                }
                (old, new) = (new, old);
            }
            old[0] += 100;
            let mut least = &even[0];
            for value in &odd {
                if value < least {
                    least = value;
                }
            }
            even[0] + 3 * odd[0] + 1000 * least
        }

        fn find(points: &mut [Point], x: i32) -> Option<&mut Point> {
            points.iter_mut().find(|point| point.x == x)
        }

        fn optional(n: i32) -> i32 {
            let mut points = [0, 2, 3].map(|x| Point { x, y: (x + n) % 4 });
            if let Some(point) = find(&mut points, n % 5) {
                point.y += 2;
            }
            let mut highest: Option<&Point> = None;
            for point in points.iter().skip(n as usize % 4) {
                if highest.is_none_or(|highest| point.y > highest.y) {
                    highest = Some(point);
                }
            }
            highest.map_or(-1, |Point { x, y }| 10 * x + y)
        }

        fn shrinking(n: i32) -> i32 {
            let (mut rest, mut steps) = (&SQUARES[..], 0);
            while let [.., last] = rest
                && *last > 3 * n
            {
                let (low, high) = rest.split_at(rest.len() / 2);
                rest = if high[0] > 4 * n { low } else { &high[..high.len() - 1] };
                steps += 1;
            }
            100 * steps + rest.len() as i32
        }
    }
}

fn tables_and_outputs_are_chosen_at_run_time(subject: &Subject) -> Outcome {
    #[puna::kernel]
    fn route(
        i: Item,
        short: Table<u32>,
        long: Table<u32>,
        mut left: Out<u32>,
        mut right: Out<u32>,
    ) {
        let at = i.index();
        let (mut table, mut other) = if at % 3 == 0 { (short, long) } else { (long, short) };
        let mut sum = table.len() as u32;
        for _ in 0..at % 4 {
            sum += table[at % table.len()] + other[1..].iter().sum::<u32>();
            (table, other) = (other, table);
        }
        let out = if at % 2 == 0 { &mut left[i] } else { &mut right[i] };
        *out = sum;
    }

    let queue = subject.queue()?;
    let tables = [vec![1, 20], vec![300, 4000, 50_000]];
    let (mut left, mut right) = (queue.upload(&[0; 40])?, queue.upload(&[0; 40])?);
    queue.launch(
        40,
        route(&queue.upload(&tables[0])?, &queue.upload(&tables[1])?, &mut left, &mut right),
    )?;
    let mut expected = [[0; 40]; 2];
    for at in 0..40 {
        let table = |turn: usize| &tables[(usize::from(at % 3 != 0) + turn) % 2];
        let term =
            |turn| table(turn)[at % table(turn).len()] + table(turn + 1)[1..].iter().sum::<u32>();
        expected[at % 2][at] = table(0).len() as u32 + (0..at % 4).map(term).sum::<u32>();
    }
    assert_same(
        &[queue.download(&left)?, queue.download(&right)?].concat(),
        expected.as_flattened(),
    );
    Ok(())
}

/// Zero is no value of it, so a group that read a lane which it had not set would go wrong.
#[derive(Clone, Copy, PartialEq, puna::Value)]
enum Trend {
    Up = 4,
    Down = 9,
}

#[derive(Clone, Copy, puna::Value)]
struct Ring([u32; 4]);

#[puna::func]
impl std::ops::Index<usize> for Ring {
    type Output = u32;

    fn index(&self, position: usize) -> &u32 {
        &self.0[position % 4]
    }
}

#[puna::func]
fn halved(mut n: u32, times: u32) -> Option<u32> {
    for _ in 0..times {
        n = n.is_multiple_of(2).then_some(n / 2)?;
    }
    Some(n)
}

/// Each case is a kernel, and the same statements as plain Rust. One that has no groups lists words of the reason.
macro_rules! cases {
    (|$at:ident, $table:ident, $ring:ident, $sum:ident| $($name:ident [$($reason:literal)?] { $($body:tt)* })*) => {
        #[allow(unused_variables, clippy::needless_range_loop, reason = "the cases share their variables")]
        fn groups_run_or_decline_each_construct(subject: &Subject) -> Outcome {
            const ITEMS: usize = 64 + 16 + 5;
            let queue = subject.queue()?;
            let table = Vec::from_iter(pattern(ITEMS + 8, 1).iter().map(|number| number >> 24));
            let (table_there, ring, mut out) = (queue.upload(&table)?, Ring([3, 1, 4, 9]), queue.alloc(ITEMS)?);
            $({
                #[puna::kernel]
                fn $name(i: Item, $table: Table<u32>, $ring: Ring, mut out: Out<u32>) {
                    let ($at, mut $sum) = (i.index(), 0u32);
                    out[i] = 0;
                    $($body)*
                    out[i] = $sum;
                }
                let plain = |$at: usize, $table: &[u32], $ring: Ring, out: &mut u32| {
                    let mut $sum = 0u32;
                    $($body)*
                    *out = $sum;
                };

                let call = $name(&table_there, ring, &mut out);
                let (found, wanted): (_, &[&str]) = (call.why_ungrouped()?, &[$($reason)?]);
                let is_due = found.as_ref().map_or(wanted.is_empty(), |why| wanted.iter().any(|word| why.contains(word)));
                assert!(is_due, "`{}` gives {found:?}", stringify!($name));
                queue.launch(ITEMS, call)?;
                let mut expected = [0; ITEMS];
                expected.iter_mut().enumerate().for_each(|(at, out)| plain(at, &table, ring, out));
                assert_same(&queue.download(&out)?, &expected);
            })*
            Ok(())
        }
    };
}

cases! {
    |at, table, ring, sum|
    enums [] {
        let Some(start) = table[at].checked_sub(40) else { return };
        let (mut trend, mut peak) = (Trend::Down, None);
        for k in 0..8 {
            let Some(step) = halved(table[at + k], 1) else { continue };
            let next = if step > start { Trend::Up } else { Trend::Down };
            if let (Trend::Up, Trend::Down) = (trend, next) {
                peak = Some(k as u32);
            }
            trend = next;
            sum += trend as u32 * ring[k] + ring.0[1..].iter().map(|weight| weight * step).sum::<u32>();
        }
        sum += 1000 * peak.unwrap_or(9);
    }
    own_index [] {
        for k in 0..4 {
            sum += ring[at + k] * table[at + k];
        }
    }
    slice ["slice"] {
        let near = &table[at..at + 8];
        for k in 0..4 {
            sum += near[k];
        }
    }
    reference ["reference"] {
        let (near, first) = (&table[at..at + 8], table.get(at).unwrap());
        for k in 0..4 {
            sum += k * near[1] + *first;
        }
    }
    closure ["closure"] {
        let mut add = |value: u32| sum += value;
        for k in 0..4 {
            add(table[at + k]);
        }
    }
    iterator ["iterator"] {
        let squares = ring.0.iter().map(|weight| weight * weight);
        for k in 0..4 {
            sum += table[at + k];
        }
        sum += squares.sum::<u32>();
    }
    pattern_loop ["`while let`"] {
        let mut left = ring.0[3] * 9 + at as u32;
        while let Some(next) = left.checked_sub(7) {
            (left, sum) = (next, sum + next);
        }
    }
}

#[derive(puna::Arguments)]
struct TwoTables<'a> {
    first: Table<'a, u32>,
    second: Table<'a, u32>,
}

#[puna::kernel]
fn sum_second(
    i: Item,
    TwoTables { mut first, second }: TwoTables<'_>,
    mut out: Out<u32>,
    n: usize,
) {
    let mut sum = first[0];
    first = second;
    for k in 0..n {
        sum += first[k];
    }
    out[i] = sum;
}

#[puna::func]
fn point<'a>(table: &mut Table<'a, u32>, other: Table<'a, u32>) {
    *table = other;
}

/// The threads of a block would no longer agree on the table, nor on the phases that its length decides.
#[puna::kernel]
fn point_in_phase(mut frame: Frame1<4>, tables: TwoTables<'_>, mut out: Out<u32>) {
    let (mut table, second) = (tables.first, tables.second);
    frame.once(|_| point(&mut table, second));
    frame.for_each(|i| out[i] = table[0]);
}

fn a_table_is_assigned_for_good_and_not_by_a_phase(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (first, second) = (queue.upload(&[1, 1])?, queue.upload(&[5, 5])?);
    let (tables, mut out) =
        (|| TwoTablesArgs { first: &first, second: &second }, queue.alloc(150)?);
    queue.launch(150, sum_second(tables(), &mut out, 2))?;
    assert_eq!(queue.download(&out)?, [11; 150]);
    let launched = queue.launch(150, point_in_phase(tables(), &mut out));
    expect_error(launched, puna::ErrorKind::Compile, &["a phase writes a variable of its frame"]);
    Ok(())
}
