//! Every atomic operation on every type.

use puna::prelude::*;
use puna::{AtomicNumber, ErrorKind};

use crate::kit::{Outcome, Subject, assert_same, enrol, expect_error};

enrol![
    narrow_atomics,
    wide_atomics,
    atomics_share_a_buffer_only_with_atomics,
    an_atomic_sum_keeps_subnormals,
];

const ITEMS: usize = 600;
const CELLS: usize = 10;

/// What item `index` contributes: from -20 up for a signed type, and past the sign bit for the others.
#[puna::func]
fn share<T: Number>(index: usize) -> T {
    ((index * 7 % 61) as i32 - 20).cast()
}

#[puna::func]
fn update_numbers<T: AtomicNumber>(i: Item, cells: Atomic<T>) {
    let value = share::<T>(i.index());
    cells.at(i, 0).fetch_add(value);
    cells.at(i, 1).fetch_sub(value);
    cells.at(i, 2).fetch_min(value);
    cells.at(i, 3).fetch_max(value);
    // Each value is swapped out once, or stays.
    cells.at(i, 5).fetch_add(cells.at(i, 4).swap(value));
    let counter = cells.at(i, 6);
    let mut seen = counter.load();
    loop {
        let found = counter.compare_exchange(seen, seen + T::ONE);
        if found == seen {
            break;
        }
        seen = found;
    }
}

#[puna::func]
fn update_integers<T: AtomicNumber + Integer>(i: Item, cells: Atomic<T>) {
    update_numbers(i, cells);
    let bit = T::ONE << (T::BITS - 1 - i.index() as u32 % 7);
    cells.at(i, 7).fetch_and(!bit);
    cells.at(i, 8).fetch_or(bit);
    cells.at(i, 9).fetch_xor(bit);
}

#[puna::kernel]
fn update<S: AtomicNumber + Integer, U: AtomicNumber + Integer, F: AtomicNumber>(
    i: Item,
    signed: Atomic<S>,
    unsigned: Atomic<U>,
    real: Atomic<F>,
    mut sums: Sum<S>,
    mut least: Min<F>,
    mut most: Max<U>,
    mut bins: Bins<F>,
) {
    update_integers(i, signed);
    update_integers(i, unsigned);
    update_numbers(i, real);
    real.at(i, 7).store(F::of(2.5));
    sums.add(i, share(i.index()));
    least.add(i, share(i.index()));
    most.add(i, share(i.index()));
    bins.add(i, i.index() % 2, F::ONE);
}

/// Holds the cells that all types update against plain Rust, and returns the others.
fn check_numbers<T: Number>(cells: &[T]) -> [u64; 3] {
    let shares = || (0..ITEMS).map(share::<T>);
    let total: i64 = (0..ITEMS).map(share::<i64>).sum();
    let least = shares().fold(T::ONE, |a, b| if b < a { b } else { a });
    let most = shares().fold(T::ONE, |a, b| if b > a { b } else { a });
    assert_eq!(cells[..4], [(1 + total).cast(), (1 - total).cast(), least, most]);
    let swapped = cells[4].cast::<i32>().wrapping_add(cells[5].cast());
    assert_eq!((swapped, cells[6].cast()), (2 + total as i32, 1 + ITEMS));
    [cells[7].cast(), cells[8].cast(), cells[9].cast()]
}

fn check_integers<T: Integer>(cells: &[T]) {
    let bits = || (0..ITEMS as u32).map(|index| 1u64 << (T::BITS - 1 - index % 7));
    let (any, odd) = (bits().fold(0, |a, b| a | b), bits().fold(0, |a, b| a ^ b));
    let expected = [!any, 1 | any, 1 ^ odd].map(|bits| bits.cast::<T>().cast::<u64>());
    assert_eq!(check_numbers(cells), expected);
}

