//! Questions about a kernel, which change nothing.

mod lifetimes;
mod locality;
mod members;
mod summary;
mod updates;
mod variation;

pub use lifetimes::{Lifetime, Lifetimes, PrivateBytes, SMALL_BYTES, WholeCopy, whole_copy};
pub use summary::{PACK_BYTES, Summary, is_hazard};
pub use variation::{RisingPosition, Variation, Variations};
