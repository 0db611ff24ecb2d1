//! The allocator that users hold.

use std::fmt;
use std::sync::Arc;

use puna_core::{
    AllocRequest, Allocator, Block, Device, Error, ErrorKind, MemoryLocation, Queue, Result,
};

use crate::front::Front;
use crate::supply::Supply;
use crate::{AllocatorOptions, AllocatorPolicy, AllocatorStats, LiveBlock};

/// An allocator of one location of one device, under one [`AllocatorPolicy`].
///
/// Each device has its own, which [`DeviceAllocatorExt`](crate::DeviceAllocatorExt) reaches. Build
/// another to give some queues a budget of their own, or to take bytes from directly.
///
/// When memory runs out, it returns its cache upstream, waits for dropped blocks that queued work
/// still uses if they could make the difference, and only then fails.
///
/// ```
/// # use std::alloc::Layout;
/// # use puna::*;
/// let device = puna::default_device()?;
/// let options = AllocatorOptions::new().max_total_bytes(1 << 20);
/// let budget = DeviceAllocator::new(&device, MemoryLocation::Device, options)?;
///
/// let queue = device.queue_with(QueueOptions::new().allocator(budget.clone()))?;
/// assert_eq!(queue.alloc::<u8, 1>(2 << 20).unwrap_err().kind(), ErrorKind::OutOfMemory);
///
/// let bytes = budget.allocate(&AllocRequest::new(Layout::new::<[u64; 100]>()))?;
/// assert_eq!(budget.stats().requested_bytes, bytes.len());
/// # Result::<()>::Ok(())
/// ```
pub struct DeviceAllocator {
    supply: Arc<Supply>,
    /// Serves the requests that do not come through a queue's own front.
    common: QueueFront,
}

impl DeviceAllocator {
    /// An allocator that draws from the driver.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the device cannot offer the policy. `InvalidArgument` if an option is out of
    /// range, or `PUNA_ALLOCATOR` has a bad value.
    #[track_caller]
    pub fn new(
        device: &Device,
        location: MemoryLocation,
        options: AllocatorOptions,
    ) -> Result<Arc<Self>> {
        Self::with_upstream(device.driver_allocator(location), options)
    }

    /// An allocator that draws from `upstream`. Under the asynchronous policy, that serves only the
    /// requests that name no queue or need more alignment than the driver's pool gives.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    #[track_caller]
    pub fn with_upstream(
        upstream: Arc<dyn Allocator>,
        options: AllocatorOptions,
    ) -> Result<Arc<Self>> {
        let settings = options.settle(upstream.device(), upstream.location())?;
        let supply = Supply::new(upstream, settings);
        Ok(Arc::new(Self { common: QueueFront(Front::new(&supply, None)), supply }))
    }

    /// The policy that it follows.
    pub fn policy(&self) -> AllocatorPolicy {
        self.supply.settings.policy
    }

    /// Its figures now.
    pub fn stats(&self) -> AllocatorStats {
        self.supply.stats()
    }

    /// The blocks that have not been dropped, largest first, with the lines that allocated them.
    pub fn live_blocks(&self) -> Vec<LiveBlock> {
        let mut blocks: Vec<_> =
            self.supply.fronts().iter().flat_map(|front| front.live_blocks()).collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(block.bytes));
        blocks
    }

    /// Returns upstream all memory that neither a live block nor queued work uses. It does not wait
    /// for that work.
    ///
    /// # Errors
    ///
    /// The driver's, if it cannot trim its pool.
    pub fn trim(&self) -> Result<()> {
        self.supply.trim()
    }
}

impl Allocator for DeviceAllocator {
    fn device(&self) -> &Device {
        &self.supply.device
    }

    fn location(&self) -> MemoryLocation {
        self.supply.location
    }

    fn allocate(&self, request: &AllocRequest<'_>) -> Result<Block> {
        if let Some(queue) = request.queue().filter(|queue| queue.device() != self.device()) {
            let message = format!("an allocator of {} cannot serve {queue:?}", self.device());
            return Err(Error::new(ErrorKind::InvalidArgument, message).at(request.call_site()));
        }
        self.common.allocate(request)
    }

    fn for_queue(&self, queue: &Queue) -> Option<Arc<dyn Allocator>> {
        Some(Arc::new(QueueFront(Front::new(&self.supply, Some(queue.id())))))
    }
}

impl fmt::Debug for DeviceAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.common.fmt(f)
    }
}

/// Keeps a front open for allocation, and closes it when dropped. The front itself lives on with its blocks.
struct QueueFront(Arc<Front>);

impl Allocator for QueueFront {
    fn device(&self) -> &Device {
        &self.0.supply().device
    }

    fn location(&self) -> MemoryLocation {
        self.0.supply().location
    }

    fn allocate(&self, request: &AllocRequest<'_>) -> Result<Block> {
        self.0.allocate(request)
    }
}

impl Drop for QueueFront {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl fmt::Debug for QueueFront {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let policy = self.0.supply().settings.policy;
        write!(f, "DeviceAllocator({policy}, {} memory of {})", self.location(), self.device())
    }
}
