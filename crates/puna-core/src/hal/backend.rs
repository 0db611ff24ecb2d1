//! One device, as its back end presents it.

use std::any::Any;
use std::sync::Arc;

use super::{Address, Capabilities, Stream, StreamOptions};
use crate::interop::NativeDevice;
use crate::{Device, Error, MemoryLocation, Result};

/// A device's memory, and the way to its engine. Hand one to [`Device::register`].
///
/// It lives as long as the process.
///
/// # Safety
///
/// - The back end keeps the [rules for all traits](super#safety).
/// - `allocate` returns memory of at least the size asked for, which nothing else uses until `free`.
/// - Its `host` pointer is non-null exactly when the location is not `Device`, or the engine is `Cpu`.
///   Any thread can then read and write through it, and so can the device's kernels if its
///   properties say that they reach that location.
/// - A `Cpu` back end returns zeroed memory. For the others, core zeroes what the host can reach.
/// - The capabilities and the properties are true: core checks launches against nothing else.
pub unsafe trait Backend: Any + Send + Sync {
    /// What runs the device's work. Always the same answer.
    fn engine(&self) -> Engine<'_>;

    /// How the device differs from others. Core asks once, when the device is registered.
    fn capabilities(&self) -> Capabilities;

    /// The API's own handles.
    fn native_handle(&self) -> Result<NativeDevice>;

    /// Bytes of device memory that are not allocated.
    fn free_bytes(&self) -> Result<usize>;

    /// Allocates between 1 and `isize::MAX` bytes of `Device`, `Mapped` or `Unified` memory. Lack
    /// of memory is an `OutOfMemory` error that leaves nothing stale behind.
    fn allocate(&self, location: MemoryLocation, bytes: usize) -> Result<Address>;

    /// Frees an allocation. This may block.
    ///
    /// # Safety
    ///
    /// The arguments are those of one call to `allocate`, and no work uses the memory any more.
    unsafe fn free(&self, location: MemoryLocation, address: Address, bytes: usize) -> Result<()>;

    /// Whether the mapped memory at `address`, from `allocate`, is locked in RAM.
    fn is_page_locked(&self, _address: Address) -> bool {
        true
    }
}

/// The two ways in which a device runs work.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    /// Core runs each operation to its end, on these threads.
    Cpu(&'a dyn Workers),
    /// Core issues operations to a driver's streams.
    Native(&'a dyn Driver),
}

impl std::fmt::Debug for Engine<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Cpu(_) => "Cpu",
            Self::Native(_) => "Native",
        })
    }
}

/// The threads of a CPU device.
///
/// # Safety
///
/// - `run` calls `job` exactly once with each of `0..parts`. After a call has panicked it may skip parts.
/// - It neither returns nor unwinds until all calls have ended.
/// - Each call sees what the caller wrote before `run`, and the caller afterwards sees what they wrote.
/// - Several threads may be inside `run` at once, each with its own job.
pub unsafe trait Workers: Sync {
    /// How many threads share a job, the caller's included: at least 1.
    fn count(&self) -> usize;

    /// Runs every part of a job, some of them on the calling thread. A panic reaches the caller.
    fn run(&self, parts: usize, job: &(dyn Fn(usize) + Sync));
}

/// A device that has asynchronous streams and a compiler.
///
/// # Safety
///
/// - Each stream and module belongs to this device, and reaches the memory that its back end allocates.
/// - `is_peer` is true only where all that it lists works, and its answer never changes.
/// - `with_context` calls `work` once if it returns `Ok`, and on the calling thread.
/// - A module built from text does what the text says. Safe kernels rely on the bounds checks there.
/// - `compiler_identity` differs between any two compilers whose binaries are not interchangeable,
///   because a binary from the disk cache is loaded on its word.
pub unsafe trait Driver: Send + Sync {
    /// A new in-order stream that never synchronises with any other by itself.
    fn create_stream(&self, options: StreamOptions) -> Result<Box<dyn Stream>>;

