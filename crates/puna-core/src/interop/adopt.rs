//! Buffers over memory that other code allocated.

use std::ffi::c_void;

use crate::hal::Address;
use crate::internal::Record;
use crate::memory::Shape;
use crate::{Block, Buffer, Device, Error, HostBuffer, IntoExtents, MemoryLocation, Pod, Result};

impl<T: Pod, const D: usize> Buffer<T, D> {
    /// A dense buffer over device memory that other code allocated. `handle` is a device pointer, a
    /// `cl_mem`, or on the CPU a host pointer.
    ///
    /// `owner` is dropped on a background thread, once the buffer is gone and its work has ended.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if `handle` is null or not aligned for `T`.
    ///
    /// # Safety
    ///
    /// The memory holds `extents` elements, belongs to the context of `device`, and on the CPU is
    /// initialised. Until `owner` is dropped it stays allocated, and nothing else uses it.
    #[track_caller]
    pub unsafe fn from_raw_parts(
        device: &Device,
        handle: *mut c_void,
        extents: impl IntoExtents<D>,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let address = match device.runs_on_host() {
            true => Address::on_host(handle.cast()),
            false => Address::on_device(handle.expose_provenance()),
        };
        let extents = extents.into_extents();
        // SAFETY: the caller promises what a record needs.
        let block = unsafe {
            adopt::<T, D>(Some(device), MemoryLocation::Device, address, extents, owner)?
        };
        Self::from_block(block, extents)
    }
}

impl<T: Pod, const D: usize> HostBuffer<T, D> {
    /// A buffer over host memory that other code allocated. `device` is the one whose driver made
    /// the memory mapped or unified, and is ignored for the heap.
    ///
    /// `owner` is dropped on a background thread, once the buffer is gone and its work has ended.
    ///
    /// # Errors
    ///
    /// `InvalidArgument` if `start` is null or not aligned, if the location is `Device`, or if it
    /// needs a device and there is none.
    ///
    /// # Safety
    ///
    /// `start` points to `extents` initialised elements in `location`, which the device knows by the
    /// same pointer. Until `owner` is dropped they stay allocated, and nothing else uses them.
    #[track_caller]
    pub unsafe fn from_raw_parts(
        location: MemoryLocation,
        device: Option<&Device>,
        start: *mut T,
        extents: impl IntoExtents<D>,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let device = device.filter(|_| location != MemoryLocation::Heap);
        if device.is_none() && location != MemoryLocation::Heap {
            return Err(Error::invalid(format!(
                "{location} memory needs the device that allocated it"
            )));
        }
        let (address, extents) = (Address::on_host(start.cast()), extents.into_extents());
        // SAFETY: the caller promises what a record needs.
        Self::from_block(
            unsafe { adopt::<T, D>(device, location, address, extents, owner)? },
            extents,
        )
    }
}

/// # Safety
///
/// As for [`Record::new`], for as long as `owner` lives.
#[track_caller]
unsafe fn adopt<T: Pod, const D: usize>(
    device: Option<&Device>,
    location: MemoryLocation,
    address: Address,
    extents: [usize; D],
    owner: impl Send + 'static,
) -> Result<Block> {
    let bytes = Shape::dense::<T>(extents)?.layout::<T>()?.size();
    if address.handle == 0 && bytes > 0 {
        return Err(Error::invalid("a null pointer cannot be adopted"));
    }
    // SAFETY: the caller's promise.
    let record = unsafe { Record::new(device.cloned(), location, address, bytes) };
    Ok(Block::with_owner(record, Box::new(owner)))
}
