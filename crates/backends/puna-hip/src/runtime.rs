//! Where HIP differs from CUDA.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use puna_core::hal::{BoxCopy, Dialect};
use puna_core::interop::NativeDevice;
use puna_core::{Error, ErrorKind, MemoryLocation, Result};
use puna_gpu::{
    Attributes, Calls, Compiler, Entry, Flags, Handle, PoolCalls, Vendor, bind, output, pointer,
};

use crate::sys::{self, hipMemcpyKind};
use crate::{hiprtc, tables};

/// Has the runtime tell each pointer's kind from its address.
const INFERRED: hipMemcpyKind = hipMemcpyKind::hipMemcpyDefault;

#[allow(clippy::type_complexity, reason = "the entries spell out the runtime's signatures")]
pub(crate) struct Hip {
    calls: Calls,
    get_device: Entry<(*mut c_int,)>,
    set_device: Entry<(c_int,)>,
    enable_peer: Entry<(c_int, c_uint)>,
    /// What it returns is no status, but the device or -1.
    stream_device: Entry<(Handle,)>,
    properties: Entry<(*mut u64, c_int)>,
    copy: Entry<(Handle, Handle, usize, hipMemcpyKind, Handle)>,
    copy_peer: Entry<(Handle, c_int, Handle, c_int, usize, Handle)>,
    copy_plane: Entry<(Handle, usize, Handle, usize, usize, usize, hipMemcpyKind, Handle)>,
    load: Entry<(*mut Handle, *const c_void)>,
    best_block: Entry<(*mut c_int, *mut c_int, Handle, usize, c_int)>,
}

impl Hip {
    /// The runtime starts itself at the first call. Calling `hipInit` would only give a vaguer error.
    pub(crate) fn load() -> Result<Self> {
        let runtime = tables::binder()?;
        // SAFETY: each entry's arguments are those that `hip_runtime_api.h` gives the function, in the order named.
        unsafe {
            Ok(Self {
                calls: tables::calls(runtime)?,
                get_device: bind!(runtime, sys::hipGetDevice(out)),
                set_device: bind!(runtime, sys::hipSetDevice(device)),
                enable_peer: bind!(runtime, sys::hipDeviceEnablePeerAccess(device, flags)),
                stream_device: bind!(runtime, sys::hipGetStreamDeviceId(stream)),
                properties: match runtime.entry("hipGetDevicePropertiesR0600") {
                    Ok(since_rocm_6) => since_rocm_6,
                    Err(_) => bind!(runtime, sys::hipGetDeviceProperties(out, device)),
                },
                copy: bind!(runtime, sys::hipMemcpyAsync(to, from, bytes, kind, stream)),
                copy_peer: bind!(
                    runtime,
                    sys::hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, stream)
                ),
                copy_plane: bind!(
                    runtime,
                    sys::hipMemcpy2DAsync(
                        to, to_pitch, from, from_pitch, bytes, rows, kind, stream
                    )
                ),
                load: bind!(runtime, sys::hipModuleLoadData(out, image)),
                best_block: bind!(
                    runtime,
                    sys::hipModuleOccupancyMaxPotentialBlockSize(
                        grid, block, function, shared, limit
                    )
                ),
            })
        }
    }

    fn current_device(&self) -> Result<c_int> {
        // SAFETY: the place is valid.
        output(|device| unsafe { self.get_device.call(device) })
    }

    /// A name such as `gfx90a:sramecc+:xnack-`, which only `hipDeviceProp_t` has. That structure's
    /// layout changes between versions, so this gives it ample room and searches it.
    fn architecture(&self, device: usize) -> Result<String> {
        const NAME_BYTES: usize = 256;
        let mut properties = [0_u64; 1024];
        // SAFETY: the structure is under 2 KiB in every version.
        unsafe { self.properties.call(properties.as_mut_ptr(), device as c_int) }?;
        let bytes: Vec<u8> =
            properties.iter().flat_map(|word| word.to_ne_bytes()).skip(NAME_BYTES).collect();
        let is_start =
            |text: &[u8]| text.starts_with(b"gfx") && text[3..6].iter().all(u8::is_ascii_hexdigit);
        let start = bytes.windows(6).position(is_start);
        let start = start.ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                "the HIP runtime does not name the card's architecture",
            )
        })?;
        Ok(bytes[start..]
            .iter()
            .take_while(|byte| byte.is_ascii_graphic())
            .map(|&byte| char::from(byte))
            .collect())
    }
}

fn location(id: c_int) -> sys::hipMemLocation {
    sys::hipMemLocation { type_: sys::hipMemLocationType::hipMemLocationTypeDevice, id }
}

