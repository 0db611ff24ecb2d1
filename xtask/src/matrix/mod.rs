//! Builds and checks across back ends, none of which needs a card.

mod builds;
mod kernels;
mod link;

use clap::ValueEnum;
use xshell::Shell;

use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum MatrixStep {
    /// Build each feature alone, all together, and each published crate alone.
    Builds,
    /// Build every back end with `panic = "abort"`, and run with every driver hidden.
    NoDriver,
    /// Link to NVIDIA's stub and the system's libamdhip64, and run against them.
    Link,
    /// Compile every conformance kernel with the real NVRTC, for sm_75 and sm_90.
    Nvrtc,
    /// Compile every conformance kernel with the real hiprtc, for gfx90a.
    Hiprtc,
}

/// Runs the chosen steps, or all if there are none.
pub fn run(shell: &Shell, steps: &[MatrixStep]) -> anyhow::Result<()> {
    let wanted = |step: MatrixStep| steps.is_empty() || steps.contains(&step);
    let workspace = Workspace::read(shell)?;
    if wanted(MatrixStep::Builds) {
        builds::run(shell, &workspace)?;
    }
    if wanted(MatrixStep::NoDriver) {
        builds::start_with_no_driver(shell, &workspace)?;
    }
    if wanted(MatrixStep::Link) {
        link::run(shell, &workspace)?;
    }
    if wanted(MatrixStep::Nvrtc) || wanted(MatrixStep::Hiprtc) {
        let dumped = kernels::Dumped::by_the_suite(shell, &workspace)?;
        if wanted(MatrixStep::Nvrtc) {
            dumped.compile_with_nvrtc()?;
        }
        if wanted(MatrixStep::Hiprtc) {
            dumped.compile_with_hiprtc()?;
        }
    }
    Ok(())
}
