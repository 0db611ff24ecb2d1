//! The records in mapped memory through which kernels report an abort.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use puna_core::hal::AbortRecord;
use puna_core::internal::Mutex;
use puna_core::{MemoryLocation, Result};

use crate::device::Gpu;

/// Pinning is slow and unpinning waits for the whole device, so records come a page at a time and
/// are never freed.
const PAGE_BYTES: usize = 4096;

/// An [`AbortRecord`] that a kernel may be writing, alone in its cache line.
#[repr(C, align(64))]
struct Shared {
    ticket: AtomicU32,
    site: AtomicU32,
    values: [AtomicU64; 2],
}

#[derive(Default)]
pub(crate) struct SpareRecords(Mutex<Vec<&'static Shared>>);

/// One stream's record. Its fences share it.
pub(crate) struct Record {
    shared: &'static Shared,
    spare: &'static SpareRecords,
}

impl Record {
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        let spare = &gpu.spare_records;
        let reused = spare.0.lock().pop();
        let shared = match reused {
            Some(shared) => shared,
            None => {
                let page = gpu.allocate(MemoryLocation::Mapped, PAGE_BYTES)?.host;
                // SAFETY: the page is ours for good, drivers align to 256 bytes, and zeros are valid atomics.
                let page = unsafe {
                    page.write_bytes(0, PAGE_BYTES);
                    std::slice::from_raw_parts(
                        page.cast::<Shared>(),
                        PAGE_BYTES / size_of::<Shared>(),
                    )
                };
                spare.0.lock().extend(&page[1..]);
                &page[0]
            }
        };
        shared.ticket.store(0, Ordering::SeqCst);
        Ok(Self { shared, spare })
    }

    /// With unified addressing, kernels reach mapped memory by the host's pointer.
    pub(crate) fn device_pointer(&self) -> usize {
        std::ptr::from_ref(self.shared).expose_provenance()
    }

    pub(crate) fn read(&self) -> Option<AbortRecord> {
        let Shared { ticket, site, values } = self.shared;
        let ticket = ticket.load(Ordering::Acquire);
        let values = || values.each_ref().map(|value| value.load(Ordering::Relaxed));
        (ticket != 0).then(|| AbortRecord {
            ticket,
            site: site.load(Ordering::Relaxed),
            values: values(),
        })
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        self.spare.0.lock().push(self.shared);
    }
}
