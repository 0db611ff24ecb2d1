//! The back end that `puna-cuda` and `puna-hip` share. CUDA's driver API and HIP differ mostly in
//! names and numbers, so a vendor supplies a table of entry points and the few calls that really
//! differ, and this crate makes devices, streams, fences and modules of them.
//!
//! Nothing here is covered by the compatibility promise. Depend on a vendor's crate instead:
//!
//! ```toml
//! puna-cuda = { version = "0.1", features = ["lazy-drivers"] }
//! ```

mod abort;
mod capture;
mod compiler;
mod declare;
mod device;
mod download;
mod entry;
mod fence;
mod fill;
mod library;
mod module;
mod peer;
mod properties;
mod status;
mod stream;
mod vendor;

#[doc(hidden)]
pub use {
    compiler::{Compiler, CompilerCalls},
    device::discover,
    entry::{Entry, EntryLoader, Handle, Signature, output},
    library::Library,
    status::{Explain, driver_error, text, with_log},
    vendor::{Attributes, Calls, Flags, PoolCalls, Vendor, between_devices, pointer},
};
