//! The conformance suite, the stand-in's tests and the random programs under AddressSanitizer.

use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const PACKAGES: [&str; 3] = ["puna-conformance", "puna-gpu-tests", "puna-stress"];
/// Scenarios that check that the process does not grow. They are skipped, since the sanitizer holds on to
/// freed memory.
const MEASURES_MEMORY: &str = "leave_nothing_behind";
const OPTIONS: [&str; 4] = [
    // Scenarios forget futures and ask for absurd sizes on purpose.
    "detect_leaks=0",
    "allocator_may_return_null=1",
    // The CUDA driver maps memory into the gap that the sanitizer would guard.
    "protect_shadow_gap=0",
    // PoCL's LLVM replaces a thread's signal stack, which the sanitizer would then try to unmap.
    "use_sigaltstack=0",
];

pub fn run(shell: &Shell) -> anyhow::Result<()> {
    let folder = Workspace::read(shell)?.target_folder().join("asan");
    let packages = PACKAGES.map(|package| format!("--package={package}"));
    // Naming the target keeps the flag away from build scripts and macros.
    cmd!(
        shell,
        "cargo test {packages...} --tests --no-fail-fast --target host-tuple --target-dir {folder}"
    )
    .args(["--", "--format", "terse", "--skip", MEASURES_MEMORY])
    // The pinned toolchain ships the runtime, though the flag is unstable.
    .env("RUSTC_BOOTSTRAP", "1")
    .env("RUSTFLAGS", "-Zsanitizer=address")
    .env("ASAN_OPTIONS", OPTIONS.join(":"))
    .run()?;
    Ok(())
}
