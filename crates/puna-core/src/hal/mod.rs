//! What back ends implement.
//!
//! Nothing here is covered by the compatibility promise. Core has validated and ordered everything
//! before a back end sees it, so back ends check nothing again.

mod address;
mod backend;
mod capabilities;
pub(crate) mod launch;
mod stream;

pub use address::Address;
pub use backend::{Backend, Driver, Engine, Function, Module, Source, Workers};
pub use capabilities::{Capabilities, Dialect};
pub use launch::{AbortRecord, AbortSite, Arg, Args, NativeLaunch, SCRATCH_WORDS};
pub use stream::{BoxCopy, Fence, Place, Stream, StreamOptions};

pub use crate::runtime::exit::{driver_call, guard_exit};
pub use crate::runtime::reaper::defer;
