//! What puna is timed against.

mod array;
pub mod cub;
pub mod cuda;
pub mod opencl;
pub mod openmp;

pub use array::Array;
