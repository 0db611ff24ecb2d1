//! An archive that checks and benchmarks a machine that has a card and no Rust.

use anyhow::ensure;
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const PACKAGES: [&str; 2] = ["puna-cli", "puna-bench"];
const ARCHIVE: &str = "bundle/puna.tar.gz";
const MOST_BYTES: u64 = 30 << 20;

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    let mut binaries = Vec::new();
    for package in PACKAGES {
        binaries.extend(workspace.binaries(package)?);
    }
    let packages = PACKAGES.map(|package| format!("--package={package}"));
    cmd!(shell, "cargo build --release --all-features {packages...}").run()?;

    shell.remove_path("bundle")?;
    let (built, folder) =
        (workspace.target_folder().join("release"), shell.create_dir("bundle/puna")?);
    for binary in &binaries {
        cmd!(shell, "strip -o {folder}/{binary} {built}/{binary}").run()?;
    }
    cmd!(shell, "install -m 755 xtask/bundle/run.sh {folder}").run()?;
    cmd!(shell, "cp LICENSE-APACHE LICENSE-MIT {folder}").run()?;

    cmd!(shell, "tar -czf {ARCHIVE} -C bundle puna").run()?;

    let bytes = shell.current_dir().join(ARCHIVE).metadata()?.len();
    let mebibytes = bytes as f64 / f64::from(1 << 20);
    ensure!(
        bytes < MOST_BYTES,
        "{ARCHIVE} has {mebibytes:.1} MiB, and must stay under {}",
        MOST_BYTES >> 20
    );
    println!(
        "{ARCHIVE} has {mebibytes:.1} MiB. Unpack it on the other machine, and run puna/run.sh"
    );
    Ok(())
}
