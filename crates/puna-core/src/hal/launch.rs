//! A kernel launch as a stream gets it, and how a kernel reports its failure.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Address, Function};
use crate::{Error, ErrorKind, Pod};

/// Where the first kernel to fail on a stream says so.
///
/// A failing thread swaps `ticket` from zero to its launch's ticket, atomically. The thread that
/// succeeds stores the other fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AbortRecord {
    /// Names the launch. Zero until one fails.
    pub ticket: u32,
    /// An index into the launch's abort sites.
    pub site: u32,
    /// Figures for the site's message.
    pub values: [u64; 2],
}

/// The `u32` words of device memory that each stream lends to its kernels. They start as zeros.
///
/// Words 0 and 1 tell later kernels of a failure, since the [`AbortRecord`] may be slow to read. A launch
/// is told its `turn`, which is 0 or 1, and sets that word if it fails. The turn changes just before each
/// [guarded](NativeLaunch::is_guarded) launch, which reads the other word, and if that is set, sets its
/// own and ends. So no launch reads a word that it may write, and all its threads see the same.
///
/// A kernel may use the other words as it likes, and leaves them zero.
pub const SCRATCH_WORDS: usize = 512;

/// A place in a kernel that can fail the launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbortSite {
    /// What happened.
    pub message: String,
    /// What to call each of the record's values, for those that mean something here.
    pub value_names: &'static [&'static str],
    /// The kernel's source file.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
}

impl AbortSite {
    /// In a message, stands for the record's next value. It is a private-use character.
    pub const UNSIGNED: char = '\u{e000}';
    /// Like [`UNSIGNED`](Self::UNSIGNED), for a value in two's complement.
    pub const SIGNED: char = '\u{e001}';

    /// The message, with the record's values.
    pub fn text(&self, values: [u64; 2]) -> String {
        let mut text = self.message.clone();
        for value in values {
            let Some(mark) = text.chars().find(|c| [Self::UNSIGNED, Self::SIGNED].contains(c))
            else {
                break;
            };
            let value =
                if mark == Self::SIGNED { value.cast_signed().into() } else { value.into() };
            text = text.replacen(mark, &i128::to_string(&value), 1);
        }
        let named = self.value_names.iter().zip(values);
        text.extend(named.map(|(name, value)| format!(", {name} {value}")));
        text
    }

    /// The error of a launch of `kernel` that failed here, worded alike for every engine.
    pub fn error(&self, kernel: &str, values: [u64; 2]) -> Error {
        let Self { file, line, .. } = self;
        let text = format!("kernel `{kernel}` failed at {file}:{line}: {}", self.text(values));
        Error::new(ErrorKind::KernelAborted, text)
    }
}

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
    /// Whether the kernel must not run on what a failed one left unwritten. It looks for an earlier
    /// failure on its own stream, and core holds it until work on other streams is known to be good.
    pub is_guarded: bool,
    /// Whether the kernel uses the stream's [scratch words](SCRATCH_WORDS) for ends of its own.
    pub uses_scratch: bool,
}

impl NativeLaunch {
    /// Whether the kernel takes the arguments that the [stream adds](super::Stream::launch).
    #[inline]
    pub fn takes_stream_state(&self) -> bool {
        !self.abort_sites.is_empty() || self.is_guarded || self.uses_scratch
    }
}

impl fmt::Debug for NativeLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}<<<{:?}, {:?}>>>", self.name, self.grid, self.block)
    }
}
