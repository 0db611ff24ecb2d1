//! `libamdhip64.so`, after `hip_runtime_api.h`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::{
    PoolAccess, PoolProperties, RELEASE_THRESHOLD, describe, entry_points, offer, put, put_name,
    text,
};
use crate::Vendor;
use crate::kernel::grid::Shape;
use crate::kernel::image::HIP_ARCHITECTURES;
use crate::machine::context::{HIP_DEVICE, LAST_HIP_ERROR, ordinal};
use crate::machine::memory::Kind;
use crate::machine::module::Arguments;
use crate::machine::rules::{Outcome, broken, require};
use crate::machine::transfer::{Claim, Side};
use crate::machine::{self, DEVICE_BYTES, DEVICES, Handle};

const PRIORITIES: [c_int; 2] = [1, -1];
/// The size of ROCm 5's `hipDeviceProp_t`, and the offset of its `gcnArchName`.
const PROPERTIES_BYTES: usize = 792;
const ARCHITECTURE_OFFSET: usize = 396;

/// `hipDeviceAttribute_t`.
fn attribute(attribute: c_int, device: usize) -> Outcome<c_int> {
    Ok(match attribute {
        26..=28 => machine::MAX_BLOCK[attribute as usize - 26] as c_int,
        29..=31 => machine::MAX_GRID[attribute as usize - 29] as c_int,
        56 => machine::MAX_THREADS as c_int,
        57 => 2048,
        58 => machine::MAX_PITCH as c_int,
        63 => machine::MULTIPROCESSORS,
        74 => machine::MAX_SHARED_BYTES as c_int,
        87 => Vendor::Hip.warp_size(device) as c_int,
        // Mapped memory and managed memory.
        3 | 24 => 1,
        // Concurrent access to managed memory, and pools: device 1 is a card without them.
        9 | 88 => c_int::from(device == 0),
        _ => {
            return Err(broken!(BadArgument, "the stand-in has no device attribute {attribute}"));
        }
    })
}

