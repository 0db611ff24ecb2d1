//! Closures, slices and iterators.

use puna::prelude::*;
use puna::{Along, ErrorKind, Part, PartIn, SharedSlice};

use super::samples::samples;
use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error, pattern};

enrol![
    iterators_mean_what_they_do_in_rust,
    tables_have_slices,
    parts_and_shared_storage_have_slices,
    a_bad_slice_fails_at_its_line
];

samples! {
    iterators_mean_what_they_do_in_rust:
        closures, slices, slice_patterns, pieces, totals, searches, adaptors, laziness, cursors, floats;

    {
        const PRIMES: &[i32] = &[2, 3, 5, 7, 11, 13, 17, 19, 23];
    }

    @func {
        fn numbers(n: i32) -> [i32; 7] {
            let mut state = n;
            std::array::from_fn(|_| {
                state = (state * 17 + 5) % 23;
                state - 6
            })
        }

        fn digest(values: impl Iterator<Item = i32>) -> i32 {
            values.fold(1, |total, value| (total * 7 + value) % 100_003)
        }

        fn repeat(times: i32, mut action: impl FnMut(i32)) {
            for time in 0..times {
                action(time);
            }
        }

        fn twice<F>(change: &F, n: i32) -> i32
        where
            F: Fn(i32) -> i32,
        {
            change(change(n))
        }

        fn once<T, F: FnOnce() -> T>(value: F) -> T {
            value()
        }

        fn closures(n: i32) -> i32 {
            let (mut total, mut scale) = (0, n % 5);
            let shifted = |x| x + n;
            let scaled = move |x: i32| x * scale;
            scale += 100;
            let mut add = |x: i32| total += x;
            add(shifted(1));
            repeat(n % 4, &mut add);
            repeat(2, |time| add(scaled(time)));
            let magnitude = |x: &i32| {
                if *x < 0 {
                    return -x;
                }
                *x
            };
            let chosen = if n % 2 == 0 { |x: i32| x + 1 } else { |x: i32| x * 2 };
            total + twice(&shifted, scale) + twice(&|x| x - scale, 1) + once(|| magnitude(&(n - 50))) + chosen(n)
        }

        fn sum(values: &[i32]) -> i32 {
            let mut total = 0;
            for value in values {
                total += value;
            }
            total
        }

        fn slices(n: i32) -> i32 {
            let (mut all, at) = (numbers(n), n as usize % 8);
            let inner = &mut all[1..=5][at / 2..];
            inner[0] += inner.len() as i32;
            inner.reverse();
            all[at.min(5)..][..2].copy_from_slice(&PRIMES[at..at + 2]);
            let (left, right) = all.split_at_mut(at.min(6));
            right[0] += sum(left);
            if let Some(last) = left.get_mut(2) {
                *last = 0;
            }
            let ends = all[at..].first().zip(all[..at].last()).map_or(0, |(first, last)| first - last);
            let rank = PRIMES.partition_point(|prime| *prime < n / 4) as i32;
            digest(all.into_iter().chain([sum(&all[at..]), ends, rank, PRIMES.get(n as usize / 9).copied().unwrap_or(0)]))
        }

        fn slice_patterns(n: i32) -> i32 {
            match &numbers(n)[..n as usize % 5] {
                [] => -1,
                [only] => *only,
                [0..=5, second] | [_, _, second] => 100 + second,
                &[first, .., last] => 1000 * first + last,
            }
        }

        fn pieces(n: i32) -> i32 {
            let (mut all, size) = (numbers(n), 1 + n as usize % 8);
            for (number, chunk) in all.chunks_mut(size).enumerate() {
                chunk[chunk.len() - 1] += number as i32;
            }
            all.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
            let sums = all.chunks(size).map(sum).chain(all.chunks_exact(size).rev().map(sum));
            digest(sums.chain(all.windows(size).map(|window| window[0] - window[size - 1])))
        }

        fn totals(n: i32) -> i32 {
            let (a, b) = (numbers(n), numbers(n + 1));
            let dot: i32 = a.iter().zip(&b[n as usize % 3..]).map(|(x, y)| x * y).sum();
            let product = a[..4].iter().filter(|&&x| x != 0).product::<i32>();
            let count = (0..n).filter(|k| k % 3 == 1).count() as i32;
            let (least, most) = (a[..n as usize % 4].iter().min(), b.iter().copied().max());
            let gap = a.into_iter().reduce(|x, y| y - x).unwrap() + 2 * b.last().unwrap();
            digest([dot, product, count, least.map_or(99, |x| *x), most.unwrap(), gap, a.iter().sum()].into_iter())
        }

        fn searches(n: i32) -> i32 {
            let all = numbers(n);
            let found = all.iter().find(|x| **x > 12).map_or(-1, |x| x + 1);
            let at = all.iter().rev().position(|&x| x < 0).map_or(-1, |at| at as i32);
            let root = (1..=n).find_map(|k| (k * k >= n).then_some(k)).unwrap_or(0);
            let last = all.iter().filter(|x| **x % 2 == 0).last().copied().unwrap_or(77);
            let tests = [all.iter().any(|x| x == &3), all.iter().all(|x| x > &-5), (10..=40).contains(&n)];
            digest([found, at, root, last].into_iter().chain(tests.map(i32::from)))
        }

        fn adaptors(n: i32) -> i32 {
            let (mut all, count) = (numbers(n), n as usize % 5);
            for (value, weight) in all.iter_mut().rev().skip(count).zip(1..9) {
                *value *= weight;
            }
            let pairs = (0..n % 4).flat_map(|row| (row..3).map(move |column| 10 * row + column));
            let odd = all.iter().filter(|x| **x % 2 != 0).enumerate().map(|(at, x)| at as i32 + x);
            let halves = all.iter().rev().filter_map(|x| (x % 2 == 0).then(|| x / 2)).step_by(2).take(count);
            let start = all.iter().cloned().take_while(|x| *x < 20).skip(1);
            let paired = (0..4).zip(all.iter().filter(|x| **x > 0)).map(|(k, x)| k * x);
            digest(pairs.chain(odd).chain(halves).chain(start).chain(paired))
        }

        fn laziness(n: i32) -> i32 {
            let mut calls = 0;
            let counted = (0..n % 9).map(|k| {
                calls = calls * 3 + k + 1;
                k * k
            });
            let is_found = counted.skip(1).step_by(2).take(3).any(|square| square == n % 10);
            let unused = (0..n).map(|k| 1 / (k - k));
            2 * calls + is_found as i32 + unused.take(0).count() as i32
        }

        fn cursors(n: i32) -> i32 {
            let all = numbers(n);
            let (mut rest, mut total) = (all[n as usize % 8..].iter().rev(), 0);
            while let Some(first) = rest.next() {
                let Some(second) = rest.next().filter(|second| **second < 12) else { break };
                total += first * second;
            }
            let range = n..n + 3;
            total + 1000 * rest.count() as i32 + range.start + range.rev().next().unwrap()
        }

        fn floats(n: i32) -> i32 {
            let reals = numbers(n).map(|x| x as f32 * 0.1);
            let empty: f32 = reals[..n as usize % 2].iter().map(|x| -x * 0.0).sum();
            let most = reals.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let square = reals.iter().fold(0.0, |total, x| total + x * x);
            (empty.to_bits() ^ most.to_bits() >> 1 ^ square.to_bits() >> 2) as i32 ^ (0.0..1.0).contains(&most) as i32
        }
    }
}

