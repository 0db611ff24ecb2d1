//! All that the kinds of C spell differently. `cuda.rs`, `hip.rs` and `opencl.rs` each fill it in.

use crate::ir::{AtomicOp, GridQuery, Scalar};

/// Pairs are for numbers of 32 and of 64 bits. A word that may be empty has its own space after it.
#[derive(Debug)]
pub struct Spelling {
    /// For a file of the source.
    pub extension: &'static str,
    /// The lines that make a feature available, if it needs any.
    pub(super) enable_f64: &'static str,
    pub(super) enable_wide_atomics: &'static str,
    /// The integer of 64 bits, and the suffix of its unsigned literals.
    pub(super) long: &'static str,
    pub(super) long_suffix: &'static str,

    /// What comes before the kernel's name, given the most threads in a block.
    pub(super) kernel_head: fn(usize) -> String,
    /// What comes before a helper function, a shared array and a constant.
    pub(super) inline: &'static str,
    pub(super) shared: &'static str,
    pub(super) constant: &'static str,
    pub(super) restrict: &'static str,
    /// What comes before the type that a pointer leads to, in either memory.
    pub(super) to_global: &'static str,
    pub(super) to_shared: &'static str,

    pub(super) barrier: &'static str,
    pub(super) fence: &'static str,
    pub(super) position: fn(GridQuery, usize) -> String,
    /// The start of a call that takes a `u32` and a distance, if there are shuffles.
    pub(super) shuffle_up: Option<&'static str>,
    /// The same for a call that takes a lane.
    pub(super) shuffle: Option<&'static str>,
    /// And for one that takes a truth, and gives a bit for each lane.
    pub(super) ballot: Option<&'static str>,
    /// The declaration of `sized`, the shared memory that a launch adds, and whether that is a parameter.
    pub(super) sized_memory: (&'static str, bool),

    /// A call of the maths library's function of this name, for a float type.
    pub(super) math: fn(&str, Scalar, &[String]) -> String,
    /// From `u32` and `i64`, and back.
    pub(super) float_from_bits: [&'static str; 2],
    pub(super) float_to_bits: [&'static str; 2],
    pub(super) count_ones: [&'static str; 2],
    pub(super) leading_zeros: [&'static str; 2],
    /// The dialect's own function for an atomic operation, if it has one.
    pub(super) atomic: fn(AtomicOp, Scalar) -> Option<NativeAtomic>,
    /// Whether its function that adds an `f32` to global memory may take subnormals for zero.
    pub(super) flushes_atomic_sums: bool,
}

pub(super) struct NativeAtomic {
    pub function: String,
    /// The type to call it with, which has the same size.
    pub ty: Scalar,
    /// A condition of the preprocessor under which the device lacks it after all.
    pub unless: Option<&'static str>,
}

/// The member of a pair that suits `ty`.
pub(super) fn for_size(pair: [&'static str; 2], ty: Scalar) -> &'static str {
    pair[usize::from(ty.size() == 8)]
}