/// A 2-D copy has to be told. Left to infer it, ROCm 5.6 to 6.0 add the offset of a pointer into pinned memory twice.
fn direction(copy: &BoxCopy) -> hipMemcpyKind {
    match [&copy.from, &copy.to].map(|end| end.location == MemoryLocation::Device) {
        [true, true] => hipMemcpyKind::hipMemcpyDeviceToDevice,
        [true, false] => hipMemcpyKind::hipMemcpyDeviceToHost,
        [false, _] => hipMemcpyKind::hipMemcpyHostToDevice,
    }
}

// SAFETY: the tables agree with the bindings, and each method follows `hip_runtime_api.h`.
unsafe impl Vendor for Hip {
    fn calls(&self) -> &Calls {
        &self.calls
    }

    fn attributes(&self) -> &'static Attributes {
        &tables::ATTRIBUTES
    }

    fn flags(&self) -> &'static Flags {
        &tables::FLAGS
    }

    fn max_threads_per_dimension(&self) -> u64 {
        u32::MAX.into()
    }

    fn device_id(&self, device: usize) -> Result<c_int> {
        Ok(device as c_int)
    }

    fn native_handle(&self, device: usize) -> Result<NativeDevice> {
        Ok(NativeDevice::new(device, 0))
    }

    #[inline]
    fn enter(&self, device: usize) -> Result<c_int> {
        let previous = self.current_device()?;
        if previous != device as c_int {
            // SAFETY: the runtime checks the index.
            unsafe { self.set_device.call(device as c_int) }?;
        }
        Ok(previous)
    }

    /// Sets the device even if `enter` did not, since foreign code may have changed it.
    #[inline]
    fn leave(&self, previous: c_int) -> Result<()> {
        // SAFETY: the runtime checks the index.
        unsafe { self.set_device.call(previous) }
    }

    fn create_pool(&self, calls: &PoolCalls, id: c_int) -> Result<Handle> {
        let properties = sys::hipMemPoolProps {
            allocType: sys::hipMemAllocationType::hipMemAllocationTypePinned,
            handleTypes: sys::hipMemAllocationHandleType::hipMemHandleTypeNone,
            location: location(id),
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; 64],
        };
        // SAFETY: ROCm 6 took a size limit from the reserved bytes, where zero means none.
        output(|pool| unsafe { calls.create.call(pool, (&raw const properties).cast()) })
    }

    unsafe fn open_pool(&self, calls: &PoolCalls, pool: Handle, id: c_int) -> Result<()> {
        let flags = sys::hipMemAccessFlags::hipMemAccessFlagsProtReadWrite;
        let rights = sys::hipMemAccessDesc { location: location(id), flags };
        // SAFETY: the caller vouches for the pool, and the list has one entry.
        unsafe { calls.set_access.call(pool, (&raw const rights).cast(), 1) }
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        // SAFETY: the runtime checks the index.
        unsafe { self.enable_peer.call(peer as c_int, 0) }
    }

    unsafe fn has_stream(&self, device: usize, stream: Handle) -> Result<bool> {
        // SAFETY: the caller vouches for the stream.
        Ok(unsafe { self.stream_device.status(stream) } == device as c_int)
    }

    unsafe fn copy_row(&self, copy: &BoxCopy, stream: Handle) -> Result<()> {
        let (to, from, bytes) = (pointer(&copy.to), pointer(&copy.from), copy.row_bytes);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match puna_gpu::between_devices(copy) {
                Some([target, source]) => {
                    self.copy_peer.call(to, target as c_int, from, source as c_int, bytes, stream)
                }
                None => self.copy.call(to, from, bytes, INFERRED, stream),
            }
        }
    }

    /// Goes a plane at a time, as the 2-D call is the one that no version of ROCm has changed.
    unsafe fn copy_box(&self, copy: &BoxCopy, stream: Handle) -> Result<()> {
        let BoxCopy { from, to, row_bytes, rows, planes } = copy;
        (0..*planes).try_for_each(|plane| {
            let [target, source] = [to, from].map(|end| pointer(end) + plane * end.plane_pitch);
            // SAFETY: the plane is part of the caller's box.
            unsafe {
                self.copy_plane.call(
                    target,
                    to.row_pitch,
                    source,
                    from.row_pitch,
                    *row_bytes,
                    *rows,
                    direction(copy),
                    stream,
                )
            }
        })
    }

    fn private_bytes_per_thread(&self) -> usize {
        // hiprtc refuses a larger stack frame for cards with waves of 64.
        131_056
    }

    fn dialect(&self) -> Dialect {
        Dialect::Hip
    }

    fn compiler(&self, device: usize) -> Result<Compiler> {
        hiprtc::compiler(&self.architecture(device)?)
    }

    unsafe fn load(&self, image: *const c_void) -> Result<Handle> {
        // SAFETY: the caller vouches for the image.
        output(|module| unsafe { self.load.call(module, image) })
    }

    unsafe fn best_block_size(&self, function: Handle) -> Result<c_int> {
        // SAFETY: the caller vouches for the function. The zeros ask for no shared memory and no limit.
        output(|block| unsafe { self.best_block.call(&mut 0, block, function, 0, 0) })
    }
}
