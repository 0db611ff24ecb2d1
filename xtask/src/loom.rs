//! Models of the real scheduler, allocator and CPU pool, under the interleavings that loom finds.

use xshell::{Shell, cmd};

use crate::workspace::Workspace;

pub fn run(shell: &Shell, filters: &[String]) -> anyhow::Result<()> {
    let folder = Workspace::read(shell)?.target_folder().join("loom");
    for suite in [["--package=puna-core", "--test=schedule"], ["--package=puna-host", "--lib"]] {
        cmd!(shell, "cargo test {suite...} --target-dir {folder}")
            .args(["--", "--nocapture", "--test-threads=1"])
            .args(filters)
            .env("RUSTFLAGS", "--cfg loom")
            // Each model runs many thousands of times.
            .env("CARGO_PROFILE_DEV_OPT_LEVEL", "1")
            .run()?;
    }
    Ok(())
}
