//! The C baselines, built for the machine that runs them.

use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::measure::Skip;

const FLAGS: [&str; 4] = ["-O3", "-march=native", "-fopenmp", "-fPIC"];

/// The function `name` of the baselines, or a skip if there is no gcc.
///
/// # Safety
///
/// `F` is its type.
pub unsafe fn function<F: Copy>(name: &str) -> Result<F> {
    static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(build);
    let library = LIBRARY.as_ref().map_err(|error| match error.downcast_ref::<Skip>() {
        Some(Skip(reason)) => Skip(reason.clone()).into(),
        None => anyhow::anyhow!("{error:#}"),
    })?;
    // SAFETY: the caller's promise, and the library is never unloaded.
    Ok(*unsafe { library.get::<F>(name) }?)
}

fn build() -> Result<Library> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("exact.c"), include_str!("../../c/exact.c"))?;
    std::fs::write(folder.path().join("fast_math.c"), include_str!("../../c/fast_math.c"))?;
    std::fs::write(folder.path().join("everyday.c"), include_str!("../../c/everyday.c"))?;
    std::fs::write(folder.path().join("euler.c"), include_str!("../../c/euler.c"))?;
    let gcc = |arguments: &[&str]| -> Result<()> {
        let output =
            (Command::new("gcc").args(FLAGS).args(arguments).current_dir(&folder).output())
                .map_err(|error| Skip(format!("the baseline needs gcc: {error}")))?;
        ensure!(output.status.success(), "gcc: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    };
    gcc(&["-ffast-math", "-c", "fast_math.c", "everyday.c", "euler.c"])?;
    // Linking with -ffast-math would make the whole process flush subnormal numbers to zero.
    gcc(&[
        "-shared",
        "exact.c",
        "fast_math.o",
        "everyday.o",
        "euler.o",
        "-lm",
        "-o",
        "baselines.so",
    ])?;
    // SAFETY: it is the C above, whose only initialiser is OpenMP's.
    unsafe { Library::new(folder.path().join("baselines.so")) }.context("cannot load the baselines")
}
