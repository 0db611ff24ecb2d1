//! Pinned memory, straight from a driver.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::fmt;
use std::ptr::NonNull;

use puna_core::internal::Mutex;
use puna_core::{AllocRequest, Block, Device, Error, ErrorKind, MemoryLocation, PerDevice, Result};

use crate::{MemoryResource, PoolResource};

/// The pool of pinned memory that the whole process shares for `device`.
///
/// It is apart from the allocator behind `queue.alloc_mapped`, because the types that users keep in
/// it may leave padding uninitialised, and a buffer's contents never are.
pub fn pinned_memory_resource(device: &Device) -> &'static PoolResource<PinnedResource> {
    static POOLS: PerDevice<PoolResource<PinnedResource>> = PerDevice::new();
    POOLS.get_or_init(device, || PoolResource::new(PinnedResource::new(device)))
}

/// Page-locked memory from a device's driver, which every CUDA or HIP device of that driver can
/// copy from at full speed. On the CPU device it is locked with `mlock`, if the limit allows.
///
/// Each allocation is a slow driver call, so use it through a [`PoolResource`]. Dropping it frees
/// what is left, and logs its counters through `tracing`.
///
/// ```
/// # use std::sync::Arc;
/// # use puna::pinned::*;
/// let pinned = Arc::new(PinnedResource::new(&puna::default_device()?));
/// drop(PinnedVec::<u32>::with_capacity_in(100, pinned.clone())?);
/// assert_eq!((pinned.stats().allocations, pinned.stats().deallocations), (1, 1));
/// # puna::Result::<()>::Ok(())
/// ```
pub struct PinnedResource {
    device: Device,
    ledger: Mutex<PinnedBlocks>,
}

#[derive(Default)]
struct PinnedBlocks {
    /// By address, with whether each is locked.
    blocks: BTreeMap<usize, (Block, bool)>,
    stats: PinnedStats,
}

/// The counters of a [`PinnedResource`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PinnedStats {
    /// Allocations so far, other than empty ones.
    pub allocations: u64,
    /// How many of them have been freed.
    pub deallocations: u64,
    /// The bytes of the rest.
    pub live_bytes: usize,
    /// The most bytes that were live at once.
    pub peak_bytes: usize,
    /// The live bytes that the system refused to lock. They work all the same.
    pub unlocked_bytes: usize,
}

impl PinnedResource {
    /// A resource that draws from the driver of `device`.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), ledger: Mutex::default() }
    }

    /// Its counters now.
    pub fn stats(&self) -> PinnedStats {
        self.ledger.lock().stats
    }
}

// SAFETY: each allocation is a block of mapped memory, which the ledger owns until it is returned.
unsafe impl MemoryResource for PinnedResource {
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>> {
        if layout.size() == 0 {
            return Ok(layout.dangling_ptr());
        }
        let block = self
            .device
            .driver_allocator(MemoryLocation::Mapped)
            .allocate(&AllocRequest::new(layout))?;
        let start = NonNull::new(block.record().address().host).ok_or_else(|| {
            Error::new(ErrorKind::Driver, "mapped memory came with no host address")
        })?;
        let is_locked = self.device.is_page_locked(&block);

        let PinnedBlocks { blocks, stats } = &mut *self.ledger.lock();
        blocks.insert(start.addr().get(), (block, is_locked));
        stats.allocations += 1;
        stats.live_bytes += layout.size();
        stats.peak_bytes = stats.peak_bytes.max(stats.live_bytes);
        stats.unlocked_bytes += if is_locked { 0 } else { layout.size() };
        Ok(start)
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        if layout.size() == 0 {
            return;
        }
        let mut ledger = self.ledger.lock();
        if let Some((block, is_locked)) = ledger.blocks.remove(&start.addr().get()) {
            ledger.stats.deallocations += 1;
            ledger.stats.live_bytes -= block.len();
            ledger.stats.unlocked_bytes -= if is_locked { 0 } else { block.len() };
            drop(ledger);
            drop(block);
        }
    }

    fn location(&self) -> MemoryLocation {
        MemoryLocation::Mapped
    }

    fn device(&self) -> Option<&Device> {
        Some(&self.device)
    }
}

impl Drop for PinnedResource {
    fn drop(&mut self) {
        let PinnedStats { allocations, deallocations, peak_bytes, .. } =
            self.ledger.get_mut().stats;
        let device = &self.device;
        tracing::info!(target: "puna::pinned", %device, allocations, deallocations, peak_bytes, "pinned resource dropped");
    }
}

impl fmt::Debug for PinnedResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("PinnedResource").field("device", &self.device))
            .field("stats", &self.stats())
            .finish()
    }
}
