//! A device's context, and the queues, events and memory that are made in it.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl3::command_queue::{self as queues, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES};
use opencl3::context::context as contexts;
use opencl3::error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE;
use opencl3::event::{self as events, CL_EVENT_COMMAND_EXECUTION_STATUS};
use opencl3::memory::{self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags, cl_queue_properties};
use puna_core::hal::{Address, StreamOptions, guard_exit};
use puna_core::internal::Mutex;
use puna_core::{Error, ErrorKind, Priority, Result, Si};

use crate::abort::AbortStorage;
use crate::probe::Features;
use crate::status::{ClHandle, allocation_failure, attempt, call, release};

// From `cl_ext.h`.
const CL_QUEUE_PRIORITY_KHR: cl_queue_properties = 0x1096;
const CL_QUEUE_PRIORITY_HIGH_KHR: cl_queue_properties = 1 << 0;
const CL_QUEUE_PRIORITY_LOW_KHR: cl_queue_properties = 1 << 2;

/// Made once for each device, and never released.
pub(crate) struct ClContext {
    pub(crate) handle: ClHandle,
    pub(crate) device: ClHandle,
    pub(crate) features: Features,
    /// For the commands that allocating and freeing take.
    service: CommandQueue,
    /// The device memory that puna holds.
    pub(crate) allocated: AtomicUsize,
    pub(crate) spare_abort_storage: Mutex<Vec<AbortStorage>>,
}

impl ClContext {
    pub(crate) fn new(device: ClHandle, features: Features) -> Result<Self> {
        let platform = features.platform.0.expose_provenance().cast_signed();
        let properties = [contexts::CL_CONTEXT_PLATFORM, platform, 0];
        let handle = ClHandle(call("clCreateContext", || {
            contexts::create_context(&[device.0], properties.as_ptr(), None, null_mut())
        })?);
        let service = CommandQueue::new(handle, device, &features, StreamOptions::default())
            // SAFETY: nothing else has the context.
            .inspect_err(|_| release(|| unsafe { contexts::release_context(handle.0) }))?;
        // Some drivers register exit handlers only now, with their threads, and puna's must run before those.
        guard_exit();
        let (allocated, spare_abort_storage) = Default::default();
        Ok(Self { handle, device, features, service, allocated, spare_abort_storage })
    }

    pub(crate) fn allocate_on_device(&self, bytes: usize) -> Result<Address> {
        self.check_size(bytes)?;
        // puna keeps its own count, since drivers grant more than there is, and then page or fail in a kernel.
        let claim = |held: usize| {
            held.checked_add(bytes).filter(|&total| total <= self.features.memory_bytes)
        };
        if self.allocated.try_update(Ordering::Relaxed, Ordering::Relaxed, claim).is_err() {
            return Err(Error::new(ErrorKind::OutOfMemory, "the device is full"));
        }
        let made = self.create_buffer(CL_MEM_READ_WRITE, bytes).and_then(|buffer| {
            self.touch(&buffer)?;
            Ok(Address::on_device(buffer.into_handle()))
        });
        made.inspect_err(|_| _ = self.allocated.fetch_sub(bytes, Ordering::Relaxed))
    }

    /// Writes one byte, so that a shortage shows now: drivers allocate a buffer only when a command uses it.
    fn touch(&self, buffer: &OwnedBuffer) -> Result<()> {
        let (queue, zero) = (self.service.0.0, [0u8]);
        // SAFETY: the buffer has at least one byte, and the pattern is copied during the call.
        let event = attempt(|| unsafe {
            queues::enqueue_fill_buffer(queue, buffer.0, zero.as_ptr().cast(), 1, 0, 1, 0, null())
        });
        (event.and_then(|event| ClEvent(ClHandle(event)).wait()))
            .map_err(|code| allocation_failure("clEnqueueFillBuffer", code))
    }

