//! The host pages behind an allocation.

use std::ptr;

/// What both vendors promise, and no more.
pub(super) const ALIGNMENT: usize = 256;
/// A multiple of every page size in use.
const GUARD: usize = 64 << 10;
/// How much of a fresh allocation is filled with junk. The rest stays untouched, which is free.
const JUNK_BYTES: usize = 8 << 20;

/// Bytes that end just before an inaccessible page, so that a kernel's overrun faults.
pub(super) struct Storage {
    mapping: usize,
    mapped: usize,
    pub start: usize,
}

impl Storage {
    pub fn new(len: usize) -> Option<Self> {
        let usable = len.next_multiple_of(GUARD);
        let mapped = usable + GUARD;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), mapped, libc::PROT_NONE, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return None;
        }
        let start = mapping as usize + usable - len.next_multiple_of(ALIGNMENT);
        let storage = Self { mapping: mapping as usize, mapped, start };
        // SAFETY: both ranges lie in the new mapping, and the second is writable once the first call succeeds.
        unsafe {
            if libc::mprotect(mapping, usable, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return None;
            }
            ptr::write_bytes(start as *mut u8, 0xa5, len.min(JUNK_BYTES));
        }
        Some(storage)
    }

    /// Gives the pages back but keeps the addresses, which fault from now on.
    pub fn revoke(&self) {
        // SAFETY: the mapping is this value's own.
        unsafe {
            libc::madvise(self.mapping as *mut _, self.mapped, libc::MADV_DONTNEED);
            libc::mprotect(self.mapping as *mut _, self.mapped, libc::PROT_NONE);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and queued work holds the value alive.
        unsafe { libc::munmap(self.mapping as *mut _, self.mapped) };
    }
}
