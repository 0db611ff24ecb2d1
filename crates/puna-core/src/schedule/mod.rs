//! Orders operations, and knows when they have ended.
//!
//! # Timelines
//!
//! Behind each queue is a [`Timeline`], which numbers its operations from 1 and publishes how far
//! it has *issued* them to a driver and how far they have *completed*. A [`Mark`] is one number on
//! one timeline. It has *passed* when the completed count reaches it: one atomic load.
//!
//! # Submitting
//!
//! Each allocation keeps the [`Marks`] of its latest uses, box by box. Under its own timeline's `lane`
//! lock, an operation takes a number, locks its allocations in address order, and swaps their marks
//! for its own. The conflicting marks of other timelines, in the boxes that intersect its own, become
//! its dependencies. All of this is one step, so dependencies always point to earlier submissions and
//! cannot form a cycle.
//!
//! An operation with no dependencies and nothing ahead of it goes straight to the stream. Any other
//! is *held* in the lane.
//!
//! # Draining
//!
//! One thread at a time drains a lane, holding no lock while it looks at other timelines. It may
//! be the submitter, a thread that waits for the result, or one of puna's threads. A dependency on
//! a peer's stream becomes a fence wait. For any other the lane is marked as blocked and the thread
//! leaves; the dependency's progress calls for a new one. On the CPU every operation is held, and
//! draining is running it.
//!
//! # Completing
//!
//! While a stream has fences outstanding, a thread waits for each in turn, and so hears of faults
//! too. Passing a fence settles the operations before it: a kernel's abort, or the failure of a
//! dependency, is recorded *before* the completed count moves. Whoever sees a mark pass therefore
//! sees its final outcome.
//!
//! While a trace is taken, each operation has a fence, and that thread's wait for it is the
//! operation's span. Waiters then leave the settling to that thread.
//!
//! # Failing
//!
//! A timeline fails from one number on. Later operations still wait for their dependencies, and
//! then do nothing. They must wait because their marks have replaced the ones that they depend on.
//!
//! A stream runs ahead of that news, which matters to a *guarded* kernel: one that could hang on
//! arbitrary values. It finds its own stream's failures in device memory. For those of other streams
//! it is held, until the work there that it depends on, directly or through earlier operations, has passed.
//!
//! # Locks
//!
//! There are two orders, which never mix: lane, then allocations; and ledger, then stream. No
//! thread holds locks of two timelines. Wakers, tasks, destructors and trace subscribers run under
//! none.
//!
//! Each of `submit.rs`, `marks/mod.rs`, `drain.rs`, `progress.rs`, `stream.rs`, `complete.rs`, `epilogue.rs` and
//! `wait.rs` opens with the race that its protocol prevents. `cargo xtask loom` checks these protocols over
//! the interleavings of small programs.

mod complete;
mod drain;
mod epilogue;
mod marks;
mod operation;
mod progress;
mod stream;
mod submit;
mod task_context;
mod timeline;
mod timing;
mod trace;
mod wait;

pub(crate) use epilogue::Epilogue;
pub use marks::Marks;
pub(crate) use marks::{Dependencies, Dependency, Mark};
pub(crate) use operation::{Command, OperationLabel, Stamp, Work};
#[cfg(not(loom))]
pub(crate) use progress::finish_due_calls;
pub(crate) use submit::Pace;
pub(crate) use task_context::in_task;
pub(crate) use timeline::Timeline;
pub use wait::DEADLOCK_CHECK_INTERVAL;
pub(crate) use wait::Passing;
