//! The driver library, and CUDA's names and numbers.

use std::ffi::{c_char, c_int};
use std::sync::LazyLock;

use puna_core::{Error, Result};
use puna_gpu::{Attributes, Calls, EntryLoader, Flags, Library, PoolCalls, bind};

use crate::sys::{self, CUdevice_attribute as Attribute};

pub(crate) static ATTRIBUTES: Attributes = Attributes {
    multiprocessors: Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as _,
    warp_size: Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE as _,
    max_threads_per_block: Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK as _,
    max_block: [
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X as _,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y as _,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z as _,
    ],
    max_grid: [
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X as _,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y as _,
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z as _,
    ],
    shared_bytes_per_block: Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK as _,
    max_pitch: Attribute::CU_DEVICE_ATTRIBUTE_MAX_PITCH as _,
    can_map_host_memory: Attribute::CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY as _,
    managed_memory: Attribute::CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY as _,
    concurrent_managed_access: Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS as _,
    memory_pools: Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED as _,
    function_max_threads: sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK as _,
    pool_release_threshold: sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD as _,
};

pub(crate) static FLAGS: Flags = Flags {
    non_blocking: sys::CUstream_flags::CU_STREAM_NON_BLOCKING as _,
    blocking_sync: sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC as _,
    disable_timing: sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as _,
    mapped: sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP,
    attach_global: sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as _,
    relaxed_capture: sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as _,
    stages_boxes: true,
    has_host_atomics: true,
};

pub(crate) fn binder() -> Result<EntryLoader> {
    static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(|| {
        // The linker drops a library from which nothing is imported, so this imports one function.
        #[cfg(all(feature = "bindings", not(feature = "lazy-drivers")))]
        std::hint::black_box(sys::cuInit as *const ());
        // SAFETY: the library of that name is NVIDIA's driver.
        let open = || unsafe { Library::open(&["libcuda.so.1"], &[]) }.map(|(library, _)| library);
        Library::linked("cuInit")
            .map_or_else(open, Ok)
            .map_err(|error| error.context("no NVIDIA driver"))
    });
    Ok(EntryLoader { library: LIBRARY.clone()?, explain: &explain })
}

pub(crate) fn explain(call: &str, code: c_int) -> Error {
    type Describe = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    let ask = |function: &str| {
        let mut string = std::ptr::null();
        // SAFETY: both functions have this type, need no `cuInit`, and give null or a static string.
        unsafe {
            binder().ok()?.library.function::<Describe>(function).ok()?(code, &mut string);
            puna_gpu::text(string)
        }
    };
    puna_gpu::driver_error(call, code, ask("cuGetErrorName"), ask("cuGetErrorString"))
}

pub(crate) fn calls(driver: EntryLoader) -> Result<Calls> {
    // SAFETY: each field's arguments are those that `cuda.h` gives the function, in the order named.
    unsafe {
        Ok(Calls {
            device_count: bind!(driver, sys::cuDeviceGetCount(count)),
            device_name: bind!(driver, sys::cuDeviceGetName(name, len, device)),
            device_memory: bind!(driver, sys::cuDeviceTotalMem_v2(bytes, device)),
            device_attribute: bind!(driver, sys::cuDeviceGetAttribute(value, attribute, device)),
            device_synchronize: bind!(driver, sys::cuCtxSynchronize()),
            priority_range: bind!(driver, sys::cuCtxGetStreamPriorityRange(least, greatest)),
            can_access_peer: bind!(driver, sys::cuDeviceCanAccessPeer(can, device, peer)),
            exchange_capture_mode: Some(bind!(
                driver,
                sys::cuThreadExchangeStreamCaptureMode(mode)
            )),
            memory_info: bind!(driver, sys::cuMemGetInfo_v2(free, total)),
            alloc: bind!(driver, sys::cuMemAlloc_v2(out, bytes)),
            alloc_mapped: bind!(driver, sys::cuMemHostAlloc(out, bytes, flags)),
            alloc_unified: bind!(driver, sys::cuMemAllocManaged(out, bytes, flags)),
            free: bind!(driver, sys::cuMemFree_v2(pointer)),
            free_mapped: bind!(driver, sys::cuMemFreeHost(pointer)),
            fill_8: bind!(driver, sys::cuMemsetD8Async(to, value, count, stream)),
            fill_16: bind!(driver, sys::cuMemsetD16Async(to, value, count, stream)),
            fill_32: bind!(driver, sys::cuMemsetD32Async(to, value, count, stream)),
            pools: Some(PoolCalls {
                create: bind!(driver, sys::cuMemPoolCreate(out, properties)),
                set_attribute: bind!(driver, sys::cuMemPoolSetAttribute(pool, attribute, value)),
                set_access: bind!(driver, sys::cuMemPoolSetAccess(pool, rights, count)),
                trim: bind!(driver, sys::cuMemPoolTrimTo(pool, keep)),
                destroy: bind!(driver, sys::cuMemPoolDestroy(pool)),
                alloc: bind!(driver, sys::cuMemAllocFromPoolAsync(out, bytes, pool, stream)),
                free: bind!(driver, sys::cuMemFreeAsync(pointer, stream)),
            }),
            stream_create: bind!(driver, sys::cuStreamCreateWithPriority(out, flags, priority)),
            stream_destroy: bind!(driver, sys::cuStreamDestroy_v2(stream)),
            stream_synchronize: bind!(driver, sys::cuStreamSynchronize(stream)),
            stream_wait_event: bind!(driver, sys::cuStreamWaitEvent(stream, event, flags)),
            event_create: bind!(driver, sys::cuEventCreate(out, flags)),
            event_destroy: bind!(driver, sys::cuEventDestroy_v2(event)),
            event_record: bind!(driver, sys::cuEventRecord(event, stream)),
            event_query: bind!(driver, sys::cuEventQuery(event)),
            event_synchronize: Some(bind!(driver, sys::cuEventSynchronize(event))),
            event_elapsed: bind!(driver, sys::cuEventElapsedTime(milliseconds, start, end)),
            module_unload: bind!(driver, sys::cuModuleUnload(module)),
            module_function: bind!(driver, sys::cuModuleGetFunction(out, module, name)),
            module_global: bind!(driver, sys::cuModuleGetGlobal_v2(out, bytes, module, name)),
            function_attribute: bind!(driver, sys::cuFuncGetAttribute(value, attribute, function)),
            resident_blocks: bind!(
                driver,
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(out, function, threads, shared)
            ),
            launch: bind!(
                driver,
                sys::cuLaunchKernel(
                    function, gx, gy, gz, x, y, z, shared, stream, arguments, extra
                )
            ),
        })
    }
}
