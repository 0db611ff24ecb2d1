//! Parallel algorithms for every puna device, written in its kernel language.
//!
//! Each is a method of [`QueueAlgorithmsExt`] that queues kernels and returns. Its result stays on the device,
//! for the next kernel or for a download. Operators and functions are small structs, so they can carry
//! parameters.
//!
//! ```
//! use puna::algorithms::{Plus, QueueAlgorithmsExt};
//!
//! let queue = puna::default_device()?.queue()?;
//! let counts = queue.upload(&[3, 1, 4, 1])?;
//! let mut offsets = queue.alloc_like(&counts)?;
//! queue.exclusive_scan(&counts, &mut offsets, 0, Plus)?;
//! assert_eq!(queue.download(&offsets)?, [0, 3, 4, 8]);
//! # puna::Result::<()>::Ok(())
//! ```

mod chunks;
mod compact;
mod elementwise;
mod even_bins;
mod extreme;
mod function;
mod group;
mod integer_bins;
mod lengths;
mod parameter;
mod prepare;
mod queue;
mod reduce;
mod runs;
mod scan;
mod search;
mod segmented;
mod segments;
mod sort;
mod unique;

pub use function::{Maximum, Minimum, Operator, Plus, Times, Transform};
pub use parameter::Reduce;
pub use prepare::{DeviceAlgorithmsExt, Preparation};
pub use queue::QueueAlgorithmsExt;

/// The elements that one item combines on the CPU, where a single loop overlaps its loads with its arithmetic, and that
/// a frame of `copy_if` takes on any device.
const TILE: usize = 1024;

fn is_on_cpu(queue: &puna_core::Queue) -> bool {
    queue.device().runs_on_host()
}
