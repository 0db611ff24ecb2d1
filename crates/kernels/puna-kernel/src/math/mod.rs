//! The maths functions of the CPU, written so that a loop around them vectorises.
//!
//! A call to the C library stops LLVM from vectorising, and so does most use of a table. So each
//! function here is inlined arithmetic, in which every `if` can become a select. A vector pays for
//! both sides of each, which is why special values mostly flow through the ordinary path.
//!
//! Only correctly rounded operations are used, so the results do not depend on the instruction set
//! or the build profile. `docs/maths.md` gives the error bounds.

mod arc;
mod erf;
mod exp;
mod fitted;
mod log;
mod power;
mod real;
#[cfg(test)]
mod tests;
pub mod trig;

pub use arc::{acos, asin, atan, atan2};
pub use erf::{erf, erfc};
pub use exp::{cosh, exp, exp_m1, exp2, sinh, tanh};
pub use log::{acosh, asinh, atanh, ln, ln_1p, log2, log10};
pub use power::{cbrt, hypot, powf, rsqrt};
