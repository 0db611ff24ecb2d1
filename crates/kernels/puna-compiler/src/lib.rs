//! puna's kernel compiler: data in, data out. It knows no device, queue or driver.
//!
//! `puna-kernel` is its only user, and nothing here is covered by the compatibility promise.

#![doc(hidden)]
#![deny(unsafe_code)]

pub mod emit;
pub mod input;
pub mod ir;
pub mod lower;
pub mod messages;
pub mod passes;
