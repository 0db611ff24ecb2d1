//! The parts of the public API that `cargo-semver-checks` does not compare, held against a snapshot.
//!
//! That tool finds items, features and derived or automatic traits that have gone. It does not compare
//! types, bounds or the values of default generic arguments, does not miss a hand-written trait
//! implementation, does not see what one crate re-exports from another, and skips a command's features.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::ensure;
use regex_lite::Regex;
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const SNAPSHOT: &str = "xtask/api/snapshot.txt";
/// The modules before a name. Only an item's own path keeps them, so that private ones can move.
const MODULES: &str = r"\b([a-z_][a-z0-9_]*::)+";
/// The other tool compares attributes, and `(_, _)` stands for a tuple struct's private fields.
const ATTRIBUTES_AND_PRIVATE_FIELDS: &str = r"^(#\[[^\]]*\] )+|\(_(, _)*\)";
/// Traits that no user can call, or that only generated code can name.
const UNPROMISED: &str =
    r"^impl.* (StructuralPartialEq|Drop|Lend|LendValue|Parameter|Work<D>) for ";
/// Lines that name no type: modules, macros, plain types and their `impl` headers, and unit variants.
const ONLY_A_NAME: &str =
    r"^(pub (mod|macro|proc macro) .*|pub (struct |enum )?[\w:]+( = \d+)?|impl \w+)$";

pub fn run(shell: &Shell, bless: bool) -> anyhow::Result<()> {
    let workspace = Workspace::read(shell)?;
    // The same selection as the HTML docs, so that the two share what they build.
    cmd!(shell, "cargo doc --quiet --workspace --all-features --no-deps")
        .env("RUSTDOC", shell.current_dir().join("xtask/api/rustdoc"))
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json")
        .run()?;

    let mut current = BTreeSet::new();
    for package in workspace.published() {
        if workspace.published_libraries().contains(&package) {
            let name = package.replace('-', "_");
            let json = workspace.target_folder().join(format!("doc/{name}.json"));
            let (signatures, rustdoc) = (signatures(&json)?, shell.read_file(json)?);
            current.extend(default_arguments(
                &name,
                &serde_json::from_str(&rustdoc)?,
                &signatures,
            )?);
            current.extend(signatures);
        } else {
            let (all, defaults) =
                (workspace.features(package)?, workspace.default_features(package)?);
            current.extend(all.iter().map(|name| format!("feature {package}/{name}")));
            current
                .extend(defaults.iter().map(|name| format!("feature {package}/{name} by default")));
        }
    }
    if bless {
        return Ok(shell.write_file(SNAPSHOT, Vec::from_iter(current).join("\n") + "\n")?);
    }
    let snapshot = shell.read_file(SNAPSHOT)?;
    let lost = Vec::from_iter(snapshot.lines().filter(|&line| !current.contains(line)));
    ensure!(
        lost.is_empty(),
        "these parts of the public API have changed or gone:\n\n{}\n\n\
         If no user's code can break, run `cargo xtask api --bless`",
        lost.join("\n")
    );
    Ok(())
}

/// A line for each signature, field, re-export and hand-written trait implementation.
fn signatures(json: &Path) -> anyhow::Result<Vec<String>> {
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .omit_auto_trait_impls(true)
        .omit_auto_derived_impls(true)
        .build()?;
    let (noise, modules) = (Regex::new(ATTRIBUTES_AND_PRIVATE_FIELDS)?, Regex::new(MODULES)?);
    let declared = Regex::new(r"^pub ([a-z]+ )*puna\w*(::[a-z_0-9]+)*")?;
    let (unpromised, only_a_name) = (Regex::new(UNPROMISED)?, Regex::new(ONLY_A_NAME)?);

    let (mut lines, mut trait_impls) = (Vec::new(), HashMap::new());
    for item in api.items() {
        // Becoming `const` breaks nobody, and the other tool sees the reverse.
        let text = noise.replace_all(&item.to_string(), "").replace("pub const fn", "pub fn");
        let (head, rest) = text.split_at(declared.find(&text).map_or(0, |found| found.end()));
        let line = format!("{head}{}", modules.replace_all(rest, ""));
        let header = item.parent_id().and_then(|parent| trait_impls.get(&parent));
        let line = match header {
            // A trait states its methods, so an implementation adds only its associated types.
            Some(header) if line.starts_with("pub type") => format!("{header}: {line}"),
            Some(_) => continue,
            None => line,
        };
        if line.starts_with("impl") && line.contains(" for ") {
            trait_impls.insert(item.id(), line.clone());
        }
        if !unpromised.is_match(&line) && !only_a_name.is_match(&line) {
            lines.push(line);
        }
    }
    Ok(lines)
}

/// A line for each generic parameter that has a default, which `public-api` does not print.
fn default_arguments(
    library: &str,
    rustdoc: &Value,
    signatures: &[String],
) -> anyhow::Result<Vec<String>> {
    let (mut lines, modules) = (Vec::new(), Regex::new(MODULES)?);
    for item in children(&rustdoc["index"]) {
        let Some(name) = item["name"].as_str() else { continue };
        // The index also holds private types that hidden items mention.
        if !signatures.iter().any(|line| line.contains(&format!("::{name}<"))) {
            continue;
        }
        let parameters =
            children(&item["inner"]).flat_map(|kind| children(&kind["generics"]["params"]));
        for parameter in parameters {
            for default in children(&parameter["kind"]).map(|kind| &kind["default"]) {
                if !default.is_null() {
                    let (parameter, default) = (words(&parameter["name"]), words(default));
                    let default = modules.replace_all(&default, "");
                    lines.push(format!("default {library}::{name}<{parameter} = {default}>"));
                }
            }
        }
    }
    Ok(lines)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|object| object.values());
    fields.chain(value.as_array().into_iter().flatten())
}

/// The strings within `value`. Its numbers are rustdoc's ids, which differ from build to build.
fn words(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        _ => Vec::from_iter(children(value).map(words).filter(|part| !part.is_empty())).join(" "),
    }
}
