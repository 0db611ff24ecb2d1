//! Direct calls to the CUDA driver, for the baselines that are one.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use anyhow::Result;
use libloading::Library;
use puna::Device;
use puna::cuda::check;

type Handle = *mut c_void;
type DevicePointer = u64;

const STREAM_NON_BLOCKING: c_uint = 1;
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;
const POOL_RELEASE_THRESHOLD: c_int = 4;

macro_rules! entry_points {
    ($($field:ident = $symbol:literal ($($parameter:ty),*);)*) => {
        pub struct Calls {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> c_int,)*
            _library: Library,
        }

        impl Calls {
            fn load() -> Result<Self> {
                // SAFETY: puna has opened this driver already, and the types are those of cuda.h.
                unsafe {
                    let library = Library::new("libcuda.so.1")?;
                    Ok(Self { $($field: *library.get($symbol)?,)* _library: library })
                }
            }
        }
    };
}

entry_points! {
    push_context = "cuCtxPushCurrent_v2" (Handle);
    pop_context = "cuCtxPopCurrent_v2" (*mut Handle);
    attribute = "cuDeviceGetAttribute" (*mut c_int, c_int, c_int);
    default_pool = "cuDeviceGetDefaultMemPool" (*mut Handle, c_int);
    set_pool_attribute = "cuMemPoolSetAttribute" (Handle, c_int, *mut c_void);
    create_stream = "cuStreamCreateWithPriority" (*mut Handle, c_uint, c_int);
    destroy_stream = "cuStreamDestroy_v2" (Handle);
    synchronize = "cuStreamSynchronize" (Handle);
    load_module = "cuModuleLoadData" (*mut Handle, *const c_void);
    unload_module = "cuModuleUnload" (Handle);
    function = "cuModuleGetFunction" (*mut Handle, Handle, *const c_char);
    launch = "cuLaunchKernel" (Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    allocate = "cuMemAllocAsync" (*mut DevicePointer, usize, Handle);
    free = "cuMemFreeAsync" (DevicePointer, Handle);
    download = "cuMemcpyDtoHAsync_v2" (*mut c_void, DevicePointer, usize, Handle);
    upload = "cuMemcpyHtoDAsync_v2" (DevicePointer, *const c_void, usize, Handle);
}

/// A stream of its own in a device's context, which is current while this lives.
pub struct RawCuda {
    pub calls: Calls,
    pub stream: Handle,
    ordinal: c_int,
    modules: Vec<Handle>,
}

impl RawCuda {
    pub fn new(device: &Device) -> Result<Self> {
        let (calls, handles, mut stream) = (Calls::load()?, device.native_handle()?, null_mut());
        // SAFETY: the context is live, and the pointer is to a local.
        unsafe {
            check((calls.push_context)(handles.context()))?;
            check((calls.create_stream)(&mut stream, STREAM_NON_BLOCKING, 0))?;
        }
        Ok(Self { calls, stream, ordinal: handles.device() as c_int, modules: Vec::new() })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        Ok(check(unsafe { (self.calls.synchronize)(self.stream) })?)
    }

    /// Stops the driver's pool from returning memory to the system.
    pub fn keep_pooled_memory(&self) -> Result<()> {
        let (mut pool, mut threshold) = (null_mut(), u64::MAX);
        // SAFETY: the pointers are to locals of the types that the calls take.
        unsafe {
            check((self.calls.default_pool)(&mut pool, self.ordinal))?;
            check((self.calls.set_pool_attribute)(
                pool,
                POOL_RELEASE_THRESHOLD,
                (&raw mut threshold).cast(),
            ))?;
        }
        Ok(())
    }

    pub fn compile(&mut self, source: &str, name: &CStr) -> Result<Handle> {
        let (mut major, mut minor, mut module, mut function) = (0, 0, null_mut(), null_mut());
        // SAFETY: the pointers are to locals, and the image is NVRTC's, with a terminator.
        unsafe {
            check((self.calls.attribute)(&mut major, COMPUTE_CAPABILITY_MAJOR, self.ordinal))?;
            check((self.calls.attribute)(&mut minor, COMPUTE_CAPABILITY_MINOR, self.ordinal))?;
            let mut image = puna::cuda::compile_for(major * 10 + minor, source)?;
            image.push(0);
            check((self.calls.load_module)(&mut module, image.as_ptr().cast()))?;
            self.modules.push(module);
            check((self.calls.function)(&mut function, module, name.as_ptr()))?;
        }
        Ok(function)
    }
}

impl Drop for RawCuda {
    fn drop(&mut self) {
        // SAFETY: each handle is this value's own, and the stream is drained before any goes.
        unsafe {
            (self.calls.synchronize)(self.stream);
            self.modules.iter().for_each(|&module| _ = (self.calls.unload_module)(module));
            (self.calls.destroy_stream)(self.stream);
            (self.calls.pop_context)(&mut null_mut());
        }
    }
}
