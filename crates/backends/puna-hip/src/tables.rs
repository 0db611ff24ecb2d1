//! The runtime library, and HIP's names and numbers. Everything here is the same from ROCm 5 to 7.

use std::ffi::{c_char, c_int};
use std::path::PathBuf;
use std::sync::LazyLock;

use puna_core::{Error, Result};
use puna_gpu::{Attributes, Calls, Entry, EntryLoader, Flags, Library, PoolCalls, bind, output};

use crate::sys::{self, hipDeviceAttribute_t as Attribute};

/// Asked whether a device has pools, earlier versions answer for another attribute. Until 6.2 a device offers pools only
/// under `HIP_MEM_POOL_SUPPORT=1`.
const FIRST_WITH_POOLS: c_int = 50_500_000;

pub(crate) static ATTRIBUTES: Attributes = Attributes {
    multiprocessors: Attribute::hipDeviceAttributeMultiprocessorCount as _,
    warp_size: Attribute::hipDeviceAttributeWarpSize as _,
    max_threads_per_block: Attribute::hipDeviceAttributeMaxThreadsPerBlock as _,
    max_block: [
        Attribute::hipDeviceAttributeMaxBlockDimX as _,
        Attribute::hipDeviceAttributeMaxBlockDimY as _,
        Attribute::hipDeviceAttributeMaxBlockDimZ as _,
    ],
    max_grid: [
        Attribute::hipDeviceAttributeMaxGridDimX as _,
        Attribute::hipDeviceAttributeMaxGridDimY as _,
        Attribute::hipDeviceAttributeMaxGridDimZ as _,
    ],
    shared_bytes_per_block: Attribute::hipDeviceAttributeMaxSharedMemoryPerBlock as _,
    max_pitch: Attribute::hipDeviceAttributeMaxPitch as _,
    can_map_host_memory: Attribute::hipDeviceAttributeCanMapHostMemory as _,
    managed_memory: Attribute::hipDeviceAttributeManagedMemory as _,
    concurrent_managed_access: Attribute::hipDeviceAttributeConcurrentManagedAccess as _,
    memory_pools: Attribute::hipDeviceAttributeMemoryPoolsSupported as _,
    function_max_threads: sys::hipFunction_attribute::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK as _,
    pool_release_threshold: sys::hipMemPoolAttr::hipMemPoolAttrReleaseThreshold as _,
};

pub(crate) static FLAGS: Flags = Flags {
    non_blocking: sys::hipStreamNonBlocking,
    blocking_sync: sys::hipEventBlockingSync,
    disable_timing: sys::hipEventDisableTiming,
    // Only coherent memory shows a kernel's writes to the host after a plain event.
    mapped: sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent,
    attach_global: sys::hipMemAttachGlobal,
    relaxed_capture: sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed as _,
    // The runtime stages only 1-D copies through the host. A box would fault.
    stages_boxes: false,
    // Most discrete cards drop an atomic that PCIe lacks, and all of them where the bus has no atomics.
    has_host_atomics: false,
};

pub(crate) fn rocm_folders() -> Vec<PathBuf> {
    Library::toolkit_folders(&["ROCM_PATH", "HIP_PATH"], "/opt/rocm", "lib")
}

pub(crate) fn binder() -> Result<EntryLoader> {
    static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(|| {
        // The linker drops a library from which nothing is imported, so this imports one function.
        #[cfg(all(feature = "bindings", not(feature = "lazy-drivers")))]
        std::hint::black_box(sys::hipGetDeviceCount as *const ());
        if let Some(linked) = Library::linked("hipGetDeviceCount") {
            return Ok(linked);
        }
        let names = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
        // SAFETY: the libraries of those names are AMD's runtime.
        let opened = unsafe { Library::open(&names, &rocm_folders()) };
        opened.map(|(library, _)| library).map_err(|error| error.context("no ROCm 5, 6 or 7"))
    });
    Ok(EntryLoader { library: LIBRARY.clone()?, explain: &explain_own })
}

/// The runtime's version: ten million times the major, a hundred thousand times the minor, and a patch.
pub(crate) fn version(runtime: EntryLoader) -> Result<c_int> {
    // SAFETY: the function takes one place for an integer.
    unsafe {
        let version: Entry<(*mut c_int,)> = bind!(runtime, sys::hipRuntimeGetVersion(out));
        output(|out| version.call(out))
    }
}

pub(crate) fn explain(call: &str, code: c_int) -> Error {
    type Describe = unsafe extern "C" fn(c_int) -> *const c_char;
    // SAFETY: both functions have this type, and give a static string for any code.
    let ask = |function: &str| unsafe {
        puna_gpu::text(binder().ok()?.library.function::<Describe>(function).ok()?(code))
    };
    puna_gpu::driver_error(call, code, ask("hipGetErrorName"), ask("hipGetErrorString"))
}

