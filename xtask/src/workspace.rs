//! What Cargo knows about the workspace.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;
use xshell::{Shell, cmd};

pub struct Workspace(Value);

impl Workspace {
    pub fn read(shell: &Shell) -> anyhow::Result<Self> {
        let text = cmd!(shell, "cargo metadata --format-version 1 --no-deps").quiet().read()?;
        Ok(Self(serde_json::from_str(&text)?))
    }

    pub fn target_folder(&self) -> PathBuf {
        self.0["target_directory"].as_str().unwrap_or("target").into()
    }

    pub fn published(&self) -> Vec<&str> {
        let packages = self.packages().filter(|package| package["publish"].is_null());
        packages.filter_map(|package| package["name"].as_str()).collect()
    }

    pub fn published_libraries(&self) -> Vec<&str> {
        let is_library = |name: &&str| self.binaries(name).is_ok_and(|found| found.is_empty());
        self.published().into_iter().filter(is_library).collect()
    }

    pub fn features(&self, name: &str) -> anyhow::Result<Vec<&str>> {
        let features = self.package(name)?["features"].as_object().into_iter().flatten();
        Ok(features
            .map(|(feature, _)| feature.as_str())
            .filter(|&feature| feature != "default")
            .collect())
    }

    pub fn default_features(&self, name: &str) -> anyhow::Result<Vec<&str>> {
        let features = self.package(name)?["features"]["default"].as_array().into_iter().flatten();
        Ok(features.filter_map(Value::as_str).collect())
    }

    pub fn binaries(&self, name: &str) -> anyhow::Result<Vec<&str>> {
        Ok(self.targets(name, "bin")?.into_iter().map(|(binary, _)| binary).collect())
    }

    /// The name and root file of each target of a `kind`, such as `example`.
    pub fn targets(&self, name: &str, kind: &str) -> anyhow::Result<Vec<(&str, &str)>> {
        let targets = self.package(name)?["targets"].as_array().into_iter().flatten();
        Ok(targets
            .filter(|target| target["kind"][0] == kind)
            .filter_map(|target| target["name"].as_str().zip(target["src_path"].as_str()))
            .collect())
    }

    /// Those of the package, of its tests and of its build script, as `cargo metadata` describes them.
    pub fn dependencies(&self, name: &str) -> anyhow::Result<impl Iterator<Item = &Value>> {
        Ok(self.package(name)?["dependencies"].as_array().into_iter().flatten())
    }

    pub fn folder(&self, name: &str) -> anyhow::Result<&Path> {
        let manifest = self.package(name)?["manifest_path"].as_str().map(Path::new);
        manifest.and_then(Path::parent).with_context(|| format!("`{name}` has no folder"))
    }

    fn packages(&self) -> impl Iterator<Item = &Value> {
        self.0["packages"].as_array().into_iter().flatten()
    }

    fn package(&self, name: &str) -> anyhow::Result<&Value> {
        let found = self.packages().find(|package| package["name"] == name);
        found.with_context(|| format!("the workspace has no package `{name}`"))
    }
}
