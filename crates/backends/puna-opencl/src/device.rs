//! One device, as core sees it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use puna_core::hal::{
    Address, Backend, Capabilities, Dialect, Driver, Engine, Module, Source, Stream, StreamOptions,
};
use puna_core::internal::Mutex;
use puna_core::interop::NativeDevice;
use puna_core::{Device, DeviceKind, MemoryLocation, Result};

use crate::context::{ClContext, CommandQueue};
use crate::probe::Features;
use crate::program::{self, ClProgram};
use crate::status::ClHandle;
use crate::stream::OpenClStream;

/// The size of `long16`, the longest pattern that `clEnqueueFillBuffer` takes.
const LONGEST_FILL_PATTERN: usize = 128;
/// The widest memory transaction of a GPU.
const ROW_ALIGNMENT: usize = 256;
/// OpenCL has no query for this. A CPU's driver keeps the variables of a whole work-group on one thread's
/// stack, unchecked, and that has 2 MiB under `ulimit -s unlimited`.
const PRIVATE_BYTES: usize = 1 << 20;

pub(crate) struct OpenClDevice {
    id: ClHandle,
    features: Features,
    context: OnceLock<&'static ClContext>,
    /// Held while the context is made, so that there is only one.
    opening: Mutex<()>,
}

impl OpenClDevice {
    pub(crate) fn new(id: ClHandle, features: Features) -> Self {
        Self { id, features, context: OnceLock::new(), opening: Mutex::new(()) }
    }

    fn context(&self) -> Result<&'static ClContext> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let _opening = self.opening.lock();
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let context = ClContext::new(self.id, self.features.clone())?;
        Ok(self.context.get_or_init(|| Box::leak(Box::new(context))))
    }
}

// SAFETY: each allocation is a buffer or shared virtual memory of its own, and has a host pointer
// exactly when it is not device memory.
unsafe impl Backend for OpenClDevice {
    fn engine(&self) -> Engine<'_> {
        Engine::Native(self)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            dialect: Some(Dialect::OpenCl),
            has_opaque_allocations: true,
            // OpenCL leaves it undefined to change one buffer from two queues, even in different places.
            allows_concurrent_changes: false,
            row_alignment: ROW_ALIGNMENT,
            has_shuffles: false,
            has_atomic_volatile: !self.features.finds_races,
            // A CPU's driver does. Packs have been tried on no GPU's, so those get the same code.
            may_loop_over_threads: true,
            // Oclgrind stands for a GPU.
            prefers_wide_indices: self.features.kind == puna_core::DeviceKind::Cpu
                && !self.features.finds_races,
            has_host_atomics: true,
            private_bytes_per_thread: PRIVATE_BYTES,
            private_bytes_per_block: if self.features.kind == DeviceKind::Gpu {
                usize::MAX
            } else {
                PRIVATE_BYTES
            },
        }
    }

    fn native_handle(&self) -> Result<NativeDevice> {
        let context = self.context()?.handle;
        Ok(NativeDevice::new(self.id.0.expose_provenance(), context.0.expose_provenance()))
    }

    fn free_bytes(&self) -> Result<usize> {
        let held =
            self.context.get().map_or(0, |context| context.allocated.load(Ordering::Relaxed));
        Ok(self.features.memory_bytes - held)
    }

    fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address> {
        match location {
            MemoryLocation::Device => self.context()?.allocate_on_device(bytes),
            _ => self.context()?.allocate_on_host(bytes),
        }
    }

    unsafe fn free(&self, location: MemoryLocation, address: Address, bytes: usize) -> Result<()> {
        let context = self.context()?;
        // SAFETY: the location picks the counterpart of what `allocate` called.
        unsafe {
            match location {
                MemoryLocation::Device => context.free_on_device(address, bytes),
                _ => context.free_on_host(address),
            }
        }
    }
}

// SAFETY: streams are in-order queues, and programs are built for this device in its context.
unsafe impl Driver for OpenClDevice {
    fn create_stream(&self, options: StreamOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(OpenClStream::new(self.context()?, options)?))
    }

    unsafe fn adopt_stream(
        &self,
        handle: usize,
        options: StreamOptions,
        owner: Box<dyn Send>,
    ) -> Result<Box<dyn Stream>> {
        let (context, handle) = (self.context()?, std::ptr::with_exposed_provenance_mut(handle));
        // SAFETY: the caller's promise.
        let queue = unsafe { CommandQueue::adopt(context, ClHandle(handle), options) }?;
        Ok(Box::new(OpenClStream::over(context, queue, Some(owner))))
    }

    /// Events and buffers do not cross contexts.
    fn is_peer(&self, _other: &Device) -> bool {
        false
    }

    fn longest_fill_pattern(&self) -> usize {
        LONGEST_FILL_PATTERN
    }

    /// OpenCL has no current context.
    fn with_context(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    unsafe fn build(&self, source: Source<'_>) -> Result<Arc<dyn Module>> {
        // SAFETY: the caller's promise.
        Ok(Arc::new(unsafe { ClProgram::build(self.context()?, source) }?))
    }

    fn compiler_identity(&self) -> Result<String> {
        let options = program::options(&self.features).to_string_lossy();
        Ok(format!("{}; {options}; {}", self.features.identity, program::PREAMBLE))
    }
}
