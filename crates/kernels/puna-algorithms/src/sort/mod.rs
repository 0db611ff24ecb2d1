//! A stable radix sort, from the lowest byte of the keys to the highest.
//!
//! Each pass moves the keys between their buffer and a spare one. The list is cut into chunks: one kernel counts the
//! digits of each chunk, and a later one moves each chunk's keys behind those with a lower digit, and behind those with
//! the same digit in earlier chunks. No frame waits for another, which not every device could promise.

mod cpu;
mod frames;

use puna_core::{Length, Queue, Result, View, ViewMut};
use puna_kernel::total_order::ordinal;
use puna_kernel::{Element, Number, QueueKernelExt, func};

use crate::function::Identity;
use crate::lengths::{agree, invalid};
use crate::queue::require_countable;
use crate::{elementwise, is_on_cpu, search};

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;

#[func(crate = puna_kernel)]
fn digit_of_ordinal(ordinal: u64, shift: u32) -> usize {
    (ordinal >> shift) as u8 as usize
}

#[func(crate = puna_kernel)]
fn digit<T: Number>(key: T, shift: u32) -> usize {
    digit_of_ordinal(ordinal(key), shift)
}

/// Keys, and a word that goes with each. If `words` is empty, the keys go alone.
pub(crate) struct Rows<'a, T> {
    length: &'a Length,
    /// These two are plain views of the room for that length.
    keys: ViewMut<'a, T>,
    words: ViewMut<'a, u32>,
}

impl<'a, T: Number> Rows<'a, T> {
    #[track_caller]
    pub fn new(length: &'a Length, keys: ViewMut<'a, T>, words: ViewMut<'a, u32>) -> Result<Self> {
        Ok(Self { length, keys: keys.up_to(length)?.storage(), words: words.storage() })
    }

    /// The keys that are in use. No other view tells a kernel the length, so that it has few forms to compile.
    #[track_caller]
    fn live_keys(&self) -> Result<View<'_, T>> {
        self.keys.view().up_to(self.length)
    }
}

/// Sorts by the lowest `bits` of the keys' ordinals, rounded up to whole digits.
#[track_caller]
pub(crate) fn by_low_bits<T: Number>(
    queue: &Queue,
    mut rows: Rows<'_, T>,
    bits: u32,
) -> Result<()> {
    let (mut keys, mut words) = (queue.alloc(rows.keys.len())?, queue.alloc(rows.words.len())?);
    let mut spare = Rows::new(rows.length, keys.view_mut(), words.view_mut())?;
    let shifts = (0..bits).step_by(DIGIT_BITS as usize);
    // An odd number of passes has to start from the spare buffers to end in the caller's.
    let mut is_in_spare = shifts.len() % 2 == 1;
    if is_in_spare {
        copy(queue, rows.length, rows.keys.view(), spare.keys.view_mut())?;
        // Also if both are empty, as in a rehearsal.
        if rows.words.len() >= rows.keys.len() {
            copy(queue, rows.length, rows.words.view(), spare.words.view_mut())?;
        }
    }
    let mut passes = match is_on_cpu(queue) {
        true => Passes::Cpu(cpu::Passes::new(queue, &rows)?),
        false => Passes::Frames(frames::Passes::new(queue, &rows)?),
    };
    for shift in shifts {
        match is_in_spare {
            true => passes.run(queue, &spare, &mut rows, shift)?,
            false => passes.run(queue, &rows, &mut spare, shift)?,
        }
        is_in_spare = !is_in_spare;
    }
    Ok(())
}

/// What all passes of one sort work in. It is allocated first, so a lack of memory leaves the keys as they were.
enum Passes<T> {
    Cpu(cpu::Passes<T>),
    Frames(frames::Passes),
}

impl<T: Number> Passes<T> {
    #[track_caller]
    fn run(
        &mut self,
        queue: &Queue,
        from: &Rows<'_, T>,
        to: &mut Rows<'_, T>,
        shift: u32,
    ) -> Result<()> {
        match self {
            Self::Cpu(passes) => passes.run(queue, from, to, shift),
            Self::Frames(passes) => passes.run(queue, from, to, shift),
        }
    }
}

#[track_caller]
fn copy<T: Element>(
    queue: &Queue,
    length: &Length,
    from: View<'_, T>,
    to: ViewMut<'_, T>,
) -> Result<()> {
    queue.launch(length, elementwise::transform(from, to, Identity))
}

#[track_caller]
fn by_all_bits<T: Number>(queue: &Queue, rows: Rows<'_, T>) -> Result<()> {
    by_low_bits(queue, rows, 8 * size_of::<T>() as u32)
}

#[track_caller]
pub(crate) fn sort<T: Number>(queue: &Queue, keys: ViewMut<'_, T>) -> Result<()> {
    require_countable("sort", keys.len())?;
    let (length, mut no_words) = (keys.length(), queue.alloc(0)?);
    by_all_bits(queue, Rows::new(&length, keys, no_words.view_mut())?)
}

#[track_caller]
pub(crate) fn sort_by_key<T: Number, V: Element>(
    queue: &Queue,
    keys: ViewMut<'_, T>,
    values: ViewMut<'_, V>,
) -> Result<()> {
    require_countable("sort_by_key", keys.len())?;
    let length = common_length(queue, keys.view(), values.view())?;
    let room = length.capacity();
    let mut values = values.storage().slice(..room)?;
    if size_of::<V>() == size_of::<u32>() && align_of::<V>() == align_of::<u32>() {
        return by_all_bits(queue, Rows::new(&length, keys, values.cast()?)?);
    }
    // Other values are moved once, after their positions have been sorted in their place.
    let (mut order, mut unsorted) = (queue.alloc(room)?, queue.alloc(room)?);
    queue.launch(&length, elementwise::iota(0, 1, &mut order))?;
    copy(queue, &length, values.view(), unsorted.view_mut())?;
    by_all_bits(queue, Rows::new(&length, keys, order.view_mut())?)?;
    search::gather(queue, unsorted.view(), order.view().up_to(&length)?, values.view_mut())
}

/// Demands that there is a value for each key. Of the two lengths, this gives one that both have room for.
#[track_caller]
fn common_length<T: Number, V: Element>(
    queue: &Queue,
    keys: View<'_, T>,
    values: View<'_, V>,
) -> Result<Length> {
    const WHAT: &str = "the list of values of `sort_by_key`";
    let (of_keys, of_values) = (keys.length(), values.length());
    // As in a launch, a plain view need only have room for whatever a length on the device may be.
    if of_keys.on_host().is_some() || of_values.on_host().is_none() {
        agree(queue, WHAT, &of_values, &of_keys)?;
    } else if values.len() < keys.len() {
        let (room, most) = (values.len(), keys.len());
        return Err(invalid(format!("{WHAT} has {room} elements, and may need {most}")));
    }
    Ok(if values.len() < keys.len() { of_values } else { of_keys })
}