fn tables_have_slices(subject: &Subject) -> Outcome {
    #[puna::func]
    fn summary(row: &[u32]) -> u32 {
        row.iter()
            .rev()
            .fold(row.len() as u32, |total, entry| total.wrapping_mul(31).wrapping_add(*entry))
    }

    #[puna::kernel]
    fn rows(i: Item, offsets: Table<u32>, content: Table<u32>, mut out: Out<[u32; 3]>) {
        let (start, end) = (offsets[i.index()] as usize, offsets[i.index() + 1] as usize);
        let mut below = 0;
        for entry in &content {
            below += (*entry < end as u32) as u32;
        }
        let next = content.get(end).copied().unwrap_or(7);
        out[i] = [
            summary(&content[start..end]),
            next,
            below + content.iter().skip(start).count() as u32,
        ];
    }

    let queue = subject.queue()?;
    for offsets in [&[0u32, 3, 3, 10, 11, 40][..], &[0, 0]] {
        let content = Vec::from_iter(
            pattern(offsets[offsets.len() - 1] as usize, 3).iter().map(|entry| entry >> 26),
        );
        let mut out = queue.alloc(offsets.len() - 1)?;
        queue.launch(
            out.extents(),
            rows(&queue.upload(offsets)?, &queue.upload(&content)?, &mut out),
        )?;
        let expected = offsets.windows(2).map(|ends| {
            let (start, end) = (ends[0] as usize, ends[1] as usize);
            let counts =
                content.iter().filter(|&&entry| entry < ends[1]).count() + content.len() - start;
            [summary(&content[start..end]), content.get(end).map_or(7, |next| *next), counts as u32]
        });
        assert_same(&queue.download(&out)?, &Vec::from_iter(expected));
    }
    Ok(())
}

