//! Sets `cfg(standin)` where the stand-in can run. Rust's test harness has no way to skip at run
//! time, so tests that need the stand-in are left out elsewhere, and none counts as passed.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(standin)");
    println!("cargo::rerun-if-env-changed=CXX");
    let is = |variable: &str, value: &str| env::var(variable).as_deref() == Ok(value);
    let compiler = env::var_os("CXX").unwrap_or_else(|| "g++".into());
    let has_compiler = Command::new(compiler).arg("--version").output().is_ok();
    if has_compiler && is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-cfg=standin");
    } else {
        println!(
            "cargo::warning=SKIPPED the tests on the stand-in driver, which need Linux and g++"
        );
        // A missing file makes Cargo ask again at every build, until a compiler is installed.
        println!("cargo::rerun-if-changed=no-compiler");
    }
}