    /// A stream over `handle`, which other code made, and which lives as long as `owner`. That is dropped through
    /// [`defer`](super::defer), or with the stream, once no fence needs it. The stream is not
    /// [reusable](Stream::is_reusable). One that does not suit this device or `options` is `InvalidArgument`.
    ///
    /// # Safety
    ///
    /// As for [`Queue::from_raw_parts`](crate::Queue::from_raw_parts).
    unsafe fn adopt_stream(
        &self,
        _handle: usize,
        _options: StreamOptions,
        _owner: Box<dyn Send>,
    ) -> Result<Box<dyn Stream>> {
        Err(Error::unsupported("this API cannot adopt a stream"))
    }

    /// Whether `other`, another device of the same API, shares this one's driver state: streams
    /// here can wait for its fences and copy to and from its device memory, and kernels here can
    /// reach its mapped and unified memory, as far as this device's properties allow.
    fn is_peer(&self, other: &Device) -> bool;

    /// Has copies between this device and `peer` bypass the host, and says whether they can.
    fn enable_peer_access(&self, _peer: &Device) -> Result<bool> {
        Ok(false)
    }

    /// The longest pattern that [`Stream::fill`] always takes: a power of two.
    fn longest_fill_pattern(&self) -> usize;

    /// Whether it takes longer ones from now on, up to this power of two. The first call may compile a kernel.
    fn prepare_fill(&self, _pattern_bytes: usize) -> bool {
        false
    }

    /// Runs foreign code with this device's context current. `work` does not unwind.
    fn with_context(&self, work: &mut dyn FnMut()) -> Result<()>;

    /// Compiles or loads a module. A rejection is a `Compile` error that holds the compiler's log.
    ///
    /// # Safety
    ///
    /// A binary is well formed, since drivers trust it.
    unsafe fn build(&self, source: Source<'_>) -> Result<Arc<dyn Module>>;

    /// Names everything besides the source that decides what `build` makes of a text: the
    /// compiler, its version and options, and the target. It is part of the disk cache's key.
    fn compiler_identity(&self) -> Result<String>;

    /// Returns the unused memory of the pool behind [`Stream::allocate`] to the system.
    fn trim_pool(&self) -> Result<()> {
        Ok(())
    }
}

/// What a module is made from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// CUDA C, HIP or OpenCL C, to compile without fast maths or contraction.
    Text(&'a str),
    /// A user's text, which may include the toolkit's headers, with options that override the back end's own.
    Native(&'a str, &'a [&'a str]),
    /// PTX, a cubin, a code object or an OpenCL program binary.
    Binary(&'a [u8]),
}

/// Code loaded on one device.
///
/// # Safety
///
/// - A function keeps its module loaded.
/// - A symbol is device memory of the size given, which lives as long as the module.
/// - `binary` is well formed, as [`Driver::build`] demands.
pub unsafe trait Module: Send + Sync {
    /// Looks up a kernel by its unmangled name.
    fn function(self: Arc<Self>, name: &str) -> Result<Arc<dyn Function>>;

    /// What [`Source::Binary`] needs to load this module again.
    fn binary(&self) -> Result<Vec<u8>>;

    /// The address and size of a `__device__` or `__constant__` variable.
    fn symbol(&self, name: &str) -> Result<(Address, usize)> {
        Err(Error::unsupported(format!(
            "this API cannot look up the variable `{name}` in a module"
        )))
    }
}

/// A kernel of a module. Core keeps it alive until its launches have ended.
pub trait Function: Any + Send + Sync {
    /// The most threads that one block of this kernel can have.
    fn max_threads_per_block(&self) -> usize;

    /// The block size that keeps the device fullest.
    fn preferred_threads_per_block(&self) -> usize;

    /// How many blocks of `threads` threads one multiprocessor holds at once: at least 1.
    fn blocks_per_multiprocessor(&self, threads: usize) -> Result<usize>;

    /// Asks for more shared memory than the device's properties offer, where there is more. Gives the bytes that a
    /// launch can then add to the kernel's own.
    fn allow_more_shared_memory(&self) -> Result<Option<usize>> {
        Ok(None)
    }
}
