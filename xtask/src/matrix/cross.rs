//! Other processors and operating systems.
//!
//! Their standard libraries are built from source, so this needs no `rustup` and adds nothing to the toolchain.

use anyhow::Context;
use xshell::{Cmd, Shell, cmd};

use super::fetch;
use crate::workspace::Workspace;

const ARM_LINUX: &str = "aarch64-unknown-linux-gnu";
const TARGETS: [&str; 3] = [ARM_LINUX, "x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn run(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    for tool in ["aarch64-linux-gnu-gcc", "qemu-aarch64"] {
        (cmd!(shell, "{tool} --version").quiet().read())
            .with_context(|| format!("`{tool}` is missing: on Debian, run `ci/install deep`"))?;
    }
    let folder = workspace.target_folder().join("matrix");
    let rustc = cmd!(shell, "rustc --version").quiet().read()?;
    let version = rustc.split(' ').nth(1).context("rustc gave no version")?;
    let source = fetch::conda(shell, folder.join("rust-src"), &[&format!("rust-src={version}")])?;
    let cargo = |subcommand: &str| -> Cmd<'_> {
        cmd!(shell, "cargo {subcommand} --quiet -Zbuild-std --target-dir {folder}/cross")
            .env("RUSTC_BOOTSTRAP", "1")
            // Cargo has no other way to name a source outside the toolchain.
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", source.join("lib/rustlib/src/rust/library"))
    };

    // The `puna` command needs every published crate.
    cargo("check")
        .args(TARGETS.map(|target| format!("--target={target}")))
        .args(["--package=puna-cli", "--features=gpu"])
        .run()?;

    cargo("test")
        .args(["--target", ARM_LINUX, "--package=puna-conformance", "--test=suite"])
        // Only an optimised build runs items in groups.
        .arg("--config=profile.dev.opt-level=1")
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
        .env(
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        )
        .env("PUNA_DEVICE", "host")
        .env("PUNA_REQUIRE", "host")
        .run()?;
    Ok(())
}
