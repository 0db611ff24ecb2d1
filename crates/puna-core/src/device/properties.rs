//! What a device is made of, and what it can do.

use crate::DeviceKind;

/// A device's sizes, limits and capabilities.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The name that its maker gave it.
    pub name: String,
    /// What sort of processor it is.
    pub kind: DeviceKind,
    /// Multiprocessors, compute units or CPU threads.
    pub multiprocessors: usize,
    /// Threads that run in step; 1 on a CPU.
    pub warp_size: usize,
    /// All of its memory.
    pub memory_bytes: usize,
    /// The shared memory that one block or frame can have.
    pub shared_bytes_per_block: usize,
    /// The most threads in one block.
    pub max_threads_per_block: usize,
    /// The most threads of a block in x, y and z.
    pub max_block_extents: [usize; 3],
    /// The most blocks of a native launch in x, y and z.
    pub max_grid_extents: [usize; 3],
    /// The most bytes of arguments that a kernel can take.
    pub max_argument_bytes: usize,
    /// The widest vector that one thread loads at once.
    pub simd_bytes: usize,
    /// Whether kernels can use `f64`.
    pub supports_f64: bool,
    /// Whether kernels can use 64-bit atomics.
    pub supports_atomic64: bool,
    /// Whether kernels can reach mapped memory. It serves copies either way.
    pub supports_mapped: bool,
    /// Whether there is unified memory, which the host can use while kernels run.
    pub supports_unified: bool,
    /// Whether the driver has a stream-ordered pool, which the asynchronous allocator needs.
    pub supports_pools: bool,
    /// Whether kernels may take a subnormal `f32` for zero. Only OpenCL allows that.
    pub flushes_subnormals: bool,
}

impl Properties {
    /// The least that a device can be, for its back end to fill in.
    #[doc(hidden)]
    pub fn new(name: String, kind: DeviceKind) -> Self {
        Self {
            name,
            kind,
            multiprocessors: 1,
            warp_size: 1,
            memory_bytes: 0,
            shared_bytes_per_block: 0,
            max_threads_per_block: 1,
            max_block_extents: [1; 3],
            max_grid_extents: [1; 3],
            max_argument_bytes: 0,
            simd_bytes: 1,
            supports_f64: false,
            supports_atomic64: false,
            supports_mapped: false,
            supports_unified: false,
            supports_pools: false,
            flushes_subnormals: false,
        }
    }
}
