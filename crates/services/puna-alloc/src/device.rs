//! The allocators that a device gives its queues.

use std::sync::Arc;

use puna_core::internal::Mutex;
use puna_core::{Device, Error, ErrorKind, MemoryLocation, PerDevice, Result};

use crate::{AllocatorOptions, DeviceAllocator};

/// Those of device and of mapped memory.
type Installed = [Arc<DeviceAllocator>; 2];

static INSTALLED: PerDevice<Mutex<Option<Installed>>> = PerDevice::new();

/// Reaches the allocators that a [`Device`]'s queues use.
///
/// ```
/// use puna::prelude::*;
///
/// let device = puna::default_device()?;
/// device.configure_allocators(puna::AllocatorOptions::new().max_total_bytes(1 << 30))?;
/// let _buffer = device.queue()?.alloc::<f32, 1>(64)?;
/// assert_eq!(device.allocator(puna::MemoryLocation::Device)?.stats().live_blocks, 1);
/// # puna::Result::<()>::Ok(())
/// ```
pub trait DeviceAllocatorExt: sealed::Sealed {
    /// The allocator of device or of mapped memory. The first call installs the default ones, unless
    /// the device has been configured.
    ///
    /// # Errors
    ///
    /// `Unsupported` for unified and heap memory, which queues take straight from the driver.
    /// `InvalidArgument` if `PUNA_ALLOCATOR` has a bad value.
    fn allocator(&self, location: MemoryLocation) -> Result<Arc<DeviceAllocator>>;

    /// Gives the queues made from now on new allocators of device and of mapped memory, each with
    /// these options. Mapped memory is synchronous where device memory is asynchronous. Queues and
    /// buffers that exist keep their allocators.
    ///
    /// # Errors
    ///
    /// As for [`DeviceAllocator::new`]. Nothing has changed then.
    fn configure_allocators(&self, options: AllocatorOptions) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for puna_core::Device {}
}

impl DeviceAllocatorExt for Device {
    #[track_caller]
    fn allocator(&self, location: MemoryLocation) -> Result<Arc<DeviceAllocator>> {
        let mut installed = INSTALLED.get_or_init(self, Mutex::default).lock();
        let [on_device, mapped] = match &mut *installed {
            Some(installed) => installed,
            none => none.insert(install(self, AllocatorOptions::new())?),
        };
        match location {
            MemoryLocation::Device => Ok(on_device.clone()),
            MemoryLocation::Mapped => Ok(mapped.clone()),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("queues take {location} memory straight from the driver"),
            )),
        }
    }

    #[track_caller]
    fn configure_allocators(&self, options: AllocatorOptions) -> Result<()> {
        let mut installed = INSTALLED.get_or_init(self, Mutex::default).lock();
        let replaced = installed.replace(install(self, options)?);
        drop(installed);
        drop(replaced);
        Ok(())
    }
}

#[track_caller]
fn install(device: &Device, options: AllocatorOptions) -> Result<Installed> {
    let allocators = [
        DeviceAllocator::new(device, MemoryLocation::Device, options)?,
        DeviceAllocator::new(device, MemoryLocation::Mapped, options.for_mapped())?,
    ];
    for allocator in &allocators {
        device.set_allocator(allocator.clone())?;
    }
    Ok(allocators)
}
