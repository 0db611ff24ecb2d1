//! A strict stand-in for the CUDA driver, the HIP runtime, NVRTC and hiprtc, so that tests run
//! puna's real back ends with no card. Each vendor has two devices of 512 MiB whose streams are
//! threads and whose pointers fault on the host. Kernels are built by the host's C++ compiler.
//! Breaking a [`Rule`] of the vendors' headers aborts the process, and any call can be made to fail.
//!
//! ```no_run
//! use puna_standin::{Fault, Vendor};
//!
//! // Before anything looks for a driver. `None` means that a skip was printed.
//! let Some(standin) = puna_standin::install() else { return };
//! let cuda = standin.driver(Vendor::Cuda);
//! let before = cuda.live();
//! cuda.inject_into("cuMemAlloc_v2", 0, Fault::Status(2));
//! // ... run the code under test ...
//! assert_eq!(cuda.live(), before);
//! ```
//!
//! The drivers belong to the process, so a test that counts calls or injects faults runs in
//! [`isolated`] or [`sweep`].
#![cfg(all(target_os = "linux", target_env = "gnu"))]

pub mod entry;
mod harness;
mod kernel;
mod machine;

pub use harness::install::{Standin, install};
pub use harness::process::{isolated, sweep};
pub use machine::control::{Fault, Live, Pause, Work};
pub use machine::rules::{Rule, Violation};
pub use machine::{Capture, Driver, Vendor};
