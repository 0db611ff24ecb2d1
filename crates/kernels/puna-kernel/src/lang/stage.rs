//! Columns of a table, copied side by side for a group's lanes.
//!
//! In `points[[item, axis]]` the lanes read far apart, which no vector load can. Inside a loop they often read the same
//! elements again, so a *stage* remembers the last few columns.

use std::mem::MaybeUninit;

/// The room that a stage has for each lane.
const BYTES_PER_LANE: usize = 128;
const MOST_COLUMNS: usize = 32;
const LARGEST_ELEMENT: usize = 8;
/// A loop mostly goes on along the rows, so this many columns are copied at once, with vectors.
const BLOCK: usize = 8;

/// The copies for one read of one table, in a group of `WIDTH` lanes.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Stage<const WIDTH: usize> {
    columns: MaybeUninit<[[u8; BYTES_PER_LANE]; WIDTH]>,
    /// For each column, the offset of its first element in the table, and the step to the next.
    sources: [[usize; 2]; MOST_COLUMNS],
}

impl<const WIDTH: usize> Stage<WIDTH> {
    #[inline(always)]
    pub fn __puna_new() -> Self {
        // No element has this offset.
        Self { columns: MaybeUninit::uninit(), sources: [[usize::MAX; 2]; MOST_COLUMNS] }
    }

    pub(crate) const fn takes<T>() -> bool {
        size_of::<T>() > 0 && size_of::<T>() <= LARGEST_ELEMENT
    }

    /// The `WIDTH` elements from the offset `first` on, in steps of `step`. They stay until the next call.
    ///
    /// # Safety
    ///
    /// The stage takes `T`. Each of those elements starts a run of at least `run`, which is not zero, in the table.
    /// The table is the same in each call, and does not change.
    #[inline(always)]
    pub(crate) unsafe fn column<T>(
        &mut self,
        table: *const T,
        [first, step]: [usize; 2],
        run: usize,
    ) -> *const T {
        let slot = first % MOST_COLUMNS.min(BYTES_PER_LANE / size_of::<T>().max(1));
        let source = |lane: usize| table.wrapping_add(first.wrapping_add(step.wrapping_mul(lane)));
        // SAFETY: the slots have room for `WIDTH` elements each, a block starts at a multiple of its size, and the
        // caller promises the rest.
        unsafe {
            let column = self.columns.as_mut_ptr().cast::<T>().add(slot * WIDTH);
            if self.sources[slot] == [first, step] {
                return column;
            }
            if const { Self::takes::<T>() && size_of::<T>().is_power_of_two() }
                && slot.is_multiple_of(BLOCK)
                && run >= BLOCK
            {
                let mut rows = MaybeUninit::<[[T; BLOCK]; WIDTH]>::uninit();
                let rows = rows.as_mut_ptr().cast::<T>();
                for lane in 0..WIDTH {
                    rows.add(lane * BLOCK).copy_from_nonoverlapping(source(lane), BLOCK);
                }
                for lane in 0..WIDTH {
                    for next in 0..BLOCK {
                        column.add(next * WIDTH + lane).write(rows.add(lane * BLOCK + next).read());
                    }
                }
                for next in 0..BLOCK {
                    self.sources[slot + next] = [first + next, step];
                }
            } else {
                for lane in 0..WIDTH {
                    column.add(lane).write(source(lane).read());
                }
                self.sources[slot] = [first, step];
            }
            column
        }
    }
}
