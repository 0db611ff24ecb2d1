//! OpenCL drivers that CI does not have, side by side in one process.

use xshell::{Shell, cmd};

use super::fetch;
use crate::workspace::Workspace;

pub fn run(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    let folder = workspace.target_folder().join("matrix");
    // The two packages want different releases of hwloc, so each has a prefix of its own.
    let intel = fetch::conda(shell, folder.join("intel-opencl"), &["intel-opencl-rt=2026"])?;
    let pocl = fetch::conda(shell, folder.join("pocl-7"), &["pocl-cpu=7"])?;
    let vendors = shell.create_dir(folder.join("opencl-vendors"))?;
    for (prefix, file) in [(&intel, "intel-ocl-cpu.icd"), (&pocl, "pocl.icd")] {
        shell.copy_file(prefix.join("etc/OpenCL/vendors").join(file), &vendors)?;
    }

    // Intel's runtime needs a newer libstdc++ than the system's, which the search for HIP would load first.
    let runner = format!(
        "target.'cfg(all())'.runner = ['env', 'LD_PRELOAD={}/lib/libstdc++.so.6']",
        intel.display()
    );
    // `--workspace` reuses the build of `cargo test --workspace`.
    cmd!(shell, "cargo test --quiet --no-fail-fast --config {runner} --workspace")
        .args(["--test=suite", "--test=kernels"])
        .env("OCL_ICD_VENDORS", vendors)
        // With one device from each, requiring two requires both.
        .env("POCL_DEVICES", "cpu")
        .env("PUNA_REQUIRE", "opencl:0,opencl:1")
        .env_remove("PUNA_DEVICE")
        .run()?;
    Ok(())
}
