//! Enums, `Option`, `Result`, and what is derived for them and for structs.

use puna::ErrorKind;
use puna::prelude::*;

use super::samples::samples;
use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    enums_mean_what_they_do_in_rust,
    enums_are_arguments_and_come_from_numbers,
    storage_of_an_enum_starts_as_its_first_variant,
    checked_arithmetic_is_that_of_std,
    an_empty_option_fails_at_its_line,
];

samples! {
    enums_mean_what_they_do_in_rust:
        variants, casts, conditions, question_marks, methods, changes, results, equality, defaults;

    {
        #[derive(Clone, Copy, Default, PartialEq, puna::Value)]
        #[repr(i16)]
        enum Charge {
            Negative = -300,
            #[default]
            Neutral = 0,
            Positive,
            X = 700,
        }

        #[derive(Clone, Copy, PartialEq, puna::Value)]
        enum Shape<T> {
            Empty,
            Circle(T),
            Box { wide: T, high: u8 },
            Charged(Option<Charge>, [f32; 2]),
        }

        #[derive(Clone, Copy, Default, PartialEq, puna::Value)]
        struct Track {
            hits: [u8; 3],
            momentum: f32,
            charge: Charge,
            parent: Option<u16>,
        }

        #[derive(Clone, Copy, puna::Value)]
        struct Limits(i32, i32);

        impl Default for Limits {
            fn default() -> Self {
                Self(-3, 40)
            }
        }

        const CHARGES: [Charge; 4] = [Charge::X, Charge::Neutral, Charge::Positive, Charge::Negative];
        const SHAPES: [Shape<i32>; 3] =
            [Shape::Box { wide: -4, high: 3 }, Shape::Empty, Shape::Charged(Some(Charge::X), [0.5, 8.0])];
        const SMALL: Shape<i32> = Shape::Circle(1);
    }

    @func {
        impl Shape<i32> {
            fn of(n: i32) -> Self {
                match n % 6 {
                    0 => Self::Empty,
                    1 => Self::Circle(n / 6),
                    2 => Self::Box { high: n as u8, wide: 7 - n },
                    3 => Self::Charged((n > 20).then_some(CHARGES[n as usize / 6 % 4]), [n as f32, 1.5]),
                    _ => SHAPES[n as usize / 6 % 3],
                }
            }

            fn size(&self) -> i32 {
                match self {
                    Self::Empty => -1,
                    Self::Circle(radius) => 3 * radius * radius,
                    Self::Box { wide, high } => wide * i32::from(*high),
                    Self::Charged(None, [first, _]) => *first as i32,
                    Self::Charged(Some(charge), [.., last]) => *charge as i32 + (last * 2.0) as i32,
                }
            }

            fn grow(&mut self) {
                match self {
                    Self::Circle(length) | Self::Box { wide: length, .. } => *length += 2,
                    Self::Charged(charge @ None, _) => *charge = Some(Charge::Positive),
                    _ => *self = SMALL,
                }
            }
        }

        fn variants(n: i32) -> i32 {
            let mut shape = Shape::of(n);
            let kind = match shape {
                SMALL => 1,
                Shape::Empty | Shape::Charged(Some(Charge::X | Charge::Neutral), _) => 2,
                Shape::Circle(size @ 3..=9) | Shape::Box { wide: size, high: 0..50 } if size % 2 != 0 => size,
                _ => 4,
            };
            let before = shape.size();
            shape.grow();
            kind + 100 * before + 10_000 * shape.size()
        }

        fn casts(n: i32) -> i32 {
            let charge = CHARGES[n as usize % 4];
            charge as i32 + 3 * (charge as u8 as i32) + (charge as u64 >> 60) as i32 + Charge::Negative as i32
        }

        fn half(n: i32) -> Option<i32> {
            if n % 2 == 0 && n > 0 { Some(n / 2) } else { None }
        }

        fn conditions(n: i32) -> i32 {
            let (mut left, mut steps) = (n, 0);
            while let Some(next) = half(left) {
                (left, steps) = (next, steps + 1);
            }
            if let Shape::Circle(radius) = Shape::of(n) {
                steps += 10 * radius;
            } else if let Some(once) = half(n)
                && once > 10
                && let Some(twice) = half(once)
            {
                steps += 100 * twice;
            }
            let (Some(mut next), None) = (half(n + 1), half(n / 3)) else { return -steps };
            next += match n {
                _ if let Some(part) = half(next) => part,
                _ => 0,
            };
            steps + 1000 * next
        }

        fn eighth(n: i32) -> Option<(i32, bool)> {
            let mut left = n;
            for _ in 0..3 {
                left = half(left)?;
            }
            Some((left, half(left).is_some()))
        }

        fn question_marks(n: i32) -> i32 {
            let sixth = |n: i32| Some(half(n)?.checked_div(n % 3)? + 1);
            eighth(n).map_or(-1, |(left, is_even)| left + 50 * is_even as i32) + 100 * sixth(n).unwrap_or(0)
        }

        fn methods(n: i32) -> i32 {
            let (a, b) = (half(n), (n % 3 == 0).then(|| n / 3));
            let all = [
                a.map(|x| x + 1),
                a.and(b),
                a.or(b),
                a.xor(b),
                a.and_then(half),
                a.filter(|x| *x > 20),
                a.or_else(|| half(n + 1)),
                a.zip(b).map(|(x, y)| x - y),
                a.map(half).flatten(),
                b.as_ref().copied(),
                Some(a.unwrap_or_default() + b.unwrap_or_else(|| -n) + a.map_or_else(|| 5, |x| x * 2)),
                a.is_some_and(|x| x > 30).then_some(7),
                b.is_none_or(|x| x < 9).then(|| Some(n).unwrap() + Some(1).expect("it is {there}")),
            ];
            all.iter().fold(0, |total, each| (total * 3 + each.unwrap_or(-7)) % 100_003)
        }

        fn changes(n: i32) -> i32 {
            let mut best = None;
            for k in 0..n % 7 {
                let cost = (k * n) % 11;
                best = match best {
                    Some((_, least)) if least <= cost => best,
                    _ => Some((k, cost)),
                };
            }
            let mut slot = half(n);
            if let Some(value) = &mut slot {
                *value += 1;
            }
            let old = if n % 3 == 0 { slot.take() } else { slot.replace(n) };
            *slot.get_or_insert(8) += 1;
            best.map_or(-1, |(k, cost)| 11 * k + cost) + 100 * old.unwrap_or(0) + 10_000 * slot.unwrap()
        }

        fn parsed(n: i32) -> Result<i32, Charge> {
            let even = half(n).ok_or(Charge::Negative)?;
            if even > 40 { Err(Charge::X) } else { Ok(even) }
        }

        fn results(n: i32) -> i32 {
            let twice = parsed(n).and_then(parsed).map(|x| x + 1).map_err(|charge| charge as i32);
            match twice {
                Ok(value) | Err(value) => value + parsed(n).unwrap_or(9) * 1000 + twice.is_ok() as i32,
            }
        }

        fn equality(n: i32) -> i32 {
            let track = |n: i32| Track {
                hits: [1, 2, (n / 50) as u8],
                momentum: if n % 7 == 0 { f32::NAN } else { (n % 2 * 2 - 1) as f32 * 0.0 },
                charge: CHARGES[n as usize / 30],
                parent: half(n / 20).map(|parent| parent as u16),
            };
            let tests = [
                track(n) == track(n + 1),
                track(n) != track(n),
                Shape::of(n) == Shape::of(n + 18),
                Shape::of(n) == Shape::Empty,
                half(n) == Some(4),
                half(n) != half(n + 2).map(|x| x - 1),
                (n % 4, CHARGES[n as usize % 3]) == (1, Charge::Neutral),
                [half(n), None] == [None; 2],
                CHARGES[..3].contains(&CHARGES[n as usize % 4]),
            ];
            tests.into_iter().fold(0, |bits, test| 2 * bits + test as i32)
        }

        fn defaults(n: i32) -> i32 {
            let mut track = Track { momentum: n as f32, ..Default::default() };
            let (taken, Limits(low, high)) = (std::mem::take(&mut track), Limits::default());
            let is_reset = track == Track::default() && taken.charge == Charge::Neutral;
            (taken.momentum as i32).clamp(low, high) + 100 * is_reset as i32 + i32::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, puna::Value)]
enum Layer {
    Pixel = 3,
    Strip = -2,
    Muon = 200,
}

#[derive(Clone, Copy, Debug, puna::Value)]
enum Response {
    Flat,
    Linear { is_inverted: bool, slope: i64 },
    Steps([u8; 3], Layer),
}

#[puna::func]
fn respond(response: Response, cut: Option<i16>, code: i32) -> i64 {
    let Some(layer) = Layer::from_discriminant(code) else { return -1 };
    let signal = match response {
        Response::Flat => 1,
        Response::Linear { is_inverted, slope } => {
            slope * layer as i64 * if is_inverted { -1 } else { 1 }
        }
        Response::Steps([low, _, high], only) => i64::from(if layer == only { high } else { low }),
    };
    cut.map_or(signal, |cut| signal.min(cut.into()))
}

fn enums_are_arguments_and_come_from_numbers(subject: &Subject) -> Outcome {
    #[puna::kernel]
    fn responses(i: Item, response: Response, cut: Option<i16>, codes: In<i32>, mut out: Out<i64>) {
        out[i] = respond(response, cut, codes[i]);
    }

    let queue = subject.queue()?;
    let (codes, mut out) = (queue.upload(&[3, -2, 200, 0, 254, -56])?, queue.alloc(6)?);
    for (response, cut, expected) in [
        (Response::Flat, None, [1, 1, 1]),
        (
            Response::Linear { is_inverted: true, slope: 1 << 40 },
            None,
            [-3 << 40, 2 << 40, -200 << 40],
        ),
        (Response::Linear { is_inverted: false, slope: 5 }, Some(99), [15, -10, 99]),
        (Response::Steps([4, 5, 6], Layer::Strip), Some(7), [4, 6, 4]),
    ] {
        queue.launch(6, responses(response, cut, &codes, &mut out))?;
        assert_same(&queue.download(&out)?, &[expected, [-1; 3]].concat());
    }
    assert_eq!(Layer::from_discriminant(-2i64 as u64), None);
    assert_eq!(Layer::from_discriminant(200u8), Some(Layer::Muon));
    Ok(())
}

fn storage_of_an_enum_starts_as_its_first_variant(subject: &Subject) -> Outcome {
    #[puna::kernel]
    fn neighbours(mut frame: Frame1<4>, mut out: Out<i32>) {
        let mut seen = frame.shared::<(Layer, Option<bool>)>();
        frame.for_each(|i| {
            if i.local() == 1 {
                seen[i] = (Layer::Muon, Some(false));
            }
        });
        frame.for_each(|i| {
            let (layer, flag) = seen[(i.local() + 1) % 4];
            out[i] = layer as i32 + flag.map_or(1000, i32::from);
        });
    }

    let queue = subject.queue()?;
    let mut out = queue.alloc(4)?;
    queue.launch(4, neighbours(&mut out))?;
    assert_same(&queue.download(&out)?, &[200, 1003, 1003, 1003]);
    Ok(())
}

macro_rules! checked {
    ($name:ident: $ty:ident, |$a:ident, $b:ident| $($more:expr),* $(; #[$func:meta])?) => {
        $(#[$func])?
        fn $name(a: i64, b: i64) -> [[i64; 2]; 14] {
            let ($a, $b, count) = (a as $ty, b as $ty, b as u32);
            let results = [
                $a.checked_add($b), $a.checked_sub($b), $a.checked_mul($b), $a.checked_div($b), $a.checked_rem($b),
                $a.checked_div_euclid($b), $a.checked_rem_euclid($b), $a.checked_neg(), $a.checked_shl(count),
                $a.checked_shr(count), $a.checked_pow(count), $a.checked_ilog2().map(|bits| bits as $ty), $($more),*
            ];
            results.map(|result| result.map_or([0; 2], |number| [1, number as i64]))
        }
    };
}

macro_rules! all_checked {
    ($module:ident $(#[$func:meta])?) => {
        mod $module {
            checked!(bytes: i8, |a, b| a.checked_abs(), None $(; #[$func])?);
            checked!(words: u32, |a, b| a.checked_next_power_of_two(), a.checked_add_signed(b as i32) $(; #[$func])?);
            checked!(signed: i64, |a, b| a.checked_abs(), None $(; #[$func])?);
            checked!(sizes: u64, |a, b| a.checked_next_power_of_two(), a.checked_add_signed(b as i64) $(; #[$func])?);

            $(#[$func])?
            pub fn all([a, b]: [i64; 2]) -> [[[i64; 2]; 14]; 4] {
                [bytes(a, b), words(a, b), signed(a, b), sizes(a, b)]
            }
        }
    };
}
all_checked!(in_std);
all_checked!(in_kernels #[puna::func]);

fn checked_arithmetic_is_that_of_std(subject: &Subject) -> Outcome {
    #[puna::kernel]
    fn calculate(i: Item, pairs: In<[i64; 2]>, mut out: Out<[[[i64; 2]; 14]; 4]>) {
        out[i] = in_kernels::all(pairs[i]);
    }

    let near = |bits: u32| [-1, 0, 1].map(|step| (1i64 << bits).wrapping_add(step));
    let edges = [0, 3, 5, 6, 7, 16, 31, 32, 63].into_iter().flat_map(near);
    let edges = Vec::from_iter(edges.flat_map(|edge| [edge, edge.wrapping_neg()]));
    let pairs = Vec::from_iter(edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])));
    let queue = subject.queue()?;
    let mut out = queue.alloc(pairs.len())?;
    queue.launch(pairs.len(), calculate(&queue.upload(&pairs)?, &mut out))?;
    assert_same(&queue.download(&out)?, &Vec::from_iter(pairs.into_iter().map(in_std::all)));
    Ok(())
}

fn an_empty_option_fails_at_its_line(subject: &Subject) -> Outcome {
    const LINE: u32 = line!();
    #[puna::kernel]
    fn decode(i: Item, code: u8, mut out: Out<i32>) {
        let previous = code.checked_sub(1).unwrap();
        out[i] = Layer::from_discriminant(previous).expect("there is no such {layer}") as i32;
    }

    for (code, line, words) in [(0, 3, "on a `None` value"), (1, 4, "there is no such {layer}")] {
        let queue = subject.queue()?;
        let mut out = queue.alloc(1)?;
        queue.launch(1, decode(code, &mut out))?;
        expect_error(
            queue.download(&out),
            ErrorKind::KernelAborted,
            &[&format!("enums.rs:{}:", LINE + line), words],
        );
    }
    Ok(())
}
