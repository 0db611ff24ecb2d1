//! A pass of the sort on a GPU, where a frame works through its chunk a tile at a time.
//!
//! The frame sorts each tile by the digit in shared memory, so that neighbouring items then write neighbouring
//! elements. For that, each key needs its *rank*: the number of earlier keys with its digit. The items form *teams* of
//! 16, and each team takes 256 consecutive keys in 16 *rounds*. It has a word of shared memory for each digit:
//!
//! | Bits | Hold |
//! |---|---|
//! | 16 to 31 | how many keys with the digit the team has met, this round's among them |
//! | 0 to 15 | which of its items have one in this round |
//!
//! One atomic addition enters a key in both halves, and the word that results gives its rank within the team. Ballots
//! could find the same items, but take one for each bit of the digit, and on OpenCL each is a loop and a barrier.

use puna_core::{Buffer, Queue, Result};
use puna_kernel::total_order::{from_ordinal, last_ordinal, ordinal};
use puna_kernel::{
    Along, Frame1, FrameOut, Frames, Item, Number, Part, PerItem1, QueueKernelExt, Scatter,
    SharedArray, Table, func, kernel,
};

use super::{DIGITS, Rows, digit, digit_of_ordinal};
use crate::chunks::Chunks;

/// Each item also keeps the books of one digit.
const ITEMS: usize = DIGITS;
const TEAM: usize = 16;
const TEAMS: usize = ITEMS / TEAM;
/// The teams have as many words as a tile has keys, so the two take turns in one array.
const ROUNDS: usize = TEAMS;
const TILE: usize = ITEMS * ROUNDS;
/// A multiple of however many frames fit a multiprocessor at once, so that the last of them do not run alone.
const CHUNKS_PER_PROCESSOR: usize = 12;
/// Up to here each frame adds up the chunks' counts for itself, which is quicker than one more launch.
const MOST_UNTOTALLED_CHUNKS: usize = 16;

type EachRound<T> = PerItem1<[T; ROUNDS], ITEMS>;

#[kernel(crate = puna_kernel)]
fn count_tiles<T: Number>(
    mut frame: Frame1<ITEMS>,
    keys: Table<T>,
    chunks: Chunks,
    shift: u32,
    mut counts: Part<u32>,
) {
    let (start, end) = chunks.bounds(frame.index(), keys.len());
    let mut tally = frame.shared::<u32>();
    frame.for_each(|i| {
        for tile in keys[start..end].chunks(TILE) {
            // All the loads come first, so that they are in flight together.
            let held: [T; ROUNDS] =
                std::array::from_fn(|round| tile.get(across(i, round)).copied().unwrap_or(T::ZERO));
            for round in 0..ROUNDS {
                if across(i, round) < tile.len() {
                    tally.at(i, digit(held[round], shift)).fetch_add(1);
                }
            }
        }
    });
    frame.for_each(|i| counts[i] = tally[i]);
}

/// Replaces each chunk's count of one digit by that of the chunks before it.
#[kernel(crate = puna_kernel)]
fn total_digits(mut frame: Frame1<256>, mut counts: Part<u32>, mut totals: FrameOut<u32>) {
    let total = frame.exclusive_scan_all(&mut counts, 0, |a, b| a + b);
    frame.store(&mut totals, total);
}

/// How many keys with a digit lie in the chunks before `own`, and how many in all.
#[func(crate = puna_kernel)]
fn counts_of_digit(
    counts: Table<u32, 2>,
    totals: Table<u32>,
    own: usize,
    digit: usize,
) -> (u32, u32) {
    let [chunks, _] = counts.extents();
    if chunks > MOST_UNTOTALLED_CHUNKS {
        return (counts[[own, digit]], totals[digit]);
    }
    let (mut before, mut total) = (0, 0);
    for chunk in 0..chunks {
        if chunk == own {
            before = total;
        }
        total += counts[[chunk, digit]];
    }
    (before, total)
}

/// The item's position in a tile, if each round goes across the whole frame.
#[func(crate = puna_kernel)]
fn across(i: Item, round: usize) -> usize {
    round * ITEMS + i.local()
}

/// Its position if each team takes consecutive keys.
#[func(crate = puna_kernel)]
fn in_team(i: Item, round: usize) -> usize {
    (i.local() / TEAM * ROUNDS + round) * TEAM + i.local() % TEAM
}

