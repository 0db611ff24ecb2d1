//! Without `lazy-drivers`: linking to the vendors' real libraries, and running against them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use super::fetch;
use crate::workspace::Workspace;

pub fn run(shell: &Shell, workspace: &Workspace) -> anyhow::Result<()> {
    let folder = workspace.target_folder().join("matrix");
    let stub = cuda_stub(shell, &folder)?;
    let hip = PathBuf::from(cmd!(shell, "cc -print-file-name=libamdhip64.so").quiet().read()?);
    ensure!(hip.is_absolute(), "install Debian's `libamdhip64-dev`");

    // A toolkit that holds only the stub, under the names that the linker and the loader want.
    let (toolkit, target) = (folder.join("stub-toolkit"), folder.join("link"));
    let stubs = shell.create_dir(toolkit.join("lib64"))?;
    cmd!(shell, "ln -sf {stub} {stubs}/libcuda.so").quiet().run()?;
    cmd!(shell, "ln -sf {stub} {stubs}/libcuda.so.1").quiet().run()?;
    let _variables = [
        shell.push_env("CUDA_LIBRARY_PATH", &toolkit),
        shell.push_env("HIP_PATH", "/usr"),
        shell.push_env("CARGO_TARGET_DIR", &target),
    ];
    cmd!(shell, "cargo build --package puna-cli --features cuda,hip").run()?;
    cmd!(shell, "cargo build --package puna --example cust_interop --features cuda").run()?;
    cmd!(shell, "cargo build --package puna-standin").run()?;

    let built = target.join("debug");
    let needed = cmd!(shell, "readelf --dynamic {built}/puna").quiet().read()?;
    ensure!(
        needed.contains("libcuda.so.1") && needed.contains("libamdhip64.so"),
        "a library is not linked:\n{needed}"
    );
    let listing = cmd!(shell, "{built}/puna ls").env("LD_LIBRARY_PATH", &stubs).read()?;
    println!("{listing}");
    ensure!(listing.contains("CUDA_ERROR_STUB_LIBRARY"), "the stub did not refuse to start");

    // The stand-in exports every symbol that puna looks up, or the tests on it would fail. So if the real
    // libraries export all of the stand-in's symbols, they have all that puna needs.
    let standin = built.join("libpuna_standin.so");
    let ours = exports(shell, &standin)?;
    for (prefix, library) in [("cu", &stub), ("hip", &hip)] {
        let real = exports(shell, library)?;
        let names =
            ours.iter().filter(|name| name.starts_with(prefix) && !name.starts_with("hiprtc"));
        let (found, invented): (Vec<&String>, Vec<&String>) =
            names.partition(|name| real.contains(*name));
        ensure!(invented.is_empty(), "{} lacks {invented:?}", library.display());
        println!("{} has all {} of the stand-in's entry points", library.display(), found.len());
    }

    let drivers = shell.create_dir(folder.join("standin"))?;
    cmd!(shell, "ln -sf {standin} {drivers}/libcuda.so.1").quiet().run()?;
    let example = cmd!(shell, "{built}/examples/cust_interop").env("LD_LIBRARY_PATH", &drivers);
    let complaint = example.ignore_status().read_stderr()?;
    ensure!(
        complaint.contains("CUDA_ERROR_NOT_SUPPORTED"),
        "the cust example failed before its launch:\n{complaint}"
    );
    println!(
        "SKIPPED the cust example's kernel: it reached its launch on the stand-in, which only loads PTX"
    );
    Ok(())
}

/// NVIDIA's stub of the driver, from a toolkit or else from conda-forge.
fn cuda_stub(shell: &Shell, folder: &Path) -> anyhow::Result<PathBuf> {
    let installed = PathBuf::from("/usr/local/cuda/lib64/stubs/libcuda.so");
    if installed.exists() {
        return Ok(installed);
    }
    let prefix = fetch::conda(shell, folder.join("cuda-stub"), &["cuda-driver-dev_linux-64"])
        .context(
            "there is no CUDA toolkit in /usr/local/cuda to take NVIDIA's stub library from",
        )?;
    Ok(prefix.join("targets/x86_64-linux/lib/stubs/libcuda.so"))
}

fn exports(shell: &Shell, library: &Path) -> anyhow::Result<BTreeSet<String>> {
    let names = cmd!(
        shell,
        "nm --dynamic --defined-only --just-symbols --without-symbol-versions {library}"
    );
    Ok(names.quiet().read()?.lines().map(str::to_owned).collect())
}
