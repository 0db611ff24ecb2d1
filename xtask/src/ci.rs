//! Everything that must pass before a change lands.

use xshell::{Shell, cmd};

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    // The commands below enable every back end, so only these build `puna` with its default features, and with no
    // binding crates.
    cmd!(shell, "cargo check").run()?;
    cmd!(shell, "cargo check --features gpu").run()?;
    cmd!(shell, "cargo clippy --workspace --all-features --all-targets -- -D warnings").run()?;
    crate::api::run(shell, false)?;
    cmd!(shell, "cargo doc --workspace --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cmd!(shell, "cargo test --workspace").run()?;
    Ok(())
}
