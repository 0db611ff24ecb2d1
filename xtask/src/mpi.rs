//! The heat example over MPI, as it is and as each release had it. Any number of ranks must give one answer.

use std::path::Path;

use anyhow::{Context, ensure};
use regex_lite::{NoExpand, Regex};
use xshell::{Shell, cmd};

use crate::release::RELEASES;
use crate::workspace::Workspace;

const MANIFEST: &str = "crates/puna/examples/heat-mpi/Cargo.toml";

/// For Open MPI: as any user, with more ranks than cores, and within this machine.
const LAUNCH: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 300 \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1";

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    let target = workspace.target_folder();
    let _target = shell.push_env("CARGO_TARGET_DIR", &target);
    cmd!(shell, "cargo fmt --manifest-path {MANIFEST} --check").run()?;
    compare_ranks(shell, Path::new(MANIFEST), &target)?;

    let dependency = format!("puna.path = {:?}", workspace.folder("puna")?);
    for release in RELEASES {
        let manifest =
            release.unpack(shell, &workspace)?.join(release.mpi_example).join("Cargo.toml");
        let text = shell.read_file(&manifest)?.replace("[workspace]", "");
        let text = Regex::new("(?m)^puna = .*")?.replace(&text, NoExpand(&dependency));
        shell.write_file(&manifest, format!("[workspace]\n{text}"))?;
        shell.copy_file(
            Path::new(MANIFEST).with_extension("lock"),
            manifest.with_extension("lock"),
        )?;
        compare_ranks(shell, &manifest, &target)
            .with_context(|| format!("the example of release {} fails", release.name()))?;
    }
    Ok(())
}

fn compare_ranks(shell: &Shell, manifest: &Path, target: &Path) -> anyhow::Result<()> {
    cmd!(shell, "cargo build --manifest-path {manifest} --features opencl").run()?;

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
