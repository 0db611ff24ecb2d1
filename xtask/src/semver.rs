//! The published libraries, compared with each release by `cargo-semver-checks`.

use xshell::{Shell, cmd};

use crate::release::RELEASES;
use crate::workspace::Workspace;

/// It reads rustdoc's unstable JSON, so a newer toolchain may need a newer version.
const VERSION: &str = "0.51.0";

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let current = Workspace::read(shell)?;
    let tools = current.target_folder().join("tools");
    // A debug build of the tool checks a library in under a second, and installs much sooner.
    cmd!(
        shell,
        "cargo install --locked --debug --version {VERSION} --root {tools} cargo-semver-checks"
    )
    .env("CARGO_PROFILE_DEV_DEBUG", "false")
    .run()?;
    // It would otherwise build the dependencies afresh for each library. A shared target folder will not
    // do: the release's rustdoc output would overwrite the current one, which Cargo would take as fresh.
    let _builds = shell.push_env("CARGO_BUILD_BUILD_DIR", current.target_folder().join("semver"));
    for release in RELEASES {
        let folder = release.unpack(shell, &current)?;
        let released = {
            let _folder = shell.push_dir(&folder);
            Workspace::read(shell)?
        };
        let libraries = released.published_libraries().into_iter();
        // `minor` allows additions and deprecations and no more, whatever the version numbers are.
        cmd!(shell, "{tools}/bin/cargo-semver-checks semver-checks --baseline-root {folder}")
            .args(["--all-features", "--release-type", "minor"])
            .args(libraries.map(|name| format!("--package={name}")))
            .run()?;
    }
    Ok(())
}
