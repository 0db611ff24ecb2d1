//! Devices, queues, events and tracked memory: the layer of puna that everything else stands on.
//!
//! This crate validates and orders every operation once, for every API. It remembers which queued
//! work uses each allocation, so safe code cannot free, read or overwrite memory in flight, and it
//! carries each failure to whoever depends on the failed work. A back-end crate supplies the
//! devices. Most programs use all of this through the `puna` facade.
//!
//! ```
//! # fn main() -> puna_core::Result<()> {
//! let device = puna_host::device()?;
//! let (first, second) = (device.queue()?, device.queue()?);
//! let mut numbers = first.upload(&[1, 2, 3, 4])?;
//! first.fill(numbers.slice_mut(2..)?, 9)?;
//! // The download is on another queue, and still comes after the fill.
//! assert_eq!(second.download(&numbers)?, [1, 2, 9, 9]);
//! # Ok(())
//! # }
//! ```

mod device;
mod error;
mod event;
mod extents;
mod frame;
#[doc(hidden)]
pub mod hal;
#[doc(hidden)]
pub mod internal;
pub mod interop;
mod memory;
mod profile;
mod queue;
mod runtime;
mod schedule;
mod si;
mod transfer;

pub use bytemuck::{Pod, Zeroable};

pub use device::{Api, Device, DeviceKind, Discovery, PerDevice, Properties};
pub use error::{DriverStatus, Error, ErrorKind, KernelFailure, Result};
pub use event::{Event, EventFuture};
pub use extents::{IntoExtents, IntoRanges, OneAxisMore, pad_to_alignment};
pub use frame::{Executor, FrameSpec};
pub use memory::{
    AllocRequest, Allocator, Batch, BatchMut, Block, Buffer, DeviceVec, HostBuffer, Length,
    MemoryLocation, View, ViewMut,
};
pub use profile::{Profile, ProfileRow};
pub use queue::{DownloadFuture, HostOperands, Operands, Priority, Queue, QueueId, QueueOptions};
pub use si::Si;

/// Keeps traits that users only name from being implemented elsewhere.
mod sealed {
    pub trait Sealed {}
}
