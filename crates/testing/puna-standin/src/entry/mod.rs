//! The exported entry points, with the names and signatures of the vendors' headers. Handles and
//! device pointers are integers of the same size.
#![allow(non_snake_case, missing_docs, clippy::missing_safety_doc, clippy::too_many_arguments)]

pub mod cuda;
pub mod hip;
pub mod rtc;

use std::ffi::{CStr, c_char, c_int};

use crate::machine::rules::{Outcome, broken, require, status};

/// Defines entry points whose bodies give an `Outcome`, and `entries`, which lists them.
macro_rules! entry_points {
    ($vendor:ident as $driver:ident, $entries:ident; $(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name($($argument: $type),*) -> std::ffi::c_int {
                let $driver = $crate::Vendor::$vendor.driver();
                $($crate::entry::name_stream!($driver, $argument, $argument);)*
                #[allow(unused_unsafe)]
                // SAFETY: the caller passes pointers that are valid as the vendor's header demands.
                $driver.call(stringify!($name), || unsafe { $body })
            }
        )*

        pub(super) fn $entries() -> Vec<(&'static str, usize)> {
            vec![$((stringify!($name), $name as *const () as usize)),*]
        }
    };
}
use entry_points;

/// Lets a null argument called `stream` stand for the default stream.
macro_rules! name_stream {
    ($driver:ident, stream, $argument:ident) => {
        let $argument = $driver.named_stream($argument);
    };
    ($driver:ident, $other:ident, $argument:ident) => {};
}
use name_stream;

/// The name and address of every entry point.
pub(crate) fn all() -> impl Iterator<Item = (&'static str, usize)> {
    [
        cuda::entries(),
        hip::entries(),
        hip::plain_entries(),
        rtc::nvrtc_entries(),
        rtc::hiprtc_entries(),
        rtc::plain_entries(),
    ]
    .into_iter()
    .flatten()
}

/// Writes a result.
unsafe fn put<T>(place: *mut T, value: T) -> Outcome {
    require!(!place.is_null(), BadArgument, "a null pointer for a result");
    // SAFETY: the caller of the entry point vouches for the place.
    unsafe { place.write(value) };
    Ok(())
}

/// Writes a result that the caller may decline.
unsafe fn offer<T>(place: *mut T, value: T) -> Outcome {
    if place.is_null() {
        Ok(())
    } else {
        // SAFETY: as for `put`.
        unsafe { put(place, value) }
    }
}

unsafe fn put_name(place: *mut c_char, capacity: c_int, name: &str) -> Outcome {
    require!(!place.is_null() && capacity > 0, BadArgument, "no room for the name");
    let len = name.len().min(capacity as usize - 1);
    // SAFETY: the caller of the entry point vouches for `capacity` bytes.
    unsafe {
        place.copy_from_nonoverlapping(name.as_ptr().cast(), len);
        put(place.add(len), 0)
    }
}

unsafe fn text<'a>(string: *const c_char) -> Outcome<&'a str> {
    require!(!string.is_null(), BadArgument, "a null string");
    // SAFETY: the caller of the entry point vouches for the string.
    unsafe { CStr::from_ptr(string) }
        .to_str()
        .map_err(|_| broken!(BadArgument, "a string that is not UTF-8"))
}

/// CUDA's name, HIP's name and a description.
fn describe(code: c_int) -> Option<[&'static CStr; 3]> {
    Some(match code {
        0 => [c"CUDA_SUCCESS", c"hipSuccess", c"no error"],
        status::INVALID_VALUE => {
            [c"CUDA_ERROR_INVALID_VALUE", c"hipErrorInvalidValue", c"invalid argument"]
        }
        status::OUT_OF_MEMORY => {
            [c"CUDA_ERROR_OUT_OF_MEMORY", c"hipErrorOutOfMemory", c"out of memory"]
        }
        100 => [c"CUDA_ERROR_NO_DEVICE", c"hipErrorNoDevice", c"no device is detected"],
        status::INVALID_IMAGE => {
            [c"CUDA_ERROR_INVALID_IMAGE", c"hipErrorInvalidImage", c"invalid kernel image"]
        }
        status::NO_BINARY_FOR_GPU => [
            c"CUDA_ERROR_NO_BINARY_FOR_GPU",
            c"hipErrorNoBinaryForGpu",
            c"no image for this device",
        ],
        status::NOT_FOUND => {
            [c"CUDA_ERROR_NOT_FOUND", c"hipErrorNotFound", c"named symbol not found"]
        }
        status::NOT_READY => [c"CUDA_ERROR_NOT_READY", c"hipErrorNotReady", c"device not ready"],
        status::ILLEGAL_ADDRESS => {
            [c"CUDA_ERROR_ILLEGAL_ADDRESS", c"hipErrorIllegalAddress", c"illegal memory access"]
        }
        status::MISALIGNED_ADDRESS => {
            [c"CUDA_ERROR_MISALIGNED_ADDRESS", c"hipErrorUnknown", c"misaligned address"]
        }
        status::LAUNCH_FAILED => {
            [c"CUDA_ERROR_LAUNCH_FAILED", c"hipErrorLaunchFailure", c"launch failure"]
        }
        status::NOT_SUPPORTED => {
            [c"CUDA_ERROR_NOT_SUPPORTED", c"hipErrorNotSupported", c"the stand-in cannot do this"]
        }
        999 => [c"CUDA_ERROR_UNKNOWN", c"hipErrorUnknown", c"unknown error"],
        _ => return None,
    })
}

/// `CUmemPoolProps` and `hipMemPoolProps`.
#[repr(C)]
#[derive(Debug)]
pub struct PoolProperties {
    pub allocation_type: c_int,
    pub handle_types: c_int,
    pub location_type: c_int,
    pub location: c_int,
    pub reserved: [u64; 9],
}

impl PoolProperties {
    fn device(&self) -> Outcome<usize> {
        let plain = (self.allocation_type, self.handle_types, self.location_type, self.reserved)
            == (1, 0, 1, [0; 9]);
        require!(plain, BadArgument, "not a pinned pool on a device: {self:?}");
        crate::machine::context::ordinal(self.location)
    }
}

/// Both vendors' number for a pool's release threshold, whose value is 64 bits wide.
const RELEASE_THRESHOLD: c_int = 4;

/// `CUmemAccessDesc` and `hipMemAccessDesc`.
#[repr(C)]
#[derive(Debug)]
pub struct PoolAccess {
    pub location_type: c_int,
    pub location: c_int,
    pub flags: c_int,
}

impl PoolAccess {
    fn device(&self, count: usize) -> Outcome<usize> {
        let is_plain = (count, self.location_type, self.flags) == (1, 1, 3);
        require!(is_plain, BadArgument, "not reading and writing by one device: {self:?}");
        crate::machine::context::ordinal(self.location)
    }
}
