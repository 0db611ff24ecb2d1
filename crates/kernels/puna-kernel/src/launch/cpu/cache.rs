//! The size of the CPU's caches.

use std::sync::LazyLock;

/// For a CPU that does not say.
const USUAL_BYTES: usize = 32 << 20;

/// The bytes of all the last-level caches of the cores that this process may use.
pub(super) static LAST_LEVEL_BYTES: LazyLock<usize> =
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
