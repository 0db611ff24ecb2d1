//! Code that calls a device's API itself, as another library in the program would.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};

use libloading::os::unix::{Library, RTLD_LAZY};
use puna::interop::{NativeDevice, NativeStream, NativeView};
use puna::{Api, Device};

use crate::kit::{Outcome, Stop};

type Handle = *mut c_void;

/// Calls a function of the library, whose type is that of the arguments and the result.
macro_rules! call {
    ($foreign:expr, $name:literal($($value:expr => $type:ty),*) -> $result:ty) => {{
        let library = $foreign.library.as_ref().expect("only the CPU has no library");
        library.get::<unsafe extern "C" fn($($type),*) -> $result>($name).expect($name)($($value),*)
    }};
    ($foreign:expr, $name:literal($($value:expr => $type:ty),*)) => {
        assert_eq!(call!($foreign, $name($($value => $type),*) -> c_int), 0, $name)
    };
}

/// The library through which puna drives a device.
pub(super) struct Foreign {
    api: Api,
    handles: NativeDevice,
    library: Option<Library>,
}

impl Foreign {
    pub(super) fn of(device: &Device) -> Outcome<Self> {
        let chosen_opencl = std::env::var("OPENCL_DYLIB_PATH").ok();
        let names = match device.api() {
            Api::Cuda => vec!["libcuda.so.1"],
            Api::Hip => vec!["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"],
            Api::OpenCl => chosen_opencl.as_deref().into_iter().chain(["libOpenCL.so.1"]).collect(),
            _ => Vec::new(),
        };
        // SAFETY: only a library that is loaded already is opened, so no code runs.
        let open =
            |name: &&str| unsafe { Library::open(Some(*name), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
        let library = names.iter().find_map(open);
        if library.is_none() && device.api() != Api::Host {
            return Err(Stop::Lacks(format!("a driver named one of {names:?}")));
        }
        Ok(Self { api: device.api(), handles: device.native_handle()?, library })
    }

    /// The name that the API has for the device's handle.
    pub(super) fn device_name(&self) -> String {
        const CL_DEVICE_NAME: u32 = 0x102b;
        let (device, mut name) = (self.handles.device(), [0_u8; 1024]);
        let out = name.as_mut_ptr();
        // SAFETY: the signatures are the headers', and the buffer is longer than they are told.
        unsafe {
            match self.api {
                Api::Cuda => {
                    call!(self, "cuDeviceGetName"(out => *mut u8, 256 => c_int, device as _ => c_int))
                }
                Api::Hip => {
                    call!(self, "hipDeviceGetName"(out => *mut u8, 256 => c_int, device as _ => c_int))
                }
                _ => call!(self, "clGetDeviceInfo"(
                    device => usize, CL_DEVICE_NAME => u32, 1023 => usize, out => *mut u8, null_mut() => *mut usize
                )),
            }
        }
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().trim().to_owned()
    }

    /// The calling thread's CUDA context or HIP device.
    pub(super) fn current(&self) -> usize {
        let (mut context, mut device) = (0, 0);
        // SAFETY: the signatures are the headers'.
        unsafe {
            match self.api {
                Api::Cuda => call!(self, "cuCtxGetCurrent"(&mut context => *mut usize)),
                Api::Hip => call!(self, "hipGetDevice"(&mut device => *mut c_int)),
                _ => {}
            }
        }
        context + device as usize
    }

    /// Makes the device current on the calling thread, and returns what `current` then gives.
    pub(super) fn make_current(&self) -> usize {
        // SAFETY: the signatures are the headers', and puna keeps the context alive.
        unsafe {
            match self.api {
                Api::Cuda => call!(self, "cuCtxSetCurrent"(self.handles.context() => Handle)),
                Api::Hip => call!(self, "hipSetDevice"(self.handles.device() as _ => c_int)),
                _ => {}
            }
        }
        self.current()
    }

    /// Has the stream fill a contiguous view.
    ///
    /// # Safety
    ///
    /// It is called within `enqueue_native`, with an operand that may be written.
    pub(super) unsafe fn fill(&self, stream: NativeStream, view: NativeView<u32>, value: u32) {
        let (stream, start, len) = (stream.as_ptr(), view.as_ptr(), view.len());
        // SAFETY: the signatures are the headers', and the caller vouches for the memory.
        unsafe {
            match (self.api, view.cl_mem()) {
                (_, Some((memory, offset))) => call!(self, "clEnqueueFillBuffer"(
                    stream => Handle, memory => Handle, &value => *const u32, 4 => usize, offset => usize,
                    4 * len => usize, 0 => u32, null() => *const Handle, null_mut() => *mut Handle
                )),
                (Api::Cuda, _) => {
                    call!(self, "cuMemsetD32Async"(start => *mut u32, value => u32, len => usize, stream => Handle))
                }
                (Api::Hip, _) => {
                    call!(self, "hipMemsetD32Async"(start => *mut u32, value => u32, len => usize, stream => Handle))
                }
                _ => std::slice::from_raw_parts_mut(start, len).fill(value),
            }
        }
    }

    /// Allocates device memory. This changes the calling thread's current device.
    pub(super) fn allocate(self, bytes: usize) -> Allocation {
        const CL_MEM_READ_WRITE: u64 = 1;
        let mut handle: Handle = null_mut();
        self.make_current();
        // SAFETY: the signatures are the headers', and the device is current.
        unsafe {
            match self.api {
                Api::Cuda => {
                    call!(self, "cuMemAlloc_v2"(&mut handle => *mut Handle, bytes => usize))
                }
                Api::Hip => call!(self, "hipMalloc"(&mut handle => *mut Handle, bytes => usize)),
                Api::OpenCl => {
                    handle = call!(self, "clCreateBuffer"(
                        self.handles.context() => Handle, CL_MEM_READ_WRITE => u64, bytes => usize,
                        null_mut() => Handle, null_mut() => *mut c_int
                    ) -> Handle);
                }
                _ => handle = libc::calloc(bytes, 1),
            }
        }
        assert!(!handle.is_null(), "the API has no {bytes} bytes");
        Allocation { foreign: self, handle: handle.expose_provenance() }
    }

    /// Makes a stream. This changes the calling thread's current device.
    pub(super) fn stream(self) -> OwnStream {
        const CL_QUEUE_PROFILING_ENABLE: u64 = 2;
        let mut handle: Handle = null_mut();
        self.make_current();
        // SAFETY: the signatures are the headers', and the device is current.
        unsafe {
            match self.api {
                Api::Cuda => {
                    call!(self, "cuStreamCreateWithPriority"(&mut handle => *mut Handle, 0 => u32, 0 => c_int))
                }
                Api::Hip => {
                    call!(self, "hipStreamCreateWithPriority"(&mut handle => *mut Handle, 0 => u32, 0 => c_int))
                }
                _ => {
                    handle = call!(self, "clCreateCommandQueue"(
                        self.handles.context() => Handle, self.handles.device() => usize,
                        CL_QUEUE_PROFILING_ENABLE => u64, null_mut() => *mut c_int
                    ) -> Handle);
                }
            }
        }
        assert!(!handle.is_null(), "the API makes no stream");
        OwnStream { foreign: self, handle }
    }
}

/// A stream that puna did not make, destroyed when dropped.
pub(super) struct OwnStream {
    foreign: Foreign,
    pub(super) handle: Handle,
}

impl Drop for OwnStream {
    fn drop(&mut self) {
        let Self { foreign, handle } = self;
        foreign.make_current();
        // SAFETY: the signatures are the headers', and the stream is from the matching call.
        unsafe {
            match foreign.api {
                Api::Cuda => call!(foreign, "cuStreamDestroy_v2"(*handle => Handle)),
                Api::Hip => call!(foreign, "hipStreamDestroy"(*handle => Handle)),
                _ => call!(foreign, "clReleaseCommandQueue"(*handle => Handle)),
            }
        }
    }
}

/// Memory that puna did not allocate, freed when dropped.
pub(super) struct Allocation {
    foreign: Foreign,
    handle: usize,
}

impl Allocation {
    pub(super) fn handle(&self) -> Handle {
        std::ptr::with_exposed_provenance_mut(self.handle)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (foreign, handle) = (&self.foreign, self.handle());
        foreign.make_current();
        // SAFETY: the signatures are the headers', and the memory is from the matching call.
        unsafe {
            match foreign.api {
                Api::Cuda => call!(foreign, "cuMemFree_v2"(handle => Handle)),
                Api::Hip => call!(foreign, "hipFree"(handle => Handle)),
                Api::OpenCl => call!(foreign, "clReleaseMemObject"(handle => Handle)),
                _ => libc::free(handle),
            }
        }
    }
}