/// HIP also keeps a failure as the thread's last error, where the program would take it for its own.
fn explain_own(call: &str, code: c_int) -> Error {
    // SAFETY: the function takes nothing and returns a status.
    let _ = binder().and_then(|runtime| unsafe {
        runtime
            .library
            .function::<unsafe extern "C" fn() -> c_int>("hipGetLastError")
            .map(|clear| clear())
    });
    explain(call, code)
}

pub(crate) fn calls(runtime: EntryLoader) -> Result<Calls> {
    // SAFETY: each field's arguments are those that `hip_runtime_api.h` gives the function, in the order named.
    unsafe {
        let pools = match version(runtime)? {
            ..FIRST_WITH_POOLS => None,
            _ => Some(PoolCalls {
                create: bind!(runtime, sys::hipMemPoolCreate(out, properties)),
                set_attribute: bind!(runtime, sys::hipMemPoolSetAttribute(pool, attribute, value)),
                set_access: bind!(runtime, sys::hipMemPoolSetAccess(pool, rights, count)),
                trim: bind!(runtime, sys::hipMemPoolTrimTo(pool, keep)),
                destroy: bind!(runtime, sys::hipMemPoolDestroy(pool)),
                alloc: bind!(runtime, sys::hipMallocFromPoolAsync(out, bytes, pool, stream)),
                free: bind!(runtime, sys::hipFreeAsync(pointer, stream)),
            }),
        };
        Ok(Calls {
            device_count: bind!(runtime, sys::hipGetDeviceCount(count)),
            device_name: bind!(runtime, sys::hipDeviceGetName(name, len, device)),
            device_memory: bind!(runtime, sys::hipDeviceTotalMem(bytes, device)),
            device_attribute: bind!(runtime, sys::hipDeviceGetAttribute(value, attribute, device)),
            device_synchronize: bind!(runtime, sys::hipDeviceSynchronize()),
            priority_range: bind!(runtime, sys::hipDeviceGetStreamPriorityRange(least, greatest)),
            can_access_peer: bind!(runtime, sys::hipDeviceCanAccessPeer(can, device, peer)),
            exchange_capture_mode: match runtime.library.has("hipThreadExchangeStreamCaptureMode") {
                true => Some(bind!(runtime, sys::hipThreadExchangeStreamCaptureMode(mode))),
                false => None,
            },
            memory_info: bind!(runtime, sys::hipMemGetInfo(free, total)),
            alloc: bind!(runtime, sys::hipMalloc(out, bytes)),
            alloc_mapped: bind!(runtime, sys::hipHostMalloc(out, bytes, flags)),
            alloc_unified: bind!(runtime, sys::hipMallocManaged(out, bytes, flags)),
            free: bind!(runtime, sys::hipFree(pointer)),
            free_mapped: bind!(runtime, sys::hipHostFree(pointer)),
            fill_8: bind!(runtime, sys::hipMemsetD8Async(to, value, count, stream)),
            fill_16: bind!(runtime, sys::hipMemsetD16Async(to, value, count, stream)),
            fill_32: bind!(runtime, sys::hipMemsetD32Async(to, value, count, stream)),
            pools,
            stream_create: bind!(runtime, sys::hipStreamCreateWithPriority(out, flags, priority)),
            stream_destroy: bind!(runtime, sys::hipStreamDestroy(stream)),
            stream_synchronize: bind!(runtime, sys::hipStreamSynchronize(stream)),
            stream_wait_event: bind!(runtime, sys::hipStreamWaitEvent(stream, event, flags)),
            event_create: bind!(runtime, sys::hipEventCreateWithFlags(out, flags)),
            event_destroy: bind!(runtime, sys::hipEventDestroy(event)),
            event_record: bind!(runtime, sys::hipEventRecord(event, stream)),
            event_query: bind!(runtime, sys::hipEventQuery(event)),
            // Before 6.3 it spins whatever the event's flags, and holds a lock that a stream's wait needs too.
            event_synchronize: None,
            event_elapsed: bind!(runtime, sys::hipEventElapsedTime(milliseconds, start, end)),
            module_unload: bind!(runtime, sys::hipModuleUnload(module)),
            module_function: bind!(runtime, sys::hipModuleGetFunction(out, module, name)),
            module_global: bind!(runtime, sys::hipModuleGetGlobal(out, bytes, module, name)),
            function_attribute: bind!(
                runtime,
                sys::hipFuncGetAttribute(value, attribute, function)
            ),
            resident_blocks: bind!(
                runtime,
                sys::hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                    out, function, threads, shared
                )
            ),
            launch: bind!(
                runtime,
                sys::hipModuleLaunchKernel(
                    function, gx, gy, gz, x, y, z, shared, stream, arguments, extra
                )
            ),
        })
    }
}
