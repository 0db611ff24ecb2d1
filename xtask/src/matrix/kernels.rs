//! The stand-in builds kernels with the host's compiler, so this gives them to the vendors' own.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use xshell::{Shell, cmd};

use super::fetch;
use crate::workspace::Workspace;

struct Nvrtc {
    major: u32,
    wheel: &'static str,
    /// Where the wheel keeps the library.
    folder: &'static str,
    targets: &'static [&'static str],
}

/// Newest first.
const NVRTC: [Nvrtc; 3] = [
    Nvrtc {
        major: 13,
        wheel: "nvidia-cuda-nvrtc==13.0.*",
        folder: "nvidia/cu13/lib",
        targets: &["sm_75", "sm_90"],
    },
    Nvrtc {
        major: 12,
        wheel: "nvidia-cuda-nvrtc-cu12==12.9.*",
        folder: "nvidia/cuda_nvrtc/lib",
        targets: &["sm_60", "sm_120"],
    },
    Nvrtc {
        major: 11,
        wheel: "nvidia-cuda-nvrtc-cu11==11.8.*",
        folder: "nvidia/cuda_nvrtc/lib",
        targets: &["sm_50", "sm_80"],
    },
];

/// The kernels that a test emits for CUDA and HIP.
pub struct Dumped<'a> {
    shell: &'a Shell,
    target: PathBuf,
    kernels: PathBuf,
}

impl<'a> Dumped<'a> {
    pub fn by_test(
        shell: &'a Shell,
        workspace: &Workspace,
        test: &str,
        filter: &str,
    ) -> anyhow::Result<Self> {
        let target = workspace.target_folder();
        let kernels = target.join("matrix/kernels");
        shell.remove_path(&kernels)?;
        // `--workspace` reuses the build of `cargo test --workspace`. A test of `puna-gpu-tests` also builds
        // `compile-kernels`.
        cmd!(shell, "cargo test --workspace --test {test} -- --format terse {filter}")
            .env("PUNA_DUMP_KERNELS", shell.create_dir(&kernels)?)
            .env("PUNA_REQUIRE_STANDIN", "1")
            .run()?;
        Ok(Self { shell, target, kernels })
    }

    pub fn folder(&self) -> &Path {
        &self.kernels
    }

    pub fn compile_with_nvrtc(&self, is_quick: bool) -> anyhow::Result<()> {
        let versions = &NVRTC[..if is_quick { 1 } else { 3 }];
        versions.iter().try_for_each(|nvrtc| self.compile_with(nvrtc, nvrtc.targets))
    }

    pub fn compile_with_newest_nvrtc(&self, target: &str) -> anyhow::Result<()> {
        self.compile_with(&NVRTC[0], &[target])
    }

    fn compile_with(&self, nvrtc: &Nvrtc, targets: &[&str]) -> anyhow::Result<()> {
        let unpacked = self.target.join(format!("matrix/nvrtc-{}", nvrtc.major));
        let libraries = fetch::wheels(self.shell, unpacked, &[nvrtc.wheel])?.join(nvrtc.folder);
        self.compile(Some((nvrtc.major, &libraries)), targets)
    }

    pub fn compile_with_hiprtc(&self, is_quick: bool) -> anyhow::Result<()> {
        self.compile(None, &["gfx90a"])?;
        if is_quick {
            return Ok(());
        }
        let prefix = self.target.join("matrix/rocm-6");
        let libraries = fetch::conda(self.shell, prefix, &["hip-runtime-amd=6.3"])?.join("lib");
        self.compile(Some((6, &libraries)), &["gfx942", "gfx1100"])
    }

    /// Compiles for all `targets` at once, with the system's compiler or with a `fetched` major version in its folder.
    fn compile(&self, fetched: Option<(u32, &Path)>, targets: &[&str]) -> anyhow::Result<()> {
        let Self { shell, target: built, kernels } = self;
        let start = |target: &&str| {
            let mut compile = cmd!(shell, "{built}/debug/compile-kernels {kernels} {target}");
            if let Some((major, libraries)) = fetched {
                compile = compile.arg(major.to_string()).env("LD_LIBRARY_PATH", libraries);
            }
            Command::from(compile).spawn()
        };
        let running = Vec::from_iter(targets.iter().map(start));
        let statuses = Vec::from_iter(running.into_iter().map(|child| child?.wait()));
        for (target, status) in targets.iter().zip(statuses) {
            ensure!(
                status?.success(),
                "the compiler for {target} is missing, or rejected a kernel"
            );
        }
        Ok(())
    }
}
