//! Kernels: built by the host's C++ compiler, and run a thread at a time.

pub(crate) mod compiler;
pub(crate) mod grid;
pub(crate) mod image;
pub(crate) mod object;
mod rewrite;
