//! `libcuda.so.1`, after `cuda.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::Ordering;

use super::{
    PoolAccess, PoolProperties, RELEASE_THRESHOLD, describe, entry_points, offer, put, put_name,
    text,
};
use crate::kernel::grid::Shape;
use crate::kernel::image::CUDA_ARCHITECTURES;
use crate::machine::context::{ordinal, primary_context};
use crate::machine::device_of;
use crate::machine::memory::Kind;
use crate::machine::module::Arguments;
use crate::machine::rules::{Failure, Outcome, broken, require, status};
use crate::machine::transfer::{Claim, Side};
use crate::machine::{self, DEVICE_BYTES, DEVICES, Driver, Handle};

const PRIORITIES: [c_int; 2] = [0, -5];

/// `CUdevice_attribute`.
fn attribute(attribute: c_int, device: usize) -> Outcome<c_int> {
    Ok(match attribute {
        1 => machine::MAX_THREADS as c_int,
        2..=4 => machine::MAX_BLOCK[attribute as usize - 2] as c_int,
        5..=7 => machine::MAX_GRID[attribute as usize - 5] as c_int,
        8 => machine::MAX_SHARED_BYTES as c_int,
        10 => 32,
        11 => machine::MAX_PITCH as c_int,
        16 => machine::MULTIPROCESSORS,
        39 => 2048,
        75 => CUDA_ARCHITECTURES[device] as c_int / 10,
        76 => CUDA_ARCHITECTURES[device] as c_int % 10,
        97 => machine::MAX_SHARED_BYTES_ON_REQUEST as c_int,
        // Mapped memory, unified addressing, priorities, managed memory, concurrent access to it, pools.
        19 | 41 | 78 | 83 | 89 | 115 => 1,
        _ => {
            return Err(broken!(BadArgument, "the stand-in has no device attribute {attribute}"));
        }
    })
}

/// The source or destination fields of [`Copy3d`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Copy3dSide {
    pub origin: [usize; 3],
    pub level_of_detail: usize,
    pub memory_type: c_uint,
    pub host: usize,
    pub device: usize,
    pub array: usize,
    /// Reserved, except in a copy between contexts.
    pub context: Handle,
    pub pitch: usize,
    pub height: usize,
}

/// `CUDA_MEMCPY3D` and `CUDA_MEMCPY3D_PEER`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Copy3d {
    pub from: Copy3dSide,
    pub to: Copy3dSide,
    pub extent: [usize; 3],
}

impl Copy3dSide {
    fn check(
        &self,
        cuda: &Driver,
        [width, height, depth]: [usize; 3],
        peer: bool,
    ) -> Outcome<Side> {
        let [x, y, z] = self.origin;
        require!(
            self.level_of_detail == 0 && (peer || self.context == 0),
            BadArgument,
            "a reserved field is set"
        );
        require!(
            depth == 1 && self.height == 0 || self.height >= y + height,
            BadArgument,
            "slices of {} rows",
            self.height
        );
        let (start, claim) = match self.memory_type {
            1 => (self.host, Claim::Host),
            2 if peer => (self.device, Claim::OnDevice(cuda.context_device(self.context)?)),
            2 => (self.device, Claim::Device),
            4 => (self.device, Claim::Inferred),
            other => return Err(broken!(BadArgument, "memory type {other}")),
        };
        let address = start + (z * self.height + y) * self.pitch + x;
        Side { address, claim, row_pitch: self.pitch, slice_pitch: self.pitch * self.height }
            .check_pitch(x + width)
    }
}

unsafe fn copy_3d(cuda: &Driver, copy: &Copy3d, stream: Handle, peer: bool) -> Outcome {
    let (to, from) =
        (copy.to.check(cuda, copy.extent, peer)?, copy.from.check(cuda, copy.extent, peer)?);
    // SAFETY: the caller of the entry point vouches for host pointers.
    unsafe { cuda.copy(to, from, copy.extent, stream) }
}

/// For a code that it does not know, the driver fails and gives a null pointer.
unsafe fn put_error_text(code: c_int, which: usize, place: *mut *const c_char) -> Outcome {
    let found = describe(code).map(|texts| texts[which].as_ptr());
    // SAFETY: the caller of the entry point vouches for the place.
    unsafe { put(place, found.unwrap_or_default()) }?;
    found.map(drop).ok_or(Failure::Status(status::INVALID_VALUE))
}

