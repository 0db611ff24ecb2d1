//! A kernel, and launching it.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::kernel::{
    self as kernels, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_KERNEL_WORK_GROUP_SIZE,
};
use opencl3::types::cl_mem;
use puna_core::hal::{Address, Arg, Function, NativeLaunch};
use puna_core::internal::Mutex;
use puna_core::{DeviceKind, Error, ErrorKind, Result};

use crate::context::{CommandQueue, buffer_of};
use crate::probe::to_usize;
use crate::program::ClProgram;
use crate::status::{ClHandle, call, call_entry, release};

/// OpenCL has no occupancy query. These suit the GPUs of all three vendors.
const USUAL_GROUP: usize = 256;
const ITEMS_PER_GPU_UNIT: usize = 2048;

/// The arguments that a stream adds to a launch.
pub(crate) struct StreamState {
    pub(crate) record: Address,
    pub(crate) scratch: Address,
    pub(crate) ticket: u32,
    pub(crate) turn: u32,
}

pub(crate) struct ClKernel {
    handle: ClHandle,
    program: Arc<ClProgram>,
    max_group: usize,
    preferred_group: usize,
    /// The local memory that the kernel declares.
    local_bytes: usize,
    /// The bytes that each value argument is set to, and none for the others. Arguments are state
    /// of the `cl_kernel`, so the lock is held from setting them until the launch is enqueued.
    values: Mutex<Vec<Vec<u8>>>,
}

impl ClKernel {
    pub(crate) fn new(program: Arc<ClProgram>, name: &CStr) -> Result<Self> {
        let handle = call("clCreateKernel", || kernels::create_kernel(program.handle.0, name))?;
        let device = program.context.device;
        let mut kernel = Self {
            handle: ClHandle(handle),
            program,
            max_group: 1,
            preferred_group: 1,
            local_bytes: 0,
            values: Mutex::default(),
        };
        let ask = |what| {
            call("clGetKernelWorkGroupInfo", || {
                kernels::get_kernel_work_group_info(handle, device.0, what)
            })
        };
        kernel.local_bytes = to_usize(ask(CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong());
        kernel.max_group = ask(CL_KERNEL_WORK_GROUP_SIZE)?.to_size().max(1);
        let required = ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.to_vec_size().into_iter().product();
        let usual = USUAL_GROUP.min(kernel.max_group);
        let multiple = ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.to_size().clamp(1, usual);
        kernel.preferred_group = if required > 0 { required } else { usual / multiple * multiple };
        Ok(kernel)
    }

    /// Enqueues `launch`, with the stream's state if it takes that.
    ///
    /// # Safety
    ///
    /// The arguments match the kernel, and their memory is the launch's to use until it has ended.
    #[inline]
    pub(crate) unsafe fn enqueue(
        &self,
        queue: &CommandQueue,
        launch: &NativeLaunch,
        state: Option<StreamState>,
    ) -> Result<()> {
        self.check_local_memory(launch)?;
        let mut values = self.values.lock();
        let mut next = 0;
        for arg in launch.args.iter() {
            self.set(&mut values, next, arg)?;
            next += 1;
        }
        if launch.dynamic_shared_bytes > 0 {
            let bytes = launch.dynamic_shared_bytes;
            call_entry!(clSetKernelArg(self.handle.0, next, bytes, null()))?;
            next += 1;
        }
        if let Some(StreamState { record, scratch, ticket, turn }) = state {
            self.set(&mut values, next, Arg::Memory(record))?;
            self.set(&mut values, next + 1, Arg::Memory(scratch))?;
            self.set(&mut values, next + 2, Arg::Value(&ticket.to_ne_bytes()))?;
            self.set(&mut values, next + 3, Arg::Value(&turn.to_ne_bytes()))?;
        }
        let items = [0, 1, 2].map(|axis| launch.grid[axis] * launch.block[axis]);
        call_entry!(clEnqueueNDRangeKernel(
            queue.0.0,
            self.handle.0,
            3,
            null(),
            items.as_ptr(),
            launch.block.as_ptr(),
            0,
            null(),
            null_mut(),
        ))
    }

    /// Memory is set every time: a handle that was freed can come back as another buffer's.
    #[inline]
    fn set(&self, values: &mut Vec<Vec<u8>>, index: u32, arg: Arg<'_>) -> Result<()> {
        let kernel = self.handle.0;
        match arg {
            Arg::Memory(address) if address.host.is_null() => {
                let buffer = [buffer_of(address)];
                call_entry!(clSetKernelArg(
                    kernel,
                    index,
                    size_of::<cl_mem>(),
                    buffer.as_ptr().cast()
                ))
            }
            Arg::Memory(address) => {
                call_entry!(clSetKernelArgSVMPointer(kernel, index, address.host.cast()))
            }
            Arg::Value(value) => {
                if values.len() <= index as usize {
                    values.resize_with(index as usize + 1, Vec::new);
                }
                let current = &mut values[index as usize];
                if current == value && !value.is_empty() {
                    return Ok(());
                }
                // The driver gets this copy, which the heap aligns for its loads.
                value.clone_into(current);
                call_entry!(clSetKernelArg(kernel, index, value.len(), current.as_ptr().cast()))
                    .inspect_err(|_| current.clear())
            }
        }
    }

    /// Some drivers overrun their local memory instead of refusing.
    #[inline]
    fn check_local_memory(&self, launch: &NativeLaunch) -> Result<()> {
        let needed = self.local_bytes.saturating_add(launch.dynamic_shared_bytes);
        let most = self.program.context.features.local_bytes;
        if needed <= most {
            return Ok(());
        }
        let name = launch.name;
        let message =
            format!("`{name}` needs {needed} bytes of shared memory; the limit is {most}");
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }
}

impl Function for ClKernel {
    fn max_threads_per_block(&self) -> usize {
        self.max_group
    }

    fn preferred_threads_per_block(&self) -> usize {
        self.preferred_group
    }

    fn blocks_per_multiprocessor(&self, threads: usize) -> Result<usize> {
        let features = &self.program.context.features;
        if features.kind != DeviceKind::Gpu {
            return Ok(1);
        }
        let by_memory = features.local_bytes / self.local_bytes.max(1);
        Ok((ITEMS_PER_GPU_UNIT / threads.max(1)).min(by_memory).clamp(1, 32))
    }
}

impl Drop for ClKernel {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's.
        release(|| unsafe { kernels::release_kernel(self.handle.0) });
    }
}
