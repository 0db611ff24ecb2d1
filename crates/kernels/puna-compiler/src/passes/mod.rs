//! Changes to the IR that only a driver's device needs.

mod copies;
pub mod lifetimes;
mod nesting;
pub mod stops;

use crate::ir::Kernel;

/// The kernel as a driver's device runs it.
pub fn for_drivers(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    copies::run(&mut kernel);
    stops::run(&mut kernel);
    nesting::run(&mut kernel);
    kernel
}