/// The word of the item's team for a key's digit.
#[func(crate = puna_kernel)]
fn word_of(i: Item, ordinal: u64, shift: u32) -> usize {
    i.local() / TEAM * DIGITS + digit_of_ordinal(ordinal, shift)
}

/// Each key's rank within its team. It leaves the teams' counts in the upper halves of `words`.
#[func(crate = puna_kernel)]
fn rank_in_teams(
    frame: &mut Frame1<ITEMS>,
    words: &mut SharedArray<u32, TILE>,
    ordinals: &EachRound<u64>,
    shift: u32,
) -> EachRound<u32> {
    words.fill(0);
    let mut ranks = frame.per_item([0u32; ROUNDS]);
    for round in 0..ROUNDS {
        frame.for_each(|i| {
            let own_bit = 1u32 << (i.local() % TEAM);
            if round > 0 {
                words
                    .at(i, word_of(i, ordinals[i][(round - 1) % ROUNDS], shift))
                    .fetch_sub(own_bit);
            }
            words.at(i, word_of(i, ordinals[i][round], shift)).fetch_add(1 << TEAM | own_bit);
        });
        frame.for_each(|i| {
            let word = words[word_of(i, ordinals[i][round], shift)];
            let from_own_on = (word & 0xffff) >> (i.local() % TEAM);
            ranks[i][round] = (word >> TEAM) - from_own_on.count_ones();
        });
    }
    ranks
}

/// Replaces each team's count of a digit by the place in the sorted tile of its first such key. Each item gets the
/// start and the end of its digit there.
#[func(crate = puna_kernel)]
fn place_teams(
    frame: &mut Frame1<ITEMS>,
    words: &mut SharedArray<u32, TILE>,
) -> PerItem1<(u32, u32), ITEMS> {
    let mut starts =
        frame.map(|i| (0..TEAMS).map(|team| words[team * DIGITS + i.local()] >> TEAM).sum::<u32>());
    frame.exclusive_scan(&mut starts, 0, |a, b| a + b);
    frame.map(|i| {
        let mut place = starts[i];
        for team in 0..TEAMS {
            let word = words.at(i, team * DIGITS + i.local());
            let count = word.load() >> TEAM;
            word.store(place);
            place += count;
        }
        (starts[i], place)
    })
}

/// Sends a word of each key to its place in the sorted tile, and gives each item those [`across`] the frame.
#[func(crate = puna_kernel)]
fn exchange(
    frame: &mut Frame1<ITEMS>,
    words: &mut SharedArray<u32, TILE>,
    places: &EachRound<u32>,
    word: impl Fn(Item, usize) -> u32 + Sync,
) -> EachRound<u32> {
    frame.for_each(|i| {
        let sent: [u32; ROUNDS] = std::array::from_fn(|round| word(i, round));
        for round in 0..ROUNDS {
            words.at(i, places[i][round] as usize % TILE).store(sent[round]);
        }
    });
    frame.map(|i| std::array::from_fn(|round| words[across(i, round)]))
}

