//! `compile-kernels FOLDER TARGET...` gives the kernels that `PUNA_DUMP_KERNELS` wrote to the real
//! NVRTC (targets such as `sm_90`) and hiprtc (such as `gfx90a`), with the back ends' own options.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().context("usage: compile-kernels FOLDER TARGET...")?;
    for target in arguments {
        let capability: Option<i32> = target.strip_prefix("sm_").map(str::parse).transpose()?;
        let files = sources(folder.as_ref(), if capability.is_some() { "cu" } else { "hip" })?;
        ensure!(!files.is_empty(), "{folder} has no kernels for {target}");
        for file in &files {
            let source = std::fs::read_to_string(file)?;
            let image = match capability {
                Some(capability) => puna::cuda::compile_for(capability, &source),
                None => puna::hip::compile_for(&target, &source),
            };
            let image = image.with_context(|| format!("{} for {target}", file.display()))?;
            ensure!(!image.is_empty(), "{} gave no code for {target}", file.display());
        }
        println!("{target}: compiled {} kernels", files.len());
    }
    Ok(())
}

fn sources(folder: &Path, extension: &str) -> anyhow::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}