/// What a `hipMemcpyKind` says of the destination and the source.
fn claims(kind: c_int) -> Outcome<(Claim, Claim)> {
    Ok(match kind {
        0 => (Claim::Host, Claim::Host),
        1 => (Claim::Device, Claim::Host),
        2 => (Claim::Host, Claim::Device),
        3 => (Claim::Device, Claim::Device),
        4 => (Claim::Inferred, Claim::Inferred),
        _ => return Err(broken!(BadArgument, "copy kind {kind}")),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorName(code: c_int) -> *const c_char {
    describe(code).map_or(c"hipErrorUnknown", |texts| texts[1]).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorString(code: c_int) -> *const c_char {
    describe(code).map_or(c"unknown error", |texts| texts[2]).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetLastError() -> c_int {
    LAST_HIP_ERROR.take()
}

/// Gives -1 for what is no stream.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetStreamDeviceId(stream: Handle) -> c_int {
    let hip = Vendor::Hip.driver();
    hip.stream_device(hip.named_stream(stream)).map_or(-1, |device| device as c_int)
}

/// The entry points that return no status, or cannot fail.
pub(super) fn plain_entries() -> Vec<(&'static str, usize)> {
    vec![
        ("hipGetErrorName", hipGetErrorName as *const () as usize),
        ("hipGetErrorString", hipGetErrorString as *const () as usize),
        ("hipGetLastError", hipGetLastError as *const () as usize),
        ("hipGetStreamDeviceId", hipGetStreamDeviceId as *const () as usize),
    ]
}

entry_points! {
    Hip as hip, entries;

    fn hipRuntimeGetVersion(version: *mut c_int) { put(version, 70_000_000) }
    fn hipGetDeviceCount(count: *mut c_int) { put(count, DEVICES as c_int) }
    fn hipGetDevice(device: *mut c_int) { put(device, HIP_DEVICE.get() as c_int) }
    fn hipSetDevice(device: c_int) { ordinal(device).map(|device| HIP_DEVICE.set(device)) }
    fn hipDeviceGetName(name: *mut c_char, len: c_int, device: c_int) {
        put_name(name, len, &format!("HIP stand-in {}", ordinal(device)?))
    }
    fn hipDeviceTotalMem(bytes: *mut usize, device: c_int) { put(bytes, ordinal(device).map(|_| DEVICE_BYTES)?) }
    fn hipDeviceGetAttribute(value: *mut c_int, which: c_int, device: c_int) {
        put(value, attribute(which, ordinal(device)?)?)
    }
    fn hipGetDeviceProperties(properties: *mut c_char, device: c_int) {
        let device = ordinal(device)?;
        put(properties.cast(), [0_u8; PROPERTIES_BYTES])?;
        put_name(properties, 256, &format!("HIP stand-in {device}"))?;
        put_name(properties.add(ARCHITECTURE_OFFSET), 256, HIP_ARCHITECTURES[device])
    }
    fn hipDeviceSynchronize() { hip.synchronise_device() }
    fn hipDeviceGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        offer(least, PRIORITIES[0]).and(offer(greatest, PRIORITIES[1]))
    }

    fn hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int) {
        put(can, hip.can_access_peer(ordinal(device)?, ordinal(peer)?).into())
    }
    fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) { hip.enable_peer_access(ordinal(peer)?, flags) }
    fn hipThreadExchangeStreamCaptureMode(mode: *mut c_int) { hip.exchange_capture_mode(&mut *mode) }

    fn hipMemGetInfo(free: *mut usize, total: *mut usize) { put(free, hip.free_bytes()?).and(put(total, DEVICE_BYTES)) }
    fn hipMalloc(address: *mut usize, len: usize) { put(address, hip.allocate(Kind::Device, len)?) }
    fn hipMallocManaged(address: *mut usize, len: usize, flags: c_uint) {
        require!(matches!(flags, 1 | 2), BadArgument, "attach flags {flags:#x}");
        put(address, hip.allocate(Kind::Managed, len)?)
    }
    fn hipHostMalloc(address: *mut usize, len: usize, flags: c_uint) {
        let contradictory = flags >> 30 == 3;
        require!(flags & !0xe000_0007 == 0 && !contradictory, BadArgument, "host allocation flags {flags:#x}");
        put(address, hip.allocate(Kind::Pinned, len)?)
    }
    fn hipFree(address: usize) { hip.free(address, false) }
    fn hipHostFree(address: usize) { hip.free(address, true) }

    fn hipMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) {
        let device = (*properties).device()?;
        require!(attribute(88, device)? == 1, BadArgument, "device {device} has no pools");
        put(pool, hip.create_pool(device)?)
    }
    fn hipMemPoolSetAttribute(pool: Handle, which: c_int, value: *const u64) {
        require!(which == RELEASE_THRESHOLD, BadArgument, "the stand-in has no pool attribute {which}");
        hip.set_release_threshold(pool, *value)
    }
    fn hipMemPoolSetAccess(pool: Handle, access: *const PoolAccess, count: usize) { hip.open_pool(pool, (*access).device(count)?) }
    fn hipMemPoolTrimTo(pool: Handle, keep: usize) { hip.trim_pool(pool, keep) }
    fn hipMemPoolDestroy(pool: Handle) { hip.destroy_pool(pool) }
    fn hipMallocFromPoolAsync(address: *mut usize, len: usize, pool: Handle, stream: Handle) {
        put(address, hip.allocate_on_stream(pool, len, stream)?)
    }
    fn hipFreeAsync(address: usize, stream: Handle) { hip.free_on_stream(address, stream) }

    fn hipMemcpyAsync(to: usize, from: usize, len: usize, kind: c_int, stream: Handle) {
        let claims = claims(kind)?;
        hip.copy(Side::linear(to, claims.0), Side::linear(from, claims.1), [len, 1, 1], stream)
    }
    fn hipMemcpyPeerAsync(to: usize, to_device: c_int, from: usize, from_device: c_int, len: usize, stream: Handle) {
        let to = Side::linear(to, Claim::OnDevice(ordinal(to_device)?));
        hip.copy(to, Side::linear(from, Claim::OnDevice(ordinal(from_device)?)), [len, 1, 1], stream)
    }
    fn hipMemcpy2DAsync(
        to: usize, to_pitch: usize, from: usize, from_pitch: usize, width: usize, height: usize, kind: c_int, stream: Handle,
    ) {
        let claims = claims(kind)?;
        let to = Side { row_pitch: to_pitch, ..Side::linear(to, claims.0) }.check_pitch(width)?;
        let from = Side { row_pitch: from_pitch, ..Side::linear(from, claims.1) }.check_pitch(width)?;
        hip.copy(to, from, [width, height, 1], stream)
    }
    fn hipMemsetD8Async(address: usize, value: u8, count: usize, stream: Handle) { hip.fill(address, value, count, stream) }
    fn hipMemsetD16Async(address: usize, value: u16, count: usize, stream: Handle) { hip.fill(address, value, count, stream) }
    fn hipMemsetD32Async(address: usize, value: c_int, count: usize, stream: Handle) { hip.fill(address, value, count, stream) }

    fn hipStreamCreateWithPriority(made: *mut Handle, flags: c_uint, priority: c_int) {
        put(made, hip.create_stream(flags, priority, PRIORITIES)?)
    }
    fn hipStreamGetPriority(stream: Handle, priority: *mut c_int) { put(priority, hip.stream_priority(stream)?) }
    fn hipStreamDestroy(stream: Handle) { hip.destroy_stream(stream) }
    fn hipStreamSynchronize(stream: Handle) { hip.synchronise_stream(stream) }
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) { hip.wait_for_event(stream, event, flags) }
    fn hipStreamAddCallback(stream: Handle, callback: unsafe extern "C" fn(Handle, c_int, usize), data: usize, flags: c_uint) {
        require!(flags == 0, BadArgument, "the flags must be 0");
        hip.add_callback(stream, move |code| callback(stream, code, data))
    }

    fn hipEventCreateWithFlags(event: *mut Handle, flags: c_uint) {
        // The top two bits choose the scope of the event's release, which makes no difference here.
        require!(flags >> 30 != 3, BadArgument, "an event has one release scope");
        put(event, hip.create_event(flags & !0xc000_0000)?)
    }
    fn hipEventDestroy(event: Handle) { hip.destroy_event(event) }
    fn hipEventRecord(event: Handle, stream: Handle) { hip.record_event(event, stream) }
    fn hipEventQuery(event: Handle) { hip.query_event(event) }
    fn hipEventSynchronize(event: Handle) { hip.synchronise_event(event) }
    fn hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) {
        put(milliseconds, hip.elapsed_milliseconds(start, end)?)
    }

    fn hipModuleLoadData(module: *mut Handle, image: *const c_void) { put(module, hip.load_module(image)?) }
    fn hipModuleUnload(module: Handle) { hip.unload_module(module) }
    fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) {
        put(function, hip.function(module, text(name)?)?)
    }
    fn hipModuleGetGlobal(address: *mut usize, len: *mut usize, module: Handle, name: *const c_char) {
        let symbol = hip.symbol(module, text(name)?)?;
        offer(address, symbol.0).and(offer(len, symbol.1))
    }
    fn hipFuncGetAttribute(value: *mut c_int, which: c_int, function: Handle) {
        put(value, hip.function_attribute(function, which)?)
    }
    fn hipModuleOccupancyMaxPotentialBlockSize(grid: *mut c_int, block: *mut c_int, function: Handle, _shared: usize, limit: c_int) {
        let best = hip.best_occupancy(function, limit)?;
        put(grid, best.0).and(put(block, best.1))
    }
    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: Handle, block: c_int, _shared: usize) {
        put(blocks, hip.resident_blocks(function, block)?)
    }
    fn hipModuleLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, x: c_uint, y: c_uint, z: c_uint,
        shared_bytes: c_uint, stream: Handle, pointers: *mut *mut c_void, extra: *mut *mut c_void,
    ) {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [x, y, z], shared_bytes: shared_bytes as usize };
        hip.launch(function, shape, stream, &Arguments { pointers, extra, end: 3 })
    }
}
