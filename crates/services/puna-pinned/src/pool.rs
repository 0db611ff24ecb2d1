//! A pool of size classes over any resource.

use std::alloc::Layout;
use std::fmt;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use puna_core::internal::Mutex;
use puna_core::{Device, ErrorKind, MemoryLocation, Result};

use crate::MemoryResource;

const SMALLEST_CLASS: usize = 64;
const LARGEST_CLASS: usize = 1 << 30;
/// Classes to each doubling of the size, so that rounding wastes at most a quarter.
const STEPS: usize = 4;
const CLASSES: usize = (LARGEST_CLASS / SMALLEST_CLASS).ilog2() as usize * STEPS + 1;
/// A block is aligned to the largest power of two that divides its class, up to this.
const MOST_ALIGNMENT: usize = 4096;
/// A class's chunks double in size between these, since each is a slow call upstream.
const CHUNK_BYTES: std::ops::RangeInclusive<usize> = 64 << 10..=4 << 20;

/// A thread-safe pool that keeps what `Upstream` gave it, and hands it out again.
///
/// Requests above 1 GiB, or aligned to more than 4,096, go straight upstream. The rest stays until
/// [`trim`](Self::trim), until upstream runs out, or until the pool is dropped.
///
/// ```
/// # use std::sync::Arc;
/// # use puna::pinned::*;
/// let pool = Arc::new(PoolResource::new(PinnedResource::new(&puna::default_device()?)));
/// for len in 1..100 {
///     PinnedVec::new_in(pool.clone()).resize(len, 0u8)?;
/// }
/// assert!(pool.upstream().stats().allocations < 10);
/// pool.trim();
/// assert_eq!(pool.upstream().stats().live_bytes, 0);
/// # puna::Result::<()>::Ok(())
/// ```
pub struct PoolResource<Upstream: MemoryResource> {
    upstream: Upstream,
    classes: Box<[SizeClass]>,
}

#[derive(Default)]
#[repr(align(128))]
struct SizeClass {
    /// One free block that can be taken and returned without the lock, or null.
    at_hand: AtomicPtr<u8>,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    free: Vec<NonNull<u8>>,
    chunks: Vec<(NonNull<u8>, Layout)>,
}

// SAFETY: the pointers are to memory that the stock owns, and that no thread is tied to.
unsafe impl Send for Stock {}

/// The index and size of the smallest class that suits a layout.
#[inline]
fn class_of(layout: Layout) -> Option<(usize, usize)> {
    let size = layout.pad_to_align().size().max(SMALLEST_CLASS);
    if size > LARGEST_CLASS || layout.align() > MOST_ALIGNMENT || layout.size() == 0 {
        return None;
    }
    // Rounding to the step keeps the size a multiple of the alignment, as both are powers of two.
    let step_bits = size.ilog2() - STEPS.ilog2();
    let steps = (size + (1 << step_bits) - 1) >> step_bits;
    let doublings = (size.ilog2() - SMALLEST_CLASS.ilog2()) as usize;
    Some((doublings * STEPS + steps - STEPS, steps << step_bits))
}

impl<Upstream: MemoryResource> PoolResource<Upstream> {
    /// An empty pool.
    pub fn new(upstream: Upstream) -> Self {
        Self { upstream, classes: (0..CLASSES).map(|_| SizeClass::default()).collect() }
    }