entry_points! {
    Cuda as cuda, entries;

    fn cuInit(flags: c_uint) {
        require!(flags == 0, BadArgument, "the flags must be 0");
        cuda.initialised.store(true, Ordering::Release);
        Ok(())
    }
    fn cuDriverGetVersion(version: *mut c_int) { put(version, 13_000) }
    fn cuGetErrorName(code: c_int, name: *mut *const c_char) { put_error_text(code, 0, name) }
    fn cuGetErrorString(code: c_int, string: *mut *const c_char) { put_error_text(code, 2, string) }

    fn cuDeviceGetCount(count: *mut c_int) { put(count, DEVICES as c_int) }
    fn cuDeviceGet(device: *mut c_int, index: c_int) { put(device, ordinal(index)? as c_int) }
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int) {
        put_name(name, len, &format!("CUDA stand-in {}", ordinal(device)?))
    }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) { put(bytes, ordinal(device).map(|_| DEVICE_BYTES)?) }
    fn cuDeviceGetAttribute(value: *mut c_int, which: c_int, device: c_int) {
        put(value, attribute(which, ordinal(device)?)?)
    }

    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) { put(context, cuda.retain_context(ordinal(device)?)) }
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) { cuda.release_context(ordinal(device)?) }
    fn cuCtxGetCurrent(context: *mut Handle) { put(context, cuda.current_device().map_or(0, primary_context)) }
    fn cuCtxSetCurrent(context: Handle) { cuda.set_context(context) }
    fn cuCtxPushCurrent_v2(context: Handle) { cuda.push_context(context) }
    fn cuCtxPopCurrent_v2(context: *mut Handle) { offer(context, cuda.pop_context()?) }
    fn cuCtxSynchronize() { cuda.synchronise_device() }
    fn cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        cuda.current_alive()?;
        offer(least, PRIORITIES[0]).and(offer(greatest, PRIORITIES[1]))
    }

    fn cuDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        put(can, cuda.can_access_peer(ordinal(device)?, ordinal(peer)?).into())
    }
    fn cuCtxEnablePeerAccess(peer: Handle, flags: c_uint) { cuda.enable_peer_access(cuda.context_device(peer)?, flags) }
    fn cuThreadExchangeStreamCaptureMode(mode: *mut c_int) { cuda.exchange_capture_mode(&mut *mode) }

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) { put(free, cuda.free_bytes()?).and(put(total, DEVICE_BYTES)) }
    fn cuMemAlloc_v2(address: *mut usize, len: usize) { put(address, cuda.allocate(Kind::Device, len)?) }
    fn cuMemAllocManaged(address: *mut usize, len: usize, flags: c_uint) {
        require!(matches!(flags, 1 | 2), BadArgument, "attach flags {flags:#x}");
        put(address, cuda.allocate(Kind::Managed, len)?)
    }
    fn cuMemHostAlloc(address: *mut usize, len: usize, flags: c_uint) {
        require!(flags < 8, BadArgument, "host allocation flags {flags:#x}");
        put(address, cuda.allocate(Kind::Pinned, len)?)
    }
    fn cuMemFree_v2(address: usize) { cuda.free(address, false) }
    fn cuMemFreeHost(address: usize) { cuda.free(address, true) }

    fn cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) {
        put(pool, cuda.create_pool((*properties).device()?)?)
    }
    fn cuMemPoolSetAttribute(pool: Handle, which: c_int, value: *const u64) {
        require!(which == RELEASE_THRESHOLD, BadArgument, "the stand-in has no pool attribute {which}");
        cuda.set_release_threshold(pool, *value)
    }
    fn cuMemPoolSetAccess(pool: Handle, access: *const PoolAccess, count: usize) { cuda.open_pool(pool, (*access).device(count)?) }
    fn cuMemPoolTrimTo(pool: Handle, keep: usize) { cuda.trim_pool(pool, keep) }
    fn cuMemPoolDestroy(pool: Handle) { cuda.destroy_pool(pool) }
    fn cuMemAllocFromPoolAsync(address: *mut usize, len: usize, pool: Handle, stream: Handle) {
        put(address, cuda.allocate_on_stream(pool, len, stream)?)
    }
    fn cuDeviceGetDefaultMemPool(pool: *mut Handle, device: c_int) { put(pool, cuda.default_pool(ordinal(device)?)?) }
    fn cuMemAllocAsync(address: *mut usize, len: usize, stream: Handle) {
        put(address, cuda.allocate_on_stream(cuda.default_pool(device_of(stream))?, len, stream)?)
    }
    fn cuMemFreeAsync(address: usize, stream: Handle) { cuda.free_on_stream(address, stream) }

    fn cuMemcpyAsync(to: usize, from: usize, len: usize, stream: Handle) {
        cuda.copy(Side::linear(to, Claim::Inferred), Side::linear(from, Claim::Inferred), [len, 1, 1], stream)
    }
    fn cuMemcpyHtoDAsync_v2(to: usize, from: usize, len: usize, stream: Handle) {
        cuda.copy(Side::linear(to, Claim::Device), Side::linear(from, Claim::Host), [len, 1, 1], stream)
    }
    fn cuMemcpyDtoHAsync_v2(to: usize, from: usize, len: usize, stream: Handle) {
        cuda.copy(Side::linear(to, Claim::Host), Side::linear(from, Claim::Device), [len, 1, 1], stream)
    }
    fn cuMemcpyPeerAsync(to: usize, to_context: Handle, from: usize, from_context: Handle, len: usize, stream: Handle) {
        let to = Side::linear(to, Claim::OnDevice(cuda.context_device(to_context)?));
        let from = Side::linear(from, Claim::OnDevice(cuda.context_device(from_context)?));
        cuda.copy(to, from, [len, 1, 1], stream)
    }
    fn cuMemcpy3DAsync_v2(copy: *const Copy3d, stream: Handle) { copy_3d(cuda, &*copy, stream, false) }
    fn cuMemcpy3DPeerAsync(copy: *const Copy3d, stream: Handle) { copy_3d(cuda, &*copy, stream, true) }
    fn cuMemsetD8Async(address: usize, value: u8, count: usize, stream: Handle) { cuda.fill(address, value, count, stream) }
    fn cuMemsetD16Async(address: usize, value: u16, count: usize, stream: Handle) { cuda.fill(address, value, count, stream) }
    fn cuMemsetD32Async(address: usize, value: u32, count: usize, stream: Handle) { cuda.fill(address, value, count, stream) }

    fn cuStreamCreateWithPriority(made: *mut Handle, flags: c_uint, priority: c_int) {
        put(made, cuda.create_stream(flags, priority, PRIORITIES)?)
    }
    fn cuStreamGetPriority(stream: Handle, priority: *mut c_int) { put(priority, cuda.stream_priority(stream)?) }
    fn cuStreamGetCtx(stream: Handle, context: *mut Handle) { put(context, primary_context(cuda.stream_device(stream)?)) }
    fn cuStreamDestroy_v2(stream: Handle) { cuda.destroy_stream(stream) }
    fn cuStreamSynchronize(stream: Handle) { cuda.synchronise_stream(stream) }
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) { cuda.wait_for_event(stream, event, flags) }
    fn cuLaunchHostFunc(stream: Handle, function: unsafe extern "C" fn(usize), data: usize) {
        cuda.add_callback(stream, move |code| if code == 0 { function(data) })
    }

    fn cuEventCreate(event: *mut Handle, flags: c_uint) { put(event, cuda.create_event(flags)?) }
    fn cuEventDestroy_v2(event: Handle) { cuda.destroy_event(event) }
    fn cuEventRecord(event: Handle, stream: Handle) { cuda.record_event(event, stream) }
    fn cuEventQuery(event: Handle) { cuda.query_event(event) }
    fn cuEventSynchronize(event: Handle) { cuda.synchronise_event(event) }
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) {
        put(milliseconds, cuda.elapsed_milliseconds(start, end)?)
    }

    fn cuModuleLoadData(module: *mut Handle, image: *const c_void) { put(module, cuda.load_module(image)?) }
    fn cuModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: c_uint, options: *const c_int, values: *mut usize) {
        let loaded = cuda.load_module(image);
        // CU_JIT_ERROR_LOG_BUFFER and its size, which is passed in place of a pointer.
        let value = |option: c_int| (0..count as usize).find(|&at| *options.add(at) == option).map(|at| *values.add(at));
        if let (Err(_), Some(log), Some(capacity)) = (&loaded, value(5), value(6)) {
            put_name(log as *mut c_char, capacity as c_int, "the stand-in does not recognise this image")?;
        }
        put(module, loaded?)
    }
    fn cuModuleUnload(module: Handle) { cuda.unload_module(module) }
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) {
        put(function, cuda.function(module, text(name)?)?)
    }
    fn cuModuleGetGlobal_v2(address: *mut usize, len: *mut usize, module: Handle, name: *const c_char) {
        let symbol = cuda.symbol(module, text(name)?)?;
        offer(address, symbol.0).and(offer(len, symbol.1))
    }
    fn cuFuncGetAttribute(value: *mut c_int, which: c_int, function: Handle) {
        put(value, cuda.function_attribute(function, which)?)
    }
    fn cuFuncSetAttribute(function: Handle, which: c_int, value: c_int) {
        require!(which == 8, BadArgument, "the stand-in cannot set function attribute {which}");
        cuda.allow_dynamic_shared_bytes(function, value)
    }
    fn cuOccupancyMaxPotentialBlockSize(
        grid: *mut c_int, block: *mut c_int, function: Handle, _shared_for: usize, _shared: usize, limit: c_int,
    ) {
        let best = cuda.best_occupancy(function, limit)?;
        put(grid, best.0).and(put(block, best.1))
    }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: Handle, block: c_int, _shared: usize) {
        put(blocks, cuda.resident_blocks(function, block)?)
    }
    fn cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, x: c_uint, y: c_uint, z: c_uint,
        shared_bytes: c_uint, stream: Handle, pointers: *mut *mut c_void, extra: *mut *mut c_void,
    ) {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [x, y, z], shared_bytes: shared_bytes as usize };
        cuda.launch(function, shape, stream, &Arguments { pointers, extra, end: 0 })
    }
}
