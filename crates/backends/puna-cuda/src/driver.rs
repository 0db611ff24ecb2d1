//! Where CUDA differs from HIP.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

use puna_core::hal::{self, BoxCopy, Dialect};
use puna_core::interop::NativeDevice;
use puna_core::{Error, ErrorKind, Result};
use puna_gpu::{
    Attributes, Calls, Compiler, Entry, Flags, Handle, PoolCalls, Vendor, bind, output,
};

use crate::copy::Copies;
use crate::sys::{self, CUdevice_attribute as Attribute, CUfunction_attribute, CUjit_option};
use crate::{nvrtc, tables};

/// CUDA 11.2, as `cuDriverGetVersion` gives it.
const OLDEST_VERSION: c_int = 11_020;

#[allow(clippy::type_complexity, reason = "the entries spell out the driver's signatures")]
pub(crate) struct Cuda {
    version: c_int,
    calls: Calls,
    copies: Copies,
    /// Each device's primary context. Retaining one takes time and memory, so that waits for its first use.
    contexts: Vec<OnceLock<Handle>>,
    device: Entry<(*mut c_int, c_int)>,
    retain: Entry<(*mut Handle, c_int)>,
    push: Entry<(Handle,)>,
    pop: Entry<(*mut Handle,)>,
    enable_peer: Entry<(Handle, c_uint)>,
    stream_context: Entry<(Handle, *mut Handle)>,
    set_function_attribute: Entry<(Handle, CUfunction_attribute, c_int)>,
    load: Entry<(*mut Handle, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void)>,
    best_block: Entry<(*mut c_int, *mut c_int, Handle, *const c_void, usize, c_int)>,
}

impl Cuda {
    pub(crate) fn load() -> Result<Self> {
        let driver = tables::binder()?;
        // SAFETY: each entry's arguments are those that `cuda.h` gives the function, in the order named.
        unsafe {
            let init: Entry<(c_uint,)> = bind!(driver, sys::cuInit(flags));
            let version: Entry<(*mut c_int,)> = bind!(driver, sys::cuDriverGetVersion(out));
            init.call(0)?;
            let version = output(|out| version.call(out))?;
            if version < OLDEST_VERSION {
                let (major, minor) = (version / 1000, version % 1000 / 10);
                let reason =
                    format!("the driver is for CUDA {major}.{minor}, and puna needs 11.2 or later");
                return Err(Error::new(ErrorKind::Unsupported, reason));
            }
            let calls = tables::calls(driver)?;
            let count = output(|count| calls.device_count.call(count))?;
            Ok(Self {
                version,
                calls,
                copies: Copies::new(driver)?,
                contexts: (0..count).map(|_| OnceLock::new()).collect(),
                device: bind!(driver, sys::cuDeviceGet(out, index)),
                retain: bind!(driver, sys::cuDevicePrimaryCtxRetain(out, device)),
                push: bind!(driver, sys::cuCtxPushCurrent_v2(context)),
                pop: bind!(driver, sys::cuCtxPopCurrent_v2(out)),
                enable_peer: bind!(driver, sys::cuCtxEnablePeerAccess(context, flags)),
                stream_context: bind!(driver, sys::cuStreamGetCtx(stream, out)),
                set_function_attribute: bind!(
                    driver,
                    sys::cuFuncSetAttribute(function, attribute, value)
                ),
                load: bind!(driver, sys::cuModuleLoadDataEx(out, image, count, options, values)),
                best_block: bind!(
                    driver,
                    sys::cuOccupancyMaxPotentialBlockSize(
                        grid, block, function, shared_for, shared, limit
                    )
                ),
            })
        }
    }

    fn attribute(&self, attribute: Attribute, id: c_int) -> Result<c_int> {
        // SAFETY: the driver checks both numbers.
        output(|value| unsafe { self.calls.device_attribute.call(value, attribute as c_int, id) })
    }

    #[inline]
    fn context(&self, device: usize) -> Result<Handle> {
        if let Some(&context) = self.contexts[device].get() {
            return Ok(context);
        }
        let id = self.device_id(device)?;
        // SAFETY: the device exists. Racing threads get the same context, which is never released.
        let context = output(|context| unsafe { self.retain.call(context, id) })?;
        hal::guard_exit();
        Ok(*self.contexts[device].get_or_init(|| context))
    }

    fn peer_contexts(&self, copy: &BoxCopy) -> Result<Option<[Handle; 2]>> {
        puna_gpu::between_devices(copy)
            .map(|[to, from]| Ok([self.context(to)?, self.context(from)?]))
            .transpose()
    }
}

