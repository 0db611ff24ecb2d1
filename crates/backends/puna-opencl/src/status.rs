//! Calling OpenCL, and what its status codes mean.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use opencl3::error_codes::*;
use puna_core::internal::Mutex;
use puna_core::{Error, ErrorKind, Result};

/// Turns the status of one of your own OpenCL calls into a result.
///
/// ```
/// assert!(puna_opencl::check(0).is_ok());
/// let error = puna_opencl::check(-4).unwrap_err();
/// assert_eq!(error.kind(), puna_core::ErrorKind::OutOfMemory);
/// assert_eq!(error.driver_status().unwrap().name, "CL_MEM_OBJECT_ALLOCATION_FAILURE");
/// ```
///
/// # Errors
///
/// For any code but `CL_SUCCESS`, an error at the caller's line with the code's name and meaning.
#[track_caller]
pub fn check(code: i32) -> Result<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(failure("an OpenCL call", code)) }
}

/// A handle of any OpenCL object.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClHandle(pub(crate) *mut c_void);

// SAFETY: OpenCL objects belong to no thread. Setting a kernel's arguments is the one call that is
// not thread-safe, and `ClKernel` locks around it.
unsafe impl Send for ClHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for ClHandle {}

static TAKES_TURNS: AtomicBool = AtomicBool::new(false);
static TURN: Mutex<()> = Mutex::new(());

/// Makes all later OpenCL calls take one lock, for a driver that is not thread-safe.
pub(crate) fn take_turns() {
    TAKES_TURNS.store(true, Ordering::Relaxed);
}

/// Makes an OpenCL call, and leaves its status as it is.
#[inline]
pub(crate) fn attempt<T>(call: impl FnOnce() -> Result<T, i32>) -> Result<T, i32> {
    let _turn = TAKES_TURNS.load(Ordering::Relaxed).then(|| TURN.lock());
    call()
}

/// Makes the OpenCL call `name`.
#[inline]
pub(crate) fn call<T>(name: &str, call: impl FnOnce() -> Result<T, i32>) -> Result<T> {
    attempt(call).map_err(|code| failure(name, code))
}

/// Calls an entry point of the library itself, which returns only a status.
macro_rules! call_entry {
    ($entry:ident($($argument:expr),* $(,)?)) => {
        $crate::status::call(stringify!($entry), || {
            use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
            let library = cl3::load_library().as_ref().ok();
            match library.and_then(|library| library.$entry($($argument),*)) {
                Some(CL_SUCCESS) => Ok(()),
                other => Err(other.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE)),
            }
        })
    };
}
pub(crate) use call_entry;

/// Releases an object in a destructor. That fails only for a handle that is not valid.
pub(crate) fn release(call: impl FnOnce() -> Result<(), i32>) {
    let _ = attempt(call);
}

#[track_caller]
pub(crate) fn failure(call: &str, code: i32) -> Error {
    let kind = match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfMemory,
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            ErrorKind::Compile
        }
        CL_INVALID_BINARY => ErrorKind::Compile,
        CL_COMPILER_NOT_AVAILABLE | DLOPEN_FUNCTION_NOT_AVAILABLE => ErrorKind::Unsupported,
        CL_DEVICE_NOT_FOUND => ErrorKind::NoDevice,
        _ => ErrorKind::Driver,
    };
    failure_of_kind(kind, call, code)
}

/// The failure of a call that allocates, where drivers name a shortage in several ways.
pub(crate) fn allocation_failure(call: &str, code: i32) -> Error {
    match code {
        CL_OUT_OF_RESOURCES | CL_INVALID_BUFFER_SIZE => {
            failure_of_kind(ErrorKind::OutOfMemory, call, code)
        }
        _ => failure(call, code),
    }
}

/// The failure of work that had been accepted. OpenCL promises nothing of a context after that.
pub(crate) fn fault(call: &str, code: i32) -> Error {
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => failure(call, code),
        _ => failure_of_kind(ErrorKind::DeviceLost, call, code),
    }
}

#[track_caller]
fn failure_of_kind(kind: ErrorKind, call: &str, code: i32) -> Error {
    Error::driver(kind, call, error_text(code), code, description(code))
}

/// OpenCL has no call that describes a status.
fn description(code: i32) -> &'static str {
    match code {
        CL_DEVICE_NOT_FOUND => "no device of that type exists",
        CL_DEVICE_NOT_AVAILABLE => "the device is busy or switched off",
        CL_COMPILER_NOT_AVAILABLE | CL_LINKER_NOT_AVAILABLE => "the driver has no compiler",
        CL_MEM_OBJECT_ALLOCATION_FAILURE => "there is no memory for the buffer",
        CL_OUT_OF_RESOURCES => "the device ran out of some resource, or a kernel faulted",
        CL_OUT_OF_HOST_MEMORY => "the driver ran out of host memory",
        CL_PROFILING_INFO_NOT_AVAILABLE => "the event has no time",
        CL_MEM_COPY_OVERLAP => "the source and the destination overlap",
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            "the program does not compile"
        }
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => "earlier work failed",
        CL_INVALID_BINARY => "the binary is not a program for this device",
        CL_INVALID_BUFFER_SIZE => "the size is zero, or more than one buffer can have",
        CL_INVALID_KERNEL_NAME => "the program has no kernel of that name",
        CL_INVALID_ARG_INDEX
        | CL_INVALID_ARG_VALUE
        | CL_INVALID_ARG_SIZE
        | CL_INVALID_KERNEL_ARGS => "the arguments do not match the kernel's parameters",
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            "the kernel cannot run in work-groups of that size"
        }
        CL_INVALID_OPERATION => "the device or the object does not allow that",
        DLOPEN_RUNTIME_LOAD_FAILED => "the OpenCL library cannot be opened",
        DLOPEN_FUNCTION_NOT_AVAILABLE => "the OpenCL library lacks the function",
        CL_MAX_SIZE_RESTRICTION_EXCEEDED..=CL_INVALID_VALUE => "an argument is not valid",
        _ => "see the documentation of the driver",
    }
}
