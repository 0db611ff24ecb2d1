//! The vendors' packages, which are fetched into the target folder once.

use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

/// Installs `packages` from conda-forge, with `folder` as their prefix.
pub fn conda(shell: &Shell, folder: PathBuf, packages: &[&str]) -> anyhow::Result<PathBuf> {
    once(shell, folder, packages, |folder| {
        cmd!(shell, "micromamba --version").quiet().read().with_context(|| {
            format!(
                "install `micromamba`, which fetches {} from conda-forge",
                packages.join(" and ")
            )
        })?;
        let create = cmd!(shell, "micromamba create --yes --quiet --prefix {folder}");
        Ok(create.args(["--channel", "conda-forge"]).args(packages).run()?)
    })
}

/// Unpacks Python wheels into `folder`.
pub fn wheels(shell: &Shell, folder: PathBuf, packages: &[&str]) -> anyhow::Result<PathBuf> {
    once(shell, folder, packages, |folder| {
        cmd!(shell, "python3 -m pip install --quiet --no-deps --target {folder} {packages...}")
            .run()
            .with_context(|| format!("Python's pip is missing, or cannot fetch {packages:?}"))
    })
}

/// Starts afresh unless an earlier run finished with the same packages.
fn once(
    shell: &Shell,
    folder: PathBuf,
    packages: &[&str],
    install: impl FnOnce(&Path) -> anyhow::Result<()>,
) -> anyhow::Result<PathBuf> {
    let (receipt, list) = (folder.join("fetched.txt"), packages.join("\n"));
    if !shell.read_file(&receipt).is_ok_and(|fetched| fetched == list) {
        shell.remove_path(&folder)?;
        install(&folder)?;
        shell.write_file(receipt, list)?;
    }
    Ok(folder)
}
