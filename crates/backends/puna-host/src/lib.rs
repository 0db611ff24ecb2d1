//! The CPU back end of puna: one device, whose kernels run on a pool of threads.
//!
//! The pool has a thread for each core that the process may use, or as many as `PUNA_THREADS` says.
//! Kernels pick the widest SIMD that helps them at run time, so no compiler flag is needed.
//!
//! ```
//! let queue = puna_host::device()?.queue()?;
//! let buffer = queue.upload(&[1.0, 2.0])?;
//! assert_eq!(queue.download(&buffer)?, [1.0, 2.0]);
//! # puna_core::Result::<()>::Ok(())
//! ```

mod machine;
mod memory;
mod pool;

use std::sync::LazyLock;

use puna_core::hal::{Address, Backend, Capabilities, Engine};
use puna_core::interop::NativeDevice;
use puna_core::{Api, Device, Discovery, MemoryLocation, Result};

use crate::memory::HostMemory;
use crate::pool::Pool;

/// The CPU.
///
/// # Errors
///
/// `InvalidArgument` if `PUNA_THREADS` is set to anything but a number of threads.
pub fn device() -> Result<Device> {
    static DEVICE: LazyLock<Result<Device>> = LazyLock::new(|| {
        let threads = machine::thread_count()?;
        let backend = Host { pool: Pool::new(threads), memory: HostMemory::default() };
        Ok(Device::register(Api::Host, 0, machine::properties(threads), backend))
    });
    DEVICE.clone()
}

/// The CPU, in the form that every back end offers.
pub fn discover() -> Discovery {
    let found = device().map(|device| vec![device]);
    Discovery::new(Api::Host, found.map_err(|error| error.message().to_owned()))
}

struct Host {
    pool: Pool,
    memory: HostMemory,
}

// SAFETY: `HostMemory` hands out distinct, zeroed host memory for every location.
unsafe impl Backend for Host {
    fn engine(&self) -> Engine<'_> {
        Engine::Cpu(&self.pool)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::CPU
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::new(0, 0))
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(machine::available_bytes())
    }

    fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address> {
        self.memory.allocate(bytes, location == MemoryLocation::Mapped).map(Address::on_host)
    }

    unsafe fn free(&self, location: MemoryLocation, address: Address, bytes: usize) -> Result<()> {
        // SAFETY: the arguments are those of one `allocate`, and the memory is out of use.
        unsafe { self.memory.free(address.host, bytes, location == MemoryLocation::Mapped) };
        Ok(())
    }

    fn is_page_locked(&self, address: Address) -> bool {
        self.memory.is_locked(address.host.wrapping_sub(address.offset))
    }
}
