//! Each release's examples, snippets and conformance scenarios, run against the current library.
//!
//! The release's workspace is replaced by one of three packages. They hold its programs unchanged, and
//! have its dependencies and features, except that puna's crates are the ones in this checkout.

use std::path::Path;

use anyhow::Context;
use regex_lite::{Captures, Regex};
use xshell::{Shell, cmd};

use crate::release::RELEASES;
use crate::workspace::Workspace;

/// The profile is that of our own workspace, so that the two share the builds of other people's crates.
const WORKSPACE: &str = "\
[workspace]
resolver = '3'
members = ['examples', 'snippets', 'scenarios']
[profile.dev]
debug = 'line-tables-only'
[profile.dev.package.'*']
debug = false
";
/// Warnings are no break, and a deprecation causes some.
const LINTS: &str = "[lints.rust]\nwarnings = 'allow'\n";
const CONFORMANCE: &str = "puna-conformance";

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let current = Workspace::read(shell)?;
    let _target = shell.push_env("CARGO_TARGET_DIR", current.target_folder());
    for release in RELEASES {
        let folder = release.unpack(shell, &current)?;
        let lock = shell.read_file("Cargo.lock")?;
        let _folder = shell.push_dir(&folder);
        write_workspace(shell, &Workspace::read(shell)?, &current)?;
        shell.write_file("Cargo.lock", lock)?;
        test(shell).with_context(|| {
            format!(
                "a program of release {} fails. If it uses a hidden item, or checks a limit that has \
                 been lifted, leave that part out in xtask/src/release.rs",
                release.name()
            )
        })?;
    }
    Ok(())
}

fn test(shell: &Shell) -> anyhow::Result<()> {
    // The examples' tests take each device in turn. An example without tests is only built.
    cmd!(shell, "cargo test --quiet --workspace --examples").run()?;
    for device in ["host", "opencl"] {
        let _device = shell.push_env("PUNA_DEVICE", device);
        println!("On {device}:");
        cmd!(shell, "cargo test --quiet --workspace --doc").run()?;
        cmd!(shell, "cargo test --quiet --workspace --test suite -- --format terse").run()?;
    }
    Ok(())
}

/// Writes the new manifests into the current folder, which holds the release's tree.
fn write_workspace(shell: &Shell, release: &Workspace, current: &Workspace) -> anyhow::Result<()> {
    let mut libraries = release.published_libraries();
    libraries.retain(|&name| name != CONFORMANCE);
    let mut puna = String::new();
    for &name in &libraries {
        let (path, features) = (current.folder(name)?, release.features(name)?);
        puna += &format!("{name} = {{ path = {path:?}, features = {features:?} }}\n");
    }
    let write_package = |name: &str, targets: &str, origin: &str| -> anyhow::Result<()> {
        let others = foreign_dependencies(release, origin)?;
        let package = format!("[package]\nname = 'released-{name}'\nedition = '2024'\n{LINTS}");
        let manifest = format!("{package}{targets}[dependencies]\n{puna}{others}");
        Ok(shell.write_file(format!("{name}/Cargo.toml"), manifest)?)
    };

    let mut examples = String::new();
    for (name, path) in release.targets("puna", "example")? {
        examples += &format!("[[example]]\nname = {name:?}\npath = {path:?}\n");
    }
    write_package("examples", &examples, "puna")?;

    let suite = release.folder(CONFORMANCE)?;
    let (library, test) = (suite.join("src/lib.rs"), suite.join("tests/suite/main.rs"));
    let scenarios = format!(
        "[lib]\nname = 'puna_conformance'\npath = {library:?}\n\
         [[test]]\nname = 'suite'\npath = {test:?}\nharness = false\n"
    );
    write_package("scenarios", &scenarios, CONFORMANCE)?;

    write_snippets(shell, release, &libraries)?;
    write_package("snippets", "", "puna-manual")?;
    Ok(shell.write_file("Cargo.toml", WORKSPACE)?)
}

/// The lines of a manifest for what `package` and its tests need of other people's crates.
fn foreign_dependencies(release: &Workspace, package: &str) -> anyhow::Result<String> {
    let mut lines = String::new();
    for dependency in release.dependencies(package)?.filter(|found| found["path"].is_null()) {
        // These values look the same in JSON and in TOML.
        let [name, version, has_defaults, features] =
            ["name", "req", "uses_default_features", "features"].map(|key| &dependency[key]);
        lines += &format!(
            "{name} = {{ version = {version}, default-features = {has_defaults}, features = {features} }}\n"
        );
    }
    Ok(lines)
}

/// Writes a library whose doctests are the code of the manual and of the `libraries`' doc comments.
fn write_snippets(shell: &Shell, release: &Workspace, libraries: &[&str]) -> anyhow::Result<()> {
    let mut folders = vec!["README.md".into(), "docs".into()];
    for name in libraries {
        folders.push(release.folder(name)?.join("src"));
    }
    let files = cmd!(shell, "find {folders...} -name *.md -o -name *.rs").quiet().read()?;

    // A program that did not compile has no user to break.
    let refused = Regex::new("```.*compile_fail.*")?;
    let line = Regex::new(r"(?m)^(?: *//[/!] ?(.*)|.*)$")?;
    let mut library = String::new();
    for (number, file) in files.lines().map(Path::new).enumerate() {
        let mut page = shell.read_file(file)?;
        if file.extension().is_some_and(|extension| extension == "rs") {
            // Code becomes blank lines, so that a snippet keeps the number of its line.
            let comment =
                |found: &Captures| found.get(1).map_or("", |text| text.as_str()).to_owned();
            page = line.replace_all(&page, comment).into_owned();
        }
        if page.contains("```") {
            let name = file.strip_prefix(shell.current_dir()).unwrap_or(file).with_extension("md");
            let copy = Path::new("snippets/src").join(&name);
            shell.write_file(copy, &*refused.replace_all(&page, "```text"))?;
            library += &format!("#[doc = include_str!({name:?})]\nmod page{number} {{}}\n");
        }
    }
    Ok(shell.write_file("snippets/src/lib.rs", library)?)
}
