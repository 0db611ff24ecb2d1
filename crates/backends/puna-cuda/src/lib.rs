//! The CUDA back end of puna, for drivers from CUDA 11.2 on. Each device uses its primary context,
//! which it shares with `cust`, the CUDA runtime and libraries such as cuBLAS. Kernels are
//! compiled by NVRTC, which is opened when the first one is needed.
//!
//! ```
//! # fn main() -> puna_core::Result<()> {
//! let found = puna_cuda::discover();
//! match found.devices().first() {
//!     Some(device) => {
//!         let queue = device.queue()?;
//!         assert_eq!(queue.download(&queue.upload(&[1, 2, 3])?)?, [1, 2, 3]);
//!     }
//!     None => println!("no CUDA device: {}", found.reason().unwrap_or_default()),
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A program links to the driver, and does not start without it, unless the feature
//! `lazy-drivers` is on. With the default feature `bindings` off, the crate needs neither `cust`
//! nor a toolkit, and always opens the driver at run time.

mod copy;
#[cfg(any(test, not(feature = "bindings")))]
mod declared;
mod driver;
mod nvrtc;
mod tables;

use std::sync::LazyLock;

#[cfg(feature = "bindings")]
use cust::sys;
#[cfg(not(feature = "bindings"))]
use declared as sys;
use puna_core::{Api, Discovery, Result};

/// The CUDA devices, or the reason why there are none. The driver is asked once.
pub fn discover() -> Discovery {
    static FOUND: LazyLock<Discovery> =
        LazyLock::new(|| puna_gpu::discover(Api::Cuda, driver::Cuda::load()));
    FOUND.clone()
}

/// Turns the `CUresult` of one of your own driver calls into a puna result.
///
/// ```
/// assert!(puna_cuda::check(0).is_ok());
/// assert_eq!(puna_cuda::check(2).unwrap_err().kind(), puna_core::ErrorKind::OutOfMemory);
/// ```
///
/// # Errors
///
/// For any code but 0, with the driver's name and description of it, at the caller's line.
#[track_caller]
pub fn check(code: i32) -> Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(tables::explain("a CUDA call", code).at(std::panic::Location::caller())),
    }
}

/// Compiles as for a card of this compute capability, times ten. It needs NVRTC and no driver.
#[doc(hidden)]
pub fn compile_for(capability: i32, source: &str) -> Result<Vec<u8>> {
    nvrtc::compiler(capability, i32::MAX)?.compile(source)
}

/// The compiler for a card of this compute capability, under a driver for this major version of CUDA.
#[doc(hidden)]
pub fn compiler_for(capability: i32, driver_major: i32) -> Result<puna_gpu::Compiler> {
    nvrtc::compiler(capability, driver_major)
}
