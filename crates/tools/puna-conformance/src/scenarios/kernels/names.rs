//! Names, calls and the order of evaluation. Each sample is compiled as plain Rust too, which tells what it must give.

use puna::ErrorKind;
use puna::prelude::*;

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    constants_may_be_spelled_as_variants,
    names_and_order_are_rusts,
    a_phase_in_a_template_keeps_its_names_apart,
    only_marked_methods_run,
    the_first_bad_index_of_a_place_fails_first,
];

/// Defines a function whose own variable, label and closure have the names of its caller's.
macro_rules! template {
    ($(#[$func:meta])? $name:ident, |$argument:ident| $label:lifetime: $body:block, $call:ident) => {
        $(#[$func])?
        fn $name($argument: i32) -> i32 {
            let (value, mut passes) = (100, 0);
            let tripled = 7;
            $label: for _ in 0..3 {
                'outer: for round in 0..3 {
                    passes += $body;
                    if round == 1 {
                        break $label;
                    }
                    if round == value {
                        break 'outer;
                    }
                }
            }
            passes + value + $call(tripled)
        }
    };
}

macro_rules! samples {
    ($module:ident $(#[$func:meta])?) => {
        #[allow(non_upper_case_globals, non_snake_case, unused_variables, unused_assignments)]
        #[allow(clippy::all, reason = "the samples are meant to be confusing")]
        mod $module {
            use std::ops::{AddAssign, MulAssign};

            use puna::{Number, Value};

            const kMuon: i32 = 13;
            const kTau: i32 = 15;
            const 最大: i32 = 20;

            mod limits {
                pub const E: i32 = 5;
            }

            mod cmp {
                $(#[$func])?
                pub fn max(a: i32, b: i32) -> i32 {
                    if a.abs() > b.abs() { a } else { b }
                }
            }

            mod converted {
                $(#[$func])?
                pub fn f32(n: i32) -> f32 {
                    n as f32 + f32::EPSILON
                }

                $(#[$func])?
                pub fn halved(n: i32) -> i32 {
                    (f32(n) * 0.5) as i32
                }
            }

            $(#[$func])?
            fn tripled(n: i32) -> i32 {
                3 * n
            }

            template!($(#[$func])? templated, |value| 'outer: { value * 2 }, tripled);

            $(#[$func])?
            fn spellings(#[cfg(false)] gone: u8, n: i32, #[cfg(true)] E: i32) -> i32 {
                let x = 1;
                let first = x;
                let r#x = n;
                let imported = {
                    use self::limits::*;
                    E + x
                };
                let declared = {
                    const first: i32 = 9;
                    first
                };
                let kind = match n {
                    kMuon => kMuon + 1,
                    最大 | kTau => 2,
                    Other if Other < 3 => Other,
                    _ => 4,
                };
                first + 10 * imported + 1000 * (declared + E) + 100_000 * kind
            }

            #[derive(Clone, Copy, Value)]
            struct Tally(i32);

            $(#[$func])?
            impl AddAssign<i32> for Tally {
                fn add_assign(&mut self, amount: i32) {
                    self.0 += amount;
                }
            }

            $(#[$func])?
            impl MulAssign<Tally> for i32 {
                fn mul_assign(&mut self, tally: Tally) {
                    *self *= tally.0;
                }
            }

            $(#[$func])?
            trait Backwards {
                fn rev(self) -> [i32; 2];
            }

            $(#[$func])?
            impl Backwards for [i32; 3] {
                fn rev(self) -> [i32; 2] {
                    [self[1], self[2]]
                }
            }

            $(#[$func])?
            fn next(cursor: &mut usize) -> usize {
                *cursor += 1;
                *cursor - 1
            }

            $(#[$func])?
            fn advanced<'a>(row: &'a mut [i32; 8], cursor: &mut usize) -> &'a mut [i32; 8] {
                *cursor += 1;
                row
            }

            $(#[$func])?
            fn digits(row: [i32; 8]) -> i32 {
                let mut whole = 0;
                for digit in row {
                    whole = 7 * whole + digit;
                }
                whole
            }

            $(#[$func])?
            fn places(n: i32) -> i32 {
                let (mut row, mut grid, mut cursor) = ([0; 8], [[0; 8]; 8], 0);
                advanced(&mut row, &mut cursor)[cursor + 0] = n;
                (*advanced(&mut row, &mut cursor))[cursor] = cursor as i32;
                row[row[2] as usize + 1] = 4;
                (grid[next(&mut cursor)])[next(&mut cursor)] = 5;
                grid[cursor][next(&mut cursor) + 1] = next(&mut cursor) as i32;
                let mut kept = 0;
                for digit in [n, 2, 3].rev() {
                    kept = 5 * kept + digit;
                }
                let late = match cursor {
                    _ if next(&mut cursor) == 0 => 0,
                    seen => seen as i32,
                };
                digits(row) + digits(grid[2]) + digits(grid[5]) + kept + late
            }

            $(#[$func])?
            fn add_generic<T: Number + AddAssign>(row: &mut [T; 8], cursor: &mut usize, amounts: [T; 8]) {
                row[next(cursor)] += amounts[next(cursor)];
            }

            /// Between primitives `+=` takes its right side first, and otherwise its left.
            $(#[$func])?
            fn updates(n: i32) -> i32 {
                let (mut row, mut tallies, mut cursor) = ([1; 8], [Tally(0); 8], 0);
                row[next(&mut cursor)] += n + next(&mut cursor) as i32;
                tallies[next(&mut cursor)] += next(&mut cursor) as i32;
                row[next(&mut cursor)] *= Tally(next(&mut cursor) as i32);
                add_generic(&mut row, &mut cursor, [0, 0, 0, 0, 0, 0, 2, 3]);
                cursor = 0;
                tallies[cursor] += { cursor += 1; 6 };
                row[cursor] += { cursor += 1; 6 };
                digits(row) + digits(tallies.map(|tally| tally.0))
            }

            $(#[$func])?
            pub fn all(n: i32) -> [i32; 6] {
                let cast = { 5_000_000_000 } as u64 >> 32;
                let paths = cmp::max(-9, n) + 100 * std::cmp::max(-9, n) + converted::halved(n);
                [templated(n), spellings(n, 70), places(n), updates(n), paths, cast as i32]
            }
        }
    };
}

samples!(plain);
samples!(translated #[puna::func]);

#[puna::kernel]
fn sample(i: Item, mut out: Out<[i32; 6]>) {
    out[i] = translated::all(i.index() as i32);
}

fn names_and_order_are_rusts(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.alloc(25)?;
    queue.launch(out.extents(), sample(&mut out))?;
    assert_same(&queue.download(&out)?, &Vec::from_iter((0..25).map(plain::all)));
    Ok(())
}

macro_rules! map_frames {
    ($name:ident, |$element:ident| $mapped:expr) => {
        #[puna::kernel]
        fn $name(mut frame: Frame1<4>, input: In<u32>, mut out: Out<u32>) {
            let value = 100;
            frame.for_each(|i| {
                let $element = input[i];
                out[i] = $mapped + value;
            });
        }
    };
}
map_frames!(doubled, |value| value * 2);

fn a_phase_in_a_template_keeps_its_names_apart(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.alloc(3)?;
    queue.launch(3, doubled(&queue.upload(&[1, 2, 3])?, &mut out))?;
    assert_eq!(queue.download(&out)?, [102, 104, 106]);
    Ok(())
}

/// `std` has a method of this name, which kernels lack, and which would panic on zero.
#[puna::func]
trait Digits {
    fn ilog10(self) -> u32;
}

#[puna::func]
impl Digits for u32 {
    fn ilog10(self) -> u32 {
        if self < 10 { 0 } else { 1 }
    }
}

#[puna::func]
trait Polygon {
    const SIDES: u32;

    fn corners(&self) -> u32 {
        Self::SIDES
    }
}

macro_rules! sides {
    ($count:expr) => {
        const SIDES: u32 = $count;
    };
}

#[derive(Clone, Copy, puna::Value)]
struct Square;

#[puna::func]
impl Polygon for Square {
    sides!(4);
}

#[puna::kernel]
fn marked_methods(i: Item, mut out: Out<[u32; 3]>) {
    let number = 10 * i.index() as u32;
    out[i] = [number.ilog10(), u32::ilog10(number), Square.corners()];
}

fn only_marked_methods_run(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let mut out = queue.alloc(2)?;
    queue.launch(2, marked_methods(&mut out))?;
    assert_eq!(queue.download(&out)?, [[0, 0, 4], [1, 1, 4]]);
    Ok(())
}

#[puna::kernel]
fn two_bad_indices(i: Item, row: usize, divisor: usize, mut out: Out<[[u32; 2]; 2]>) {
    out[i][row][1 / divisor] = 1;
}

fn the_first_bad_index_of_a_place_fails_first(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    queue.launch(1, two_bad_indices(9, 0, &mut queue.alloc(1)?))?;
    expect_error(queue.wait(), ErrorKind::KernelAborted, &["index 9 is out of bounds"]);
    Ok(())
}

struct Particle;

#[expect(non_upper_case_globals, reason = "that is what is tested")]
impl Particle {
    const Electron: u32 = 11;
    const Muon: u32 = 13;
}

#[derive(Clone, Copy, puna::Value)]
enum Reading<T> {
    Missing,
    Broken,
    Found(T),
}

#[puna::kernel]
fn identify(i: Item, code: In<u32>, mut out: Out<u32>) {
    let reading = if code[i] > 0 { Reading::Found(code[i]) } else { Reading::Missing };
    let reading = if code[i] == 1 { Reading::Broken } else { reading };
    out[i] = match (&reading, code[i]) {
        (Reading::Missing | Reading::Broken, _) => 0,
        (_, Particle::Electron) => 1,
        (Reading::Found(15), _) | (_, Particle::Muon) => 2,
        _ => 3,
    };
}

fn constants_may_be_spelled_as_variants(subject: &Subject) -> Outcome {
    let queue = subject.queue()?;
    let (codes, mut out) = (queue.upload(&[0, 1, 11, 13, 15, 22])?, queue.alloc(6)?);
    queue.launch(6, identify(&codes, &mut out))?;
    assert_eq!(queue.download(&out)?, [0, 0, 1, 2, 2, 3]);
    Ok(())
}
