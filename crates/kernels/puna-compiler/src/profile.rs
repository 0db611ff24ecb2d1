//! What the compiler is told about a device, and about the launches that its output is for.

use crate::analysis::Summary;
use crate::print::Spelling;

/// The facts about a device that decide a kernel's code. Passes ask these, and never which API it is.
#[derive(Clone, Copy, Debug)]
pub struct DeviceProfile {
    /// How the printer spells things.
    pub dialect: &'static Spelling,
    /// The most threads that a block may have.
    pub most_threads: usize,
    /// The threads of a warp, if they can exchange values by shuffles.
    pub shuffle_width: Option<usize>,
    /// The shared memory of one block.
    pub shared_bytes: usize,
    /// The most bytes of variables that the threads of one block can have together.
    pub private_bytes_per_block: usize,
    /// Whether a `volatile` load or store counts as atomic. A device that looks for races may not agree.
    pub has_atomic_volatile: bool,
    /// Whether the driver may run a block as a loop over its threads, and vectorise that. Packs and
    /// unrolled turns would get in its way.
    pub may_loop_over_threads: bool,
    /// Whether the device is a CPU, which runs few threads at a time.
    pub is_cpu: bool,
    /// Whether indices are best as wide as addresses, since the driver only then sees that threads read neighbours.
    pub prefers_wide_indices: bool,
}

impl DeviceProfile {
    /// The items that a thread of a kernel takes at once, if it takes several.
    #[inline]
    pub fn pack(&self, summary: &Summary) -> Option<usize> {
        summary.pack.filter(|_| !self.may_loop_over_threads)
    }
}

/// How threads find their work. Each is compiled when a launch first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The grid covers the launch, and indices have 32 bits.
    Direct,
    /// The grid strides over the launch.
    Striding,
    /// The grid strides, and indices have 64 bits.
    Wide,
}
