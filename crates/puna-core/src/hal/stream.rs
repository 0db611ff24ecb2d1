//! A driver's in-order stream, and the fences that report its progress.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::{AbortRecord, Address, NativeLaunch};
use crate::{Device, Error, MemoryLocation, Priority, Result};

/// How a stream is made. Core reuses a drained stream for a queue with equal options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamOptions {
    /// Ignored where the API has no priorities.
    pub priority: Priority,
    /// Whether [`Stream::record`] will be asked for timed fences.
    pub timing: bool,
}

/// One end of a copy.
#[derive(Clone, Debug)]
pub struct Place {
    /// The first byte.
    pub address: Address,
    /// `Device` only for memory of this device or a peer. Any memory that the stream's driver did
    /// not allocate itself is `Heap`.
    pub location: MemoryLocation,
    /// The device that allocated the memory, unless it is `Heap`.
    pub device: Option<Device>,
    /// Bytes from one row to the next: at least the row's length.
    pub row_pitch: usize,
    /// Bytes from one plane to the next: a multiple of `row_pitch`, and at least `rows` of them.
    pub plane_pitch: usize,
}

impl Place {
    /// The place that is so many planes, rows and bytes further on.
    #[must_use]
    pub fn advanced(&self, [planes, rows, bytes]: [usize; 3]) -> Self {
        let distance = planes * self.plane_pitch + rows * self.row_pitch + bytes;
        Self { address: self.address.advanced(distance), ..self.clone() }
    }
}

/// A copy of a non-empty box of up to three dimensions.
///
/// At least one end is device memory. The byte ranges from the first to the last byte of each end
/// do not overlap, and two ends within one allocation have equal pitches. An allocation may end at
/// the box's last byte, before the end of the last pitch.
#[derive(Clone, Debug)]
pub struct BoxCopy {
    /// What is read.
    pub from: Place,
    /// What is written.
    pub to: Place,
    /// The length of each row.
    pub row_bytes: usize,
    /// Rows in each plane. With 1, `planes` is 1 too, and the copy is contiguous.
    pub rows: usize,
    /// Planes in the box.
    pub planes: usize,
}

/// An in-order stream of one device.
///
/// # What callers promise
///
/// The memory that an `unsafe` method names stays allocated until a later fence has passed. Until then
/// nothing else writes it, or reads what the operation writes, except in this stream's order or behind
/// [`wait_for`](Self::wait_for). The exception is memory that several kernels only update atomically,
/// where the [capabilities](super::Capabilities::allows_concurrent_changes) allow that.
///
/// # Safety
///
/// - Operations take effect in the order of the calls, and a copy or fill touches only the bytes named.
/// - A method keeps nothing that it borrows: patterns and arguments are copied before it returns.
/// - A fence's `wait` returns `Ok` only when all that was issued before the fence has ended, and its
///   writes are visible to the host and to work that is issued afterwards on any stream.
/// - After `wait_for` has returned `Ok`, no later operation starts before that fence has passed.
/// - Once `synchronize` has returned, nothing issued earlier touches memory any more. That holds for an
///   error too, so one may be returned only if the device has stopped.
/// - Memory from `allocate` has at least the size asked for, and nothing else uses it from that point of
///   the stream until `free`.
pub unsafe trait Stream: Send {
    /// The `CUstream`, `hipStream_t` or `cl_command_queue`.
    fn native_handle(&self) -> usize;

    /// Whether core may give it to another queue once it has drained.
    fn is_reusable(&self) -> bool {
        true
    }

    /// Issues a copy. With a `Heap` end this may block.
    ///
    /// # Safety
    ///
    /// Both ends are as [`BoxCopy`] describes, and as [callers promise](Self#what-callers-promise).
    unsafe fn copy(&mut self, copy: &BoxCopy) -> Result<()>;

    /// Writes `count` copies of `pattern` to this device's memory. The pattern's length is a power
    /// of two within the driver's limit, or one that it has prepared, and `to` is aligned to it.
    ///
    /// # Safety
    ///
    /// The bytes lie in one allocation, and are as [callers promise](Self#what-callers-promise).
    unsafe fn fill(&mut self, to: Address, pattern: &[u8], count: usize) -> Result<()>;

    /// Issues a kernel of this device. One that [takes them](NativeLaunch::takes_stream_state) gets four
    /// more arguments: a pointer to this stream's [`AbortRecord`], which starts as zeros; a pointer to its
    /// [scratch words](super::SCRATCH_WORDS); `ticket`; and its turn at those words, as a `u32`.
    ///
    /// # Safety
    ///
    /// The launch is as [`NativeLaunch`] describes, and its arguments match the kernel's parameters. All the
    /// memory that the kernel touches is as [callers promise](Self#what-callers-promise), and its function
    /// stays alive as long.
    unsafe fn launch(&mut self, launch: &NativeLaunch, ticket: u32) -> Result<()>;

    /// A fence behind everything issued so far, which passes without any further call.
    fn record(&mut self, timed: bool) -> Result<Arc<dyn Fence>>;

    /// Makes later operations wait for a fence of this device or a peer. The fence may be dropped
    /// as soon as this returns.
    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()>;

    /// Blocks until everything issued has ended. Core uses it when a fence fails, and at exit.
    fn synchronize(&mut self) -> Result<()>;

    /// Takes device memory from the driver's pool, valid from this point of the stream on. Called
    /// only on devices whose properties offer pools.
    fn allocate(&mut self, _bytes: usize) -> Result<Address> {
        Err(Error::unsupported("this API has no memory pools"))
    }

    /// Returns memory from `allocate` at this point of the stream.
    ///
    /// # Safety
    ///
    /// The address is from one call to `allocate` on this stream, and is freed once. Every use of the memory
    /// has ended, or is earlier in this stream.
    unsafe fn free(&mut self, _address: Address) -> Result<()> {
        Err(Error::unsupported("this API has no memory pools"))
    }
}

/// A point in a stream. It may outlive the stream, and may be dropped before it has passed.
///
/// What it must guarantee is part of the safety contract of the [`Stream`] that made it.
pub trait Fence: Any + Send + Sync {
    /// Blocks, without spinning, until the fence has passed. Several threads may wait at once.
    ///
    /// Returns the stream's abort record if its ticket is set. The record must show what every
    /// launch before the fence wrote; core ignores one that a later launch has begun to write.
    fn wait(&self) -> Result<Option<AbortRecord>>;

    /// Whether a driver whose sleeping waiters wake slowly says that the fence has not passed. A
    /// thread that wants the result asks for a moment, and then calls `wait` whatever the answer.
    fn is_worth_polling(&self) -> bool {
        false
    }

    /// The time since `earlier`, or zero if that passed later. Both are timed fences of one device
    /// that have passed.
    fn elapsed_since(&self, earlier: &dyn Fence) -> Result<Duration>;
}
