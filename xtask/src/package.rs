//! The published crates as users get them: packaged or by git, and with none of our configuration.

use std::path::Path;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    // The folder's name is random, since Cargo takes a version that it has packaged at that path before to be unchanged.
    let (published, outside) = (workspace.published(), tempfile::tempdir()?);
    let (outside, target) = (outside.path(), outside.path().join("target"));
    let _target = shell.push_env("CARGO_TARGET_DIR", &target);
    let packages = published.iter().map(|package| format!("--package={package}"));
    cmd!(shell, "cargo package --allow-dirty {packages...}").run()?;

    // The facade goes by path, since `cargo add` looks a version up in the registry, patched or not.
    let mut packaged = format!("puna.path = '../puna-{VERSION}'\n[patch.crates-io]\n");
    for package in published {
        let name = format!("{package}-{VERSION}");
        cmd!(shell, "tar -xzf {target}/package/{name}.crate -C {outside}").quiet().run()?;
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
            let is_whole =
                shell.read_file(outside.join(&name).join(file))? == shell.read_file(file)?;
            ensure!(is_whole, "{package} has another {file}");
        }
        packaged += &format!("{package}.path = '../{name}'\n");
    }

    let readme = shell.read_file("README.md")?;
    let url = format!("file://{}", shell.current_dir().canonicalize()?.display());
    run_readme(shell, &readme, &outside.join("by-package"), &packaged)?;
    run_readme(shell, &readme, &outside.join("by-git"), &format!("puna.git = '{url}'\n"))?;

    let _outside = shell.push_dir(outside);
    cmd!(shell, "cargo install --debug --root {outside} --git {url} puna-cli --features gpu")
        .env_remove("CUDA_LIBRARY_PATH")
        .env_remove("HIP_PATH")
        .run()?;
    let listing = cmd!(shell, "{outside}/bin/puna ls").read()?;
    println!("{listing}");
    for device in ["host:0", "opencl:0"] {
        ensure!(listing.lines().any(|line| line.starts_with(device)), "{device} is not listed");
    }
    Ok(())
}

/// Runs the README's program in a new crate: on the CPU, and after its steps for every back end.
fn run_readme(shell: &Shell, readme: &str, folder: &Path, dependency: &str) -> anyhow::Result<()> {
    let package = "[package]\nname = 'first'\nedition = '2024'";
    let _folder = shell.push_dir(shell.create_dir(folder)?);
    shell.write_file("Cargo.toml", format!("{package}\n[dependencies]\n{dependency}"))?;
    shell.write_file("src/main.rs", block(readme, "rust", "")?)?;
    // `cargo xtask` passes on our placeholders for the toolkits, which users do not have.
    let run =
        || cmd!(shell, "cargo run --quiet").env_remove("CUDA_LIBRARY_PATH").env_remove("HIP_PATH");
    run().run()?;
    let steps = block(readme, "sh", "cargo add puna")?;
    cmd!(shell, "sh -e").stdin(steps).run()?;
    let built = cmd!(shell, "cargo tree --prefix none").quiet().read()?;
    for binding in ["cust", "hip-runtime-sys"] {
        // A toolkit on this machine would let it build all the same.
        ensure!(!built.contains(&format!("\n{binding} v")), "the README's steps need {binding}");
    }
    Ok(run().env("PUNA_DEVICE", "opencl").run()?)
}

/// The first fenced block in `language` that starts with `start`.
fn block<'a>(page: &'a str, language: &str, start: &str) -> anyhow::Result<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .find(|code| code.starts_with(start))
        .with_context(|| format!("the README has no {language} block that starts with `{start}`"))
}
