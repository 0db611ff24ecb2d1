//! Allocating straight from a device's driver, and choosing what its queues allocate from.

use std::alloc::Layout;
use std::sync::Arc;

use crate::hal::Address;
use crate::internal::Record;
use crate::memory::Shape;
use crate::runtime::reaper;
use crate::{
    AllocRequest, Allocator, Block, Buffer, Device, Error, ErrorKind, HostBuffer, IntoExtents,
    MemoryLocation, Pod, Result, Si, View,
};

impl Device {
    /// A dense buffer of device memory, straight from the driver. Its contents are arbitrary.
    ///
    /// This is slow, and suits memory that lives long. [`Queue::alloc`](crate::Queue::alloc) uses
    /// the device's allocator.
    ///
    /// # Errors
    ///
    /// `OutOfMemory`, with the figures, also if the size overflows.
    #[track_caller]
    pub fn alloc<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<Buffer<T, D>> {
        self.alloc_shaped(Shape::dense::<T>(extents.into_extents())?)
    }

    /// Like [`alloc`](Self::alloc), with rows padded so that each starts at an address that the
    /// device reads fast.
    ///
    /// # Errors
    ///
    /// As for `alloc`.
    #[track_caller]
    pub fn alloc_pitched<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<Buffer<T, D>> {
        self.alloc_shaped(Shape::pitched::<T>(extents.into_extents(), self)?)
    }

