//! What puna is timed against.

mod array;
pub mod cuda;
pub mod openmp;

pub use array::Array;
