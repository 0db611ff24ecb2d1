//! What the machine has.

use std::num::NonZero;

use puna_core::{DeviceKind, Error, ErrorKind, Properties, Result};
use sysinfo::{CpuRefreshKind, System};

const MOST_THREADS: usize = 4096;

pub(crate) fn thread_count() -> Result<usize> {
    let Some(setting) = std::env::var_os("PUNA_THREADS").filter(|setting| !setting.is_empty())
    else {
        return Ok(std::thread::available_parallelism().map_or(1, NonZero::get));
    };
    let count = setting.to_str().and_then(|text| text.trim().parse().ok());
    count.filter(|count| (1..=MOST_THREADS).contains(count)).ok_or_else(|| {
        let message = format!("PUNA_THREADS is {setting:?}; use a number from 1 to {MOST_THREADS}");
        Error::new(ErrorKind::InvalidArgument, message)
    })
}

pub(crate) fn properties(threads: usize) -> Properties {
    let mut system = System::new();
    system.refresh_memory();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let brand =
        system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());

    let mut properties = Properties::new(brand.unwrap_or("CPU").to_owned(), DeviceKind::Cpu);
    properties.multiprocessors = threads;
    properties.memory_bytes = usize::try_from(system.total_memory()).unwrap_or(usize::MAX);
    // A frame is a loop here, and its shared memory is on a stack that is sized for it. These limits are as wide as any
    // GPU's, so that what runs there runs here.
    properties.shared_bytes_per_block = 256 << 10;
    properties.max_threads_per_block = 4096;
    properties.max_block_extents = [4096; 3];
    properties.max_grid_extents = [usize::MAX; 3];
    properties.max_argument_bytes = 32 << 10;
    properties.simd_bytes = simd_bytes();
    properties.supports_f64 = true;
    properties.supports_atomic64 = true;
    properties.supports_mapped = true;
    properties.supports_unified = true;
    properties
}

pub(crate) fn available_bytes() -> usize {
    let mut system = System::new();
    system.refresh_memory();
    usize::try_from(system.available_memory()).unwrap_or(usize::MAX)
}

fn simd_bytes() -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 64;
    } else if is_x86_feature_detected!("avx2") {
        return 32;
    }
    16
}