    /// # Safety
    ///
    /// The arguments are those of one `allocate_on_device`, and no work uses the memory.
    pub(crate) unsafe fn free_on_device(&self, address: Address, bytes: usize) -> Result<()> {
        // SAFETY: this is the reference that `allocate_on_device` kept.
        let outcome = call("clReleaseMemObject", || unsafe {
            memory::release_mem_object(buffer_of(address))
        });
        self.allocated.fetch_sub(bytes, Ordering::Relaxed);
        outcome
    }

    /// Fine-grained shared virtual memory, or failing that a pinned buffer that stays mapped.
    pub(crate) fn allocate_on_host(&self, bytes: usize) -> Result<Address> {
        self.check_size(bytes)?;
        if let Some(flags) = self.features.svm_flags {
            // SAFETY: the device offers these flags, and zero asks for the widest type's alignment.
            let start = attempt(|| unsafe { memory::svm_alloc(self.handle.0, flags, bytes, 0) });
            // The call has no status: it only returns null.
            let refused = |_| allocation_failure("clSVMAlloc", CL_MEM_OBJECT_ALLOCATION_FAILURE);
            return start.map(|start| Address::on_host(start.cast())).map_err(refused);
        }
        let buffer = self.create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let (queue, access, mut start) = (self.service.0.0, CL_MAP_READ | CL_MAP_WRITE, null_mut());
        // SAFETY: the range is the whole buffer.
        let mapped = attempt(|| unsafe {
            let (buffer, start) = (buffer.0, &mut start);
            queues::enqueue_map_buffer(
                queue,
                buffer,
                CL_BLOCKING,
                access,
                0,
                bytes,
                start,
                0,
                null(),
            )
        });
        drop(ClEvent(ClHandle(
            mapped.map_err(|code| allocation_failure("clEnqueueMapBuffer", code))?,
        )));
        Ok(Address { handle: buffer.into_handle(), offset: 0, host: start.cast() })
    }

    /// # Safety
    ///
    /// The address is from one `allocate_on_host`, and no work uses the memory.
    pub(crate) unsafe fn free_on_host(&self, address: Address) -> Result<()> {
        let start = address.host.cast();
        if self.features.svm_flags.is_some() {
            // SAFETY: the caller's promise.
            return call("clSVMFree", || unsafe { memory::svm_free(self.handle.0, start) });
        }
        let buffer = OwnedBuffer(buffer_of(address));
        // SAFETY: `start` is the buffer's one mapping.
        call("clEnqueueUnmapMemObject", || unsafe {
            queues::enqueue_unmap_mem_object(self.service.0.0, buffer.0, start, 0, null())
        })
        .map(|event| drop(ClEvent(ClHandle(event))))?;
        call("clFinish", || queues::finish(self.service.0.0))
    }

    pub(crate) fn create_buffer(&self, flags: cl_mem_flags, bytes: usize) -> Result<OwnedBuffer> {
        // SAFETY: no flag that callers pass takes a host pointer.
        attempt(|| unsafe { memory::create_buffer(self.handle.0, flags, bytes, null_mut()) })
            .map(OwnedBuffer)
            .map_err(|code| allocation_failure("clCreateBuffer", code))
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes <= self.features.largest_allocation {
            return Ok(());
        }
        let most = Si::bytes(self.features.largest_allocation);
        let message = format!("one allocation is at most {most} (CL_DEVICE_MAX_MEM_ALLOC_SIZE)");
        Err(Error::new(ErrorKind::OutOfMemory, message))
    }
}

/// The `cl_mem` that an address of device memory lies in.
#[inline]
pub(crate) fn buffer_of(address: Address) -> cl_mem {
    std::ptr::with_exposed_provenance_mut(address.handle)
}

/// One reference to a `cl_mem`.
pub(crate) struct OwnedBuffer(cl_mem);

impl OwnedBuffer {
    pub(crate) fn into_handle(self) -> usize {
        std::mem::ManuallyDrop::new(self).0.expose_provenance()
    }
}

