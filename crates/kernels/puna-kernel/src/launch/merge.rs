//! The second launch of a kernel with reductions, which combines the subtotals of the first one's blocks.

use puna_compiler::layout::MergeLayout;
use puna_core::hal::NativeLaunch;
use puna_core::{Buffer, Queue, Result};

use super::native::Native;
use crate::ir::NumberId;

impl Native {
    /// Has the `parts` of a launch leave their subtotals in the list that this returns, and adds a part that merges
    /// them. A lone block needs neither.
    #[track_caller]
    pub(super) fn add_merge(
        &self,
        queue: &Queue,
        merge: &MergeLayout,
        parts: &mut Vec<NativeLaunch>,
    ) -> Result<Option<Buffer<u64>>> {
        let blocks = |part: &NativeLaunch| part.grid.iter().product::<usize>();
        let entries: usize = parts.iter().map(blocks).sum();
        if entries == 1 {
            self.set_number(&mut parts[0], merge.is_last, 1);
            return Ok(None);
        }
        let list =
            queue.alloc(entries.saturating_mul(merge.entry_bytes).div_ceil(size_of::<u64>()))?;
        let (address, mut first_entry) = (list.view().address(), 0);
        for part in parts.iter_mut() {
            part.args.set_memory(merge.list.pointer.0, address);
            if let Some(offset) = merge.list.offset.filter(|_| address.host.is_null()) {
                self.set_number(part, offset, address.offset);
            }
            self.set_number(part, merge.first_entry, first_entry);
            first_entry += blocks(part);
        }
        let mut last = NativeLaunch { grid: [1; 3], ..parts[0].clone() };
        self.set_number(&mut last, merge.listed, entries);
        self.set_number(&mut last, merge.is_last, 1);
        parts.push(last);
        Ok(Some(list))
    }

    fn set_number(&self, launch: &mut NativeLaunch, number: NumberId, value: usize) {
        let (numbers, _) = launch.args.value_mut(self.layout.numbers_argument.0).as_chunks_mut();
        numbers[number.0] = (value as u64).to_ne_bytes();
    }
}
