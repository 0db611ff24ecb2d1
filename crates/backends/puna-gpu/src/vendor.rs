//! What a vendor's crate supplies.

use std::ffi::{c_char, c_int, c_uint, c_void};

use puna_core::hal::{BoxCopy, Dialect, Place};
use puna_core::interop::NativeDevice;
use puna_core::{MemoryLocation, Result};

use crate::{Compiler, Entry, Handle};

/// The entry points whose arguments are the same for both vendors.
#[derive(Debug)]
#[allow(
    missing_docs,
    clippy::type_complexity,
    reason = "each field is the vendors' function of that name"
)]
pub struct Calls {
    pub device_count: Entry<(*mut c_int,)>,
    pub device_name: Entry<(*mut c_char, c_int, c_int)>,
    pub device_memory: Entry<(*mut usize, c_int)>,
    pub device_attribute: Entry<(*mut c_int, c_int, c_int)>,
    pub device_synchronize: Entry<()>,
    pub priority_range: Entry<(*mut c_int, *mut c_int)>,
    pub can_access_peer: Entry<(*mut c_int, c_int, c_int)>,
    /// `None` for a driver from before capture modes.
    pub exchange_capture_mode: Option<Entry<(*mut c_int,)>>,

    pub memory_info: Entry<(*mut usize, *mut usize)>,
    pub alloc: Entry<(*mut Handle, usize)>,
    pub alloc_mapped: Entry<(*mut *mut u8, usize, c_uint)>,
    pub alloc_unified: Entry<(*mut *mut u8, usize, c_uint)>,
    pub free: Entry<(Handle,)>,
    pub free_mapped: Entry<(*mut u8,)>,
    pub fill_8: Entry<(Handle, u8, usize, Handle)>,
    pub fill_16: Entry<(Handle, u16, usize, Handle)>,
    pub fill_32: Entry<(Handle, u32, usize, Handle)>,
    /// `None` for a driver from before pools.
    pub pools: Option<PoolCalls>,

    pub stream_create: Entry<(*mut Handle, c_uint, c_int)>,
    pub stream_destroy: Entry<(Handle,)>,
    pub stream_synchronize: Entry<(Handle,)>,
    pub stream_wait_event: Entry<(Handle, Handle, c_uint)>,
    pub event_create: Entry<(*mut Handle, c_uint)>,
    pub event_destroy: Entry<(Handle,)>,
    pub event_record: Entry<(Handle, Handle)>,
    pub event_query: Entry<(Handle,)>,
    /// `None` where it would keep a core busy.
    pub event_synchronize: Option<Entry<(Handle,)>>,
    pub event_elapsed: Entry<(*mut f32, Handle, Handle)>,

    pub module_unload: Entry<(Handle,)>,
    pub module_function: Entry<(*mut Handle, Handle, *const c_char)>,
    pub module_global: Entry<(*mut Handle, *mut usize, Handle, *const c_char)>,
    pub function_attribute: Entry<(*mut c_int, c_int, Handle)>,
    pub resident_blocks: Entry<(*mut c_int, Handle, c_int, usize)>,
    pub launch: Entry<(
        Handle,
        u32,
        u32,
        u32,
        u32,
        u32,
        u32,
        u32,
        Handle,
        *mut *mut c_void,
        *mut *mut c_void,
    )>,
}

/// The entry points of the stream-ordered allocator.
#[derive(Debug)]
#[allow(missing_docs, reason = "each field is the vendors' function of that name")]
pub struct PoolCalls {
    pub create: Entry<(*mut Handle, *const c_void)>,
    pub set_attribute: Entry<(Handle, c_int, *mut u64)>,
    pub set_access: Entry<(Handle, *const c_void, usize)>,
    pub trim: Entry<(Handle, usize)>,
    pub destroy: Entry<(Handle,)>,
    pub alloc: Entry<(*mut Handle, usize, Handle, Handle)>,
    pub free: Entry<(Handle, Handle)>,
}

/// The vendor's numbers for the attributes that puna uses.
#[derive(Debug)]
#[allow(missing_docs, reason = "each field is the vendors' attribute of that name")]
pub struct Attributes {
    pub multiprocessors: c_int,
    pub warp_size: c_int,
    pub max_threads_per_block: c_int,
    pub max_block: [c_int; 3],
    pub max_grid: [c_int; 3],
    pub shared_bytes_per_block: c_int,
    pub max_pitch: c_int,
    pub can_map_host_memory: c_int,
    pub managed_memory: c_int,
    pub concurrent_managed_access: c_int,
    pub memory_pools: c_int,
    pub function_max_threads: c_int,
    pub pool_release_threshold: c_int,
}

