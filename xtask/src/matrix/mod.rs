//! Builds and checks across back ends, none of which needs a card.

mod builds;
mod cross;
mod drivers;
mod fetch;
mod kernels;
mod link;
mod sass;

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
    /// Compile every conformance kernel with NVRTC 11, 12 and 13, for sm_50 to sm_120.
    Nvrtc,
    /// Compile every conformance kernel with the system's hiprtc for gfx90a, and with hiprtc 6 for gfx942 and gfx1100.
    Hiprtc,
    /// Hold the machine code of the benchmark and algorithm kernels for sm_90 to its ceilings.
    Sass,
    /// Run the suite and the random kernels on Intel's OpenCL runtime and on PoCL 7, in one process.
    Drivers,
    /// Check the build for Arm Linux, Windows and macOS, and run the CPU's suite on an emulated Arm.
    Cross,
}

/// Runs the chosen steps, or all if there are none.
pub fn run(shell: &Shell, steps: &[MatrixStep], is_quick: bool) -> anyhow::Result<()> {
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
        let dumped = kernels::Dumped::by_test(shell, &workspace, "conformance", "")?;
        if wanted(MatrixStep::Nvrtc) {
            dumped.compile_with_nvrtc(is_quick)?;
        }
        if wanted(MatrixStep::Hiprtc) {
            dumped.compile_with_hiprtc(is_quick)?;
        }
    }
    if wanted(MatrixStep::Sass) {
        sass::run(shell, &workspace)?;
    }
    if wanted(MatrixStep::Drivers) {
        drivers::run(shell, &workspace)?;
    }
    if wanted(MatrixStep::Cross) {
        cross::run(shell, &workspace)?;
    }
    Ok(())
}
