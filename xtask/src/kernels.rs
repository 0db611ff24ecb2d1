//! The checks of the kernel language that need a tool, a release build or minutes.

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

/// Where Debian installs Oclgrind's OpenCL library.
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";
/// The groups of scenarios that launch kernels.
const GROUPS: [&str; 6] =
    ["kernels::", "algorithms::", "reducing::", "maths::", "random::", "interop::modules::"];

pub fn fuzz(shell: &Shell, seed: u64, kernels: u64) -> anyhow::Result<()> {
    for profile in ["dev", "release"] {
        cmd!(shell, "cargo test --profile {profile} --package puna-kernel-tests --test kernels")
            .env("PUNA_FUZZ_SEED", seed.to_string())
            .env("PUNA_FUZZ_KERNELS", kernels.to_string())
            .env("PUNA_REQUIRE", "opencl")
            .run()?;
    }
    Ok(())
}

pub fn huge(shell: &Shell, devices: &[String]) -> anyhow::Result<()> {
    Ok(cmd!(shell, "cargo run --release --package puna-kernel-tests -- {devices...}").run()?)
}

pub fn oclgrind(shell: &Shell) -> anyhow::Result<()> {
    let library = shell.var_os("OPENCL_DYLIB_PATH").unwrap_or_else(|| OCLGRIND.into());
    let log = shell.create_dir(Workspace::read(shell)?.target_folder())?.join("oclgrind.log");
    for group in GROUPS {
        shell.remove_path(&log)?;
        // `--workspace` reuses the build of `cargo test --workspace`.
        cmd!(shell, "cargo test --quiet --workspace --test suite -- {group}")
            .env("OPENCL_DYLIB_PATH", &library)
            .env("OCLGRIND_DATA_RACES", "1")
            .env("OCLGRIND_LOG", &log)
            // Oclgrind's optimiser produces intrinsics that its own interpreter cannot run.
            .env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable")
            .env("PUNA_DEVICE", "opencl")
            .env("PUNA_REQUIRE", "opencl")
            .run()
            .context("a scenario failed, or Debian's `oclgrind` is missing")?;
        // Oclgrind reports races and stray accesses only in its log, and not in the exit code.
        let findings = shell.read_file(&log).context("the OpenCL library was not Oclgrind")?;
        ensure!(findings.is_empty(), "Oclgrind found faults in `{group}`:\n{findings}");
    }
    Ok(())
}
