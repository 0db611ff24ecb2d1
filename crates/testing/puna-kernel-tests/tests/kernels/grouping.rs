//! Code that is awkward to rearrange for groups. It must compile, and mean on the CPU what it says.

#![deny(unused, reason = "the grouped form must not add warnings")]

use libtest_mimic::Trial;
use puna::prelude::*;

use crate::TestResult;

/// Whole groups of every width, and a ragged tail.
const ITEMS: u32 = 64 + 32 + 16 + 5;

/// Threads would cut so few items into shares that fill no group.
fn in_one_share(queue: &Queue) -> puna::Result<puna::FrameSpec<1>> {
    queue.device().frame_spec(puna::Executor::Serial, ITEMS as usize)
}

/// Each case gives the statements of a kernel, whether they must run in groups, and the result for an input.
macro_rules! cases {
    (|$i:ident, $input:ident, $out:ident| $($name:ident: $is_grouped:literal $body:block => $expected:expr;)*) => {
        pub fn trials() -> Vec<Trial> {
            let trial = |name: &str, test: fn(&Queue) -> TestResult| {
                let title = format!("in groups, {}", name.replace('_', " "));
                Trial::test(title, move || test(&puna::find_device("host")?.queue()?))
            };
            let mut trials = vec![$(trial(stringify!($name), |queue| {
                #[puna::kernel]
                #[allow(unused_mut, reason = "one case passes it on")]
                fn $name($i: Item, $input: In<u32>, mut $out: Out<u32>) $body

                let inputs = Vec::from_iter((0..ITEMS).map(|at| at % 7));
                let (input, mut out) = (queue.upload(&inputs)?, queue.upload(&[0; ITEMS as usize])?);
                let call = $name(&input, &mut out);
                let reason = call.why_ungrouped()?;
                queue.launch(in_one_share(queue)?, call)?;
                let expected = Vec::from_iter(inputs.into_iter().zip(0..ITEMS).map($expected));
                assert_eq!(queue.download(&out)?, expected);
                assert_eq!(reason.is_none(), $is_grouped, "{reason:?}");
                Ok(())
            })),*];
            trials.push(trial("phases read through a reference", phases_read_through_a_reference));
            #[cfg(debug_assertions)]
            trials.push(trial("phases hold large variables", phases_hold_large_variables));
            trials.push(trial("failures keep their lines", failures_keep_their_lines));
            trials
        }
    };
}