    /// Like [`alloc`](Self::alloc), with the element type and extents of `view`.
    ///
    /// # Errors
    ///
    /// As for `alloc`.
    #[track_caller]
    pub fn alloc_like<'a, T: Pod, const D: usize>(
        &self,
        view: impl Into<View<'a, T, D>>,
    ) -> Result<Buffer<T, D>> {
        self.alloc(view.into().extents())
    }

    /// A buffer of [mapped](MemoryLocation::Mapped) host memory, straight from the driver.
    ///
    /// # Errors
    ///
    /// As for [`alloc`](Self::alloc).
    #[track_caller]
    pub fn alloc_mapped<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<HostBuffer<T, D>> {
        HostBuffer::new_in(MemoryLocation::Mapped, self, extents)
    }

    /// A buffer of [unified](MemoryLocation::Unified) memory.
    ///
    /// # Errors
    ///
    /// `Unsupported` if the device has none; otherwise as for [`alloc`](Self::alloc).
    #[track_caller]
    pub fn alloc_unified<T: Pod, const D: usize>(
        &self,
        extents: impl IntoExtents<D>,
    ) -> Result<HostBuffer<T, D>> {
        HostBuffer::new_in(MemoryLocation::Unified, self, extents)
    }

    /// Makes `allocator` the one that queues made from now on use for its location.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if the allocator is another device's.
    #[track_caller]
    pub fn set_allocator(&self, allocator: Arc<dyn Allocator>) -> Result<()> {
        self.check_owns(&*allocator)?;
        let location = allocator.location();
        let replaced = self.0.allocators.lock()[location as usize].replace(allocator);
        drop(replaced);
        Ok(())
    }

    /// An allocator that sends every request for `location` to the driver: the upstream that other
    /// allocators usually draw from.
    pub fn driver_allocator(&self, location: MemoryLocation) -> Arc<dyn Allocator> {
        Arc::new(DriverAllocator { device: self.clone(), location })
    }

    #[track_caller]
    pub(crate) fn check_owns(&self, allocator: &dyn Allocator) -> Result<()> {
        match allocator.device() {
            owner if owner == self => Ok(()),
            owner => Err(Error::invalid(format!("an allocator of {owner} cannot serve {self}"))),
        }
    }

    /// What a new queue allocates from, for each location.
    pub(crate) fn allocators(&self) -> crate::memory::Allocators {
        self.0.allocators.lock().clone()
    }

    /// Whether the mapped memory of a block straight from the driver is locked in RAM.
    #[doc(hidden)]
    pub fn is_page_locked(&self, block: &Block) -> bool {
        let record = block.record();
        record.location() == MemoryLocation::Mapped
            && record.device() == Some(self)
            && self.0.backend.is_page_locked(record.address())
    }

    #[track_caller]
    fn alloc_shaped<T: Pod, const D: usize>(&self, shape: Shape<D>) -> Result<Buffer<T, D>> {
        Ok(Buffer::from_parts(self.allocate(MemoryLocation::Device, shape.layout::<T>()?)?, shape))
    }

    #[track_caller]
    pub(crate) fn allocate(&self, location: MemoryLocation, layout: Layout) -> Result<Block> {
        if location == MemoryLocation::Heap {
            return Block::on_heap(layout);
        }
        if location == MemoryLocation::Unified && !self.properties().supports_unified {
            return Err(Error::unsupported(format!("{self} has no unified memory")));
        }
        if layout.size() == 0 {
            return Ok(Block::empty(Some(self), location));
        }
        let padding = |memory: &DriverMemory| {
            memory.address.position(Some(self)).wrapping_neg() % layout.align()
        };
        let mut memory = self.ask_driver(location, layout.size())?;
        if padding(&memory) != 0 {
            // Drivers align well enough for nearly every type, so a second call is rare.
            drop(memory);
            memory = self.ask_driver(location, layout.size().saturating_add(layout.align() - 1))?;
        }
        let address = memory.address.advanced(padding(&memory));
        // SAFETY: the range lies within fresh memory, initialised if the host can reach it, which
        // lives until `memory` is dropped.
        let record = unsafe { Record::new(Some(self.clone()), location, address, layout.size()) };
        // The CPU's memory is freed by the thread that drops it. Otherwise a loop that allocates and drops
        // could outrun the background thread, and fill the RAM.
        let block = if self.runs_on_host() { Block::with_quick_owner } else { Block::with_owner };
        Ok(block(record, Box::new(memory)))
    }

    #[track_caller]
    fn ask_driver(&self, location: MemoryLocation, bytes: usize) -> Result<DriverMemory> {
        let is_shortage = |error: &Error| error.kind() == ErrorKind::OutOfMemory;
        let mut outcome = match isize::try_from(bytes) {
            Ok(_) => self.call_backend(|backend| backend.allocate(location, bytes)),
            Err(_) => {
                return Err(Error::new(ErrorKind::OutOfMemory, format!("{bytes} bytes overflow")));
            }
        };
        if outcome.as_ref().is_err_and(is_shortage) {
            // Buffers that were dropped a moment ago may not have reached the driver yet.
            reaper::run_deferred();
            outcome = self.call_backend(|backend| backend.allocate(location, bytes));
        }
        let address = outcome.map_err(|error| self.explain_refusal(error, location, bytes))?;
        if !self.runs_on_host() && !address.host.is_null() {
            // SAFETY: the back end has just handed over this many bytes.
            unsafe { address.host.write_bytes(0, bytes) };
        }
        Ok(DriverMemory { device: self.clone(), location, address, bytes })
    }

    pub(crate) fn explain_refusal(
        &self,
        error: Error,
        location: MemoryLocation,
        bytes: usize,
    ) -> Error {
        let wanted = format!("cannot allocate {} of {location} memory on {self}", Si::bytes(bytes));
        match self.free_bytes() {
            Ok(free) if location == MemoryLocation::Device => {
                let (free, all) = (Si::bytes(free), Si::bytes(self.properties().memory_bytes));
                error.context(format!("{wanted}, which has {free:.1} of {all:.1} free"))
            }
            _ => error.context(wanted),
        }
    }
}

/// Frees one of a driver's allocations when dropped.
struct DriverMemory {
    device: Device,
    location: MemoryLocation,
    address: Address,
    bytes: usize,
}

impl Drop for DriverMemory {
    fn drop(&mut self) {
        let Self { device, location, address, bytes } = &*self;
        // SAFETY: these came from one `allocate`, and a block drops its owner only once its marks
        // have passed.
        let outcome =
            device.call_backend(|backend| unsafe { backend.free(*location, *address, *bytes) });
        if let Err(error) = outcome {
            tracing::error!(target: "puna::alloc", %device, %error, "cannot free memory");
        }
    }
}

#[derive(Debug)]
struct DriverAllocator {
    device: Device,
    location: MemoryLocation,
}

impl Allocator for DriverAllocator {
    fn device(&self) -> &Device {
        &self.device
    }

    fn location(&self) -> MemoryLocation {
        self.location
    }

    fn allocate(&self, request: &AllocRequest<'_>) -> Result<Block> {
        let block = self.device.allocate(self.location, request.layout());
        block.map_err(|error| error.at(request.call_site()))
    }
}