fn parts_and_shared_storage_have_slices(subject: &Subject) -> Outcome {
    #[puna::kernel]
    fn turn(i: Item, column: PartIn<u32>, mut row: Part<u32>) {
        row[i.index()..].reverse();
        for (element, term) in row[..2].iter_mut().zip(column.iter().rev()) {
            *element += 10 * term;
        }
    }

    #[puna::kernel]
    fn smooth(
        mut frame: Frame1<3>,
        row: PartIn<u32>,
        mut spare: SharedSlice<u32>,
        mut out: Out<u32>,
    ) {
        let mut tile = frame.shared_array::<u32, 4>();
        tile[1..].copy_from_slice(&row[..]);
        frame.for_each(|i| spare[i] = tile[i.local()..][..2].iter().sum());
        frame.for_each(|i| out[i] = spare[..=i.local()].iter().sum());
    }

    let queue = subject.queue()?;
    let square = || queue.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?.into_shape([3, 3]);
    let (fixed, mut changed, mut out) = (square()?, square()?, queue.alloc(9)?);
    queue.launch(3, turn((&fixed, Along([0])), (&mut changed, Along([1]))))?;
    assert_same(&queue.download(&changed)?, &[73, 42, 1, 84, 56, 5, 97, 68, 9]);
    queue.launch(9, smooth((&fixed, Along([1])), 3, &mut out))?;
    assert_same(&queue.download(&out)?, &[1, 4, 9, 4, 13, 24, 7, 22, 39]);
    let across = queue.launch(3, turn((&fixed, Along([0])), (&mut changed, Along([0]))));
    expect_error(across, ErrorKind::InvalidArgument, &["`row`", "is sliced"]);
    Ok(())
}

fn a_bad_slice_fails_at_its_line(subject: &Subject) -> Outcome {
    const LINE: u32 = line!();
    #[puna::kernel]
    fn cut(i: Item, [start, end, last, size]: [usize; 4], content: Table<u32>, mut out: Out<u32>) {
        let outer = &content[start..end];
        let inner = &outer[..=last];
        out[i] = inner.chunks(size).count() as u32;
        out[i] += inner[size];
    }

    for (numbers, line, words) in [
        ([1, 7, 0, 1], 3, "a slice that ends at 7 reaches past length 6"),
        ([5, 4, 0, 1], 3, "a slice starts at 5 but ends at 4"),
        ([1, 4, 3, 1], 4, "index 3 is out of bounds for length 3"),
        ([1, 4, 1, 0], 5, "is zero"),
        ([1, 4, 1, 2], 6, "index 2 is out of bounds for length 2"),
    ] {
        let queue = subject.queue()?;
        let (content, mut out) = (queue.upload(&[0; 6])?, queue.alloc(1)?);
        queue.launch(1, cut(numbers, &content, &mut out))?;
        expect_error(
            queue.download(&out),
            ErrorKind::KernelAborted,
            &[&format!("iterators.rs:{}:", LINE + line), words],
        );
    }
    Ok(())
}