cases! { |i, input, out|
    waiting_lanes_stay_out_of_helpers: true {
        for divisor in 1..input[i] {
            out[i] += quotient(divisor);
        }
        if input[i] > 0 {
            for _ in 0..1 {
                out[i] += quotient(input[i]);
            }
        }
    } => |(n, _)| (1..=n).map(|divisor| 60 / divisor).sum::<u32>();

    a_result_is_a_temporary: true {
        for _ in 0..input[i] {
            out[i] += counter(input[i]).next();
        }
    } => |(n, _)| n * (n + 1);

    a_helper_moves_a_parameter: false {
        count_then_pass_on(i, input[i], out);
    } => |(n, _)| 2 * n;

    a_reference_is_moved_after_a_loop: false {
        let mut state = counter(0);
        #[allow(unused_mut)]
        let mut count = state.count();
        for _ in 0..input[i] {
            *count += 1;
        }
        let moved = count;
        out[i] = *moved;
    } => |(n, _)| n;

    an_argument_is_borrowed_again: false {
        let mut state = counter(input[i]);
        let count = state.count();
        out[i] = raised(count, *count);
    } => |(n, _)| 2 * n;

    an_argument_borrows_a_temporary: false {
        out[i] = raised(counter(input[i]).count(), input[i]);
    } => |(n, _)| 2 * n;

    a_condition_starts_with_a_block: true {
        if const { ITEMS > 2 } && ITEMS > STEP as u32 {
            for _ in 0..input[i] {
                out[i] += 1;
            }
        }
    } => |(n, _)| n;

    an_argument_leaves_before_the_call: true {
        out[i] = shares(if input[i] > 0 { input[i] } else { return }, i.extents()[0] as u32 - ITEMS + 2);
    } => |(n, _)| 60u32.checked_div(n).map_or(0, |share| 2 * share);

    a_position_keeps_the_type_of_its_literals: true {
        let weight = if i.index() > 3 { 200 } else { 1 };
        out[i] = u8::count_ones(weight);
        for _ in 0..input[i] {
            out[i] = (weight + weight) as u32;
        }
    } => |(n, at)| [[1, 3], [2, 144]][usize::from(n > 0)][usize::from(at > 3)];

    an_edge_is_tested_without_a_read: true {
        for _ in 0..input[i] {
            out[i] += if i.index() > STEP { 1 } else { 2 };
        }
    } => |(n, at)| if at > 1 { n } else { 2 * n };

    a_method_has_the_name_of_one_of_integers: true {
        let (x, state) = (i.index(), counter(2));
        let sum = state.clamp(x, x + 1);
        for _ in 0..input[i] {
            out[i] = sum as u32;
        }
    } => |(n, at)| if n > 0 { 2 * at + 3 } else { 0 };

    a_size_that_fails_is_not_asked_for: false {
        let empty = counter(0);
        for _ in 0..input[i] {
            out[i] += if empty.0 > 0 { ZEROS[i.index() + empty.len()] } else { 1 };
        }
    } => |(n, _)| n;

    a_missing_axis_is_not_asked_for: false {
        for _ in 0..input[i] {
            out[i] += if i.extents().len() > 1 { ZEROS[i.index() + i.extents()[1]] } else { 1 };
        }
    } => |(n, _)| n;

    a_sum_takes_its_type_from_its_use: true {
        out[i] = (0..input[i]).map(|k| k + 1).sum();
        out[i] += (1..4).map(|k: u32| { let next = k + input[i]; next % 3 + 1 }).product::<u32>();
    } => |(n, _)| n * (n + 1) / 2 + 6;

    a_sum_of_no_floats_is_a_negative_zero: true {
        out[i] = (0..input[i]).map(|_| -0.0).sum::<f32>().is_sign_negative() as u32;
    } => |_| 1;

    a_fold_comes_after_what_is_left_of_it: true {
        let mut count = input[i];
        out[i] = count + (0..i.extents()[0] as u32 - ITEMS + 2).map(|_| { count += 1; count }).sum::<u32>();
    } => |(n, _)| 3 * n + 3;

    a_fold_captures_the_name_of_a_counter: false {
        let k = input[i];
        out[i] = (0..3u32).map(|k| k + 1).fold(0u32, |total, term| total + term * k);
    } => |(n, _)| 6 * n;

    a_term_returns: false {
        out[i] = (0..input[i]).map(|k| { if k > 1 { return 5; } k }).sum();
    } => |(n, _)| (0..n).map(|k| if k > 1 { 5 } else { k }).sum::<u32>();

    a_ring_would_be_copied_in_each_pass: false {
        let mut ring = [0; 4];
        for k in 0..i.extents()[0] {
            ring[k % 4] += input[i];
        }
        out[i] = ring[1];
    } => |(n, _)| n * (ITEMS / 4);

    an_inner_constant_hides_an_outer: false {
        let position = i.index() + STEP;
        for _ in 0..input[i] {
            const STEP: usize = 1000;
            out[i] = (position + STEP) as u32;
        }
    } => |(n, at)| if n > 0 { at + 1001 } else { 0 };
}

const STEP: usize = 1;
static ZEROS: [u32; 128] = [0; 128];

#[puna::func]
fn shares(divisor: u32, passes: u32) -> u32 {
    let mut total = 0;
    for _ in 0..passes {
        total += 60 / divisor;
    }
    total
}

/// Its loops give it many places at which a lane can go on, so that one has the number of a place in its caller.
#[puna::func]
fn quotient(divisor: u32) -> u32 {
    let mut rest = divisor;
    for _ in 0..2 {
        while rest % 3 > 0 {
            rest -= 1;
        }
        if divisor > 9 {
            continue;
        }
        while rest % 3 != 1 {
            rest -= 1;
        }
    }
    60 / divisor
}

#[derive(Clone, Copy, puna::Value)]
struct Counter(u32);

#[puna::func]
fn counter(start: u32) -> Counter {
    Counter(start)
}

