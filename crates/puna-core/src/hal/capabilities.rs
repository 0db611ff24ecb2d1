//! How back ends differ, in the ways that the layers above have to allow for.

/// What a back end reports about its device, so that no other layer asks which API it is.
///
/// These are facts that only puna acts on. Those that users need are in
/// [`Properties`](crate::Properties).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The C that [`Driver::build`](super::Driver::build) compiles, if the device has a compiler.
    pub dialect: Option<Dialect>,
    /// Whether an allocation of device memory is an object with no visible address, as a `cl_mem`
    /// is. A kernel then takes the whole allocation, and the offset as a number. The allocation
    /// starts at an address that suits every type.
    pub has_opaque_allocations: bool,
    /// Whether several streams may change one allocation at once, in separate places or atomically.
    /// If not, core orders atomic uses as it does writes and takes any use of device memory for one
    /// of the whole allocation, and allocators give each buffer an allocation of its own.
    pub allows_concurrent_changes: bool,
    /// The rows of a pitched buffer start at multiples of this many bytes: a power of two.
    pub row_alignment: usize,
    /// The most bytes of variables that one thread of a compiled kernel can have.
    pub private_bytes_per_thread: usize,
    /// The most bytes of variables that the threads of one block can have together.
    pub private_bytes_per_block: usize,
    /// Whether the dialect lets the threads of a warp exchange values, with no shared memory.
    pub has_shuffles: bool,
    /// Whether a `volatile` load or store counts as atomic. A device that looks for races may not agree.
    pub has_atomic_volatile: bool,
    /// Whether the driver may run a block as a loop over its threads, and vectorise that.
    pub may_loop_over_threads: bool,
    /// Whether indices are best as wide as addresses, since the driver only then sees that threads read neighbours.
    pub prefers_wide_indices: bool,
    /// Whether a kernel's atomic updates work on mapped and unified memory too.
    pub has_host_atomics: bool,
}

impl Capabilities {
    /// Those of a device that runs Rust on the host's threads. Its rows start at cache lines.
    pub const CPU: Self = Self {
        dialect: None,
        has_opaque_allocations: false,
        allows_concurrent_changes: true,
        row_alignment: 64,
        private_bytes_per_thread: usize::MAX,
        private_bytes_per_block: usize::MAX,
        has_shuffles: false,
        has_atomic_volatile: true,
        may_loop_over_threads: false,
        prefers_wide_indices: false,
        has_host_atomics: true,
    };
}

/// A kind of C for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++, as NVRTC takes it.
    Cuda,
    /// HIP C++, as hiprtc takes it.
    Hip,
    /// OpenCL C.
    OpenCl,
}
