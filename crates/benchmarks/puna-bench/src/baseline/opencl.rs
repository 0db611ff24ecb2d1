//! OpenCL C, run through `opencl3` by hand on one of puna's devices.

use std::ptr::{null, null_mut};

use anyhow::{Result, anyhow};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use puna::Device;

pub struct ByHand {
    pub kernel: Kernel,
    pub queue: CommandQueue,
    context: Context,
}

impl ByHand {
    pub fn new(device: &Device, source: &str, name: &str) -> Result<Self> {
        let id = std::ptr::with_exposed_provenance_mut(device.native_handle()?.device());
        let context = Context::from_device(&opencl3::device::Device::new(id))?;
        let program = Program::create_and_build_from_source(&context, source, "")
            .map_err(|log| anyhow!(log))?;
        let (kernel, queue) =
            (Kernel::create(&program, name)?, CommandQueue::create_default(&context, 0)?);
        Ok(Self { kernel, queue, context })
    }

    pub fn upload<T>(&self, data: &[T]) -> Result<Buffer<T>> {
        let (flags, start) =
            (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the slice, during this call.
        Ok(unsafe { Buffer::create(&self.context, flags, data.len(), start)? })
    }

    /// Queues the kernel over `extents`, of which the first is the fastest.
    ///
    /// # Safety
    ///
    /// The kernel's arguments are set, and hold all that those items reach.
    pub unsafe fn launch(&self, extents: &[usize]) -> Result<()> {
        // SAFETY: the caller's promise. With no local size the driver chooses one.
        unsafe {
            self.queue.enqueue_nd_range_kernel(
                self.kernel.get(),
                extents.len() as u32,
                null_mut(),
                extents.as_ptr(),
                null(),
                &[],
            )?
        };
        Ok(())
    }
}
