//! The CPU's caches: their sizes, and fetching into them.

use std::sync::LazyLock;

pub(crate) const LINE: usize = 64;
/// About what a core reads from memory in the time that one read takes.
const FETCH_DISTANCE: usize = 2048;
/// For a CPU that does not say.
const USUAL_BYTES: usize = 32 << 20;

/// The bytes of all the last-level caches of the cores that this process may use.
pub(crate) static LAST_LEVEL_BYTES: LazyLock<usize> =
    LazyLock::new(|| last_level_bytes().unwrap_or(USUAL_BYTES));

#[cfg(target_arch = "x86_64")]
fn last_level_bytes() -> Option<usize> {
    let cache =
        raw_cpuid::CpuId::new().get_cache_parameters()?.max_by_key(|cache| cache.level())?;
    let line_bytes = cache.coherency_line_size() * cache.physical_line_partitions();
    let cores = std::thread::available_parallelism().ok()?.get();
    let caches = cores.div_ceil(cache.max_cores_for_cache());
    Some(caches * cache.associativity() * cache.sets() * line_bytes)
}

#[cfg(not(target_arch = "x86_64"))]
fn last_level_bytes() -> Option<usize> {
    None
}

/// Asks for `bytes` that lie a little way past `first`, which need not be there.
#[inline(always)]
pub(crate) fn fetch_ahead(first: *const u8, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE).min(FETCH_DISTANCE / LINE) {
        prefetch(first.wrapping_add(FETCH_DISTANCE + line * LINE));
    }
}

#[inline(always)]
fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, which never faults and changes nothing that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
