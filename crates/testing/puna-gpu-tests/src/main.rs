//! `compile-kernels FOLDER TARGET [MAJOR]` gives the kernels that `PUNA_DUMP_KERNELS` wrote to the real
//! NVRTC (for a target such as `sm_90`) or hiprtc (such as `gfx90a`), with the back end's own options.
//! The compiler has to be of version `MAJOR`, if that is given. Each image is saved beside its source,
//! with the target as its extension.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

fn main() -> anyhow::Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (folder, target, major) = match &arguments[..] {
        [folder, target] => (folder, target, None),
        [folder, target, major] => (folder, target, Some(major.parse()?)),
        _ => bail!("usage: compile-kernels FOLDER TARGET [MAJOR]"),
    };
    let (compiler, extension, version) = match target.strip_prefix("sm_") {
        Some(capability) => {
            let compiler = puna::cuda::compiler_for(capability.parse()?, major.unwrap_or(i32::MAX));
            (compiler?, "cu", "__CUDACC_VER_MAJOR__")
        }
        None => (puna::hip::compiler_for(target)?, "hip", "HIP_VERSION_MAJOR"),
    };
    let name = compiler.name();
    if let Some(major) = major {
        let probe =
            format!("static_assert({version} == {major}, \"\"); __global__ void probe() {{}}");
        compiler.compile(&probe).with_context(|| format!("{name} is not version {major}"))?;
    }

    let files = sources(folder.as_ref(), extension)?;
    ensure!(!files.is_empty(), "{folder} has no kernels for {target}");
    let mut rejected = 0;
    for file in &files {
        match compiler.compile(&std::fs::read_to_string(file)?) {
            Ok(image) => {
                ensure!(!image.is_empty(), "{} gave no code for {target}", file.display());
                std::fs::write(file.with_extension(target), image)?;
            }
            Err(error) => {
                eprintln!("{} for {target}: {}", file.display(), error.message());
                rejected += 1;
            }
        }
    }
    ensure!(rejected == 0, "{name} rejected {rejected} of {} kernels for {target}", files.len());
    println!("{name} compiled {} kernels for {target}", files.len());
    Ok(())
}

fn sources(folder: &Path, extension: &str) -> anyhow::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}
