//! The contract between core and a back end.
//!
//! A back end is a thin, unsafe layer over one API. It implements the traits here, and hands each of its
//! devices to [`Device::register`](crate::Device::register). Core builds everything that a user sees on
//! top: queues, events, tracked buffers and errors that spread. Nothing here is covered by the
//! compatibility promise.
//!
//! # Design choices
//!
//! - **Core validates, once.** Extents, limits, reach and aliasing are checked before a back end is
//!   called, so it checks none of them again. It does report what only the driver can know, such as a
//!   lack of memory.
//! - **Core orders.** A back end never sees a queue, a buffer or a dependency. It gets addresses, and
//!   streams to put work on in the order of the calls. It tracks no lifetimes: core frees memory and drops
//!   kernels only after their work has ended.
//! - **A stream never waits for the host.** Core holds an operation back until all that it depends on has
//!   ended, or is in a peer's stream. So there are no callbacks or user events here, and a fence passes
//!   without any further call.
//! - **Waiting is blocking.** A back end offers only [`Fence::wait`]. Core makes futures and polling out of
//!   that with threads of its own, and a back end needs none for it.
//! - **Operations are the few that every driver has.** Copies have at most three dimensions, and fills
//!   are contiguous. Core cuts boxes of any rank and patterns of any length down to those.
//! - **Differences are reported, not inferred.** They are fields of [`Capabilities`] or of
//!   [`Properties`](crate::Properties). Code above this layer does not ask which API a device has.
//! - **The traits are used as objects.** One binary holds every API and chooses at run time. A virtual
//!   call costs little beside the driver call behind it.
//!
//! # The traits
//!
//! ```text
//! Backend                  one device: its memory, its capabilities and its engine
//! ├─ Workers               the engine of a CPU: threads that share a job
//! └─ Driver                the engine of any other device
//!    ├─ Stream             copies, fills and launches, in order
//!    │  └─ Fence           a point in a stream, for a thread or another stream to wait for
//!    └─ Module             compiled code
//!       └─ Function        one kernel of it, which a stream launches
//! ```
//!
//! `puna-host` implements the first two, and `puna-opencl` and `puna-gpu` all but [`Workers`]. The
//! smallest whole driver is the fake in this crate's `tests/schedule/fake.rs`. The scenarios of
//! `puna-conformance` run on any device, and say whether its back end keeps this contract.
//!
//! # Safety
//!
//! The contract binds both sides, and safe programs are sound only while both keep it. An `unsafe trait`
//! lists what its implementer promises, and an `unsafe fn` what core promises when it calls. These hold
//! throughout:
//!
//! - **Threads.** Any method or destructor may be called from any thread, and leaves that thread's current
//!   context as it found it. Core calls a [`Stream`] from one thread at a time, while others may be
//!   waiting for its fences.
//! - **Objects stay with their maker.** A stream is given only functions built by its own device, and only
//!   fences of that device or a [peer](Driver::is_peer).
//! - **Failures are values.** A method returns the driver's failure as an error, and does not panic. After
//!   an error from a stream, core assumes that the operation may have been issued in part, and keeps its
//!   memory until a later fence has passed. If the fence fails too, it calls [`Stream::synchronize`], and
//!   then takes the stream to be idle whatever that returns.
//! - **Destructors do not wait for other streams.** They can run inside a user's call that promises not to
//!   block. Clean-up that waits for a whole device goes through [`defer`].
//! - **Exit.** Drivers unload while the process exits, when puna's threads may still be running. Core
//!   wraps its own calls in [`driver_call`], and a back end does the same in destructors that core cannot
//!   see. It calls [`guard_exit`] after anything that may have made the driver register an exit handler.

mod abort;
mod address;
mod backend;
mod capabilities;
mod launch;
mod stream;

pub use abort::{
    ABORT_VALUES, AbortRecord, AbortSite, AbortSource, AbortWording, Culprit, LiveAbortRecord,
};
pub use address::Address;
pub use backend::{Backend, Driver, Engine, Function, Module, Source, Workers};
pub use capabilities::{Capabilities, Dialect};
pub use launch::{Arg, Args, NativeLaunch, RangeExtents, SCRATCH_WORDS};
pub use stream::{BoxCopy, Fence, Place, Stream, StreamOptions};

pub use crate::runtime::exit::{driver_call, guard_exit};
pub use crate::runtime::reaper::defer;
