//! The heat example over MPI, which must give one answer on any number of ranks.

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const MANIFEST: &str = "crates/puna/examples/heat-mpi/Cargo.toml";

/// For Open MPI: as any user, with more ranks than cores, and within this machine.
const LAUNCH: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 300 \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1";

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let target = Workspace::read(shell)?.target_folder();
    let _target = shell.push_env("CARGO_TARGET_DIR", &target);
    cmd!(shell, "cargo fmt --manifest-path {MANIFEST} --check").run()?;
    cmd!(shell, "cargo build --manifest-path {MANIFEST} --features opencl").run()?;

    // Neither two nor four ranks divide these rows evenly.
    let (program, problem) = (target.join("debug/heat-mpi"), ["--size", "51", "--steps", "100"]);
    for api in ["host", "opencl"] {
        let checksum_on = |ranks: &str| -> anyhow::Result<String> {
            let launch = LAUNCH.split_whitespace();
            let mpirun = cmd!(shell, "mpirun {launch...} -n {ranks} {program} {problem...}");
            let output = mpirun.env("PUNA_DEVICE", api).read()?;
            println!("{output}\n");
            let line = output.lines().find(|line| line.starts_with("checksum"));
            Ok(line.context("rank 0 printed no checksum")?.to_owned())
        };
        let alone = checksum_on("1")?;
        for ranks in ["2", "4"] {
            ensure!(checksum_on(ranks)? == alone, "on {api}, {ranks} ranks differ from one");
        }
    }
    Ok(())
}
