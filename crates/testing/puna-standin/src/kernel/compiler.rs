//! The host's C++ compiler, behind a cache on disk.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

const PRELUDE: &str = include_str!("prelude.h");

/// Cards fault on a misaligned access, so the kernel checks for one. The prelude has the handler.
const KERNEL_FLAGS: &str = "-x c++-cpp-output -std=c++17 -O1 -w -pipe -ffp-contract=off -fno-math-errno \
    -fno-strict-aliasing -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-asynchronous-unwind-tables \
    -fsanitize=alignment -fno-sanitize-recover=alignment -Wl,-Bsymbolic";

fn compiler() -> OsString {
    std::env::var_os("CXX").unwrap_or_else(|| "g++".into())
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A folder beside the running program, so inside Cargo's target folder.
pub(crate) fn cache() -> io::Result<PathBuf> {
    let folder = std::env::current_exe()?.with_file_name("standin-cache");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Runs the compiler on `source`. An error is the compiler's log.
fn run(source: &str, before: &[&str], after: &[&str]) -> io::Result<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new_in(cache()?)?;
    file.write_all(source.as_bytes())?;
    let mut command = Command::new(compiler());
    let output = command.args(before).arg("-").args(after).stdin(file.reopen()?).output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
    }
}

/// The cache's file for `key`, which `make` writes if it is missing. Processes may race for it.
fn cached(
    key: u64,
    extension: &str,
    make: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let path = cache()?.join(format!("{:016x}.{extension}", hash((key, compiler()))));
    if !path.exists() {
        let partial = tempfile::NamedTempFile::new_in(cache()?)?.into_temp_path();
        make(&partial)?;
        partial.persist(&path)?;
    }
    Ok(path)
}

pub(crate) fn shared_library(source: &str, flags: &str) -> io::Result<PathBuf> {
    cached(hash((source, flags)), "so", |path| {
        let flags: Vec<&str> = flags.split_whitespace().collect();
        run(
            source,
            &flags,
            &["-shared", "-fPIC", "-nostdlib", "-lm", "-o", &path.to_string_lossy()],
        )
        .map(drop)
    })
}

/// Turns CUDA C or HIP into plain C++ that needs nothing else, and checks that it builds.
pub(crate) fn translate(source: &str, name: &str, defines: &[String]) -> io::Result<String> {
    let mut flags = vec!["-x", "c++", "-std=c++17", "-E", "-nostdinc", "-w"];
    flags.extend(defines.iter().map(String::as_str));
    let source = format!("{PRELUDE}\n#line 1 {name:?}\n{source}\n");
    // The cache would not notice a change to an included file.
    let expanded = if source.contains("#include") {
        String::from_utf8_lossy(&run(&source, &flags, &[])?).into_owned()
    } else {
        std::fs::read_to_string(cached(hash((&source, &flags)), "ii", |path| {
            std::fs::write(path, run(&source, &flags, &[])?)
        })?)?
    };
    let translated = super::rewrite::rewrite(&expanded);
    build(&translated).map(|_| translated)
}

pub(crate) fn build(translated: &str) -> io::Result<PathBuf> {
    shared_library(translated, KERNEL_FLAGS)
}
