//! A pass of the sort on the CPU, where one item takes a whole chunk. It meets the keys in order, so it needs none of
//! the work by which a frame ranks them.

use puna_core::{Buffer, Queue, Result};
use puna_kernel::{
    Along, Element, Item, Number, Part, QueueKernelExt, Scatter, Table, func, kernel,
};

use super::{DIGITS, Rows, digit};
use crate::chunks::Chunks;

/// Shorter chunks are not worth another thread.
const LEAST_CHUNK: usize = 1 << 14;
/// More than one, so that a slow thread does not hold up the rest.
const CHUNKS_PER_THREAD: usize = 4;
/// The keys of one digit wait in the cache until there are this many. Writing each straight to its place keeps 256
/// streams open, which a prefetcher cannot follow, and takes nearly twice as long.
const RUN: usize = 128;

#[kernel(crate = puna_kernel)]
fn count_chunk<T: Number>(
    i: Item,
    keys: Table<T>,
    chunks: Chunks,
    shift: u32,
    mut counts: Part<u32>,
) {
    let (start, end) = chunks.bounds(i.index(), keys.len());
    // With one tally, each key in a row of equal digits would wait for the one before.
    let mut tallies = [[0u32; DIGITS]; 4];
    let (fours, rest) = keys[start..end].split_at((end - start) / 4 * 4);
    for four in fours.chunks_exact(4) {
        for step in 0..4 {
            tallies[step][digit(four[step], shift)] += 1;
        }
    }
    for &key in rest {
        tallies[0][digit(key, shift)] += 1;
    }
    for (digit, count) in counts[..DIGITS].iter_mut().enumerate() {
        *count = tallies[0][digit] + tallies[1][digit] + tallies[2][digit] + tallies[3][digit];
    }
}

/// Where the first key of each digit goes, for one of the chunks in use.
#[func(crate = puna_kernel)]
fn first_places(counts: Table<u32>, own: usize, used: usize) -> [u32; DIGITS] {
    let (mut places, mut totals) = ([0u32; DIGITS], [0u32; DIGITS]);
    for (chunk, row) in counts[..used * DIGITS].chunks_exact(DIGITS).enumerate() {
        if chunk == own {
            places = totals;
        }
        for digit in 0..DIGITS {
            totals[digit] += row[digit];
        }
    }
    let mut below = 0;
    for digit in 0..DIGITS {
        places[digit] += below;
        below += totals[digit];
    }
    places
}

/// # Safety
///
/// No other item reaches the elements of `out` from `first` on that `run` covers.
#[func(crate = puna_kernel)]
unsafe fn write_run<T: Element>(i: Item, run: &[T], out: Scatter<T>, first: u32) {
    assert!(first as usize + run.len() <= out.len());
    for (step, &element) in run.iter().enumerate() {
        // SAFETY: the caller's promise, and the run has just been checked.
        unsafe { out.write_unchecked(i, first as usize + step, element) };
    }
}

/// # Safety
///
/// `counts` are from `count_chunk`, for these keys, chunks and shift.
#[kernel(crate = puna_kernel)]
unsafe fn move_chunk<T: Number>(
    i: Item,
    keys: Table<T>,
    words: Table<u32>,
    chunks: Chunks,
    shift: u32,
    counts: Table<u32>,
    mut waiting_keys: Part<T>,
    mut waiting_words: Part<u32>,
    keys_out: Scatter<T>,
    words_out: Scatter<u32>,
) {
    let (start, end) = chunks.bounds(i.index(), keys.len());
    if start == end {
        return;
    }
    let mut next = first_places(counts, i.index(), chunks.used(keys.len()));
    let (own_keys, has_words) = (&keys[start..end], !words.is_empty());
    let own_words = &words[start.min(words.len())..end.min(words.len())];
    // SAFETY: `next` starts the places that were counted for this chunk's keys of the digit, and advances past each key
    // that is written. Those of different chunks and digits do not overlap.
    let mut write = |digit: usize, key_run: &[T], word_run: &[u32]| unsafe {
        write_run(i, key_run, keys_out, next[digit]);
        if has_words {
            write_run(i, word_run, words_out, next[digit]);
        }
        next[digit] += key_run.len() as u32;
    };
    let first_digit = digit(own_keys[0], shift);
    if counts[i.index() * DIGITS + first_digit] as usize == own_keys.len() {
        // As with the high bytes of small numbers.
        return write(first_digit, own_keys, own_words);
    }

    let key_runs = &mut waiting_keys[..DIGITS * RUN];
    let word_runs = &mut waiting_words[..];
    let mut lengths = [0u32; DIGITS];
    for (position, &key) in own_keys.iter().enumerate() {
        let digit = digit(key, shift);
        let (first, length) = (digit * RUN, lengths[digit] as usize % RUN);
        key_runs[first + length] = key;
        if has_words {
            word_runs[first + length] = own_words[position];
        }
        lengths[digit] = length as u32 + 1;
        if length + 1 == RUN {
            write(digit, &key_runs[first..first + RUN], run_of(word_runs, first, RUN));
        }
    }
    for digit in 0..DIGITS {
        let (first, length) = (digit * RUN, lengths[digit] as usize % RUN);
        if length > 0 {
            write(digit, &key_runs[first..first + length], run_of(word_runs, first, length));
        }
    }
}

/// Nothing, if the keys have no words.
#[func(crate = puna_kernel)]
fn run_of(words: &[u32], first: usize, length: usize) -> &[u32] {
    &words[first.min(words.len())..(first + length).min(words.len())]
}

pub(super) struct Passes<T> {
    chunks: Chunks,
    /// Each of these has a row for each chunk.
    counts: Buffer<u32, 2>,
    waiting_keys: Buffer<T, 2>,
    waiting_words: Buffer<u32, 2>,
}

impl<T: Number> Passes<T> {
    #[track_caller]
    pub fn new(queue: &Queue, rows: &Rows<'_, T>) -> Result<Self> {
        let chunks = Chunks::new(queue, CHUNKS_PER_THREAD, LEAST_CHUNK, rows.keys.len());
        let words = if rows.words.is_empty() { 0 } else { DIGITS * RUN };
        Ok(Self {
            chunks,
            counts: queue.alloc([chunks.count, DIGITS])?,
            waiting_keys: queue.alloc([chunks.count, DIGITS * RUN])?,
            waiting_words: queue.alloc([chunks.count, words])?,
        })
    }

    #[track_caller]
    pub fn run(
        &mut self,
        queue: &Queue,
        from: &Rows<'_, T>,
        to: &mut Rows<'_, T>,
        shift: u32,
    ) -> Result<()> {
        let (keys, chunks, by_rows) = (from.live_keys()?, self.chunks, Along([1]));
        queue
            .launch(chunks.count, count_chunk(keys, chunks, shift, (&mut self.counts, by_rows)))?;
        let counts = self.counts.view().reshape([chunks.count * DIGITS])?;
        // SAFETY: nothing else can have changed the keys since they were counted, as their view is exclusive.
        let call = unsafe {
            move_chunk(
                keys,
                &from.words,
                chunks,
                shift,
                counts,
                (&mut self.waiting_keys, by_rows),
                (&mut self.waiting_words, by_rows),
                &mut to.keys,
                &mut to.words,
            )
        };
        queue.launch(chunks.count, call)
    }
}
