//! What a stream lends its kernels: an abort record, with a pinned copy that fences read, and scratch words.

use std::ptr::{null, null_mut};

use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_NON_BLOCKING;
use puna_core::Result;
use puna_core::hal::{AbortRecord, Address, LiveAbortRecord, SCRATCH_WORDS};

use crate::context::{ClContext, CommandQueue, buffer_of};
use crate::status::call_entry;

const BYTES: usize = size_of::<AbortRecord>();
const SCRATCH_BYTES: usize = SCRATCH_WORDS * size_of::<u32>();

/// Memory that goes from stream to stream, and is never freed.
#[derive(Clone, Copy)]
pub(crate) struct AbortStorage {
    on_device: Address,
    scratch: Address,
    /// Pinned, as some drivers block in a read to any other memory.
    on_host: Address,
}

/// The record of one stream. No command uses it any more when it is dropped.
pub(crate) struct AbortSlot {
    context: &'static ClContext,
    storage: AbortStorage,
}

impl AbortSlot {
    /// A record that is zero for what is enqueued on `queue` from now on.
    pub(crate) fn new(context: &'static ClContext, queue: &CommandQueue) -> Result<Self> {
        let spare = context.spare_abort_storage.lock().pop();
        let storage = match spare {
            Some(storage) => storage,
            None => {
                let buffer = context.create_buffer(CL_MEM_READ_WRITE, BYTES)?;
                let scratch = context.create_buffer(CL_MEM_READ_WRITE, SCRATCH_BYTES)?;
                let on_host = context.allocate_on_host(BYTES)?;
                let [on_device, scratch] =
                    [buffer, scratch].map(|buffer| Address::on_device(buffer.into_handle()));
                AbortStorage { on_device, scratch, on_host }
            }
        };
        // SAFETY: the bytes are allocated, and no stream or fence has them.
        unsafe { storage.on_host.host.write_bytes(0, BYTES) };
        let slot = Self { context, storage };
        let zero = [0u32];
        for (address, bytes) in [(storage.on_device, BYTES), (storage.scratch, SCRATCH_BYTES)] {
            call_entry!(clEnqueueFillBuffer(
                queue.0.0,
                buffer_of(address),
                zero.as_ptr().cast(),
                4,
                0,
                bytes,
                0,
                null(),
                null_mut()
            ))?;
        }
        Ok(slot)
    }

    /// The record and the scratch words.
    pub(crate) fn on_device(&self) -> [Address; 2] {
        [self.storage.on_device, self.storage.scratch]
    }

    /// Enqueues bringing the host's copy up to date.
    pub(crate) fn read_back(&self, queue: &CommandQueue) -> Result<()> {
        call_entry!(clEnqueueReadBuffer(
            queue.0.0,
            buffer_of(self.storage.on_device),
            CL_NON_BLOCKING,
            0,
            BYTES,
            self.storage.on_host.host.cast(),
            0,
            null(),
            null_mut(),
        ))
    }

    /// The record as of the last read-back, if a kernel has aborted. Once set it never changes, so
    /// a read-back that is under way writes the same bytes again.
    pub(crate) fn get(&self) -> Option<AbortRecord> {
        // SAFETY: the memory is initialised, is never freed, and OpenCL aligns it for every type.
        unsafe { &*self.storage.on_host.host.cast::<LiveAbortRecord>() }.read()
    }
}

impl Drop for AbortSlot {
    fn drop(&mut self) {
        self.context.spare_abort_storage.lock().push(self.storage);
    }
}
