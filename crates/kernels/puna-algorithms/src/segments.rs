//! Segments from their lengths.

use puna_core::{Queue, Result, View};
use puna_kernel::{Item, Out, QueueKernelExt, Segments, Table, func, kernel};

use crate::lengths::invalid;
use crate::{Operator, scan};

/// A sum that stays at `u32::MAX` once it gets there, and so never decreases.
#[derive(Clone, Copy, puna_kernel::Value)]
#[puna(crate = puna_kernel)]
pub(crate) struct SaturatingPlus;

#[func(crate = puna_kernel)]
impl Operator<u32> for SaturatingPlus {
    fn combine(self, first: u32, second: u32) -> u32 {
        // Oclgrind cannot run the instruction that its compiler makes of any plainer form.
        let sum = first + second;
        let carry = ((first & second) | ((first | second) & !sum)) >> 31;
        sum | 0u32.wrapping_sub(carry)
    }
}

#[kernel(crate = puna_kernel)]
fn check_segments(i: Item, ends: Table<u32>, capacity: u32, mut first: Out<u32>) {
    let total = if ends.is_empty() { 0 } else { ends[ends.len() - 1] };
    assert!(total < u32::MAX, "the lengths of the segments overflow a `u32`");
    assert!(
        total <= capacity,
        "the segments need {total} elements, but their capacity is {capacity}"
    );
    first[i] = 0;
}

#[track_caller]
pub(crate) fn from_lengths(
    queue: &Queue,
    lengths: View<'_, u32>,
    capacity: usize,
) -> Result<Segments> {
    if lengths.device_length().is_some() {
        return Err(invalid(
            "the host must know the number of segments, so their lengths cannot be a collection"
                .into(),
        ));
    }
    // A scan reads its input twice, and another thread can launch atomic updates of the caller's buffer in between.
    let mut steady = queue.alloc(lengths.len())?;
    queue.copy(lengths, &mut steady)?;
    let mut offsets = queue.alloc(lengths.len() + 1)?;
    let (first, mut ends) = offsets.view_mut().split_at(0, 1)?;
    scan::inclusive(queue, steady.view(), ends.view_mut(), SaturatingPlus)?;
    let most = u32::try_from(capacity).unwrap_or(u32::MAX);
    queue.launch(1, check_segments(ends.view(), most, first))?;
    // SAFETY: the sums start from zero and do not decrease, and the last kernel fails if they pass the capacity.
    Ok(unsafe { Segments::from_offsets(offsets, capacity) })
}
