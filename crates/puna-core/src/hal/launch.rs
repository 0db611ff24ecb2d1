//! A kernel launch as a stream gets it.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{AbortSite, Address, Function};

/// The `u32` words of device memory that each stream lends to its kernels. They start as zeros.
///
/// They tell later kernels of a failure, since the [record](super::AbortRecord) may be slow to read. A launch
/// is told its `turn`, which is 0 or 1, and sets that word if it fails. The turn changes just before each
/// [guarded](NativeLaunch::is_guarded) launch, which reads the other word, and if that is set, sets its
/// own and ends. So no launch reads a word that it may write, and all its threads see the same. After the
/// first failure, each launch finds its own word set, and so leaves the record alone.
pub const SCRATCH_WORDS: usize = 2;

/// One argument of a native kernel.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// A pointer, which is null for [`Address::NULL`]. OpenCL passes `host` as a shared virtual
    /// memory pointer if it is set, and otherwise the whole `cl_mem`, whatever the offset.
    Memory(Address),
    /// A value, with no particular alignment.
    Value(&'a [u8]),
}

/// The arguments of a native kernel, stored without allocating unless they are many.
#[derive(Clone, Debug, Default)]
pub struct Args {
    slots: SmallVec<[ArgSlot; 16]>,
    bytes: SmallVec<[u8; 192]>,
}

#[derive(Clone, Copy, Debug)]
enum ArgSlot {
    Memory(Address),
    Value { start: usize, end: usize },
}

impl Args {
    /// Appends `count` null pointers, for a caller that then sets each.
    #[inline]
    pub fn push_nulls(&mut self, count: usize) {
        self.slots.extend(std::iter::repeat_n(ArgSlot::Memory(Address::NULL), count));
    }

    /// Makes the argument at `position` a pointer.
    #[inline]
    pub fn set_memory(&mut self, position: usize, address: Address) {
        self.slots[position] = ArgSlot::Memory(address);
    }

    /// Makes the argument at `position` a value, given as its bytes.
    #[inline]
    pub fn set_value(&mut self, position: usize, value: &[u8]) {
        self.slots[position] = self.keep(value);
    }

    /// The bytes of the value at `position`. A pointer has none.
    pub fn value_mut(&mut self, position: usize) -> &mut [u8] {
        match self.slots[position] {
            ArgSlot::Memory(_) => &mut [],
            ArgSlot::Value { start, end } => &mut self.bytes[start..end],
        }
    }

    /// Appends a pointer.
    #[inline]
    pub fn push_memory(&mut self, address: Address) {
        self.slots.push(ArgSlot::Memory(address));
    }

    /// Appends a value, given as its bytes.
    #[inline]
    pub fn push_value(&mut self, value: &[u8]) {
        let slot = self.keep(value);
        self.slots.push(slot);
    }

    #[inline]
    fn keep(&mut self, value: &[u8]) -> ArgSlot {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(value);
        ArgSlot::Value { start, end: self.bytes.len() }
    }

    /// The arguments in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Arg<'_>> {
        self.slots.iter().map(|slot| match *slot {
            ArgSlot::Memory(address) => Arg::Memory(address),
            ArgSlot::Value { start, end } => Arg::Value(&self.bytes[start..end]),
        })
    }
}

/// The extents of a launch, slowest first.
pub type RangeExtents = SmallVec<[usize; 3]>;

/// A kernel launch for a driver's stream.
#[derive(Clone)]
pub struct NativeLaunch {
    /// The kernel's name, for errors and traces.
    pub name: &'static str,
    /// The kernel, built for the queue's device.
    pub function: Arc<dyn Function>,
    /// Blocks in x, y and z: none zero, all within the device's limits.
    pub grid: [usize; 3],
    /// Threads of each block in x, y and z: none zero, together within the function's limit.
    pub block: [usize; 3],
    /// Shared memory beyond what the kernel declares. OpenCL passes it, unless it is zero, as a
    /// `local` pointer after `args`.
    pub dynamic_shared_bytes: usize,
    /// The kernel's arguments, less those that the [stream adds](super::Stream::launch).
    pub args: Args,
    /// Where the kernel can fail.
    pub abort_sites: &'static [AbortSite],
    /// The extents of the launch's range, within which a failure names its item. Empty if it cannot fail.
    pub range: RangeExtents,
    /// Whether the kernel must not run on what a failed one left unwritten. It looks for an earlier
    /// failure on its own stream, and core holds it until work on other streams is known to be good.
    pub is_guarded: bool,
}

impl NativeLaunch {
    /// A launch with no arguments yet, of a kernel that takes nothing from its stream.
    pub fn plain(
        name: &'static str,
        function: Arc<dyn Function>,
        grid: [usize; 3],
        block: [usize; 3],
    ) -> Self {
        Self {
            name,
            function,
            grid,
            block,
            dynamic_shared_bytes: 0,
            args: Args::default(),
            abort_sites: &[],
            range: RangeExtents::new(),
            is_guarded: false,
        }
    }

    /// Whether the kernel takes the arguments that the [stream adds](super::Stream::launch).
    #[inline]
    pub fn takes_stream_state(&self) -> bool {
        !self.abort_sites.is_empty() || self.is_guarded
    }
}

impl fmt::Debug for NativeLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}<<<{:?}, {:?}>>>", self.name, self.grid, self.block)
    }
}
