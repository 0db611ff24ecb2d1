//! Random programs at length, in a release build.

use xshell::{Shell, cmd};

use crate::workspace::Workspace;

pub fn run(shell: &Shell, arguments: &[String]) -> anyhow::Result<()> {
    let built = Workspace::read(shell)?.target_folder().join("release");
    cmd!(shell, "cargo build --release --package puna-stress --package puna-cli").run()?;
    cmd!(shell, "{built}/puna-stress random {arguments...}").run()?;
    // A size that overflows unnoticed panics in a debug build, and wraps around only in a release build.
    cmd!(shell, "{built}/puna check overflowing_sizes").run()?;
    Ok(())
}
