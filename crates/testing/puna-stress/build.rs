//! Keeps the stand-in's entry points private to the program. Where a vendor's library is installed
//! the linker would export them, and `--real-drivers` would take them for the linked driver.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        let script = format!("{}/private.map", env::var("OUT_DIR").map_err(io::Error::other)?);
        fs::write(&script, "{ local: cu[A-Z]*; nvrtc*; hip*; };")?;
        println!("cargo::rustc-link-arg-bins=-Wl,--version-script={script}");
    }
    Ok(())
}