/// # Safety
///
/// `counts` are from `count_tiles`, for these keys, chunks and shift. With many chunks, `total_digits` has followed.
#[kernel(crate = puna_kernel)]
unsafe fn move_tiles<T: Number>(
    mut frame: Frame1<ITEMS>,
    keys: Table<T>,
    values: Table<u32>,
    chunks: Chunks,
    shift: u32,
    counts: Table<u32, 2>,
    totals: Table<u32>,
    keys_out: Scatter<T>,
    values_out: Scatter<u32>,
) {
    let chunk = frame.index();
    let (start, end) = chunks.bounds(chunk, keys.len());
    let of_digit = frame.map(|i| counts_of_digit(counts, totals, chunk, i.local()));
    // Where the next key with the item's digit goes.
    let mut next = frame.map(|i| of_digit[i].1);
    frame.exclusive_scan(&mut next, 0, |a, b| a + b);
    frame.for_each(|i| next[i] += of_digit[i].0);
    let mut words = frame.shared_array::<u32, TILE>();
    // For each digit, from a place in the sorted tile to that in the output.
    let mut jumps = frame.shared::<u32>();
    for first in (start..end).step_by(TILE) {
        let last = end.min(first + TILE);
        let tile = &keys[first..last];
        // A short tile is padded with keys that stay at its end.
        let ordinals = frame.map(|i| {
            std::array::from_fn(|round| {
                tile.get(in_team(i, round)).map_or(last_ordinal::<T>(), |&key| ordinal(key))
            })
        });
        let mut places = rank_in_teams(&mut frame, &mut words, &ordinals, shift);
        let bounds = place_teams(&mut frame, &mut words);
        frame.for_each(|i| {
            let (digit_start, digit_end) = bounds[i];
            jumps[i] = next[i] - digit_start;
            next[i] += digit_end - digit_start;
            for round in 0..ROUNDS {
                places[i][round] += words[word_of(i, ordinals[i][round], shift)];
            }
        });

        let low = exchange(&mut frame, &mut words, &places, |i, round| ordinals[i][round] as u32);
        let mut sorted = frame.map(|i| low[i].map(|word| word as u64));
        if const { size_of::<T>() > 4 } {
            let upper_half = |i: Item, round: usize| (ordinals[i][round] >> 32) as u32;
            let high = exchange(&mut frame, &mut words, &places, upper_half);
            frame.for_each(|i| {
                for round in 0..ROUNDS {
                    sorted[i][round] |= (high[i][round] as u64) << 32;
                }
            });
        }
        let targets = frame.map(|i| {
            let target = |round: usize| {
                jumps[digit_of_ordinal(sorted[i][round], shift)] + across(i, round) as u32
            };
            std::array::from_fn(target)
        });
        // SAFETY: a digit's keys take consecutive places from `next` on, as many as were counted for this chunk. Those
        // of different chunks and digits do not overlap.
        unsafe {
            write_tile(&mut frame, keys_out, &targets, tile.len(), |i, round| {
                from_ordinal(sorted[i][round])
            });
            if !values.is_empty() {
                let own = &values[first..last];
                let value =
                    |i: Item, round: usize| own.get(in_team(i, round)).copied().unwrap_or(0);
                let moved = exchange(&mut frame, &mut words, &places, value);
                write_tile(&mut frame, values_out, &targets, tile.len(), |i, round| {
                    moved[i][round]
                });
            }
        }
    }
}

/// # Safety
///
/// The first `length` targets [`across`] the frame differ, and no other frame reaches them.
#[func(crate = puna_kernel)]
unsafe fn write_tile<T: Number>(
    frame: &mut Frame1<ITEMS>,
    out: Scatter<T>,
    targets: &EachRound<u32>,
    length: usize,
    element: impl Fn(Item, usize) -> T + Sync,
) {
    frame.for_each(|i| {
        for round in 0..ROUNDS {
            if across(i, round) < length {
                // SAFETY: the caller's promise.
                unsafe { out.write(i, targets[i][round] as usize, element(i, round)) };
            }
        }
    });
}

pub(super) struct Passes {
    chunks: Chunks,
    /// A row for each chunk, and a column for each digit.
    counts: Buffer<u32, 2>,
    totals: Buffer<u32>,
}

impl Passes {
    #[track_caller]
    pub fn new<T: Number>(queue: &Queue, rows: &Rows<'_, T>) -> Result<Self> {
        let chunks = Chunks::new(queue, CHUNKS_PER_PROCESSOR, TILE, rows.keys.len());
        Ok(Self {
            chunks,
            counts: queue.alloc([chunks.count, DIGITS])?,
            totals: queue.alloc(DIGITS)?,
        })
    }

    #[track_caller]
    pub fn run<T: Number>(
        &mut self,
        queue: &Queue,
        from: &Rows<'_, T>,
        to: &mut Rows<'_, T>,
        shift: u32,
    ) -> Result<()> {
        let Self { chunks, ref mut counts, ref mut totals } = *self;
        let keys = from.live_keys()?;
        let (each_chunk, rows, columns) = (Frames([chunks.count]), Along([1]), Along([0]));
        queue.launch(each_chunk, count_tiles(keys, chunks, shift, (&mut *counts, rows)))?;
        if chunks.count > MOST_UNTOTALLED_CHUNKS || queue.is_rehearsal() {
            queue.launch(Frames([DIGITS]), total_digits((&mut *counts, columns), &mut *totals))?;
        }
        // SAFETY: nothing else can have changed the keys since they were counted, as their view is exclusive.
        let call = unsafe {
            move_tiles(
                keys,
                &from.words,
                chunks,
                shift,
                &*counts,
                &*totals,
                &mut to.keys,
                &mut to.words,
            )
        };
        queue.launch(each_chunk, call)
    }
}
