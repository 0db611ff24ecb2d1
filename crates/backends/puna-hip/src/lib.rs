//! The HIP back end of puna, for AMD cards under ROCm 5 to 7. It shares the runtime with the
//! program's own HIP calls and with libraries such as rocBLAS. Kernels are compiled by hiprtc,
//! which is opened when the first one is needed.
//!
//! ```
//! let found = puna_hip::discover();
//! for device in found.devices() {
//!     println!("{device} has warps of {}", device.properties().warp_size);
//! }
//! if let Some(reason) = found.reason() {
//!     println!("no HIP device: {reason}");
//! }
//! ```
//!
//! Without the feature `lazy-drivers` a program links to `libamdhip64`, and needs it to start. With
//! the default feature `bindings` off, the crate needs neither `hip-runtime-sys` nor ROCm, and always
//! opens the library at run time.

#[cfg(any(test, not(feature = "bindings")))]
mod declared;
mod hiprtc;
mod runtime;
mod tables;

use std::sync::LazyLock;

#[cfg(not(feature = "bindings"))]
use declared as sys;
#[cfg(feature = "bindings")]
use hip_runtime_sys as sys;
use puna_core::{Api, Discovery, Result};

/// The HIP devices, or the reason why there are none. The runtime is asked once.
pub fn discover() -> Discovery {
    static FOUND: LazyLock<Discovery> =
        LazyLock::new(|| puna_gpu::discover(Api::Hip, runtime::Hip::load()));
    FOUND.clone()
}

/// Turns the `hipError_t` of one of your own runtime calls into a puna result.
///
/// ```
/// let error = puna_hip::check(700).unwrap_err();
/// assert_eq!(error.kind(), puna_core::ErrorKind::DeviceLost);
/// assert_eq!(error.driver_status().map(|status| status.code), Some(700));
/// ```
///
/// # Errors
///
/// For any code but 0, with the runtime's name and description of it, at the caller's line.
#[track_caller]
pub fn check(code: i32) -> Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(tables::explain("a HIP call", code).at(std::panic::Location::caller())),
    }
}

/// Compiles as for a card of this architecture, such as `gfx90a`. It needs ROCm and no card.
#[doc(hidden)]
pub fn compile_for(architecture: &str, source: &str) -> Result<Vec<u8>> {
    hiprtc::compiler(architecture)?.compile(source)
}

/// The compiler for a card of this architecture.
#[doc(hidden)]
pub fn compiler_for(architecture: &str) -> Result<puna_gpu::Compiler> {
    hiprtc::compiler(architecture)
}
