//! Changes to the IR that only a driver's device needs.

mod copies;
pub(crate) mod lifetimes;
mod nesting;
pub(crate) mod stops;

use super::Kernel;

/// The kernel as a driver's device runs it.
pub(crate) fn for_drivers(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    copies::run(&mut kernel);
    stops::run(&mut kernel);
    nesting::run(&mut kernel);
    kernel
}