fn update_all<S, U, F>(queue: &Queue) -> Outcome
where
    S: AtomicNumber + Integer,
    U: AtomicNumber + Integer,
    F: AtomicNumber,
{
    fn cells<T: Number>(queue: &Queue) -> puna::Result<Buffer<T>> {
        let mut cells = [T::ONE; CELLS];
        cells[7] = (-1i32).cast();
        queue.upload(&cells)
    }
    let (signed, mut unsigned, real) = (cells::<S>(queue)?, cells::<U>(queue)?, cells::<F>(queue)?);
    let (mut sum, mut least) = (queue.upload(&[S::ZERO])?, queue.upload(&[F::ZERO])?);
    let (mut most, mut bins) = (queue.upload(&[U::ZERO])?, queue.upload(&[F::ZERO; 2])?);
    let call = update::<S, U, F>(
        &signed,
        &mut unsigned,
        &real,
        &mut sum,
        &mut least,
        &mut most,
        &mut bins,
    );
    queue.launch(ITEMS, call)?;

    let (signed, unsigned, real) =
        (queue.download(&signed)?, queue.download(&unsigned)?, queue.download(&real)?);
    check_integers(&signed);
    check_integers(&unsigned);
    check_numbers(&real);
    assert_eq!(real[7], F::of(2.5));
    assert_eq!(queue.download(&sum)?, [signed[0] - S::ONE]);
    assert_eq!(queue.download(&least)?, [F::of(-20.0)]);
    assert_eq!(queue.download(&most)?, [U::MAX]);
    assert_eq!(queue.download(&bins)?, [(ITEMS / 2).cast(); 2]);
    Ok(())
}

fn narrow_atomics(subject: &Subject) -> Outcome {
    update_all::<i32, u32, f32>(&subject.queue()?)
}

fn wide_atomics(subject: &Subject) -> Outcome {
    let properties = subject.device().properties();
    let has_both = properties.supports_f64 && properties.supports_atomic64;
    subject.require(has_both, "`f64` and 64-bit atomics")?;
    update_all::<i64, u64, f64>(&subject.queue()?)
}

#[puna::kernel]
fn tally(i: Item, rows: Table<u32>, counts: Atomic<u32, 2>) {
    counts.at(i, [rows[i.index() % rows.len()] as usize, i.index() % 3]).fetch_add(1);
}

fn atomics_share_a_buffer_only_with_atomics(subject: &Subject) -> Outcome {
    let [first, second] = subject.queues()?;
    let (rows, mut counts) = (first.upload(&[0, 1])?, first.alloc([2, 3])?);
    first.fill(&mut counts, 0)?;
    for queue in [&first, &second, &first, &second] {
        queue.launch(600, tally(&rows, &counts))?;
    }
    let aliased = first.launch(600, tally(counts.view().reshape(6)?, &counts));
    expect_error(aliased, ErrorKind::Aliased, &["`tally`"]);
    assert_same(&first.download(&counts)?, &[400; 6]);
    Ok(())
}

#[puna::kernel]
fn add_each(i: Item, terms: In<f32>, cells: Atomic<f32>, mut bin: Bins<f32>) {
    cells.at(i, i.index()).fetch_add(terms[i]);
    bin.add(i, 0, f32::from_bits(1));
}

fn an_atomic_sum_keeps_subnormals(subject: &Subject) -> Outcome {
    subject.require(!subject.device().properties().flushes_subnormals, "subnormal `f32`")?;
    let (queue, least) = (subject.queue()?, f32::MIN_POSITIVE);
    // Zero, subnormals, and the numbers around each power of two that a subnormal can still change.
    let powers = (0..28).map(|power| least * 2f32.powi(power));
    let sizes = powers.flat_map(|size| [size.next_down(), size, size.next_up()]);
    let numbers = Vec::from_iter(sizes.chain([0.0, 1e-45]).flat_map(|size| [size, -size]));
    let partners = |term: f32| [least.next_down(), 1e-45, -term.next_up(), -term.next_down()];
    let pairs = numbers.iter().flat_map(|&term| partners(term).map(|cell| (cell, term)));
    let (cells, terms): (Vec<f32>, Vec<f32>) = pairs.unzip();
    let (sums, mut bin) = (queue.upload(&cells)?, queue.upload(&[0.0])?);
    queue.launch(terms.len(), add_each(&queue.upload(&terms)?, &sums, &mut bin))?;
    let expected = cells.iter().zip(&terms).map(|(cell, term)| (cell + term).to_bits());
    assert_same(&queue.download(sums.view().cast::<u32>()?)?, &Vec::from_iter(expected));
    assert_eq!(queue.download(&bin)?[0].to_bits(), terms.len() as u32);
    Ok(())
}
