//! What a stream lends its kernels: an abort record in mapped memory, and scratch words on the device.

use puna_core::hal::{AbortRecord, LiveAbortRecord, SCRATCH_WORDS};
use puna_core::internal::Mutex;
use puna_core::{MemoryLocation, Result};

use crate::Handle;
use crate::device::Gpu;

/// Pinning is slow and freeing waits for the whole device, so records come this many at a time and are
/// never freed.
const BATCH: usize = 64;
const SCRATCH_BYTES: usize = SCRATCH_WORDS * size_of::<u32>();

/// A record that shares no cache line with another.
#[repr(C, align(64))]
struct MappedRecord(LiveAbortRecord);

#[derive(Default)]
pub(crate) struct SpareRecords {
    records: Mutex<Vec<&'static MappedRecord>>,
    /// Device pointers.
    scratch: Mutex<Vec<usize>>,
}

/// One stream's record and scratch words. Its fences share it.
pub(crate) struct AbortMemory {
    live: &'static MappedRecord,
    scratch: usize,
    spare: &'static SpareRecords,
}

/// A spare, if need be from a new batch.
fn take<T>(spares: &Mutex<Vec<T>>, batch: impl Fn() -> Result<Vec<T>>) -> Result<T> {
    loop {
        if let Some(spare) = spares.lock().pop() {
            return Ok(spare);
        }
        let batch = batch()?;
        spares.lock().extend(batch);
    }
}

impl AbortMemory {
    /// One that is zero for what is issued to `stream` from now on.
    ///
    /// # Safety
    ///
    /// `stream` is a live stream of `gpu`.
    pub(crate) unsafe fn new(gpu: &'static Gpu, stream: Handle) -> Result<Self> {
        let spare = &gpu.spare_records;
        let live = take(&spare.records, || {
            let bytes = BATCH * size_of::<MappedRecord>();
            let page = gpu.allocate(MemoryLocation::Mapped, bytes)?.host;
            // SAFETY: the page is ours for good, drivers align to 256 bytes, and zeros are valid atomics.
            unsafe {
                page.write_bytes(0, bytes);
                Ok(std::slice::from_raw_parts(page.cast::<MappedRecord>(), BATCH).iter().collect())
            }
        })?;
        let scratch = take(&spare.scratch, || {
            let start =
                gpu.allocate(MemoryLocation::Device, BATCH * SCRATCH_BYTES)?.device_pointer();
            Ok((0..BATCH).map(|number| start + number * SCRATCH_BYTES).collect())
        });
        let scratch = scratch.inspect_err(|_| spare.records.lock().push(live))?;
        let record = Self { live, scratch, spare };

        live.0.clear();
        let _current = gpu.enter()?;
        // SAFETY: no other stream has these words, and the caller vouches for this one.
        unsafe { gpu.calls().fill_32.call(scratch, 0, SCRATCH_WORDS, stream) }.map(|()| record)
    }

    pub(crate) fn scratch_pointer(&self) -> usize {
        self.scratch
    }

    /// With unified addressing, kernels reach mapped memory by the host's pointer.
    pub(crate) fn device_pointer(&self) -> usize {
        std::ptr::from_ref(self.live).expose_provenance()
    }

    pub(crate) fn read(&self) -> Option<AbortRecord> {
        self.live.0.read()
    }
}

impl Drop for AbortMemory {
    fn drop(&mut self) {
        self.spare.records.lock().push(self.live);
        self.spare.scratch.lock().push(self.scratch);
    }
}