impl Drop for OwnedBuffer {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's.
        release(|| unsafe { memory::release_mem_object(self.0) });
    }
}

/// One reference to an in-order `cl_command_queue`.
pub(crate) struct CommandQueue(pub(crate) ClHandle);

impl CommandQueue {
    pub(crate) fn new(
        context: ClHandle,
        device: ClHandle,
        features: &Features,
        options: StreamOptions,
    ) -> Result<Self> {
        let flags = if options.timing { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let mut properties = [CL_QUEUE_PROPERTIES.into(), flags, 0, 0, 0];
        let priority = match options.priority {
            Priority::High => Some(CL_QUEUE_PRIORITY_HIGH_KHR),
            Priority::Low => Some(CL_QUEUE_PRIORITY_LOW_KHR),
            _ => None,
        };
        if let Some(priority) = priority.filter(|_| features.has_priorities) {
            (properties[2], properties[3]) = (CL_QUEUE_PRIORITY_KHR, priority);
        }
        let queue = if features.has_queue_properties {
            // SAFETY: the device is the context's, and the list ends with a zero.
            call("clCreateCommandQueueWithProperties", || unsafe {
                queues::create_command_queue_with_properties(
                    context.0,
                    device.0,
                    properties.as_ptr(),
                )
            })
        } else {
            // SAFETY: the device is the context's.
            call("clCreateCommandQueue", || unsafe {
                queues::create_command_queue(context.0, device.0, flags)
            })
        };
        queue.map(|queue| Self(ClHandle(queue)))
    }

    /// A reference to a queue that other code made, if it is as `new` would have made it.
    ///
    /// # Safety
    ///
    /// The queue is null or live.
    pub(crate) unsafe fn adopt(
        context: &ClContext,
        queue: ClHandle,
        options: StreamOptions,
    ) -> Result<Self> {
        let ask =
            |name| call("clGetCommandQueueInfo", || queues::get_command_queue_info(queue.0, name));
        let has = |flag| ask(CL_QUEUE_PROPERTIES).map(|flags| flags.to_ulong() & flag != 0);
        let problem = if queue.0.is_null() {
            "is null"
        } else if ask(queues::CL_QUEUE_CONTEXT)?.to_ptr() as usize != context.handle.0.addr() {
            "is not in the device's context, which `Device::native_handle` gives"
        } else if has(queues::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)? {
            "runs its commands out of order"
        } else if options.timing && !has(CL_QUEUE_PROFILING_ENABLE)? {
            "lacks `CL_QUEUE_PROFILING_ENABLE`, which timing, a profile and `PUNA_PROFILE` need"
        } else {
            // SAFETY: the caller vouches for the queue.
            call("clRetainCommandQueue", || unsafe { queues::retain_command_queue(queue.0) })?;
            return Ok(Self(queue));
        };
        Err(Error::new(ErrorKind::InvalidArgument, format!("the command queue {problem}")))
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's.
        release(|| unsafe { queues::release_command_queue(self.0.0) });
    }
}

/// One reference to a `cl_event`. The driver keeps its own until the command has ended.
pub(crate) struct ClEvent(pub(crate) ClHandle);

impl ClEvent {
    /// Blocks until the command has ended, and returns the status that it failed with.
    pub(crate) fn wait(&self) -> Result<(), i32> {
        attempt(|| {
            events::wait_for_events(&[self.0.0]).map_err(|code| {
                // The wait says only that the command failed; the event says how.
                let status = events::get_event_info(self.0.0, CL_EVENT_COMMAND_EXECUTION_STATUS);
                status.map(i32::from).ok().filter(|&status| status < 0).unwrap_or(code)
            })
        })
    }
}

impl Drop for ClEvent {
    fn drop(&mut self) {
        // SAFETY: the reference is this value's.
        release(|| unsafe { events::release_event(self.0.0) });
    }
}
