//! What puna's other crates share with core, beyond the public API.
//!
//! This is the side of core that faces up, to the allocators, the globals and the kernel layer. The
//! side that faces down, to back ends, is [`hal`](crate::hal). Neither is covered by the
//! compatibility promise.
//!
//! | Items | Let a crate |
//! |---|---|
//! | [`Binding`], [`Access`], [`launch_host`], [`launch_native`], [`launch_native_in_parts`], [`launch_printing`] | queue a kernel, and say what memory it uses |
//! | [`Record`], [`Recycler`], [`Marks`], [`DEADLOCK_CHECK_INTERVAL`] | hand out memory, take it back, and know when it is out of use |
//! | [`Members`] | find the memory behind a view of a batch |
//! | [`Collection`], [`CollectionShape`], [`LengthScale`], [`COLUMN_ALIGNMENT`] | lay out columns, and find a length that is on a device |
//! | [`SharedBuffer`] | write device memory through a shared handle, as a global does |
//! | [`run_deferred`] | wait until dropped memory has been freed |
//! | [`Mutex`] | lock without poisoning, and be checked by loom along with core |

pub use crate::memory::binding::{Access, Binding};
pub use crate::memory::block::{Record, Recycler};
pub use crate::memory::length::{COLUMN_ALIGNMENT, Collection, CollectionShape, LengthScale};
pub use crate::memory::members::Members;
pub use crate::memory::shared::SharedBuffer;
pub use crate::queue::{launch_host, launch_native, launch_native_in_parts, launch_printing};
pub use crate::runtime::reaper::run_deferred;
pub use crate::runtime::sync::{Mutex, MutexGuard};
pub use crate::schedule::{DEADLOCK_CHECK_INTERVAL, Marks};
