//! Allocating through a queue's allocators.

use std::alloc::Layout;
use std::sync::Arc;

use crate::hal::{Address, Stream};
use crate::internal::{Binding, Marks, Record, Recycler};
use crate::memory::Shape;
use crate::runtime::reaper;
use crate::schedule::{Command, Dependencies, OperationLabel, Work};
use crate::{
    AllocRequest, Block, Buffer, Error, HostBuffer, IntoExtents, MemoryLocation, Pod, Queue,
    Result, View,
};

impl Queue {
    /// A dense buffer of device memory, from the queue's allocator. Its contents are arbitrary, and
    /// any queue may use it.
    ///
    /// ```
    /// let queue = puna::default_device()?.queue()?;
    /// let mut grid = queue.alloc::<f32, 2>([2, 3])?;
    /// queue.fill(&mut grid, 0.5)?;
    /// assert_eq!(queue.download(&grid)?, [0.5; 6]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// `OutOfMemory`, with the figures, also if the size overflows.
    #[doc(alias("cudaMalloc", "cudaMallocAsync", "hipMalloc", "allocBuf"))]
    #[track_caller]
    #[inline]
    pub fn alloc<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<Buffer<T, D>> {
        let shape = Shape::dense::<T>(extents.into_extents())?;
        Ok(Buffer::from_parts(self.allocate(MemoryLocation::Device, shape.layout::<T>()?)?, shape))
    }

    /// Like [`alloc`](Self::alloc), with rows padded so that each starts at an address that the
    /// device reads fast.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let image = queue.alloc_pitched::<u8, 2>([480, 639])?;
    /// assert!(image.strides()[0] >= 639);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `alloc`.
    #[doc(alias("cudaMallocPitch", "cudaMalloc3D"))]
    #[track_caller]
    pub fn alloc_pitched<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<Buffer<T, D>> {
        let shape = Shape::pitched::<T>(extents.into_extents(), self.device())?;
        Ok(Buffer::from_parts(self.allocate(MemoryLocation::Device, shape.layout::<T>()?)?, shape))
    }

    /// Like [`alloc`](Self::alloc), with the element type and extents of `view`, or the capacity of a collection.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let old = queue.alloc::<f64, 2>([4, 5])?;
    /// assert_eq!(queue.alloc_like(&old)?.extents(), [4, 5]);
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `alloc`.
    #[doc(alias = "allocLike")]
    #[track_caller]
    pub fn alloc_like<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> Result<Buffer<T, D>> {
        self.alloc(view.into().extents())
    }

    /// A buffer of [mapped](MemoryLocation::Mapped) host memory, from the queue's allocator. Its
    /// contents are arbitrary.
    ///
    /// ```
    /// # let queue = puna::default_device()?.queue()?;
    /// let mut result = queue.alloc_mapped::<u32, 1>(2)?;
    /// queue.copy(&queue.upload(&[1, 2])?, &mut result)?;
    /// assert_eq!(result.read()?, [1, 2]); // waits for the copy
    /// # puna::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`alloc`](Self::alloc).
    #[doc(alias("cudaMallocHost", "cudaHostAlloc", "allocMapped"))]
    #[track_caller]
    pub fn alloc_mapped<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<HostBuffer<T, D>> {
        self.alloc_host(MemoryLocation::Mapped, extents.into_extents())
    }

    /// A buffer of [unified](MemoryLocation::Unified) memory. Its contents are arbitrary.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the device has none; otherwise as for [`alloc`](Self::alloc).
    #[doc(alias("cudaMallocManaged", "allocUnified"))]
    #[track_caller]
    pub fn alloc_unified<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<HostBuffer<T, D>> {
        self.alloc_host(MemoryLocation::Unified, extents.into_extents())
    }

    #[track_caller]
    fn alloc_host<T: Pod, const D: usize>(
        &self,
        location: MemoryLocation,
        extents: [usize; D],
    ) -> Result<HostBuffer<T, D>> {
        let shape = Shape::dense::<T>(extents)?;
        Ok(HostBuffer::from_parts(self.allocate(location, shape.layout::<T>()?)?, shape))
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn allocate(&self, location: MemoryLocation, layout: Layout) -> Result<Block> {
        if let Some(understudy) = &self.0.understudy {
            return understudy.allocate_zeroed(location, layout);
        }
        let allocator = self.0.allocators[location as usize].as_ref().filter(|_| layout.size() > 0);
        let Some(allocator) = allocator else {
            return self.device().allocate(location, layout);
        };
        let front = self.0.fronts[location as usize]
            .get_or_init(|| allocator.for_queue(self).unwrap_or_else(|| allocator.clone()));
        let mut block = front.allocate(&AllocRequest::new(layout).on(self))?;
        if !block.fits(self.device(), location, layout) {
            return Err(Error::invalid(format!(
                "{allocator:?} answered a request for {layout:?} with {block:?}"
            )));
        }
        block.forget_failures();
        Ok(block)
    }

    /// Device memory from the driver's pool, allocated and freed in the order of this queue's stream.
    #[doc(hidden)]
    #[track_caller]
    pub fn allocate_from_pool(&self, bytes: usize) -> Result<Block> {
        let (device, timeline, label) =
            (self.device(), self.timeline(), OperationLabel::here("allocate"));
        if !device.properties().supports_pools || !(1..=isize::MAX as usize).contains(&bytes) {
            return Err(Error::unsupported(format!(
                "{device} has no pool that holds {bytes} bytes"
            )));
        }
        let address = (timeline.allocate_on_stream(bytes))
            .map_err(|error| device.explain_refusal(error, MemoryLocation::Device, bytes))?;
        // SAFETY: the memory is fresh. It is valid from this point of the stream on, and the
        // operation below orders every use after that point.
        let mut block = unsafe {
            let record = Record::new(Some(device.clone()), MemoryLocation::Device, address, bytes);
            Block::recycled_by(record, Arc::new(PoolReturn(self.clone())))
        };
        let whole = crate::ViewMut::from_exclusive(View::<u8>::whole(
            block.record(),
            Shape::dense::<u8>([bytes])?,
        ));
        timeline.submit_work(
            label,
            &[Binding::overwrite(whole)],
            Dependencies::new(),
            Work::Nothing,
        );
        block.forget_failures();
        Ok(block)
    }
}

/// Returns memory to the driver's pool, through the queue that took it.
struct PoolReturn(Queue);

impl Recycler for PoolReturn {
    fn recycle(self: Arc<Self>, record: Box<Record>) {
        let marks: Marks = std::mem::take(&mut record.lock_marks());
        let is_in_order = marks.pending_only_on(self.0.id());
        let command = Free(record.address());
        let free = move || {
            self.0.timeline().submit_command(OperationLabel::here("free"), &[], command);
        };
        // If another queue still uses the memory, the free is queued only once that has ended. Having this
        // queue wait for it would hold up later work that has nothing to do with the other queue.
        if is_in_order { free() } else { marks.when_passed(|| reaper::defer(free)) }
    }
}

struct Free(Address);

impl Command for Free {
    unsafe fn issue(&mut self, stream: &mut dyn Stream, _ticket: u32) -> Result<()> {
        // SAFETY: each use of the memory has ended, or is earlier on this queue.
        unsafe { stream.free(self.0) }
    }

    fn survives_failure(&self) -> bool {
        true
    }

    fn profile_name(&self, _: OperationLabel) -> Option<&'static str> {
        None
    }
}
