//! Building in the combinations that a workspace build hides, since it unifies features.

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const DRIVERS: [&str; 6] = [
    "libcuda.so.1",
    "libamdhip64.so.5",
    "libamdhip64.so.6",
    "libamdhip64.so.7",
    "libOpenCL.so",
    "libOpenCL.so.1",
];

pub fn run(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    for feature in [""].into_iter().chain(workspace.features("puna")?) {
        cmd!(shell, "cargo build --package puna --no-default-features --features {feature}")
            .run()?;
    }
    cmd!(shell, "cargo build --package puna --all-features").run()?;
    for package in workspace.published() {
        cmd!(shell, "cargo build --package {package}").run()?;
    }
    Ok(())
}

/// Builds with `panic = "abort"`, to show that puna handles a missing driver without catching a panic.
pub fn start_with_no_driver(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    let target = workspace.target_folder().join("matrix/abort");
    cmd!(shell, "cargo build --package puna-cli --all-features --target-dir {target}")
        .env("CARGO_PROFILE_DEV_PANIC", "abort")
        .run()?;

    // The loader stops at the first file of a name, so empty ones hide what is installed.
    let hidden = target.join("no-drivers");
    for library in DRIVERS {
        shell.write_file(hidden.join(library), "")?;
    }
    let _variables = [
        shell.push_env("LD_LIBRARY_PATH", &hidden),
        shell.push_env("PUNA_DEVICE", ""),
        shell.push_env("PUNA_REQUIRE", ""),
    ];
    let listing = cmd!(shell, "{target}/debug/puna ls").read()?;
    println!("{listing}");
    ensure!(listing.starts_with("host:0"), "the CPU is missing");
    for api in ["cuda", "hip", "opencl"] {
        ensure!(listing.contains(&format!("{api}: no devices, because ")), "{api} gives no reason");
    }
    // Only some scenarios run, since under `panic = "abort"` a kernel that fails on the CPU ends the process.
    cmd!(shell, "{target}/debug/puna check in_flight::").run()?;
    Ok(())
}