/// The vendor's flags and quirks.
#[derive(Debug)]
pub struct Flags {
    /// A stream that ignores the default stream.
    pub non_blocking: c_uint,
    /// An event whose waiters sleep.
    pub blocking_sync: c_uint,
    /// An event that takes no time stamp.
    pub disable_timing: c_uint,
    /// Pinned memory that kernels on every device can reach.
    pub mapped: c_uint,
    /// Managed memory that any stream can use.
    pub attach_global: c_uint,
    /// The capture mode in which a thread may make any call.
    pub relaxed_capture: c_int,
    /// Whether a box can be copied between two devices that cannot be peers.
    pub stages_boxes: bool,
    /// Whether a kernel's atomics work on the host's memory, on every card.
    pub has_host_atomics: bool,
}

/// One vendor's driver. Devices are named by their index.
///
/// Methods that take a stream, a function or a pool, and `enable_peer_access` and `load`, are called between
/// `enter` and `leave`.
///
/// # Safety
///
/// The tables hold the functions and numbers that their fields name, and the methods do as they say.
#[allow(clippy::missing_errors_doc, reason = "every error is the driver's")]
pub unsafe trait Vendor: Send + Sync {
    /// The common entry points.
    fn calls(&self) -> &Calls;
    /// The attribute numbers.
    fn attributes(&self) -> &'static Attributes;
    /// The flags.
    fn flags(&self) -> &'static Flags;
    /// The most threads that a whole grid can have in one dimension.
    fn max_threads_per_dimension(&self) -> u64;

    /// What the entry points call the device. Fails for a device that puna cannot use.
    fn device_id(&self, device: usize) -> Result<c_int>;
    /// The device's handles, for the user.
    fn native_handle(&self, device: usize) -> Result<NativeDevice>;
    /// Makes the device current on this thread, and returns what `leave` needs to undo that.
    fn enter(&self, device: usize) -> Result<c_int>;
    /// Undoes the thread's latest `enter`.
    fn leave(&self, previous: c_int) -> Result<()>;

    /// A new pool of the device's memory.
    fn create_pool(&self, calls: &PoolCalls, id: c_int) -> Result<Handle>;

    /// Lets the device `id` read and write a pool's memory.
    ///
    /// # Safety
    ///
    /// The pool is live.
    unsafe fn open_pool(&self, calls: &PoolCalls, pool: Handle, id: c_int) -> Result<()>;

    /// Lets the current device reach the memory of `peer`.
    fn enable_peer_access(&self, peer: usize) -> Result<()>;

    /// Whether a stream belongs to the device.
    ///
    /// # Safety
    ///
    /// The stream is null or live.
    unsafe fn has_stream(&self, device: usize, stream: Handle) -> Result<bool>;

    /// Issues a copy of one row.
    ///
    /// # Safety
    ///
    /// As for `Stream::copy`.
    unsafe fn copy_row(&self, copy: &BoxCopy, stream: Handle) -> Result<()>;

    /// Issues a copy whose row pitches are below the device's limit.
    ///
    /// # Safety
    ///
    /// As for `Stream::copy`.
    unsafe fn copy_box(&self, copy: &BoxCopy, stream: Handle) -> Result<()>;

    /// Finds the run-time compiler, and the options for the device.
    fn compiler(&self, device: usize) -> Result<Compiler>;

    /// The most bytes of variables that one thread can have.
    fn private_bytes_per_thread(&self) -> usize;

    /// The C that the compiler takes.
    fn dialect(&self) -> Dialect;

    /// Loads a module.
    ///
    /// # Safety
    ///
    /// The image is well formed, aligned, ends with a zero byte, and outlives the module.
    unsafe fn load(&self, image: *const c_void) -> Result<Handle>;

    /// The block size at which a function's occupancy is highest.
    ///
    /// # Safety
    ///
    /// The function's module is loaded.
    unsafe fn best_block_size(&self, function: Handle) -> Result<c_int>;

    /// As `Function::allow_more_shared_memory`.
    ///
    /// # Safety
    ///
    /// The function's module is loaded on the device.
    unsafe fn allow_more_shared_memory(
        &self,
        _device: usize,
        _function: Handle,
    ) -> Result<Option<usize>> {
        Ok(None)
    }
}

/// The devices that a copy goes to and comes from, if it is between two devices' own memories.
pub fn between_devices(copy: &BoxCopy) -> Option<[usize; 2]> {
    let [to, from] = [&copy.to, &copy.from].map(|end| {
        end.device
            .as_ref()
            .filter(|_| end.location == MemoryLocation::Device)
            .map(|device| device.index())
    });
    Some([to?, from?]).filter(|[to, from]| to != from)
}

/// One end of a copy, in the unified address space. Host memory goes by its pointer, since its handle may
/// be another API's.
pub fn pointer(end: &Place) -> Handle {
    match end.location {
        MemoryLocation::Device => end.address.device_pointer(),
        _ => end.address.host.expose_provenance(),
    }
}
