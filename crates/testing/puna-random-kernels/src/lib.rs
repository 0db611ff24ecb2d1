//! Random kernels, compiled as plain Rust: the reference that `puna-kernel-tests` holds each device to.
//!
//! The build script writes the kernels. This crate compiles their text without puna, over small stand-ins for
//! the parameter types, and the workspace's profiles build it without overflow checks, so that integers wrap.
//! [`marked_source!`] names the same text with puna's attributes.

mod failure;
mod frame;
mod fused;
mod parameters;
mod parts;
mod problem;
mod sample;
mod warps;

pub use failure::ItemFailure;
pub use parts::Pieces;
pub use plain::CASES;
pub use problem::{Border, Grid, Problem};
pub use sample::{Sample, bits};

include!(concat!(env!("OUT_DIR"), "/export.rs"));

#[allow(
    warnings,
    arithmetic_overflow,
    unconditional_panic,
    clippy::all,
    reason = "the code is random"
)]
mod plain {
    use crate::frame::*;
    use crate::fused::*;
    use crate::parameters::*;
    use crate::parts::*;
    use crate::*;
    include!(concat!(env!("OUT_DIR"), "/plain.rs"));
}

/// The name of each parameter that a kernel writes, and the [`bits`] of its elements.
pub type Written = Vec<(&'static str, Vec<u64>)>;

/// What a kernel is meant to test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The language. Its argument `program` chooses among three long programs, of which the first may fail.
    Programs,
    /// Phases, shared storage and scans.
    Frames,
    /// The paths for kernels that do little but move memory, such as a GPU's packs.
    Light,
    /// The CPU's grouped form, and `fuse`. Its argument `program` is [`RISKS`] times the number of an item, plus the
    /// number of a place at which that item fails if it gets there.
    Groups,
    /// The same in a frame's phase.
    GroupedPhases,
    /// Items that walk their parts. Its argument `program` chooses the lengths of those, or is [`FAILING`].
    Lines,
    /// The same for frames: phases over ranges, shared atomics and warps.
    Ranges,
}

/// The `program` with which a kernel reads past the end of its part.
pub const FAILING: u32 = 4;

/// How many numbers the places have at which a grouped kernel can fail. None has the number zero.
pub const RISKS: u32 = 4;

/// One random kernel.
#[derive(Debug)]
pub struct Case {
    /// What it was generated from. Its module is `seed_N`.
    pub seed: u64,
    /// What it tests.
    pub purpose: Purpose,
    /// The rank of its launches: 1 or 2.
    pub rank: usize,
    /// Whether it has a `Sum`, a `Min` or `Max`, a `Reduce`, and `Bins`.
    pub has_reductions: bool,
    /// Whether it has a `Window`.
    pub has_window: bool,
    /// Runs it as plain Rust. If items panic, the error holds the failure of each.
    pub run: fn(&Problem) -> Result<Written, Vec<ItemFailure>>,
}
