//! Zeroed host memory: from the heap when small, and otherwise as pages of its own.

use std::alloc::Layout;
use std::collections::BTreeMap;

use memmap2::MmapMut;
use puna_core::internal::Mutex;
use puna_core::{Error, ErrorKind, Result};

/// What GPU drivers give, so that alignment is never why a program works on only one device.
const ALIGNMENT: usize = 256;
const HUGE_PAGE: usize = 2 << 20;
/// From here on, fresh pages from the system are cheaper than zeroing.
const LEAST_MAPPED_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct HostMemory {
    /// By the address that was handed out.
    mappings: Mutex<BTreeMap<usize, Mapping>>,
}

struct Mapping {
    _pages: MmapMut,
    is_locked: bool,
}

/// Pinned memory gets pages of its own, since unlocking a page would unlock it for all that share it.
fn has_own_pages(bytes: usize, pinned: bool) -> bool {
    pinned || bytes >= LEAST_MAPPED_BYTES
}

impl HostMemory {
    pub(crate) fn allocate(&self, bytes: usize, pinned: bool) -> Result<*mut u8> {
        let refused = |cause: String| Error::new(ErrorKind::OutOfMemory, cause);
        if has_own_pages(bytes, pinned) {
            return self.map(bytes, pinned).map_err(|error| refused(error.to_string()));
        }
        // SAFETY: core never asks for zero bytes.
        let start = unsafe { std::alloc::alloc_zeroed(heap_layout(bytes)) };
        if start.is_null() { Err(refused("the heap is exhausted".to_owned())) } else { Ok(start) }
    }

    /// The pages are left untouched unless locked, so each lands near the worker that uses it first.
    fn map(&self, bytes: usize, pinned: bool) -> std::io::Result<*mut u8> {
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 1 };
        let mut pages = MmapMut::map_anon(bytes + (alignment - 1))?;
        let skipped = pages.as_ptr().align_offset(alignment);
        // It is only advice, and the memory works without.
        #[cfg(target_os = "linux")]
        if alignment == HUGE_PAGE {
            drop(pages.advise(memmap2::Advice::HugePage));
        }
        let start = pages.as_mut_ptr().wrapping_add(skipped);
        let is_locked = pinned && lock(start, bytes);
        self.mappings.lock().insert(start.addr(), Mapping { _pages: pages, is_locked });
        Ok(start)
    }

    /// # Safety
    ///
    /// The arguments are those of one `allocate`, and the memory is out of use.
    pub(crate) unsafe fn free(&self, start: *mut u8, bytes: usize, pinned: bool) {
        if has_own_pages(bytes, pinned) {
            let mapping = self.mappings.lock().remove(&start.addr());
            drop(mapping);
        } else {
            // SAFETY: `allocate` took it from the heap with this layout.
            unsafe { std::alloc::dealloc(start, heap_layout(bytes)) };
        }
    }

    pub(crate) fn is_locked(&self, start: *mut u8) -> bool {
        self.mappings.lock().get(&start.addr()).is_some_and(|mapping| mapping.is_locked)
    }
}

fn heap_layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, ALIGNMENT).expect("heap allocations are small")
}

/// Keeps the pages in RAM, if the process's limit allows.
#[cfg(unix)]
fn lock(start: *mut u8, bytes: usize) -> bool {
    // SAFETY: the range is mapped, and locking does not change its contents.
    unsafe { libc::mlock(start.cast(), bytes) == 0 }
}

#[cfg(not(unix))]
fn lock(_start: *mut u8, _bytes: usize) -> bool {
    false
}
