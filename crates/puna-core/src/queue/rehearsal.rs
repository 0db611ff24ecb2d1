//! Queues that run nothing, on which the algorithms compile their kernels ahead of time.

use std::alloc::Layout;

use super::{Queue, QueueOptions};
use crate::memory::Shape;
use crate::{Block, Device, MemoryLocation, Result, View, ViewMut};

impl Queue {
    /// A queue that drops all its work, and on which a launch only compiles. What it allocates is zeroed.
    ///
    /// # Safety
    ///
    /// Nothing relies on its work having been done: in particular, it never reaches a user's code.
    #[doc(hidden)]
    #[track_caller]
    pub unsafe fn rehearsal(device: &Device) -> Result<Self> {
        Self::with_understudy(device, QueueOptions::new(), None, Some(device.queue()?))
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_rehearsal(&self) -> bool {
        self.0.understudy.is_some()
    }

    #[track_caller]
    #[cold]
    #[inline(never)]
    pub(super) fn allocate_zeroed(
        &self,
        location: MemoryLocation,
        layout: Layout,
    ) -> Result<Block> {
        let block = self.allocate(location, layout)?;
        let whole = View::<u8>::whole(block.record(), Shape::dense::<u8>([layout.size()])?);
        self.memset(ViewMut::from_exclusive(whole), 0)?;
        Ok(block)
    }
}