    /// The resource that it draws from.
    pub fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    /// Returns upstream each chunk that has no block in use.
    pub fn trim(&self) {
        for (index, class) in self.classes.iter().enumerate() {
            let size = ((STEPS + index % STEPS) * (SMALLEST_CLASS / STEPS)) << (index / STEPS);
            let mut stock = class.stock.lock();
            let Stock { free, chunks } = &mut *stock;
            free.extend(NonNull::new(class.at_hand.swap(null_mut(), Ordering::Acquire)));
            free.sort_unstable();
            let is_unused = |&mut (start, layout): &mut (NonNull<u8>, Layout)| {
                let first = free.partition_point(|&block| block < start);
                let end = free.partition_point(|block| {
                    block.addr().get() < start.addr().get() + layout.size()
                });
                let is_unused = (end - first) * size == layout.size();
                if is_unused {
                    free.drain(first..end);
                }
                is_unused
            };
            let unused: Vec<_> = chunks.extract_if(.., is_unused).collect();
            drop(stock);
            for (start, layout) in unused {
                // SAFETY: upstream gave this chunk, and none of its blocks is in use or on offer.
                unsafe { self.upstream.deallocate(start, layout) };
            }
        }
    }

    fn take_from_stock(&self, class: &SizeClass, size: usize) -> Result<NonNull<u8>> {
        let mut stock = class.stock.lock();
        if let Some(block) = stock.free.pop() {
            return Ok(block);
        }
        let held: usize = stock.chunks.iter().map(|(_, layout)| layout.size()).sum();
        drop(stock);

        let alignment = MOST_ALIGNMENT.min(1 << size.trailing_zeros());
        let count = (held.clamp(*CHUNK_BYTES.start(), *CHUNK_BYTES.end()) / size).max(1);
        let chunk_of = |count: usize| {
            let layout =
                Layout::from_size_align(count * size, alignment).expect("classes are small");
            self.upstream.allocate(layout).map(|start| (start, layout))
        };
        let (start, layout) = self.trimming_if_short(|| chunk_of(count), || chunk_of(1))?;

        let mut stock = class.stock.lock();
        stock.chunks.push((start, layout));
        // SAFETY: each offset is within the chunk.
        stock.free.extend(
            (1..layout.size() / size).rev().map(|index| unsafe { start.add(index * size) }),
        );
        Ok(start)
    }

    fn trimming_if_short<T>(
        &self,
        first: impl FnOnce() -> Result<T>,
        second: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match first() {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.trim();
                second()
            }
            outcome => outcome,
        }
    }
}

// SAFETY: blocks are separate, aligned parts of upstream's memory, and each is either in use, in its
// class's free list or at hand.
unsafe impl<Upstream: MemoryResource> MemoryResource for PoolResource<Upstream> {
    #[inline]
    fn allocate(&self, layout: Layout) -> Result<NonNull<u8>> {
        let Some((index, size)) = class_of(layout) else {
            let direct = || self.upstream.allocate(layout);
            return self.trimming_if_short(direct, direct);
        };
        let class = &self.classes[index];
        match NonNull::new(class.at_hand.swap(null_mut(), Ordering::Acquire)) {
            Some(block) => Ok(block),
            None => self.take_from_stock(class, size),
        }
    }

    #[inline]
    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        let Some((index, _)) = class_of(layout) else {
            // SAFETY: `allocate` took this layout straight from upstream.
            return unsafe { self.upstream.deallocate(start, layout) };
        };
        let class = &self.classes[index];
        if let Some(displaced) = NonNull::new(class.at_hand.swap(start.as_ptr(), Ordering::AcqRel))
        {
            class.stock.lock().free.push(displaced);
        }
    }

    fn location(&self) -> MemoryLocation {
        self.upstream.location()
    }

    fn device(&self) -> Option<&Device> {
        self.upstream.device()
    }
}

impl<Upstream: MemoryResource> Drop for PoolResource<Upstream> {
    fn drop(&mut self) {
        for (start, layout) in
            self.classes.iter_mut().flat_map(|class| class.stock.get_mut().chunks.drain(..))
        {
            // SAFETY: upstream gave this chunk, and a resource's memory ends with the resource.
            unsafe { self.upstream.deallocate(start, layout) };
        }
    }
}

impl<Upstream: MemoryResource> fmt::Debug for PoolResource<Upstream> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolResource").field(&self.upstream).finish()
    }
}
