//! From a status code to an error.

use std::ffi::{CStr, c_char, c_int};

use puna_core::{Error, ErrorKind};

/// Makes the error for a call's name and its status.
pub type Explain = &'static (dyn Fn(&str, c_int) -> Error + Sync);

pub(crate) const INVALID_VALUE: c_int = 1;
pub(crate) const OPERATING_SYSTEM: c_int = 304;
pub(crate) const NOT_FOUND: c_int = 500;
pub(crate) const NOT_READY: c_int = 600;
pub(crate) const PEER_ACCESS_ALREADY_ENABLED: c_int = 704;

/// `CUresult` and `hipError_t` give the same meaning to every number that both have.
fn kind(code: c_int) -> ErrorKind {
    match code {
        2 => ErrorKind::OutOfMemory,
        100 => ErrorKind::NoDevice,
        // A bad image, none for this card, bad PTX, PTX that cannot be compiled here, bad source.
        200 | 209 | 218 | 221..=223 | 300 => ErrorKind::Compile,
        801 => ErrorKind::Unsupported,
        // The driver is shutting down, memory or a link is corrupt, a kernel faulted or ran out of
        // time, or the context is gone. Every later call fails too.
        4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911 => {
            ErrorKind::DeviceLost
        }
        _ => ErrorKind::Driver,
    }
}

/// The error of a driver call. A driver has no name or description for a code it does not know.
#[track_caller]
pub fn driver_error(
    call: &str,
    code: c_int,
    name: Option<String>,
    description: Option<String>,
) -> Error {
    let (no_name, no_description) = match code {
        // The stub fails every call, even those that describe a status.
        34 => ("CUDA_ERROR_STUB_LIBRARY", "this is the toolkit's stub library, not a driver"),
        _ => ("an unknown status", "the driver does not describe it"),
    };
    let name = name.as_deref().unwrap_or(no_name);
    let description = description.as_deref().unwrap_or(no_description);
    Error::driver(kind(code), call, name, code, description)
}

/// Gives the error another kind if its status is `code`, for a call in which that has a narrower meaning.
pub(crate) fn reclassify(error: Error, code: c_int, kind: ErrorKind) -> Error {
    match error.driver_status() {
        Some(status) if status.code == code => {
            Error::driver(kind, &status.call, &status.name, code, &status.description)
        }
        _ => error,
    }
}

/// Copies a C string.
///
/// # Safety
///
/// `string` is null or ends with a zero byte.
pub unsafe fn text(string: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for a pointer that is not null.
    (!string.is_null())
        .then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy().trim().to_owned())
}

/// Adds a compiler's log to the error's description.
pub fn with_log(error: Error, log: &str) -> Error {
    match (error.driver_status(), log.trim()) {
        (None, _) | (_, "") => error,
        (Some(status), log) => {
            let description = format!("{}\n{log}", status.description);
            Error::driver(error.kind(), &status.call, &status.name, status.code, &description)
        }
    }
}