fn location(id: c_int) -> sys::CUmemLocation {
    sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id }
}

// SAFETY: the tables agree with `cust`'s bindings, and each method follows `cuda.h`.
unsafe impl Vendor for Cuda {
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
        u64::MAX
    }

    fn device_id(&self, device: usize) -> Result<c_int> {
        // SAFETY: the driver checks the index.
        let id = output(|id| unsafe { self.device.call(id, device as c_int) })?;
        match self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, id)? {
            0 => Err(Error::new(ErrorKind::Unsupported, "the device has no unified addressing")),
            _ => Ok(id),
        }
    }

    fn native_handle(&self, device: usize) -> Result<NativeDevice> {
        Ok(NativeDevice::new(self.device_id(device)? as usize, self.context(device)?))
    }

    #[inline]
    fn enter(&self, device: usize) -> Result<c_int> {
        // SAFETY: the context is retained. The thread's own stack remembers the one beneath it.
        unsafe { self.push.call(self.context(device)?) }.map(|()| 0)
    }

    #[inline]
    fn leave(&self, _previous: c_int) -> Result<()> {
        // SAFETY: the place is valid.
        output(|popped| unsafe { self.pop.call(popped) }).map(drop)
    }

    fn create_pool(&self, calls: &PoolCalls, id: c_int) -> Result<Handle> {
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: location(id),
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; 64],
        };
        // SAFETY: later versions took their new fields from the reserved bytes, with zero as the default.
        output(|pool| unsafe { calls.create.call(pool, (&raw const properties).cast()) })
    }

    unsafe fn open_pool(&self, calls: &PoolCalls, pool: Handle, id: c_int) -> Result<()> {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let rights = sys::CUmemAccessDesc { location: location(id), flags };
        // SAFETY: the caller vouches for the pool, and the list has one entry.
        unsafe { calls.set_access.call(pool, (&raw const rights).cast(), 1) }
    }

    fn enable_peer_access(&self, peer: usize) -> Result<()> {
        // SAFETY: the context is retained.
        unsafe { self.enable_peer.call(self.context(peer)?, 0) }
    }

    unsafe fn has_stream(&self, device: usize, stream: Handle) -> Result<bool> {
        // SAFETY: the caller vouches for the stream.
        let context = output(|context| unsafe { self.stream_context.call(stream, context) })?;
        Ok(context == self.context(device)?)
    }

    unsafe fn copy_row(&self, copy: &BoxCopy, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the copy.
        unsafe { self.copies.row(copy, self.peer_contexts(copy)?, stream) }
    }

    unsafe fn copy_box(&self, copy: &BoxCopy, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the copy.
        unsafe { self.copies.solid(copy, self.peer_contexts(copy)?, stream) }
    }

    fn private_bytes_per_thread(&self) -> usize {
        // The local memory of a thread, at every compute capability.
        512 << 10
    }

    fn dialect(&self) -> Dialect {
        Dialect::Cuda
    }

    fn compiler(&self, device: usize) -> Result<Compiler> {
        let id = self.device_id(device)?;
        let major = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, id)?;
        let minor = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, id)?;
        nvrtc::compiler(10 * major + minor, self.version / 1000)
    }

    unsafe fn load(&self, image: *const c_void) -> Result<Handle> {
        let mut log = [0_u8; 8192];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
        // SAFETY: the caller vouches for the image. The log's last byte stays zero.
        unsafe {
            output(|module| {
                self.load.call(module, image, 2, options.as_mut_ptr(), values.as_mut_ptr())
            })
            .map_err(|error| {
                puna_gpu::with_log(error, &puna_gpu::text(log.as_ptr().cast()).unwrap_or_default())
            })
        }
    }

    unsafe fn best_block_size(&self, function: Handle) -> Result<c_int> {
        // SAFETY: the caller vouches for the function. Null and the zeros ask for no shared memory and no limit.
        output(|block| unsafe { self.best_block.call(&mut 0, block, function, ptr::null(), 0, 0) })
    }

    unsafe fn allow_more_shared_memory(
        &self,
        device: usize,
        function: Handle,
    ) -> Result<Option<usize>> {
        let id = self.device_id(device)?;
        let most =
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, id)?;
        if most <= self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, id)? {
            return Ok(None);
        }
        let own = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as c_int;
        let added = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the caller vouches for the function.
        unsafe {
            let rest =
                most - output(|bytes| self.calls.function_attribute.call(bytes, own, function))?;
            self.set_function_attribute.call(function, added, rest)?;
            Ok(usize::try_from(rest).ok())
        }
    }
}