#[puna::func]
impl Counter {
    fn next(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    fn len(self) -> usize {
        60 / self.0 as usize
    }

    fn clamp(self, first: usize, second: usize) -> usize {
        self.0 as usize + first + second
    }

    fn count(&mut self) -> &mut u32 {
        &mut self.0
    }
}

#[puna::func]
fn raised(count: &mut u32, by: u32) -> u32 {
    *count += by;
    *count
}

#[puna::func]
fn count_then_pass_on(i: Item, passes: u32, mut out: Out<u32>) -> u32 {
    for _ in 0..passes {
        out[i] += 1;
    }
    doubled(i, out)
}

#[puna::func]
fn doubled(i: Item, mut out: Out<u32>) -> u32 {
    out[i] *= 2;
    out[i]
}

/// No variable can be declared with the type of its table.
#[puna::func]
fn lengths(table: Table<impl puna::Element>, times: u32) -> usize {
    let mut total = 0;
    for _ in 0..times {
        total += table.len();
    }
    total
}

#[puna::func]
#[allow(clippy::unused_unit)]
fn refuse_multiples(number: u32) -> () {
    for factor in 2..number {
        if factor > 3 {
            return;
        }
        assert!(number % factor > 0);
    }
}

#[puna::func]
fn first_plus(numbers: &[u32; 2], term: u32) -> u32 {
    numbers[0] + term
}

#[puna::func]
fn add_both(frame: &mut Frame1<32>, numbers: &mut [u32; 2], passes: u32, out: &mut Out<u32>) {
    frame.for_each(|i| {
        for _ in 0..passes {
            out[i] += first_plus(numbers, i.index() as u32) + numbers[1];
        }
    });
}

fn phases_read_through_a_reference(queue: &Queue) -> TestResult {
    #[puna::kernel]
    fn add(mut frame: Frame1<32>, table: Table<u32>, mut out: Out<u32>) {
        refuse_multiples(5);
        add_both(&mut frame, &mut [10, 20], lengths(table, 2) as u32, &mut out);
    }
    let mut out = queue.upload(&[0; 40])?;
    queue.launch(40, add(&queue.upload(&[0])?, &mut out))?;
    assert_eq!(queue.download(&out)?, Vec::from_iter((0..40).map(|at| 2 * (at + 30))));
    Ok(())
}

/// Each loop is a place where the grouped form could keep a copy of `large` for every lane. Only an
/// unoptimised build keeps those.
#[cfg(debug_assertions)]
fn phases_hold_large_variables(queue: &Queue) -> TestResult {
    macro_rules! kernel {
        ($($slot:literal)*) => {
            #[puna::kernel]
            fn count(mut frame: Frame1<32>, mut out: Out<u32>) {
                frame.for_each(|i| {
                    let (mut large, passes) = ([0u32; 16 << 10], i.index() as u32);
                    $(for _ in 0..passes { large[$slot] += 1; })*
                    out[i] = large[0] + large[23];
                });
            }
        };
    }
    kernel!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
    let mut out = queue.alloc(32)?;
    queue.launch(32, count(&mut out))?;
    assert_eq!(queue.download(&out)?, Vec::from_iter((0..64).step_by(2)));
    Ok(())
}

#[puna::func]
#[track_caller]
fn blames_its_caller(number: u32) -> u32 {
    assert!(number != 5, "five");
    number
}

#[puna::func]
#[track_caller]
fn blames_its_caller_in_a_loop(number: u32) -> u32 {
    for pass in 0..number {
        assert!(pass != 5, "five");
    }
    number
}

fn failures_keep_their_lines(queue: &Queue) -> TestResult {
    const FIRST_LINE: u32 = line!() + 5;
    #[puna::kernel]
    fn fail(i: Item, case: u32, mut out: Out<u32>) {
        let (at, step) = (i.index() as u32, (case != 2) as usize);
        let (first, last) = (STEP - 1, 127 - 100 * (case == 3) as usize);
        out[i] = blames_its_caller(at * (case == 0) as u32);
        out[i] = blames_its_caller_in_a_loop(at * (case == 1) as u32);
        for _ in (0..2).step_by(step) {
            out[i] += ZEROS[first.clamp(i.index(), last)];
        }
    }
    for (case, item) in (0..).zip([5, 6, 0, 28]) {
        let queue = queue.device().queue()?;
        let mut out = queue.alloc(ITEMS as usize)?;
        queue.launch(in_one_share(&queue)?, fail(case, &mut out))?;
        let error = queue.download(&out).expect_err("an item fails");
        let words = [format!("grouping.rs:{}:", FIRST_LINE + case), format!("in item {item}")];
        assert!(words.iter().all(|words| error.to_string().contains(words)), "{error}");
    }
    Ok(())
}
