//! A global without its type.

use std::fmt;

use puna_core::internal::SharedBuffer;
use puna_core::{Device, PerDevice, Pod, Result};

/// The alignment that every device gives an allocation.
pub(crate) const MAX_ALIGNMENT: usize = 64;

/// The static behind a global. Its address is the global's identity.
pub struct Declaration {
    name: &'static str,
    bytes: usize,
    initial: Option<&'static [u8]>,
    instances: PerDevice<SharedBuffer<u8>>,
}

impl Declaration {
    /// A global that starts as `initial`, or as zeros.
    pub const fn new<T: Pod>(name: &'static str, initial: Option<&'static T>) -> Self {
        let initial = match initial {
            // SAFETY: a `Pod` value is initialised bytes throughout, which never change.
            Some(value) => Some(unsafe {
                std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>())
            }),
            None => None,
        };
        Self { name, bytes: size_of::<T>(), initial, instances: PerDevice::new() }
    }

    /// The name under which it was declared.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) const fn bytes(&self) -> usize {
        self.bytes
    }

    /// The bytes on `device`. The first call waits for their first value, on a queue of its own.
    #[track_caller]
    pub fn instance(&self, device: &Device) -> Result<&SharedBuffer<u8>> {
        let site = std::panic::Location::caller();
        let make = || {
            let (queue, mut buffer) = (device.queue()?, device.alloc::<u8, 1>(self.bytes)?);
            match self.initial {
                Some(initial) => queue.write(initial, &mut buffer)?,
                None => queue.fill(&mut buffer, 0)?,
            }
            // Waiting here keeps a failed write from becoming the instance. A `const` global can never be
            // overwritten, so it would carry that failure for good.
            queue.wait()?;
            Ok(SharedBuffer::new(buffer))
        };
        let describe = |error: puna_core::Error| {
            error.at(site).context(format_args!("making the global `{}`", self.name))
        };
        self.instances.get_or_try_init(device, make).map_err(describe)
    }
}

impl fmt::Debug for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({})", self.name)
    }
}
